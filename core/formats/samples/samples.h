#pragma once

#include "core/formats/samples/image_preparation.h"
#include "core/graph/model.h"

namespace ql {

/// Where the inputs of a comparison come from, and how they are prepared.
struct InputOptions {
  Path path;    ///< Empty: generate some.
  Path labels;  ///< Empty: those that the inputs bring, as class folders or an array named "labels".
  /// Lengths by the names of freeDimensionsOf(), for inputs that bring no shape: generated, raw, images.
  std::map<std::string, std::int64_t> dimensions;
  ImagePreparation images;
  std::int64_t generatedCount = 16;
  /// By input name: the lowest and highest real value to generate, where that is known.
  std::map<std::string, std::pair<double, double>> generatedRanges;
  bool operator==(const InputOptions&) const = default;
};

/// Inputs for one graph, read one sample at a time. Any thread may call.
class Samples {
 public:
  virtual ~Samples() = default;

  virtual std::int64_t size() const = 0;
  /// A batch of one for each of the graph's inputs, in their order, shapes and types. The one exception:
  /// real values for an input that takes quantized codes stay float32, for the caller to quantize.
  /// Errors name the file, the cause and what was expected.
  virtual Tensors read(std::int64_t index) const = 0;
  /// For the window and reports: "40 samples from cifar10.npz".
  virtual std::string description() const = 0;
  virtual bool generated() const { return false; }
  virtual std::string nameOf(std::int64_t index) const { return std::to_string(index); }
  /// The sample's true class, where labels were given.
  virtual std::optional<std::int64_t> labelOf(std::int64_t /*index*/) const { return std::nullopt; }
};

/// Checks names and shapes against the graph's inputs before it returns.
std::shared_ptr<const Samples> openSamples(const InputOptions& options, const Model& model);

/// True when the content is something that openSamples() reads.
bool looksLikeSamples(const Path& path);

/// True for an image, and for a folder whose samples are images.
bool holdsImages(const Path& path);

}  // namespace ql
