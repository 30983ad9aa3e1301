#include "core/analysis/names/name_origins.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/match/fused_names.h"

namespace ql {
namespace {

using Kind = Origin::Kind;

const char* noteFor(PartKind kind) {
  switch (kind) {
    case PartKind::Padding:
      return trLater("Padding that the node does itself.");
    case PartKind::Layer:
      return trLater("The layer itself.");
    case PartKind::Bias:
      return trLater("The bias, added by the same node.");
    case PartKind::BatchNorm:
      return trLater("A batch norm, folded into the weights and the bias.");
    case PartKind::Activation:
      return trLater("The activation, applied by the same node.");
    case PartKind::Constant:
      return trLater("A constant that the node uses.");
    default:
      return trLater("An operator whose work this node does.");
  }
}

/// The operator at the end of an original name, or "BatchNorm" for the many that make up one.
std::string operatorIn(const NamePart& part) {
  if (part.kind == PartKind::BatchNorm) return "BatchNorm";
  const std::size_t slash = part.name.rfind('/');
  return part.name.substr((slash == std::string::npos ? part.name.rfind('_') : slash) + 1);
}

class Tracer {
 public:
  explicit Tracer(const Model& model) : graph_(*model.graph), fused_(model), nodes_(graph_.nodes.size()) {
    for (const NodeId node : nodes_.ids()) labels_.insert(graph_.labelOf(node));
    for (const NodeId node : nodes_.ids()) trace(node);
    for (const NodeId node : nodes_.ids()) {
      for (const Origin& origin : nodes_[node].origins) {
        if (origin.kind == Kind::Operator) owners_.try_emplace(looseSpellingOf(origin.name), node);
      }
    }
    for (NodeOrigins& node : nodes_) {
      for (Origin& origin : node.origins) {
        if (origin.kind == Kind::Foreign) origin.elsewhere = ownerOf(origin.name);
      }
    }
  }

  /// The node that does the work of the operator of that name, or reads the parameter.
  NodeId ownerOf(const std::string& name) const {
    if (const auto found = owners_.find(looseSpellingOf(name)); found != owners_.end()) return found->second;
    const ValueId parameter = graph_.findValue(name + ".bias");
    if (parameter == kNone || graph_.values[parameter].consumers.empty()) return kNone;
    return graph_.values[parameter].consumers.front();
  }
  ById<NodeId, NodeOrigins> take() { return std::move(nodes_); }

 private:
  void trace(NodeId id) {
    const Node& node = graph_.nodes[id];
    const SplitName& split = fused_.ofNode(id);
    NodeOrigins& result = nodes_[id];
    result.marks = split.marks;
    // These only borrow the name of the tensor that they serve.
    if (isQuantizeOp(node.op) || isDequantizeOp(node.op) || !split.tag.empty()) return;
    if (split.inserted && !split.generated) return;
    if (split.inserted) {
      claimSplitPart(id);
      result.origins.push_back(
          {graph_.labelOf(id), Kind::Operator, tr("The name that the converter gave it.")});
      return;
    }
    std::vector<std::string> operators;
    if (split.stem.find(';') == std::string::npos) {
      const std::string module = torchModuleOf(node);
      if (!module.empty())
        result.origins.push_back({module, Kind::Constant, tr("The PyTorch module it is part of.")});
      result.origins.insert(result.origins.begin(), {split.stem, Kind::Operator, tr("The operator itself.")});
      operators.push_back(node.op);
    } else {
      addParts(split.stem, result, operators);
    }
    const std::size_t named = operators.size();
    addFoldedBatchNorm(node, result, operators);
    if (named == 1) addAbsorbedActivation(id, result, operators);
    std::ranges::stable_sort(result.origins, {}, [](const Origin& origin) { return origin.kind; });
    if (operators.size() > 1) result.fusion = join(operators, " + ");
  }

  void addParts(const std::string& stem, NodeOrigins& result, std::vector<std::string>& operators) const {
    for (const NamePart& part : fused_.partsOf(stem)) {
      if (part.foreign) {
        result.origins.push_back(
            {part.name, Kind::Foreign,
             tr("Another layer. The two had equal constants, and the converter kept one name for both.")});
        continue;
      }
      const bool constant = part.kind == PartKind::Constant;
      result.origins.push_back(
          {part.name, constant ? Kind::Constant : Kind::Operator, tr(noteFor(part.kind))});
      if (std::string op = operatorIn(part); !constant && (operators.empty() || operators.back() != op))
        operators.push_back(std::move(op));
    }
  }

  /// tf2onnx splits a fused activation or bias off again, as "Relu__5" or "Add__29".
  void claimSplitPart(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (node.inputs.empty() || node.inputs[0] == kNone) return;
    NodeId layer = graph_.values[node.inputs[0]].producer;
    if (const auto earlier = splitFrom_.find(layer); earlier != splitFrom_.end()) layer = earlier->second;
    if (layer == kNone || fused_.ofNode(layer).stem.find(';') == std::string::npos) return;
    const bool activation = node.op == "Relu" || node.op == "Clip" || node.op == "Tanh";
    if (!activation && node.op != "Add") return;
    // A layer has one of each, so no name is taken apart more than twice.
    if (!claimed_.emplace(layer, activation).second) return;
    splitFrom_[id] = layer;
    std::vector<std::string> staying;
    for (const NamePart& part : fused_.partsOf(fused_.ofNode(layer).stem)) {
      const auto origin = std::ranges::find(nodes_[layer].origins, part.name, &Origin::name);
      if (origin == nodes_[layer].origins.end() || origin->kind != Kind::Operator) continue;
      if (part.kind == (activation ? PartKind::Activation : PartKind::Bias)) {
        nodes_[id].origins.push_back({part.name, Kind::Operator, tr("Split off from the layer before it.")});
        *origin = {part.name, Kind::SplitOff, tr("Named here, but split off again as a node of its own."),
                   id};
      } else if (std::string op = operatorIn(part); staying.empty() || staying.back() != op) {
        staying.push_back(std::move(op));
      }
    }
    nodes_[layer].fusion = staying.size() > 1 ? join(staying, " + ") : "";
  }

  void addFoldedBatchNorm(const Node& node, NodeOrigins& result, std::vector<std::string>& operators) const {
    for (const ValueId input : node.inputs) {
      if (input == kNone || !graph_.values[input].name.starts_with("ConvBnFusion_BN_B_")) continue;
      std::string module = fused_.splitter().split(graph_.values[input].name).stem;
      if (module.ends_with(".bias")) module.resize(module.size() - 5);
      result.origins.push_back({module, Kind::Operator, tr(noteFor(PartKind::BatchNorm))});
      operators.emplace_back("BatchNorm");
      return;
    }
  }

  /// ONNX Runtime removes a Relu or Clip, and gives its output to the node before it.
  void addAbsorbedActivation(NodeId id, NodeOrigins& result, std::vector<std::string>& operators) const {
    const Node& node = graph_.nodes[id];
    if (node.outputs.empty() || node.outputs[0] == kNone || node.name.empty()) return;
    const SplitName output = fused_.splitter().split(graph_.values[node.outputs[0]].name);
    if (output.marks.empty() || output.stem == fused_.ofNode(id).stem || labels_.contains(output.stem))
      return;
    const std::string leaf = output.stem.substr(output.stem.rfind('/') + 1);
    if (!leaf.starts_with("Relu") && !leaf.starts_with("Clip")) return;
    result.origins.push_back(
        {output.inserted ? output.stem + output.marks.front().text : output.stem, Kind::Operator,
         tr("Removed by the quantizer: the range of this node's result does its work.")});
    operators.push_back(leaf.substr(0, 4));
  }

  const Graph& graph_;
  FusedNames fused_;
  ById<NodeId, NodeOrigins> nodes_;
  std::unordered_set<std::string_view> labels_;
  std::unordered_map<std::string, NodeId> owners_;
  std::unordered_map<NodeId, NodeId> splitFrom_;
  std::set<std::pair<NodeId, bool>> claimed_;
};

}  // namespace

std::string looseSpellingOf(std::string_view name) {
  std::string key;
  for (const char letter : name) {
    const bool separator = letter == '/' || letter == '.' || letter == ':' || letter == '_';
    if (separator && key.empty()) continue;
    key += separator ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return key;
}

const char* nameOf(Origin::Kind kind) {
  constexpr std::array kNames{"operator", "constant", "split-off", "other-layer"};
  return kNames[static_cast<int>(kind)];
}

NameOrigins traceNames(const ModelPtr& model, const ModelPtr& reference) {
  NameOrigins names{model, reference, Tracer(*model->file).take()};
  if (!reference) return names;
  const Tracer inReference(*reference->file);
  for (NodeOrigins& node : names.nodes) {
    for (Origin& origin : node.origins) {
      // A bare number names something else in every file.
      if (!withoutNumber(origin.name).empty()) origin.referenceNode = inReference.ownerOf(origin.name);
    }
  }
  return names;
}

NameOrigins traceNames(const Comparison& comparison) {
  NameOrigins names = traceNames(comparison.models.quantized, comparison.models.reference);
  const Graph& reference = names.reference->graph();
  for (const LayerResult& layer : comparison.layers) {
    if (layer.doubtful || layer.mainNode.quantized == kNone || layer.mainNode.reference == kNone) continue;
    std::unordered_set<NodeId> linked;
    for (const NodeId node : layer.nodes.quantized) {
      for (const Origin& origin : names.nodes[node].origins) {
        if (origin.kind == Kind::Operator) linked.insert(origin.referenceNode);
      }
    }
    std::unordered_set<std::string_view> present;
    for (const NodeId node : layer.nodes.quantized) present.insert(names.model->graph().nodes[node].op);
    NodeOrigins& main = names.nodes[layer.mainNode.quantized];
    std::vector<std::string> operators;
    for (const NodeId node : layer.nodes.reference) {
      const std::string& op = reference.nodes[node].op;
      if (node != layer.mainNode.reference && present.contains(op)) continue;
      operators.push_back(op);
      if (linked.contains(node)) continue;
      const auto end =
          std::ranges::find_if(main.origins, [](const Origin& o) { return o.kind != Kind::Operator; });
      main.origins.insert(end,
                          {reference.labelOf(node), Kind::Operator,
                           tr("No name tells of it; it was matched by structure and weights."), kNone, node});
    }
    if (main.fusion.empty() && operators.size() > 1) main.fusion = join(operators, " + ");
  }
  return names;
}

bool isHelperNode(const NameOrigins& names, NodeId node) {
  const auto& outputs = names.model->graph().nodes[node].outputs;
  return names.nodes[node].origins.empty() || (!outputs.empty() && names.model->plan->isConstant(outputs[0]));
}

}  // namespace ql
