#include "core/formats/samples/image_samples.h"

#include <QImage>
#include <QImageReader>

#include <algorithm>

#include "core/base/error.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/generated_samples.h"
#include "core/formats/samples/image_resizing.h"
#include "core/formats/samples/input_matching.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// uint8, height × width × channels. Transparency is dropped, as Pillow's convert("RGB") does.
Tensor decodeImage(const Path& path, std::int64_t channels, bool bgr) {
  require(!readFileStart(path, 1).empty(), "this file is empty");
  QImageReader reader(QString::fromStdString(path));
  reader.setDecideFormatFromContent(true);
  reader.setAutoTransform(true);
  // Vector formats would need fonts and a display.
  require(isImageSuffix(reader.format().toStdString()),
          "this is not an image in a format that can be read, such as PNG, JPEG or BMP");
  const QImage image = reader.read().convertToFormat(QImage::Format_ARGB32);
  if (image.isNull()) fail("the image cannot be read: {}", reader.errorString().toStdString());
  Tensor pixels(DType::UInt8, {image.height(), image.width(), channels});
  std::uint8_t* target = pixels.mutableValues<std::uint8_t>().data();
  for (int row = 0; row < image.height(); ++row) {
    for (const QRgb color :
         std::span(reinterpret_cast<const QRgb*>(image.constScanLine(row)), image.width())) {
      if (channels == 1) {
        *target++ =
            (299 * qRed(color) + 587 * qGreen(color) + 114 * qBlue(color) + 500) / 1000;  // ITU-R 601.
        continue;
      }
      *target++ = bgr ? qBlue(color) : qRed(color);
      *target++ = qGreen(color);
      *target++ = bgr ? qRed(color) : qBlue(color);
    }
  }
  return pixels;
}

/// Prepares images for the one input of a model that takes them.
class ImageInput {
 public:
  ImageInput(const InputOptions& options, const Model& model) : preparation_(options.images) {
    checkPreparation(preparation_);
    const Graph& graph = *model.graph;
    const std::vector<Shape> shapes = chooseInputShapes(graph, options.dimensions);
    for (std::size_t index = 0; index < shapes.size(); ++index) {
      const Value& input = graph.values[graph.inputs[index]];
      if (!position_ && !isMask(input) && adopt(shapes[index])) {
        position_ = index;
        const bool takesReals = isFloat(input.type.value_or(DType::Float32));
        takesPixels_ = !takesReals && !takesCodes(graph, input);
        type_ = takesReals || takesPixels_ ? input.type.value_or(DType::Float32) : DType::Float32;
        others_.emplace_back();
      } else {
        require(isMask(input),
                "images cannot feed this model, which takes {}. Save its inputs in an .npz file",
                describeInputs(graph));
        others_.push_back(fullMask(input, shapes[index]));
      }
    }
    require(position_.has_value(),
            "images cannot feed this model, which takes {}. Save its inputs in an .npz file",
            describeInputs(graph));
  }

  /// An integer input without a scale gets the pixels as they are.
  bool takesPixels() const { return takesPixels_; }

  Tensor pixelsOf(const Path& path) const {
    return inContext(path, [&] {
      return fitImage(decodeImage(path, channels_, preparation_.bgr), height_, width_, preparation_);
    });
  }

  Tensor valuesOf(const Tensor& pixels) const {
    Tensor tensor(DType::Float32, shape_);
    const std::span<float> values = tensor.mutableValues<float>();
    const std::span<const std::uint8_t> source = pixels.values<std::uint8_t>();
    const std::int64_t area = height_ * width_;
    for (std::int64_t channel = 0; channel < channels_; ++channel) {
      std::array<float, 256> levels{};
      for (int level = 0; level < levels.size(); ++level) {
        const double scaled = level * preparation_.pixelRange / 255;
        levels[level] = takesPixels_
                            ? level - (type_ == DType::Int8 ? 128 : 0)
                            : (scaled - preparation_.mean[channel]) / preparation_.deviation[channel];
      }
      for (std::int64_t pixel = 0; pixel < area; ++pixel) {
        const std::int64_t interleaved = pixel * channels_ + channel;
        values[channelsFirst_ ? channel * area + pixel : interleaved] = levels[source[interleaved]];
      }
    }
    // A model with a fixed batch size gets the image in each place.
    for (std::int64_t at = pixels.size(); at < tensor.size(); at += pixels.size()) {
      std::copy_n(values.begin(), pixels.size(), values.begin() + at);
    }
    return cast(tensor, type_);
  }

  Tensors inputsOf(const Path& path) const {
    Tensors inputs = others_;
    inputs[*position_] = valuesOf(pixelsOf(path));
    return inputs;
  }

 private:
  bool adopt(const Shape& shape) {
    if (shape.size() < 3 || shape.size() > 4 || elementCount(shape) == 0) return false;
    const Shape image(shape.end() - 3, shape.end());
    const auto isChannels = [](std::int64_t length) { return length == 1 || length == 3; };
    if (!isChannels(image[0]) && !isChannels(image[2])) return false;
    channelsFirst_ = !isChannels(image[2]);
    channels_ = image[channelsFirst_ ? 0 : 2];
    height_ = image[channelsFirst_ ? 1 : 0];
    width_ = image[channelsFirst_ ? 2 : 1];
    shape_ = shape;
    return true;
  }

  ImagePreparation preparation_;
  std::optional<std::size_t> position_;
  Tensors others_;
  Shape shape_;
  DType type_ = DType::Float32;
  bool takesPixels_ = false;
  bool channelsFirst_ = false;
  std::int64_t channels_ = 0;
  std::int64_t height_ = 0;
  std::int64_t width_ = 0;
};

class ImageSamples : public Samples {
 public:
  ImageSamples(SampleFiles files, const InputOptions& options, const Model& model)
      : files_(std::move(files)),
        input_(inContext(options.path, [&] { return ImageInput(options, model); })) {
    const ImagePreset* preset = presetOf(options.images);
    const std::string source =
        size() == 1 ? files_.names[0] : tr("{} images from {}", size(), shortNameOf(options.path));
    if (input_.takesPixels()) {
      description_ = source;
    } else {
      description_ = preset != nullptr ? tr("{}, prepared as {}", source, tr(preset->title))
                                       : tr("{}, with custom preparation", source);
    }
    input_.pixelsOf(files_.pathOf(0));
  }

  std::int64_t size() const override { return std::ssize(files_.names); }
  Tensors read(std::int64_t index) const override { return input_.inputsOf(files_.pathOf(index)); }
  std::string description() const override { return description_; }
  std::string nameOf(std::int64_t index) const override { return files_.names.at(index); }

 private:
  SampleFiles files_;
  ImageInput input_;
  std::string description_;
};

}  // namespace

std::shared_ptr<const Samples> openImageSamples(SampleFiles files, const InputOptions& options,
                                                const Model& model) {
  return std::make_shared<ImageSamples>(std::move(files), options, model);
}

ImagePreview previewImage(const Path& image, const InputOptions& options, const Model& model) {
  const ImageInput input(options, model);
  const Tensor pixels = input.pixelsOf(image);
  const Tensor values = toFloat(input.valuesOf(pixels));
  const auto [lowest, highest] = std::ranges::minmax(values.values<float>());
  return {.pixels = pixels, .inputShape = values.shape(), .lowest = lowest, .highest = highest};
}

}  // namespace ql
