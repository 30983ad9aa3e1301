#include "core/formats/samples/array_samples.h"

#include <QFileInfo>

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"
#include "core/formats/onnx/tensor_file.h"
#include "core/formats/samples/array_batch.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/input_matching.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

constexpr std::size_t kOpenGroups = 4;

/// Files that together feed every input.
struct FileGroup {
  struct Member {
    Path path;
    const Value* input = nullptr;  ///< Null when the file's content, or there being just one input, decides.
  };
  std::string name;
  std::vector<Member> members;
};

const Value* inputNamed(const Graph& graph, const std::string& name) {
  for (const ValueId id : graph.inputs) {
    if (plainInputName(graph.values[id].name) == plainInputName(name)) return &graph.values[id];
  }
  return nullptr;
}

/// A file is a group of its own, unless it is named after an input or lies in a folder that is.
std::vector<FileGroup> groupFiles(const SampleFiles& files, const Graph& graph) {
  std::vector<FileGroup> groups;
  std::map<std::string, std::size_t> positions;
  for (std::size_t index = 0; index < files.names.size(); ++index) {
    const std::string& name = files.names[index];
    std::string key = name;
    const Value* input = nullptr;
    if (files.kind == SampleKind::OnnxTensors) {
      const auto number = QString::fromStdString(stemOf(name)).section('_', 1).toULongLong();
      if (number >= graph.inputs.size()) continue;  // Old test sets also store the weights as inputs.
      input = &graph.values[graph.inputs[number]];
      key = parentOf(name);
    } else if (graph.inputs.size() > 1) {
      const Value* byFile = inputNamed(graph, stemOf(name));
      input = byFile != nullptr ? byFile : inputNamed(graph, fileNameOf(parentOf(name)));
      if (input != nullptr) key = byFile != nullptr ? parentOf(name) : stemOf(name);
    }
    const auto [position, isNew] = positions.emplace(key, groups.size());
    if (isNew) groups.push_back({.name = key});
    groups[position->second].members.push_back({files.pathOf(index), input});
  }
  require(!groups.empty(), "{}: there is no input_0.pb", files.folder);
  return groups;
}

/// Raw bytes say nothing of type or shape, so both are the input's. Alone, a file may hold many samples.
NpyHeader describeRawFile(const Path& path, const Value& input, Shape shape, bool holdsOneSample) {
  readFileStart(path, 0);
  const DType type = input.type.value_or(DType::Float32);
  const std::int64_t size = QFileInfo(QString::fromStdString(path)).size();
  const std::int64_t count = elementCount(shape);
  const std::int64_t expected = packedByteSize(type, count);
  if (size > 0 && expected > 0 && (holdsOneSample ? size == expected : size % expected == 0)) {
    shape.insert(shape.begin(), size / expected);
    return {.type = type, .shape = shape};
  }
  std::string message = tr("the file has {} bytes, but a sample of {} {} values for the input '{}' takes {}.",
                           size, formatShape(shape), nameOf(type), input.name, expected);
  for (const DType other : {DType::UInt8, DType::Float16, DType::Float32, DType::Float64}) {
    if (size == packedByteSize(other, count))
      message += ' ' + tr("It seems to hold {}-bit values.", infoOf(other).bits);
  }
  throw Error(message);
}

class GroupReader {
 public:
  GroupReader(const SampleFiles& files, const Graph& graph, const DimensionLengths& dimensions)
      : graph_(graph), kind_(files.kind), manyFiles_(files.names.size() > graph.inputs.size()) {
    if (kind_ == SampleKind::Raw)
      shapes_ = inContext(files.pathOf(0), [&] { return chooseInputShapes(graph, dimensions); });
  }

  std::vector<StoredArray> open(const FileGroup& group) const {
    std::vector<StoredArray> arrays;
    for (const FileGroup::Member& member : group.members) {
      const std::string name = member.input != nullptr ? member.input->name : std::string();
      if (kind_ == SampleKind::OnnxTensors) {
        arrays.emplace_back(name, member.path,
                            inContext(member.path, [&] { return readOnnxTensorFile(member.path); }));
      } else if (kind_ == SampleKind::Raw) {
        arrays.push_back(inContext(member.path, [&] { return openRaw(member); }));
      } else {
        for (const StoredArray& array : openArrays(member.path))
          arrays.push_back(array.name().empty() ? array.renamed(name) : array);
      }
    }
    return arrays;
  }

 private:
  StoredArray openRaw(const FileGroup::Member& member) const {
    require(member.input != nullptr || graph_.inputs.size() == 1,
            "a raw file feeds one input, but the model takes {}. Give a folder with a file or a folder named "
            "after each",
            describeInputs(graph_));
    std::size_t index = 0;
    while (member.input != nullptr && &graph_.values[graph_.inputs[index]] != member.input) ++index;
    const Value& input = graph_.values[graph_.inputs[index]];
    return {input.name, member.path, describeRawFile(member.path, input, shapes_[index], manyFiles_),
            [path = member.path](std::int64_t offset, std::int64_t length) {
              return readFile(path, offset, length);
            }};
  }

  const Graph& graph_;
  SampleKind kind_;
  bool manyFiles_;
  std::vector<Shape> shapes_;
};

class ArraySamples : public Samples {
 public:
  ArraySamples(const SampleFiles& files, const InputOptions& options, const Model& model)
      : graph_(model.graph),
        folder_(files.folder),
        source_(shortNameOf(options.path)),
        groups_(groupFiles(files, *graph_)),
        reader_(files, *graph_, options.dimensions) {
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      throwIfCancelled();
      const auto batch = batchOf(group);
      require(batch->size() <= limits::kSamples - starts_.back(),
              "{}: there are more samples than the limit of {}", options.path, limits::kSamples);
      starts_.push_back(starts_.back() + batch->size());
      rowsLeftOut_ += batch->rowsLeftOut();
      if (group == 0) batch->read(0);  // Values of the wrong type are best reported before any work starts.
    }
  }

  std::int64_t size() const override { return starts_.back(); }

  Tensors read(std::int64_t index) const override {
    const std::size_t group = groupOf(index);
    return batchOf(group)->read(index - starts_[group]);
  }

  std::string description() const override {
    if (rowsLeftOut_ > 0)
      return tr("{} full batches from {}, without the last {} rows", size(), source_, rowsLeftOut_);
    return size() == 1 ? tr("1 sample from {}", source_) : tr("{} samples from {}", size(), source_);
  }

  std::string nameOf(std::int64_t index) const override {
    if (groups_.size() == 1) return std::to_string(index);
    const std::size_t group = groupOf(index);
    if (starts_[group + 1] - starts_[group] == 1) return groups_[group].name;
    return fmt::format("{} #{}", groups_[group].name, index - starts_[group]);
  }

 private:
  std::size_t groupOf(std::int64_t index) const {
    require(index >= 0 && index < size(), "{}: there is no sample {}", source_, index);
    return std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
  }

  /// Only the last few stay open: a folder may have more files than a process can hold.
  std::shared_ptr<const ArrayBatch> batchOf(std::size_t group) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [number, batch] : open_) {
      if (number == group) return batch;
    }
    const FileGroup& files = groups_[group];
    open_.emplace_back(group,
                       std::make_shared<ArrayBatch>(reader_.open(files), *graph_, folder_ + files.name));
    if (open_.size() > kOpenGroups) open_.pop_front();
    return open_.back().second;
  }

  std::shared_ptr<const Graph> graph_;
  Path folder_;
  std::string source_;
  std::vector<FileGroup> groups_;
  GroupReader reader_;
  Ints starts_{0};
  std::int64_t rowsLeftOut_ = 0;
  mutable std::mutex mutex_;
  mutable std::deque<std::pair<std::size_t, std::shared_ptr<const ArrayBatch>>> open_;
};

}  // namespace

std::shared_ptr<const Samples> openArraySamples(const SampleFiles& files, const InputOptions& options,
                                                const Model& model) {
  return std::make_shared<ArraySamples>(files, options, model);
}

std::vector<StoredArray> openArraysOfOneRun(const SampleFiles& files, const Graph& graph) {
  const std::vector<FileGroup> groups = groupFiles(files, graph);
  require(groups.size() == 1, "{}: this holds {} sets of inputs, and a run takes one, such as {}",
          files.folder, groups.size(), groups[0].name);
  return GroupReader(files, graph, {}).open(groups[0]);
}

}  // namespace ql
