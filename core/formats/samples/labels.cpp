#include "core/formats/samples/labels.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/error.h"
#include "core/formats/samples/array_file.h"
#include "core/formats/samples/label_file.h"
#include "core/formats/samples/sample_files.h"

namespace ql {
namespace {

class LabelledSamples : public Samples {
 public:
  LabelledSamples(std::shared_ptr<const Samples> samples, Ints labels)
      : samples_(std::move(samples)), labels_(std::move(labels)) {}

  std::int64_t size() const override { return samples_->size(); }
  Tensors read(std::int64_t index) const override { return samples_->read(index); }
  std::string description() const override { return samples_->description(); }
  std::string nameOf(std::int64_t index) const override { return samples_->nameOf(index); }
  std::optional<std::int64_t> labelOf(std::int64_t index) const override {
    return labels_.at(index) >= 0 ? std::optional(labels_[index]) : std::nullopt;
  }

 private:
  std::shared_ptr<const Samples> samples_;
  Ints labels_;
};

/// 0 unless the model has one output, and that is a list of scores.
std::int64_t classCountOf(const Graph& graph) {
  if (graph.outputs.size() != 1 || !graph.values[graph.outputs[0]].shape) return 0;
  const DeclaredShape& shape = *graph.values[graph.outputs[0]].shape;
  std::int64_t count = 0;
  for (std::size_t axis = shape.size() > 1 ? 1 : 0; axis < shape.size(); ++axis) {
    if (shape[axis].length == 1) continue;
    if (count > 0 || shape[axis].length < 0) return 0;
    count = shape[axis].length;
  }
  return count;
}

/// A number for each sample, or a one-hot row.
Ints labelsFromArray(const StoredArray& array) {
  const Tensor tensor = array.read();
  require(tensor.rank() <= 2 && tensor.size() > 0,
          "labels are a list of numbers, but this array has the shape {}", formatShape(tensor.shape()));
  const std::vector<double> values = tensor.toDoubles();
  const std::int64_t width = tensor.rank() == 2 ? tensor.dim(1) : 1;
  Ints labels;
  for (auto row = values.begin(); row != values.end(); row += width) {
    const auto top = std::max_element(row, row + width);
    const bool isClass = width == 1 ? *top == std::floor(*top) && std::abs(*top) <= INT32_MAX
                                    : *top == 1 && std::count(row, row + width, 0.0) == width - 1;
    require(isClass, "row {} is neither the number of a class nor one-hot", labels.size());
    labels.push_back(width == 1 ? static_cast<std::int64_t>(*top) : top - row);
  }
  return labels;
}

std::optional<StoredArray> labelsArrayIn(const std::vector<StoredArray>& arrays, const Graph& graph) {
  for (const StoredArray& array : arrays) {
    const bool isInput = std::ranges::find(graph.inputs, graph.findValue(array.name())) != graph.inputs.end();
    if (isLabelsName(array.name()) && !isInput) return array;
  }
  return std::nullopt;
}

std::vector<std::string> namesOf(const Samples& samples) {
  std::vector<std::string> names;
  names.reserve(samples.size());
  for (std::int64_t index = 0; index < samples.size(); ++index) names.push_back(samples.nameOf(index));
  return names;
}

void checkLabels(const Ints& labels, const Samples& samples, std::int64_t classCount) {
  require(std::ssize(labels) == samples.size(), "there are {} labels for {} samples", labels.size(),
          samples.size());
  const auto [lowest, highest] = std::ranges::minmax(labels);
  if (classCount == 0 || highest < classCount) return;
  require(highest > classCount || lowest == 0,
          "the labels seem to count from 1, but the model's {} classes count from 0", classCount);
  fail("there is a label {}, but the model has {} classes, counted from 0", highest, classCount);
}

Ints givenLabels(const Path& path, const Samples& samples, const Graph& graph) {
  if (!inContext(path, [&] { return isArrayFile(path); })) {
    return inContext(path, [&] { return readLabelFile(path, namesOf(samples), classCountOf(graph)); });
  }
  const std::vector<StoredArray> arrays = openArrays(path);
  const std::optional<StoredArray> array = arrays.size() == 1 ? arrays[0] : labelsArrayIn(arrays, graph);
  require(array.has_value(), "{}: there is no array named '{}'", path, "labels");
  return inContext(path, [&] { return labelsFromArray(*array); });
}

/// Empty when the inputs bring none.
Ints broughtLabels(const Path& path, const Samples& samples, const Graph& graph) {
  if (!isFolder(path)) {
    const std::optional<StoredArray> array =
        isArrayFile(path) ? labelsArrayIn(openArrays(path), graph) : std::nullopt;
    return array ? labelsFromArray(*array) : Ints{};
  }
  std::vector<std::string> folders = namesOf(samples);
  std::ranges::transform(folders, folders.begin(), classFolderOf);
  const std::set<std::string> distinct(folders.begin(), folders.end());
  return distinct.size() < 2 || distinct.contains("") ? Ints{} : numberClasses(folders, classCountOf(graph));
}

}  // namespace

std::shared_ptr<const Samples> withLabels(std::shared_ptr<const Samples> samples, const InputOptions& options,
                                          const Graph& graph) {
  Ints labels;
  if (!options.labels.empty()) {
    labels = givenLabels(options.labels, *samples, graph);
    inContext(options.labels, [&] { checkLabels(labels, *samples, classCountOf(graph)); });
  } else {
    try {
      labels = broughtLabels(options.path, *samples, graph);
      checkLabels(labels, *samples, classCountOf(graph));
    } catch (const Error&) {
      return samples;  // Nobody asked for labels, and what does not fit is something else.
    }
  }
  return std::make_shared<LabelledSamples>(std::move(samples), std::move(labels));
}

}  // namespace ql
