#include "core/formats/samples/image_samples.h"

#include <QImage>

#include <algorithm>

#include "core/base/memory.h"
#include "core/formats/samples/preparation_options.h"
#include "tests/core/formats/samples/sample_support.h"

namespace ql::test {
namespace {

using Fit = ImagePreparation::Fit;
using Filter = ImagePreparation::Filter;

/// One row of a red and a blue pixel.
constexpr std::string_view kRedBlue = "P3 2 1 255 255 0 0 0 0 255\n";

Model takingImages(const Shape& shape, DType type = DType::Float32) {
  return modelTaking({{"image", type, declaredShapeOf(shape)}});
}

ImagePreparation preset(std::string_view name) {
  return std::ranges::find(imagePresets(), name, &ImagePreset::name)->preparation;
}

TEST(ImageSamples, ResizesAsPillowDoesToWithinOneLevel) {
  const std::map<std::string, ImagePreparation> preparations{
      {"bicubic", {.filter = Filter::Bicubic}},
      {"nearest", {.filter = Filter::Nearest}},
      {"cropped", {.fit = Fit::Crop, .cropShare = 0.875}},
      {"padded", {.fit = Fit::Pad}}};
  for (const auto& [name, expected] : readNpz(fixture("pillow.npz"))) {
    const InputOptions options{
        .images = preparations.contains(name) ? preparations.at(name) : ImagePreparation{},
        .imageChoice = ImageChoice::All};
    const Tensor pixels = previewImage(fixture(name == "turned" ? "turned.jpg" : "noise.png"), options,
                                       takingImages(expected.shape()))
                              .pixels;
    ASSERT_EQ(pixels.shape(), expected.shape()) << name;
    double largest = 0;
    for (std::int64_t at = 0; at < pixels.size(); ++at)
      largest = std::max(largest, std::abs(pixels.at(at) - expected.at(at)));
    EXPECT_LE(largest, 1) << name;
  }
}

TEST(ImageSamples, FollowsTheInputsLayoutAndThePreparation) {
  const Scratch scratch;
  const Path image = scratch.write("a.ppm", kRedBlue);
  const auto read = [&](const ImagePreparation& preparation, const Model& model) {
    return openSamples({.path = image, .images = preparation, .imageChoice = ImageChoice::All}, model)
        ->read(0)[0];
  };
  EXPECT_EQ(read(preset("unit"), takingImages({1, 1, 2, 3})).toInts(), (Ints{1, 0, 0, 0, 0, 1}));
  EXPECT_EQ(read({.bgr = true}, takingImages({1, 3, 1, 2})).toInts(), (Ints{0, 1, 0, 0, 1, 0}));
  EXPECT_EQ(read(preset("signed"), takingImages({1, 1, 2, 3})).toInts(), (Ints{1, -1, -1, -1, -1, 1}));
  EXPECT_EQ(read({.pixelRange = 255, .mean = {5, 10, 15}, .deviation = {5, 2, 1}}, takingImages({1, 1, 2, 3}))
                .toInts(),
            (Ints{50, -5, -15, -1, -5, 240}));
  EXPECT_TRUE(identical(read(preset("signed"), takingImages({1, 1, 2, 3}, DType::UInt8)),
                        Tensor::of<std::uint8_t>({1, 1, 2, 3}, {255, 0, 0, 0, 0, 255})));
}

TEST(ImageSamples, FillsAMaskBesideTheImage) {
  const Model model =
      modelTaking({{"pixel_mask", DType::Int64, {{1}, {3}, {3}}},
                   {"pixel_values",
                    DType::Float32,
                    {freeAxis("batch"), freeAxis("num_channels"), freeAxis("height"), freeAxis("width")}}});
  const Tensors inputs =
      openSamples({.path = fixture("noise.png"), .dimensions = {{"height", 8}}}, model)->read(0);
  EXPECT_TRUE(identical(inputs[0], Tensor::filled(DType::Int64, {1, 3, 3}, 1)));
  EXPECT_EQ(inputs[1].shape(), (Shape{1, 3, 8, 224}));
}

TEST(ImageSamples, SaysWhatIsWrong) {
  const Scratch scratch;
  writeFile(scratch, "set/a.ppm", kRedBlue);
  writeFile(scratch, "set/b.JPG", "<html>Not found</html>");
  const Path folder = scratch.path("set");
  const Model model = takingImages({1, 3, 4, 4});
  const auto samples = openSamples({.path = folder}, model);
  EXPECT_EQ(samples->description(), "a.ppm, prepared as 0 to 1");
  EXPECT_TRUE(warns(*samples, "b.JPG is left out: this is not an image"));
  EXPECT_TRUE(
      failsWith([&] { openSamples({.path = folder + "/b.JPG"}, model); }, "b.JPG: this is not an image"));
  EXPECT_TRUE(failsWith([&] { openSamples({.path = folder}, takingImages({1, 640})); },
                        "images cannot feed this model"));
  EXPECT_TRUE(failsWith(
      [&] {
        openSamples({.path = folder, .images = {.mean = {127, 127, 127}}, .imageChoice = ImageChoice::All},
                    model);
      },
      "Check the pixel range"));
}

TEST(ImageSamples, LeavesOutWhatIsEmptyOrCutShortAndKeepsTheLabelsInStep) {
  const Scratch scratch;
  const std::string jpeg(readFile(fixture("turned.jpg")).text());
  const std::string png(readFile(fixture("noise.png")).text());
  writeFile(scratch, "set/1.jfif", jpeg);
  writeFile(scratch, "set/2.jpg", "");
  writeFile(scratch, "set/3.jpg", jpeg.substr(0, jpeg.size() - 40));
  writeFile(scratch, "set/4.png", png.substr(0, png.size() / 2));
  writeFile(scratch, "set/5.jpg", jpeg + "what a phone appends");
  writeFile(scratch, "set/6.heic", std::string("\0\0\0\x18", 4) + "ftypheic");
  for (const char* labels : {"2 0 0 0 1 0", "2 1", "1.jfif,2\n2.jpg,0\n5.jpg,1"}) {
    const auto samples =
        openSamples({.path = scratch.path("set"), .labels = scratch.write("labels.txt", labels)},
                    takingImages({1, 3, 4, 4}));
    EXPECT_EQ(labelsOf(*samples), (Ints{2, 1})) << labels;
    EXPECT_TRUE(identical(samples->read(0)[0], samples->read(1)[0]));
    for (const char* cause :
         {"2.jpg is left out: this file is empty", "3.jpg is left out: this picture is cut",
          "4.png is left out: this picture is cut", "6.heic is left out: HEIC"})
      EXPECT_TRUE(warns(*samples, cause));
  }
}

TEST(ImageSamples, ReadsWebPAndPicturesPastQtsOwnCap) {
  const Scratch scratch;
  const Model model = takingImages({1, 1, 1, 3}, DType::UInt8);
  QImage red(16, 16, QImage::Format_RGB32);
  red.fill(qRgb(200, 0, 0));
  // Newer Qt reads no WebP of under 40 bytes, which is what a single colour takes.
  for (int x = 0; x < red.width(); ++x) red.setPixel(x, 0, qRgb(x * x, 9 * x, 0));
  ASSERT_TRUE(red.save(QString::fromStdString(scratch.path("a.webp")), nullptr, 100));
  InputOptions nearest{.path = scratch.path("a.webp"),
                       .images = {.filter = Filter::Nearest},
                       .imageChoice = ImageChoice::Size};
  EXPECT_EQ(openSamples(nearest, model)->read(0)[0].toInts(), (Ints{200, 0, 0}));

  // Qt reckons four bytes a pixel, and allows 128 MB.
  nearest.path = scratch.write("large.pbm", "P4 8000 4400\n" + std::string(std::size_t{1000} * 4400, '\0'));

  EXPECT_EQ(openSamples(nearest, model)->read(0)[0].toInts(), (Ints{255, 255, 255}));
  const Path huge = scratch.write("huge.ppm", "P6 32000 32000 255\n");
  const std::int64_t usual = memoryLimit();
  setMemoryLimit(1 << 30);
  EXPECT_TRUE(failsWith([&] { openSamples({.path = huge}, model); }, "memory limit"));
  setMemoryLimit(usual);
}

TEST(ImageSamples, GivesEachRowOfAFixedBatchItsOwnPicture) {
  const Scratch scratch;
  for (const int grey : {1, 2, 3})
    writeFile(scratch, fmt::format("set/{}.pgm", grey), fmt::format("P2 1 1 255 {}\n", grey));
  const auto samples = openSamples({.path = scratch.path("set"), .labels = scratch.write("labels", "2 0 1")},
                                   modelOfBatch(2, {1, 1, 1}, DType::UInt8));
  ASSERT_EQ(samples->size(), 2);
  EXPECT_EQ(samples->read(0)[0].toInts(), (Ints{1, 2}));
  EXPECT_EQ(samples->read(1)[0].toInts(), (Ints{3, 3}));
  EXPECT_EQ(samples->rowsOf(1).at(0).name, "3.pgm");
  EXPECT_EQ(labelsOf(*samples), (Ints{2, 0, 1}));
}

TEST(ImageSamples, TakesWhatWasNotChosenFromTheQuantizedInputsRange) {
  const auto open = [](double lowest, double highest, InputOptions options = {}) {
    options.path = fixture("noise.png");
    options.expectedRanges["image"] = {lowest, highest};
    return openSamples(options, takingImages({1, 3, 4, 4}));
  };
  EXPECT_EQ(open(0, 255)->imagePreparation(), preset("raw"));
  EXPECT_EQ(open(0, 0.93)->imagePreparation(), preset("unit"));
  EXPECT_EQ(open(-1.004, 0.996)->imagePreparation(), preset("signed"));
  EXPECT_EQ(open(-2.118, 2.64)->imagePreparation(), preset("imagenet"));
  EXPECT_EQ(open(-123.7, 151.1)->imagePreparation(), preset("caffe"));
  EXPECT_EQ(open(-257, 255, {.symmetricRanges = true})->imagePreparation(), preset("raw"));
  EXPECT_EQ(open(-2.66, 2.64, {.symmetricRanges = true})->imagePreparation(), preset("imagenet"));
  EXPECT_TRUE(notes(*open(0, 255), "the preset 'raw'"));
  EXPECT_TRUE(warns(*open(-1, 1, {.symmetricRanges = true}), "'signed' fits as well"));
  EXPECT_TRUE(warns(*open(0, 20), "none fits"));

  EXPECT_EQ(open(0, 255, {.imageChoice = ImageChoice::All})->imagePreparation(), preset("unit"));
  EXPECT_EQ(open(0, 255, {.images = {.fit = Fit::Pad}, .imageChoice = ImageChoice::Size})->imagePreparation(),
            (ImagePreparation{.fit = Fit::Pad, .pixelRange = 255}));
}

InputOptions parsed(const OptionTexts& given) {
  InputOptions options;
  parsePreparation(given, options);
  return options;
}

TEST(PreparationOptions, ChangeAPreset) {
  ImagePreparation expected = preset("imagenet");
  expected.bgr = true;
  expected.mean = {0.1, 0.2, 0.3};
  expected.deviation = {0.5, 0.5, 0.5};
  EXPECT_EQ(
      parsed(
          {{"--preset", "ImageNet"}, {"--channels", "bgr"}, {"--mean", "[0.1, 0.2, 0.3]"}, {"--std", "0.5"}})
          .images,
      expected);
  EXPECT_EQ(parsed({{"--fit", "pad"}, {"--mean", ""}}).imageChoice, ImageChoice::Size);
  EXPECT_TRUE(failsWith([] { parsed({{"--mean", "0,485,0,456,0,406"}}); }, "one number or three"));
  EXPECT_TRUE(failsWith([] { parsed({{"--fit", "zoom"}}); }, "stretch, crop, pad"));
  EXPECT_TRUE(failsWith([] { parsed({{"--sample-rate", "16k"}}); }, "a number of Hz"));
}

TEST(PreparationOptions, ParseBackToWhatWasSpelled) {
  std::vector<InputOptions> all{{},
                                {.images = {.bgr = true}, .imageChoice = ImageChoice::All},
                                {.sounds = {8000, SoundPreparation::Level::Int16}}};
  for (const ImagePreset& known : imagePresets()) {
    all.push_back({.images = known.preparation, .imageChoice = ImageChoice::All});
    all.push_back(all.back());
    all.back().images.mean[1] += 1.0 / 3;
  }
  for (const InputOptions& options : all) EXPECT_EQ(parsed(spellPreparation(options)), options);
}

}  // namespace
}  // namespace ql::test
