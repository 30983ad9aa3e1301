#include "core/formats/samples/array_roles.h"

#include <QRegularExpression>

#include <algorithm>

#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/input_matching.h"
#include "core/formats/samples/sample_files.h"

namespace ql {
namespace {

/// Higher is better, and 0 is no fit. An array that has the batch axis beats one that would have to get it.
int fitOf(const StoredArray& array, const Value& input, const Graph& graph) {
  const bool takesReals = isFloat(input.type.value_or(DType::Float32)) || takesCodes(graph, input);
  const int byType = isFloat(array.type()) == takesReals ? 2 : 1;
  if (!input.shape) return array.shape().size() > 1 ? 2 + byType : byType;
  const Shape& shape = array.shape();
  const std::size_t rank = input.shape->size();
  if (rank == 0) return shape.size() <= 1 ? byType : 0;
  if (shape.size() + 1 < rank || shape.size() > rank + 1) return 0;
  Shape sample(shape.end() - std::ssize(*input.shape) + 1, shape.end());
  sample.insert(sample.begin(), std::max<std::int64_t>(input.shape->front().length, 1));
  if (!fitsShape(sample, input)) return 0;
  return shape.size() >= rank ? 2 + byType : byType;
}

bool isNamedAfterAnInput(const StoredArray& array, const Graph& graph) {
  return std::ranges::any_of(graph.inputs, [&](ValueId id) {
    return plainInputName(graph.values[id].name) == plainInputName(array.name());
  });
}

bool couldBeLabels(const StoredArray& array, std::int64_t rows) {
  static const QRegularExpression kOther(
      "(^|_)(ids?|idx|index|indices|folds?|splits?|groups?|len\\w*|pred\\w*)$",
      QRegularExpression::CaseInsensitiveOption);
  if (mentions(array.name(), "class") || mentions(array.name(), "label"))
    return elementCount(array.shape()) == rows;
  // What NumPy numbered has no name to go by, and may be one-hot.
  if (array.name() == "arr_1")
    return !array.shape().empty() && array.shape().size() <= 2 && array.shape()[0] == rows;
  return isInteger(array.type()) && elementCount(array.shape()) == rows && rows > 1 &&
         !kOther.match(QString::fromStdString(array.name())).hasMatch();
}

}  // namespace

std::vector<const StoredArray*> arraysThatFit(const std::vector<StoredArray>& arrays, const Value& input,
                                              const Graph& graph) {
  std::vector<const StoredArray*> best;
  int bestFit = 1;
  for (const StoredArray& array : arrays) {
    if (isLabelsName(array.name()) || isNamedAfterAnInput(array, graph)) continue;
    if (graph.inputs.size() > 1 && mentions(array.name(), "mask") != isMask(input)) continue;
    const int fit = fitOf(array, input, graph);
    if (fit > bestFit) best.clear();
    if (fit >= bestFit) best.push_back(&array);
    bestFit = std::max(bestFit, fit);
  }
  return best;
}

std::vector<StoredArray> listedSamplesIn(const std::vector<StoredArray>& arrays, const Graph& graph) {
  if (graph.inputs.size() != 1) return {};
  const auto isInput = [&](const StoredArray& array) { return isNamedAfterAnInput(array, graph); };
  if (std::ranges::any_of(arrays, isInput)) return {};
  std::vector<StoredArray> listed;
  for (const StoredArray& array : arrays) {
    if (array.name().starts_with("arr_")) listed.push_back(array);
  }
  const Value& input = graph.values[graph.inputs[0]];
  const std::vector<const StoredArray*> fitting = arraysThatFit(arrays, input, graph);
  // Two may be inputs and their labels. Of more, one that does not fit is to be refused, not passed over.
  if (listed.size() > 2 || (listed.size() == 2 && fitting.size() == 2)) return listed;

  // savez(file, **{name: sample}) is told from a training and a test set by holding one sample in each.
  const auto isOneSample = [&](const StoredArray* array) {
    return input.shape && !array->shape().empty() &&
           (array->shape().size() < input.shape->size() || array->shape()[0] == 1);
  };
  listed.clear();
  if (fitting.size() <= 2 || !std::ranges::all_of(fitting, isOneSample)) return {};
  for (const StoredArray* array : fitting) listed.push_back(*array);
  return listed;
}

const StoredArray* labelsAmong(const std::vector<StoredArray>& spare, std::int64_t rows) {
  std::vector<const StoredArray*> named;
  std::vector<const StoredArray*> fitting;
  for (const StoredArray& array : spare) {
    if (isLabelsName(array.name())) named.push_back(&array);
    if (couldBeLabels(array, rows)) fitting.push_back(&array);
  }
  if (named.empty()) return fitting.size() == 1 ? fitting[0] : nullptr;
  const auto asLong = std::ranges::find_if(
      named, [&](const StoredArray* array) { return !array->shape().empty() && array->shape()[0] == rows; });
  return asLong != named.end() ? *asLong : named[0];
}

}  // namespace ql
