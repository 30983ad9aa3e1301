#include "core/formats/dumps/saved_inputs.h"

#include <QDir>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/formats/dumps/dump_formats.h"
#include "core/formats/samples/array_batch.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/input_matching.h"
#include "core/formats/samples/sample_files.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

const DumpedTensor* savedInputOf(const std::vector<DumpedTensor>& tensors, const Graph& graph, int input) {
  const std::string name = looseNameOf(plainInputName(graph.values[graph.inputs[input]].name));
  const auto found = std::ranges::find_if(tensors, [&](const DumpedTensor& tensor) {
    return tensor.input == input ||
           (!tensor.names.empty() && looseNameOf(plainInputName(tensor.names[0])) == name);
  });
  return found == tensors.end() ? nullptr : &*found;
}

Tensor readSavedInput(const DumpedTensor& saved) {
  return saved.read(saved.types.empty() ? DType::Float32 : saved.types[0]);
}

class SavedSamples : public Samples {
 public:
  SavedSamples(Dump dump, const Model& model) : dump_(std::move(dump)), graph_(model.graph) {
    for (std::size_t run = 0; run < dump_.runs.size(); ++run) {
      require(dump_.runs[run].first == dump_.runs[0].first + run, "{}: the inputs before {} are missing",
              dump_.path, dump_.runs[run].second.label);
      starts_.push_back(starts_.back() + batchOf(run)->size());
    }
    require(starts_.back() > 0, "{}: there are no samples to run", dump_.path);
  }

  std::int64_t size() const override { return starts_.back(); }

  Tensors read(std::int64_t index) const override {
    require(index >= 0 && index < size(), "{}: there is no sample {}", dump_.path, index);
    const std::size_t run = std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
    return batchOf(run)->read(index - starts_[run]);
  }

  std::string description() const override {
    const std::string source = shortNameOf(dump_.path) + (dump_.notes.empty() ? "" : ", " + dump_.notes[0]);
    return size() == 1 ? tr("1 sample from {}", source) : tr("{} samples from {}", size(), source);
  }

 private:
  std::shared_ptr<const ArrayBatch> batchOf(std::size_t run) const {
    const std::scoped_lock lock(mutex_);
    if (open_ && openRun_ == run) return open_;
    const std::vector<DumpedTensor> tensors = dump_.runs[run].second.list();
    const std::string place = dump_.path + ", " + dump_.runs[run].second.label;
    std::vector<StoredArray> arrays;
    for (int index = 0; index < graph_->inputs.size(); ++index) {
      const Value& input = graph_->values[graph_->inputs[index]];
      const DumpedTensor* saved = savedInputOf(tensors, *graph_, index);
      require(saved != nullptr, "{}: there is nothing for the input {}", place, describeInput(input));
      Tensor values = readSavedInput(*saved);
      // ST Edge AI pads shapes with axes of length 1.
      for (int axis = 1; saved->input >= 0 && input.shape && axis < values.rank();) {
        Shape shape = values.shape();
        if (shape.size() <= input.shape->size()) break;
        if (shape[axis] == 1) {
          shape.erase(shape.begin() + axis);
          values = values.reshaped(shape);
        } else {
          ++axis;
        }
      }
      arrays.emplace_back(input.name, place, values);
    }
    open_ = std::make_shared<ArrayBatch>(arrays, *graph_, place);
    openRun_ = run;
    return open_;
  }

  Dump dump_;
  std::shared_ptr<const Graph> graph_;
  Ints starts_{0};
  mutable std::mutex mutex_;
  mutable std::size_t openRun_ = 0;
  mutable std::shared_ptr<const ArrayBatch> open_;
};

/// From batch, positions, channels to `shape`, which is batch, channels, height, width.
Tensor withChannelsFirst(const Tensor& stored, const Shape& shape) {
  Tensor result(DType::Float32, shape);
  const std::int64_t positions = shape[2] * shape[3];
  const std::span<const float> from = stored.values<float>();
  const std::span<float> to = result.mutableValues<float>();
  for (std::int64_t at = 0; at < result.size(); ++at) {
    const std::int64_t image = at - at % (shape[1] * positions);
    to[at] = from[image + at % positions * shape[1] + at / positions % shape[1]];
  }
  return result;
}

/// Pictures and spectra change little from one row or column to the next, unless they are misread.
double roughnessOf(const Tensor& picture) {
  const std::span<const float> values = picture.values<float>();
  const std::size_t width = picture.dim(3);
  double sum = 0;
  for (std::size_t at = width; at < values.size(); ++at)
    sum += std::abs(values[at] - values[at - 1]) + std::abs(values[at] - values[at - width]);
  return sum;
}

const QRegularExpression kInputListLine(R"(^(\S+:=)?\S.*\.raw\s*$)");

QStringList inputListLines(QStringList lines) {
  while (!lines.isEmpty() && (lines[0].startsWith('#') || lines[0].startsWith('%'))) lines.removeFirst();
  return lines;
}

bool isInputList(const DumpFiles& files) {
  const QStringList lines =
      inputListLines(QString::fromStdString(files.start).split('\n', Qt::SkipEmptyParts));
  return !files.inFolder && !lines.isEmpty() && kInputListLine.match(lines[0]).hasMatch();
}

/// A list has the paths of the machine that it ran on, so each is also looked for below the list's folder.
Path listedFile(const Path& list, const QString& given) {
  const QDir folder(QString::fromStdString(folderOf(list)));
  for (int skipped = 0; skipped <= given.count('/'); ++skipped) {
    const QString path = folder.filePath(given.section('/', skipped));
    if (QFileInfo(path).isFile()) return path.toStdString();
  }
  fail("{}: there is no file {}", list, given.toStdString());
}

Dump readInputList(const InputOptions& options, const Graph& graph) {
  const std::vector<Shape> shapes = chooseInputShapes(graph, options.dimensions);
  Dump dump{.path = options.path};
  std::map<int, bool> channelsLast;
  for (const QString& line : inputListLines(linesOfDumpFile(options.path))) {
    std::vector<DumpedTensor> listed;
    for (const QString& item : line.simplified().split(' ', Qt::SkipEmptyParts)) {
      DumpedTensor tensor =
          rawDumpedTensor(listedFile(options.path, item.section(":=", -1)), {DType::Float32});
      tensor.label = item.toStdString();
      tensor.names = {item.section(":=", 0, 0).toStdString()};
      if (!item.contains(":=")) tensor.input = static_cast<int>(listed.size());
      listed.push_back(std::move(tensor));
    }
    if (listed.empty()) continue;
    std::vector<DumpedTensor> shaped;
    for (int input = 0; input < shapes.size(); ++input) {
      const DumpedTensor* saved = savedInputOf(listed, graph, input);
      if (saved == nullptr) continue;
      const auto readAs = [raw = *saved, shape = shapes[input]](bool last) {
        const Tensor values = readSavedInput(raw);
        require(values.size() == elementCount(shape),
                "{}: there are {} float32 values, but the input takes {}", raw.label, values.size(),
                formatShape(shape));
        return last ? withChannelsFirst(values, shape) : values.reshaped(shape);
      };
      if (const Shape& shape = shapes[input]; !channelsLast.contains(input)) {
        // The converters turn pictures channels last, unless they are told not to.
        constexpr double kClearlySmoother = 0.9;
        channelsLast[input] = shape.size() == 4 && shape[1] > 1 && shape[1] < shape[3] &&
                              roughnessOf(readAs(false)) >= kClearlySmoother * roughnessOf(readAs(true));
        if (channelsLast[input]) dump.notes = {tr("read as channels last")};
      }
      shaped.push_back({.input = input, .read = [readAs, last = channelsLast[input]](DType /*stated*/) {
                          return readAs(last);
                        }});
    }
    dump.runs.emplace_back(dump.runs.size(),
                           DumpRun{tr("sample {}", dump.runs.size()), [shaped] { return shaped; }});
  }
  return dump;
}

std::optional<DumpFormat> savedInputsFormatOf(const DumpFiles& files) {
  for (const DumpFormat& format : {polygraphyInputsFormat(), stEdgeAiFormat(), trtexecRawFormat()}) {
    if (format.recognizes(files)) return format;
  }
  return std::nullopt;
}

}  // namespace

bool holdsSavedInputs(const Path& path) {
  constexpr std::size_t kFilesToSee = 64;
  try {
    const DumpFiles files = listDumpFiles(path, kFilesToSee);
    return isInputList(files) || savedInputsFormatOf(files);
  } catch (const Error&) {
    return false;  // Whatever reads it next meets the same trouble, and tells it.
  }
}

std::shared_ptr<const Samples> openSavedInputs(const InputOptions& options, const Model& model) {
  const DumpFiles files = inContext(options.path, [&] { return listDumpFiles(options.path); });
  if (isInputList(files)) return std::make_shared<SavedSamples>(readInputList(options, *model.graph), model);
  Dump dump = inContext(options.path, [&] {
    const std::optional<DumpFormat> format = savedInputsFormatOf(files);
    require(format.has_value(), "this folder holds more than the inputs that a tool saved");
    return format->read(files);
  });
  dump.path = options.path;
  return std::make_shared<SavedSamples>(std::move(dump), model);
}

std::shared_ptr<const Samples> inputsWithin(const Dump& dump, const Model& model) {
  const Graph& graph = *model.graph;
  const std::vector<DumpedTensor> tensors = dump.runs.front().second.list();
  for (int index = 0; index < graph.inputs.size(); ++index) {
    const DumpedTensor* saved = savedInputOf(tensors, graph, index);
    if (saved == nullptr || saved->types.size() > 1) return nullptr;
    const Tensor values = readSavedInput(*saved);
    const Value& input = graph.values[graph.inputs[index]];
    const bool isCodes = !isFloat(values.type()) && isFloat(input.type.value_or(DType::Float32));
    if (isCodes || (values.rank() == 1 && !fitsShape(values.shape(), input))) return nullptr;
  }
  Dump quiet = dump;
  quiet.notes.clear();
  return std::make_shared<SavedSamples>(std::move(quiet), model);
}

}  // namespace ql
