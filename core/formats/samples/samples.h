#pragma once

#include "core/formats/samples/image_preparation.h"
#include "core/formats/samples/input_notice.h"
#include "core/formats/samples/sound_preparation.h"
#include "core/formats/text/text_options.h"
#include "core/graph/model.h"

namespace ql {

/// Where the inputs of a comparison come from, and how they are prepared.
struct InputOptions {
  Path path;     ///< Empty: generate some.
  Path labels;   ///< Empty: those that the inputs bring, as class folders or an array named "labels".
  Path classes;  ///< The names of the model's classes in order, for labels that are given by name.
  /// Lengths by the names of freeDimensionsOf(), for inputs that bring no shape: generated, raw, images.
  std::map<std::string, std::int64_t> dimensions;
  ImagePreparation images;
  ImageChoice imageChoice = ImageChoice::None;
  SoundPreparation sounds;
  std::int64_t generatedCount = 16;
  /// By input name: the lowest and highest real value that the quantized model expects, where it shows that.
  std::map<std::string, std::pair<double, double>> expectedRanges;
  bool symmetricRanges = false;     ///< Its ranges reach as far below 0 as above, whatever the data was.
  std::optional<TextOptions> text;  ///< Present when `path` is a text to turn into tokens.
  Path imatrix;                     ///< What llama-imatrix saw of the inputs of each weight.
  bool operator==(const InputOptions&) const = default;
};

/// What has an answer of its own: a sample, or one row of a sample that is a fixed batch.
struct SampleRow {
  std::string name;
  std::optional<std::int64_t> label;  ///< The true class, where labels were given.
};

/// A file of a folder that cannot be read, and is no sample.
struct LeftOutFile {
  std::string name;
  std::string cause;
  std::int64_t position = 0;  ///< Among all the files.
};

/// What a model's classes are called, by their numbers. It may lack some.
using NamesOfClasses = std::map<std::int64_t, std::string>;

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

  /// The length of axis 0, where the graph's batch size is fixed and each row has its own answer.
  virtual std::int64_t rowsPerSample() const { return 1; }
  /// The sample's rows from the first on. A last batch may have fewer, and is filled up by repeating them.
  virtual std::vector<SampleRow> rowsOf(std::int64_t index) const { return {{.name = nameOf(index)}}; }
  /// For a sample that is one row.
  std::optional<std::int64_t> labelOf(std::int64_t index) const {
    return rowsPerSample() == 1 ? rowsOf(index).front().label : std::nullopt;
  }

  virtual NamesOfClasses classNames() const { return {}; }
  /// They tell of leftOut() too.
  virtual InputNotices notices() const { return {}; }
  virtual std::vector<LeftOutFile> leftOut() const { return {}; }
  /// For pictures: the one that is used, with what was left open worked out.
  virtual std::optional<ImagePreparation> imagePreparation() const { return std::nullopt; }
  /// Where the samples are cut from a text.
  virtual std::optional<TextWindow> textOf(std::int64_t /*index*/) const { return std::nullopt; }
};

/// The name of a sample that is made of these: "a.png" or "a.png..d.png".
std::string nameOfRows(const std::vector<SampleRow>& rows);

/// Checks names and shapes against the graph's inputs before it returns.
std::shared_ptr<const Samples> openSamples(const InputOptions& options, const Model& model);

/// True when the content is something that openSamples() reads.
bool looksLikeSamples(const Path& path);

/// True for an image, and for a folder whose samples are images.
bool holdsImages(const Path& path);
bool holdsSounds(const Path& path);

}  // namespace ql
