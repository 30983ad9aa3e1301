#include "core/formats/samples/array_samples.h"

#include <QFileInfo>

#include <algorithm>
#include <deque>
#include <mutex>
#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"
#include "core/formats/onnx/tensor_file.h"
#include "core/formats/samples/array_batch.h"
#include "core/formats/samples/array_roles.h"
#include "core/formats/samples/fixed_batch.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/input_matching.h"
#include "core/formats/samples/labels/label_array.h"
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

/// The arrays of a group of files: one set that feeds the inputs, or a list of samples.
struct OpenGroup {
  OpenGroup(const std::vector<StoredArray>& arrays, const Graph& graph, const std::string& place) {
    for (const StoredArray& listed : listedSamplesIn(arrays, graph)) {
      throwIfCancelled();
      parts.emplace_back(std::vector{listed.renamed({})}, graph, place);
      listedNames.push_back(listed.name());
    }
    if (parts.empty()) parts.emplace_back(arrays, graph, place);
    const std::vector<std::string> used = listedNames.empty() ? parts[0].arrayNames() : listedNames;
    const std::set<std::string> isUsed(used.begin(), used.end());
    std::ranges::copy_if(arrays, std::back_inserter(spare),
                         [&](const StoredArray& array) { return !isUsed.contains(array.name()); });
  }

  std::vector<ArrayBatch> parts;
  std::vector<std::string> listedNames;  ///< One for each part of a list.
  std::vector<StoredArray> spare;
};

class ArraySamples : public Samples {
 public:
  ArraySamples(const SampleFiles& files, const InputOptions& options, const Model& model)
      : graph_(model.graph),
        folder_(files.folder),
        source_(shortNameOf(options.path)),
        groups_(groupFiles(files, *graph_)),
        reader_(files, *graph_, options.dimensions),
        rowsPerSample_(fixedBatchOf(*graph_)),
        notices_(noticesOfOtherKinds(files)) {
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      throwIfCancelled();
      const auto opened = groupAt(group);
      const std::int64_t rowsBefore = rowCount_;
      addParts(group, *opened);
      require(size_ <= limits::kSamples, "{}: there are more samples than the limit of {}", options.path,
              limits::kSamples);
      const StoredArray* labels = labelsAmong(opened->spare, rowCount_ - rowsBefore);
      if (options.labels.empty()) addLabels(labels, rowsBefore);
      if (group > 0) continue;
      opened->parts[0].read(0);  // Values of the wrong type are best reported before any work starts.
      tellOfArrays(*opened, labels);
    }
  }

  std::int64_t size() const override { return size_; }
  std::int64_t rowsPerSample() const override { return rowsPerSample_; }
  InputNotices notices() const override { return notices_; }
  /// Those that lie beside the inputs in their files.
  FoundLabels takeLabels() { return std::move(labels_); }

  Tensors read(std::int64_t index) const override {
    const Part& part = partOf(index);
    const auto opened = groupAt(part.group);
    require(part.inGroup < opened->parts.size(), "{} changed while it was being read", source_);
    return opened->parts[part.inGroup].read(index - part.firstSample);
  }

  std::string description() const override {
    if (rowsLeftOut_ > 0)
      return tr("{} full batches from {}, without the last {} rows", size(), source_, rowsLeftOut_);
    if (rowsPerSample_ > 1)
      return tr("{} samples from {}, in batches of {}", rowCount_, source_, rowsPerSample_);
    return size() == 1 ? tr("1 sample from {}", source_) : tr("{} samples from {}", size(), source_);
  }

  std::string nameOf(std::int64_t index) const override { return nameOfRows(rowsOf(index)); }

  std::vector<SampleRow> rowsOf(std::int64_t index) const override {
    const Part& part = partOf(index);
    std::vector<SampleRow> rows;
    const std::int64_t first = (index - part.firstSample) * rowsPerSample_;
    for (std::int64_t row = first; row < std::min(first + rowsPerSample_, part.rows); ++row) {
      if (part.name.empty()) {
        rows.push_back({.name = std::to_string(part.firstRow + row)});
      } else {
        rows.push_back({.name = part.rows == 1 ? part.name : fmt::format("{} #{}", part.name, row)});
      }
    }
    return rows;
  }

 private:
  struct Part {
    std::size_t group = 0;
    std::size_t inGroup = 0;
    std::string name;  ///< Empty where rows go by their positions.
    std::int64_t firstSample = 0;
    std::int64_t firstRow = 0;
    std::int64_t rows = 0;
  };

  void addParts(std::size_t group, const OpenGroup& opened) {
    for (std::size_t index = 0; index < opened.parts.size(); ++index) {
      const ArrayBatch& batch = opened.parts[index];
      std::vector<std::string> names;
      if (groups_.size() > 1) names.push_back(groups_[group].name);
      if (!opened.listedNames.empty() &&
          (groups_.size() > 1 || !opened.listedNames[index].starts_with("arr_")))
        names.push_back(opened.listedNames[index]);
      parts_.push_back({group, index, join(names, " "), size_, rowCount_, batch.rowCount()});
      size_ += batch.size();
      rowCount_ += batch.rowCount();
      rowsLeftOut_ += batch.rowsLeftOut();
    }
  }

  /// Labels that do not fit in one file are taken from none.
  void addLabels(const StoredArray* array, std::int64_t firstRow) {
    if (!labels_.notices.empty() || (array == nullptr && labels_.classes.empty())) return;
    labels_.classes.resize(array != nullptr ? firstRow : rowCount_, kNoLabel);
    if (array == nullptr) return;
    labels_.source = tr("the array '{}'", array->name());
    try {
      const Ints labels = labelsFromArray(*array, rowCount_ - firstRow);
      require(std::ssize(labels) == rowCount_ - firstRow, "there are {} labels for {} samples", labels.size(),
              rowCount_ - firstRow);
      labels_.classes.insert(labels_.classes.end(), labels.begin(), labels.end());
    } catch (const Error& error) {
      labels_ = {.notices = {{tr("The samples get no labels from {}: {}.", labels_.source, error.what())}}};
    }
  }

  void tellOfArrays(const OpenGroup& opened, const StoredArray* labels) {
    if (!opened.listedNames.empty())
      notices_.push_back(
          {tr("Each of the {} arrays is taken as samples of its own.", opened.listedNames.size())});
    const std::vector<std::string> names = opened.parts[0].arrayNames();
    for (std::size_t index = 0; index < names.size(); ++index) {
      const std::string& input = graph_->values[graph_->inputs[index]].name;
      if (!names[index].empty() && plainInputName(names[index]) != plainInputName(input))
        notices_.push_back({tr("The array '{}' feeds the input '{}'.", names[index], input)});
    }
    constexpr std::size_t kNamed = 5;
    std::vector<std::string> unused;
    for (const StoredArray& array : opened.spare) {
      if (&array != labels && unused.size() <= kNamed)
        unused.push_back(unused.size() < kNamed ? array.name() : "…");
    }
    if (!unused.empty()) notices_.push_back({tr("Arrays that are not used: {}.", join(unused, ", "))});
  }

  const Part& partOf(std::int64_t index) const {
    require(index >= 0 && index < size(), "{}: there is no sample {}", source_, index);
    return *std::prev(std::ranges::upper_bound(parts_, index, {}, &Part::firstSample));
  }

  /// Only the last few stay open: a folder may have more files than a process can hold.
  std::shared_ptr<const OpenGroup> groupAt(std::size_t group) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [number, opened] : open_) {
      if (number == group) return opened;
    }
    const FileGroup& files = groups_[group];
    open_.emplace_back(group,
                       std::make_shared<OpenGroup>(reader_.open(files), *graph_, folder_ + files.name));
    if (open_.size() > kOpenGroups) open_.pop_front();
    return open_.back().second;
  }

  std::shared_ptr<const Graph> graph_;
  Path folder_;
  std::string source_;
  std::vector<FileGroup> groups_;
  GroupReader reader_;
  std::int64_t rowsPerSample_;
  InputNotices notices_;
  FoundLabels labels_;
  std::vector<Part> parts_;
  std::int64_t size_ = 0;
  std::int64_t rowCount_ = 0;
  std::int64_t rowsLeftOut_ = 0;
  mutable std::mutex mutex_;
  mutable std::deque<std::pair<std::size_t, std::shared_ptr<const OpenGroup>>> open_;
};

}  // namespace

SamplesAndLabels openArraySamples(const SampleFiles& files, const InputOptions& options, const Model& model) {
  const auto samples = std::make_shared<ArraySamples>(files, options, model);
  return {samples, samples->takeLabels()};
}

std::vector<StoredArray> openArraysOfOneRun(const SampleFiles& files, const Graph& graph) {
  const std::vector<FileGroup> groups = groupFiles(files, graph);
  require(groups.size() == 1, "{}: this holds {} sets of inputs, and a run takes one, such as {}",
          files.folder, groups.size(), groups[0].name);
  return GroupReader(files, graph, {}).open(groups[0]);
}

}  // namespace ql
