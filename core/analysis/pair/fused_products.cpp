#include "core/analysis/pair/fused_products.h"

#include <algorithm>

#include "core/base/progress.h"
#include "core/match/data_flow.h"
#include "core/match/probe.h"

namespace ql {
namespace {

constexpr double kSameColumns = 0.8;
constexpr std::int64_t kColumnsCompared = 4;
constexpr std::int64_t kInputsCompared = 256;

/// Weights with one column for each output, in whichever layout they are stored.
struct Columns {
  Tensor values;
  bool transposed = false;

  std::int64_t inputs() const { return values.dim(transposed ? 1 : 0); }
  std::int64_t outputs() const { return values.dim(transposed ? 0 : 1); }
  std::vector<float> startOf(std::int64_t column) const {
    std::vector<float> start(std::min(inputs(), kInputsCompared));
    for (std::int64_t input = 0; input < std::ssize(start); ++input)
      start[input] =
          static_cast<float>(values.at(transposed ? column * inputs() + input : input * outputs() + column));
    return start;
  }
};

bool liesAt(const Columns& part, const Columns& whole, std::int64_t first) {
  double sum = 0;
  for (std::int64_t index = 0; index < kColumnsCompared; ++index) {
    const std::int64_t column = index * part.outputs() / kColumnsCompared;
    sum += correlation(part.startOf(column), whole.startOf(first + column));
  }
  return sum > kSameColumns * kColumnsCompared;
}

/// The siblings in the order that `whole` has them. Empty unless they fill it.
std::vector<NodeId> orderIn(const Columns& whole, const Graph& graph, std::vector<NodeId> siblings) {
  const auto weightsOf = [&](NodeId id) { return Columns{graph.values[graph.nodes[id].inputs[1]].constant}; };
  std::vector<NodeId> order;
  for (std::int64_t first = 0; first < whole.outputs(); first += weightsOf(order.back()).outputs()) {
    const auto next = std::ranges::find_if(siblings, [&](NodeId id) {
      const Columns part = weightsOf(id);
      return part.inputs() == whole.inputs() && first + part.outputs() <= whole.outputs() &&
             liesAt(part, whole, first);
    });
    if (next == siblings.end()) return {};
    order.push_back(*next);
    siblings.erase(next);
  }
  return order;
}

bool getsBias(const DataFlow& flow, const Step& product) {
  if (flow.biasOf(product) != kNone) return true;
  for (SlotId slot = product.outputs[0]; slot != kNone && flow.readers(slot).size() == 1;) {
    const Step& reader = flow.plan().step(flow.readers(slot)[0]);
    if (!isTransparent(reader.meaning.role))
      return reader.meaning.op == "Add" && flow.dataInputs(reader).size() == 1;
    slot = reader.outputs[0];
  }
  return false;
}

std::vector<const Step*> weightedProductsOf(const DataFlow& flow) {
  std::vector<const Step*> products;
  for (const StepId id : flow.steps()) {
    const Step& step = flow.plan().step(id);
    if (step.meaning.op == "MatMul" && flow.weightsOf(step) != kNone) products.push_back(&step);
  }
  return products;
}

}  // namespace

std::vector<JoinedProduct> productsFusedIn(const Sided<ModelPtr>& models) {
  if (models.reference->file->format != Format::Onnx) return {};
  const Graph& graph = models.reference->graph();
  std::vector<std::vector<NodeId>> sets = siblingProductsOf(graph);
  if (sets.empty()) return {};
  const DataFlow flow(*models.quantized->plan);
  const std::vector<const Step*> products = weightedProductsOf(flow);
  // Most pairs have the same products, and their weights need not be read.
  if (products.size() >= weightedProductsOf(DataFlow(*models.reference->plan)).size()) return {};
  std::vector<JoinedProduct> fused;
  for (const Step* product : products) {
    throwIfCancelled();
    const Columns whole{constantOrAbsent(flow.plan(), flow.weightsOf(*product)),
                        product->meaning.weights->layout == WeightLayout::OI};
    if (whole.values.rank() != 2 || whole.values.packedRows() != nullptr) continue;
    for (std::vector<NodeId>& siblings : sets) {
      const std::vector<NodeId> order = orderIn(whole, graph, siblings);
      if (order.empty()) continue;
      if (order.size() > 1) fused.push_back({order, getsBias(flow, *product)});
      std::erase_if(siblings, [&](NodeId id) { return std::ranges::count(order, id) > 0; });
      break;
    }
  }
  return fused;
}

}  // namespace ql
