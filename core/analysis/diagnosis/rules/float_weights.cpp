// not-quantized: all or most of the weights are still float.

#include "core/analysis/diagnosis/rules/float_weights.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/diagnosis/rules/rules.h"

namespace ql {
namespace {

/// Counts weights by their stored values. Tables that are only looked up are often left in float on purpose.
class WeightCount {
 public:
  double inFloat = 0;
  double inBranches = 0;  ///< Of those.
  double rounded = 0;
  NodeId largest;  ///< The node of the main graph with the most in float.

  WeightCount(const OpenModel& model, const DataFlow& flow) {
    for (const StepId id : flow.steps()) {
      const Step& step = model.plan->step(id);
      const SlotId weights = flow.weightsOf(step);
      if (weights == kNone || !step.meaning.channelAxis) continue;
      const SlotId origin = flow.originOf(weights);
      if (!counted_.insert(origin).second) continue;
      // Only a file's own constant is sized, so that no packed tensor is decoded just to be counted.
      const Tensor stored = model.plan->isValue(origin) ? model.plan->value(origin).constant
                                                        : constantOrAbsent(*model.plan, origin);
      const bool isFloat32 = stored.type() == DType::Float32 && flow.roundingBehind(weights) == kNone;
      add(step.node, static_cast<double>(stored.size()), isFloat32);
    }
    const Graph& graph = model.graph();
    for (const NodeId node : graph.nodes.ids()) {
      std::vector<const Graph*> scopes{&graph};
      addBranches(node, graph.nodes[node], scopes);
    }
  }

 private:
  void add(NodeId node, double count, bool isFloat32) {
    (isFloat32 ? inFloat : rounded) += count;
    if (!isFloat32) return;
    floatsOf_[node] += count;
    if (floatsOf_[node] > floatsOf_[largest]) largest = node;
  }

  void addBranches(NodeId owner, const Node& node, std::vector<const Graph*>& scopes) {
    for (const auto& [name, attribute] : node.attributes) {
      const auto* branch = std::get_if<std::shared_ptr<const Graph>>(&attribute);
      if (branch == nullptr) continue;
      scopes.push_back(branch->get());
      for (const Node& inner : (*branch)->nodes) {
        addBranches(owner, inner, scopes);
        const bool multiplies =
            std::ranges::any_of(std::array{"Conv", "MatMul", "Gemm", "LSTM", "GRU", "Dequantize"},
                                [&](const char* word) { return inner.op.find(word) != std::string::npos; });
        for (const ValueId input : multiplies ? inner.inputs : std::vector<ValueId>()) {
          if (input != kNone) addStored(owner, (*branch)->values[input].name, scopes);
        }
      }
      scopes.pop_back();
    }
  }

  void addStored(NodeId owner, const std::string& name, const std::vector<const Graph*>& scopes) {
    for (const Graph* scope : scopes | std::views::reverse) {
      const ValueId value = scope->findValue(name);
      if (value == kNone || !scope->values[value].constant) continue;
      const Tensor& stored = scope->values[value].constant;
      if (stored.rank() < 2 || !countedInBranches_.insert(&stored).second) return;
      if (stored.type() == DType::Float32) inBranches += static_cast<double>(stored.size());
      return add(owner, static_cast<double>(stored.size()), stored.type() == DType::Float32);
    }
  }

  std::set<SlotId> counted_;
  std::set<const Tensor*> countedInBranches_;
  std::map<NodeId, double> floatsOf_;
};

}  // namespace

std::optional<Finding> floatWeightsFinding(const OpenModel& model, const DataFlow& flow) {
  const WeightCount count(model, flow);
  if (count.inFloat <= count.rounded) return std::nullopt;
  const bool inBranches = 2 * count.inBranches > count.inFloat;
  const std::string& name = model.names.ofNode(count.largest);
  const std::vector<ValueId>& outputs = model.graph().nodes[count.largest].outputs;
  return Finding{
      .kind = FindingKind::NotQuantized,
      .severity = Severity::Warning,
      .reference = outputs.empty() || outputs[0] == kNone ? "" : model.graph().values[outputs[0]].name,
      .node = count.largest,
      .title = count.rounded == 0 ? tr("None of the weights are quantized.")
                                  : tr("Most of the weights are still float."),
      .evidence = tr("{} of the weights that products read are float32.",
                     formatShare(count.inFloat / (count.inFloat + count.rounded))) +
                  ' ' +
                  (inBranches ? tr("They lie in the branches of “{}”.", name)
                              : tr("The largest are those of “{}”.", name)),
      .advice =
          inBranches
              ? tr("Let the quantizer enter subgraphs: in ONNX Runtime, set the extra option EnableSubgraph.")
              : tr("Check which operator types the quantizer was told to take, and that this is its "
                   "output.")};
}

void examineFloatWeights(Examination& examination) {
  if (std::ranges::count(examination.remarks, FindingKind::SameFile, &Finding::kind) > 0) return;
  const OpenModel& model = *examination.comparison.models.quantized;
  if (auto finding = floatWeightsFinding(model, DataFlow(*model.plan)))
    examination.remarks.push_back(*std::move(finding));
}

}  // namespace ql
