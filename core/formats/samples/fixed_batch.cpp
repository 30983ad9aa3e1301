#include "core/formats/samples/fixed_batch.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace ql {

std::int64_t fixedBatchOf(const Graph& graph) {
  std::int64_t batch = 0;
  std::size_t rank = 0;
  for (const ValueId id : graph.inputs) {
    const auto& shape = graph.values[id].shape;
    if (!shape || shape->size() < 2) continue;
    if (batch != 0 && shape->front().length != batch) return 1;
    batch = shape->front().length;
    rank = std::max(rank, shape->size());
  }
  if (batch <= 1 || batch > limits::kSamples || graph.outputs.empty()) return 1;
  // A first axis may as well count an image's channels. A batch comes out again at the other end.
  const auto& output = graph.values[graph.outputs[0]].shape;
  if (!output || (!output->empty() && output->front().length < 0)) return rank == 3 ? 1 : batch;
  return !output->empty() && output->front().length == batch ? batch : 1;
}

Tensor stackRows(const Tensors& rows, std::int64_t count) {
  require(!rows.empty(), "this array holds no samples");
  if (count == 1) return rows[0];
  Shape shape = rows[0].shape();
  shape.at(0) = count;
  Tensor stacked(rows[0].type(), shape);
  for (std::int64_t index = 0; index < count; ++index) {
    const Tensor row = rows[index % rows.size()].reshaped(rows[0].shape());
    std::copy_n(row.bytes(), row.byteSize(), stacked.mutableBytes() + index * row.byteSize());
  }
  return stacked;
}

}  // namespace ql
