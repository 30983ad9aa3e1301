#include "core/analysis/checkpoint/freeze.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/formats/checkpoint/tensor_bundle.h"
#include "core/graph/choices.h"
#include "core/kernels/moving/rearrange.h"

namespace ql {
namespace {

/// In the metadata of a frozen model: the scope of each range that was never trained, one to a line.
constexpr const char* kInitialRanges = "ranges at initial values";
constexpr std::string_view kMin = "/min";

/// A checkpoint's values for a graph's variables.
class Restorer {
 public:
  explicit Restorer(const Path& prefix) : bundle_(prefix) {
    for (const Variable& stored : bundle_.index().variables) byName_.emplace(stored.name, &stored);
    for (const Variable& stored : bundle_.index().variables) byName_.emplace(stored.alias, &stored);
  }

  bool has(const GraphVariable& variable) const {
    const auto found = byName_.find(variable.key);
    return found != byName_.end() && variable.wholeShape && found->second->shape == variable.wholeShape;
  }

  Tensor read(const GraphVariable& variable) const {
    Tensor whole = bundle_.read(byName_.at(variable.key)->name);
    require(nameOf(whole.type()) == variable.type,
            "variable '{}' is {} in the graph, but {} in the checkpoint", variable.key, variable.type,
            nameOf(whole.type()));
    if (variable.offset.empty() || !variable.shape) return whole;
    return sliceBySize(whole, variable.offset, *variable.shape);
  }

  std::vector<std::string> initialRanges(const std::vector<GraphVariable>& variables) const {
    std::set<std::string> untrained;
    for (const GraphVariable& variable : variables) {
      const bool isBound = variable.node.ends_with(kMin) || variable.node.ends_with("/max");
      if (isBound && variable.initial && has(variable) && identical(read(variable), variable.initial))
        untrained.insert(variable.node);
    }
    std::vector<std::string> scopes;
    for (const std::string& name : untrained) {
      const std::string scope = name.substr(0, name.size() - kMin.size());
      if (name.ends_with(kMin) && untrained.contains(scope + "/max")) scopes.push_back(scope);
    }
    return scopes;
  }

 private:
  TensorBundle bundle_;
  std::unordered_map<std::string_view, const Variable*> byName_;
};

/// The quantizer that reads a variable, through any nodes that only hand it on.
NodeId quantizerReading(const Graph& graph, ValueId value) {
  while (value != kNone && !graph.values[value].consumers.empty()) {
    const NodeId reader = graph.values[value].consumers.front();
    if (graph.nodes[reader].op.starts_with("FakeQuant")) return reader;
    value = graph.nodes[reader].outputs.empty() ? kNone : graph.nodes[reader].outputs[0];
  }
  return kNone;
}

/// Training may truly end at 0 to 6 there.
bool followsRelu6(const Graph& graph, NodeId quantizer) {
  const NodeId producer = graph.values[graph.nodes[quantizer].inputs[0]].producer;
  return producer != kNone && graph.nodes[producer].op == "Relu6";
}

}  // namespace

bool needsCheckpoint(const Model& model) {
  return model.format == Format::TensorFlow && model.metadata.contains("variables");
}

bool wasFrozenHere(const Model& model) {
  return model.format == Format::TensorFlow && model.metadata.contains("checkpoint");
}

std::shared_ptr<const Model> freeze(const Model& model, const Path& checkpoint) {
  const std::vector<GraphVariable> variables =
      inContext(model.path, [&] { return readGraphVariables(model.path).variables; });
  const Checkpoint index = readCheckpoint(checkpoint);
  return inContext(checkpoint, [&] {
    require(index.format == CheckpointFormat::TensorFlow,
            "a TensorFlow graph needs a TensorFlow checkpoint to run");
    const Restorer restorer(index.path);
    const Model needed = specialize(model, {}, model.graph->outputs);
    std::map<ValueId, Tensor> values;
    std::vector<std::string> lacking;
    for (const GraphVariable& variable : variables) {
      throwIfCancelled();
      const ValueId id = needed.graph->findValue(variable.node);
      if (id == kNone) continue;
      if (restorer.has(variable)) {
        values[id] = restorer.read(variable);
      } else {
        lacking.push_back(variable.key);
      }
    }
    if (!lacking.empty()) {
      fail(
          "variables of {} are missing here or have another shape: {}, such as '{}'. The checkpoint command "
          "says why",
          fileNameOf(model.path), lacking.size(), lacking.front());
    }
    Model frozen = specialize(needed, values, needed.graph->outputs);
    frozen.metadata.erase("variables");
    frozen.metadata["checkpoint"] = index.path;
    if (const auto scopes = restorer.initialRanges(variables); !scopes.empty())
      frozen.metadata[kInitialRanges] = join(scopes, "\n");
    return std::make_shared<const Model>(std::move(frozen));
  });
}

std::vector<std::string> findInitialRanges(const std::vector<GraphVariable>& variables, const Path& prefix) {
  const auto mayBeRange = [](const GraphVariable& each) { return each.initial && each.node.ends_with(kMin); };
  if (std::ranges::none_of(variables, mayBeRange)) return {};
  try {
    return Restorer(prefix).initialRanges(variables);
  } catch (const Unsupported&) {
    return {};  // The oldest checkpoints give their names only.
  }
}

std::optional<Finding> initialRangeFinding(const Model& model) {
  const auto listed = model.metadata.find(kInitialRanges);
  if (model.format != Format::TensorFlow || listed == model.metadata.end()) return {};
  const Graph& graph = *model.graph;
  std::vector<std::pair<NodeId, std::string>> ranges;
  for (std::string_view rest = listed->second; !rest.empty();) {
    const std::string scope(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(rest.size(), scope.size() + 1));
    const NodeId quantizer = quantizerReading(graph, graph.findValue(scope + std::string(kMin)));
    if (quantizer != kNone) ranges.emplace_back(quantizer, scope);
  }
  if (ranges.empty()) return {};
  const auto suspect =
      std::ranges::find_if(ranges, [&](const auto& range) { return !followsRelu6(graph, range.first); });
  const auto& [node, scope] = suspect != ranges.end() ? *suspect : ranges.front();
  return Finding{
      .kind = FindingKind::InitialRange,
      .severity = suspect != ranges.end() ? Severity::Warning : Severity::Note,
      .reference = graph.labelOf(node),
      .node = node,
      .title = tr("The range of “{}” still holds its initial value.", scope),
      .evidence =
          tr("Ranges whose min and max in the checkpoint are exactly what the graph starts them with: {}.",
             ranges.size()),
      .advice = tr("Train with the quantizers in the graph for longer than quant_delay, and take a "
                   "checkpoint from after "
                   "that. After a Relu6, a range of 0 to 6 can be right.")};
}

}  // namespace ql
