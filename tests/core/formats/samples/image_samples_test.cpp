#include "core/formats/samples/image_samples.h"

#include <algorithm>

#include "core/formats/samples/image_options.h"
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
    const InputOptions options{.images =
                                   preparations.contains(name) ? preparations.at(name) : ImagePreparation{}};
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
    return openSamples({.path = image, .images = preparation}, model)->read(0)[0];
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
  EXPECT_EQ(samples->description(), "2 images from set, prepared as 0 to 1");
  EXPECT_TRUE(failsWith([&] { samples->read(1); }, "b.JPG: this is not an image"));
  EXPECT_TRUE(failsWith([&] { openSamples({.path = folder}, takingImages({1, 640})); },
                        "images cannot feed this model"));
  EXPECT_TRUE(failsWith([&] { openSamples({.path = folder, .images = {.mean = {127, 127, 127}}}, model); },
                        "Check the pixel range"));
}

TEST(ImageOptions, ChangeAPreset) {
  ImagePreparation expected = preset("imagenet");
  expected.bgr = true;
  expected.mean = {0.1, 0.2, 0.3};
  expected.deviation = {0.5, 0.5, 0.5};
  EXPECT_EQ(
      parseImageOptions(
          {{"--preset", "ImageNet"}, {"--channels", "bgr"}, {"--mean", "[0.1, 0.2, 0.3]"}, {"--std", "0.5"}}),
      expected);
  EXPECT_TRUE(failsWith([] { parseImageOptions({{"--mean", "0,485,0,456,0,406"}}); }, "one number or three"));
  EXPECT_TRUE(failsWith([] { parseImageOptions({{"--fit", "zoom"}}); }, "stretch, crop, pad"));
}

TEST(ImageOptions, ParseBackToWhatWasSpelled) {
  for (const ImagePreset& known : imagePresets()) {
    ImagePreparation preparation = known.preparation;
    EXPECT_EQ(parseImageOptions(spellImageOptions(preparation)), preparation) << known.name;
    preparation.mean[1] += 1.0 / 3;
    EXPECT_EQ(parseImageOptions(spellImageOptions(preparation)), preparation) << known.name;
  }
}

}  // namespace
}  // namespace ql::test
