#include "core/formats/samples/array_batch.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/formats/samples/fixed_batch.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/input_matching.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

Shape withFirst(std::int64_t length, Shape rest) {
  rest.insert(rest.begin(), length);
  return rest;
}

/// Such as a sample rate or a switch: one value of it can serve all samples.
bool isSetting(const Value& input) {
  return input.shape && input.shape->size() <= 1 &&
         std::ranges::all_of(*input.shape, [](const Dimension& dimension) { return dimension.length >= 0; });
}

/// True when the input names its batch axis, and that is not the first, as in a recurrent network.
bool batchesOnLaterAxis(const Value& input) {
  return input.shape && !input.shape->empty() && !mentions(input.shape->front().name, "batch") &&
         std::ranges::any_of(*input.shape,
                             [](const Dimension& dimension) { return mentions(dimension.name, "batch"); });
}

/// Batches of any size, as a data loader gives them, for an input that takes any number of rows or one.
bool holdsStackedBatches(const Shape& shape, const Value& input) {
  if (!input.shape || input.shape->size() < 2 || shape.size() != input.shape->size() + 1 || shape[1] <= 1)
    return false;
  const Dimension& first = input.shape->front();
  const bool isBatch =
      first.length == 1 || mentions(first.name, "batch") || (first.length < 0 && shape.size() == 5);
  return isBatch && fitsShape(withFirst(1, Shape(shape.begin() + 2, shape.end())), input);
}

Tensor readRows(const StoredArray& array, std::int64_t first, std::int64_t count) {
  Tensors rows;
  for (std::int64_t row = first; row < std::min(first + count, array.shape()[0]); ++row)
    rows.push_back(array.readRow(row));
  return stackRows(rows, count);
}

}  // namespace

ArrayBatch::Source ArrayBatch::cut(const StoredArray& array, const Value& input) const {
  const Shape& shape = array.shape();
  if (holdsStackedBatches(shape, input)) return cut(array.unstacked(), input);
  if (!shape.empty()) {
    require(shape[0] > 0, "this array holds no samples");
    const Shape row(shape.begin() + 1, shape.end());
    const bool hasFixedBatch = input.shape && !input.shape->empty() && input.shape->front().length > 0;
    const std::int64_t batch = hasFixedBatch ? input.shape->front().length : 1;
    const std::int64_t count = shape[0] / batch + (batch == rowsPerSample_ && shape[0] % batch > 0 ? 1 : 0);
    if (count > 0 && !batchesOnLaterAxis(input) && fitsShape(withFirst(batch, row), input)) {
      return {array, &input, withFirst(batch, row), batch, count};
    }
    if (fitsShape(row, input)) return {array, &input, row, 1, shape[0]};
  }
  if (fitsShape(shape, input)) return {array, &input, shape};
  if (fitsShape(withFirst(1, shape), input)) return {array, &input, withFirst(1, shape)};
  failOnShape(shape, input);
}

ArrayBatch::ArrayBatch(const std::vector<StoredArray>& arrays, const Graph& graph, const std::string& place)
    : graph_(graph), rowsPerSample_(fixedBatchOf(graph)) {
  for (const StoredArray& array : arraysForInputs(arrays, graph, place)) {
    const Value& input = graph.values[graph.inputs[sources_.size()]];
    sources_.push_back(inContext(array.place(), [&] { return cut(array, input); }));
  }
  if (sources_.empty()) return;
  const Source& longest = *std::ranges::max_element(sources_, {}, &Source::size);
  size_ = longest.size;
  if (longest.rowsPerSample > 1) {
    const std::int64_t surplus = longest.array.shape()[0] - size_ * longest.rowsPerSample;
    (surplus > 0 ? rowsLeftOut_ : rowsRepeated_) = std::abs(surplus);
  }
  for (const Source& source : sources_) {
    require(source.size == size_ || (source.size == 1 && isSetting(*source.input)),
            "{}: the first axis counts samples, but there are {} for '{}' and {} for '{}'", place, size_,
            longest.input->name, source.size, source.input->name);
    if (source.rowsPerSample > 1 && source.rowsPerSample == longest.rowsPerSample && source.size == size_) {
      require(source.array.shape()[0] == longest.array.shape()[0],
              "{}: the first axis counts samples, but there are {} for '{}' and {} for '{}'", place,
              longest.array.shape()[0], longest.input->name, source.array.shape()[0], source.input->name);
    }
  }
}

std::vector<std::string> ArrayBatch::arrayNames() const {
  std::vector<std::string> names;
  names.reserve(sources_.size());
  for (const Source& source : sources_) names.push_back(source.array.name());
  return names;
}

Tensors ArrayBatch::read(std::int64_t index) const {
  Tensors inputs;
  for (const Source& source : sources_) {
    const Tensor stored = source.rowsPerSample == 0
                              ? source.array.read()
                              : readRows(source.array, source.size == 1 ? 0 : index * source.rowsPerSample,
                                         source.rowsPerSample);
    const Tensor sample = stored.reshaped(source.sampleShape);
    if (isFloat(sample.type()) && takesCodes(graph_, *source.input)) {
      inputs.push_back(toFloat(sample));
    } else {
      inputs.push_back(inContext(source.array.place(), [&] { return toInputType(sample, *source.input); }));
    }
  }
  return inputs;
}

}  // namespace ql
