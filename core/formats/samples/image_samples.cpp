#include "core/formats/samples/image_samples.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/formats/samples/file_samples.h"
#include "core/formats/samples/fixed_batch.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/generated_samples.h"
#include "core/formats/samples/image_decoding.h"
#include "core/formats/samples/image_inference.h"
#include "core/formats/samples/image_resizing.h"
#include "core/formats/samples/input_matching.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// Prepares images for the one input of a model that takes them.
class ImageInput {
 public:
  ImageInput(const InputOptions& options, const Model& model) {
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
    InferredPreparation inferred = inferPreparation(options, graph.values[graph.inputs[*position_]].name);
    preparation_ = inferred.preparation;
    checkPreparation(preparation_);
    if (!takesPixels_) notices_ = std::move(inferred.notices);
  }

  const ImagePreparation& preparation() const { return preparation_; }
  const InputNotices& notices() const { return notices_; }

  /// An integer input without a scale gets the pixels as they are.
  bool takesPixels() const { return takesPixels_; }

  Tensor pixelsOf(const Path& path) const {
    return inContext(path, [&] {
      return fitImage(decodeImage(path, channels_, preparation_.bgr), height_, width_, preparation_);
    });
  }

  Tensor valuesOf(const Tensor& pixels) const {
    Shape shape = shape_;
    if (shape.size() == 4) shape[0] = 1;
    Tensor tensor(DType::Float32, shape);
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
    return cast(tensor, type_);
  }

  Tensors inputsOf(const std::vector<Path>& paths) const {
    Tensors rows;
    for (const Path& path : paths) rows.push_back(valuesOf(pixelsOf(path)));
    Tensors inputs = others_;
    inputs[*position_] = stackRows(rows, shape_.size() == 4 ? shape_[0] : 1);
    return inputs;
  }

  const Shape& shape() const { return shape_; }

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
  InputNotices notices_;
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

class ImageSamples : public FileSamples {
 public:
  ImageSamples(SampleFiles given, ImageInput input, const Path& path, const Graph& graph)
      : FileSamples(std::move(given), input.shape().size() == 4 ? fixedBatchOf(graph) : 1, checkImageFile),
        input_(std::move(input)) {
    const ImagePreset* preset = presetOf(input_.preparation());
    const std::string source =
        fileCount() == 1 ? files().names[0] : tr("{} images from {}", fileCount(), shortNameOf(path));
    if (input_.takesPixels()) {
      description_ = source;
    } else {
      description_ = preset != nullptr ? tr("{}, prepared as {}", source, tr(preset->title))
                                       : tr("{}, with custom preparation", source);
    }
    for (const InputNotice& notice : input_.notices()) say(notice);
  }

  std::string description() const override { return description_; }
  std::optional<ImagePreparation> imagePreparation() const override { return input_.preparation(); }

 private:
  Tensors inputsOf(const std::vector<Path>& paths) const override { return input_.inputsOf(paths); }

  ImageInput input_;
  std::string description_;
};

}  // namespace

std::shared_ptr<const Samples> openImageSamples(SampleFiles files, const InputOptions& options,
                                                const Model& model) {
  ImageInput input = inContext(options.path, [&] { return ImageInput(options, model); });
  return std::make_shared<ImageSamples>(std::move(files), std::move(input), options.path, *model.graph);
}

ImagePreview previewImage(const Path& image, const InputOptions& options, const Model& model) {
  const ImageInput input(options, model);
  const Tensor pixels = input.pixelsOf(image);
  const Tensor values = toFloat(input.valuesOf(pixels));
  const auto [lowest, highest] = std::ranges::minmax(values.values<float>());
  return {.pixels = pixels, .inputShape = input.shape(), .lowest = lowest, .highest = highest};
}

}  // namespace ql
