#include "core/match/readable_names.h"

#include <algorithm>

#include <memory_resource>
#include <unordered_map>
#include "core/base/text.h"
#include "core/match/fused_names.h"

namespace ql {
namespace {

constexpr std::size_t kComfortableLength = 56;
constexpr std::size_t kLongestName = 96;

/// Shown as "base (tag)". Names are identifiers, so their few words are not translated.
struct Name {
  std::string base;
  std::string_view tag;

  std::string text() const { return tag.empty() ? base : fmt::format("{} ({})", base, tag); }
};

using Scopes = std::vector<std::string_view>;

/// Without the repeats of "/blocks/blocks.0/Conv" and "MobilenetV1/MobilenetV1/Conv2d_0".
Scopes scopesOf(std::string_view name) {
  Scopes scopes;
  for (std::size_t start = 0, end = 0; start < name.size(); start = end + 1) {
    end = std::min(name.find('/', start), name.size());
    const std::string_view scope = name.substr(start, end - start);
    if (scope.empty()) continue;
    if (!scopes.empty() && end < name.size() && scope.starts_with(scopes.back()) &&
        (scope.size() == scopes.back().size() || scope[scopes.back().size()] == '.')) {
      scopes.pop_back();
    }
    scopes.push_back(scope);
  }
  return scopes;
}

/// Keeps the end, which tells most, and cuts between characters.
std::string capped(std::string name) {
  if (name.size() <= kLongestName) return name;
  std::size_t start = name.size() - kLongestName + 4;
  while (start < name.size() && (name[start] & 0xC0) == 0x80) ++start;
  return "…" + name.substr(start);
}

/// "conv2d/Conv2D" and "Relu" give "conv2d/Relu".
std::string sibling(const std::string& name, std::string_view leaf) {
  return capped(fmt::format("{}/{}", name.substr(0, name.rfind('/')), leaf));
}

/// What a layer's constant input is to it; empty where there is no usual word.
std::string_view wordForInput(const std::string& op, std::size_t index) {
  static const std::unordered_set<std::string_view> kWeightsThenBias{
      "Conv",        "ConvTranspose", "Gemm",    "MatMul",  "MatMulInteger",     "MatMulNBits",
      "ConvInteger", "BATCH_MATMUL",  "CONV_2D", "CONV_3D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"};
  if (kWeightsThenBias.contains(op)) {
    if (index == 1) return "weights";
    return index == 2 && !op.ends_with("Integer") && op != "MatMulNBits" ? "bias" : "";
  }
  if (op == "QLinearConv" || op == "QLinearMatMul") {
    if (index == 3) return "weights";
    return index == 8 ? "bias" : "";
  }
  return (op == "Reshape" || op == "RESHAPE") && index == 1 ? "shape" : "";
}

/// A name that came through unchanged has the first claim; later ones are numbered.
template <class Key, class Original>
ById<Key, std::string> madeUnique(const ById<Key, Name>& names, const Original& original) {
  ById<Key, std::string> unique(names.size());
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<std::string_view, int> taken(2 * names.size(), &memory);
  for (const bool unchanged : {true, false}) {
    for (const Key id : names.ids()) {
      const std::string wanted = names[id].text();
      if ((wanted == original(id)) != unchanged) continue;
      std::string& name = unique[id] = wanted;
      while (!taken.try_emplace(name, 1).second) name = fmt::format("{} #{}", wanted, ++taken.at(wanted));
    }
  }
  return unique;
}

class Namer {
 public:
  explicit Namer(const Model& model)
      : model_(model),
        graph_(*model.graph),
        fused_(model),
        nodes(graph_.nodes.size()),
        values(graph_.values.size()) {
    for (const Value& value : graph_.values) {
      splitValues_.push_back(fused_.splitter().split(value.name));
      constant_.push_back(static_cast<bool>(value.constant));
    }
    for (const Node& node : graph_.nodes) {
      const bool constant =
          node.implicitInputs.empty() && (!node.inputs.empty() || node.op.starts_with("Const")) &&
          std::ranges::all_of(node.inputs, [&](ValueId in) { return in == kNone || constant_[in]; });
      constantNode_.push_back(constant);
      for (const ValueId output : node.outputs) {
        if (output != kNone) constant_[output] = constant;
      }
    }
    findCommonScopes();
    for (const ValueId value : values.ids()) values[value] = ownName(splitValues_[value]);
    for (const NodeId node : nodes.ids()) nameNode(node);
    for (const NodeId node : nodes.ids().reversed()) nameConstantsOf(node);
    for (const auto* ends : {&graph_.inputs, &graph_.outputs}) {
      for (const ValueId value : *ends) {
        // Users know these by name.
        const std::string& name = graph_.values[value].name;
        if (!name.empty() && name.find_first_of("/;") == std::string::npos) values[value] = {capped(name)};
      }
    }
  }

 private:
  /// The leading scopes that every computing node with a scope has, such as "model".
  void findCommonScopes() {
    int scoped = 0;
    for (const NodeId node : nodes.ids()) {
      if (constantNode_[node]) continue;
      const std::string main = fused_.mainPartOf(fused_.ofNode(node).stem);
      const Scopes scopes = scopesOf(main);
      if (scopes.size() < 2) continue;
      if (scoped++ == 0) common_.assign(scopes.begin(), scopes.end() - 1);
      common_.erase(std::ranges::mismatch(common_, scopes).in1, common_.end());
    }
    if (scoped < 2) common_.clear();
  }

  std::string shortened(const std::string& stem) const {
    const std::string main = fused_.mainPartOf(stem);
    const Scopes scopes = scopesOf(main);
    const std::size_t shared = std::ranges::mismatch(common_, scopes).in1 - common_.begin();
    std::size_t length = 0;
    for (std::size_t index = shared; index < scopes.size(); ++index) length += scopes[index].size() + 1;
    std::vector<std::string> kept;
    for (std::size_t index = 0; index < scopes.size(); ++index) {
      const std::string_view scope = scopes[index];
      if (index + 2 < scopes.size()) {
        if (index < shared) continue;
        // A numbered scope tells blocks apart; the others go first.
        if (length > kComfortableLength && scope.find_first_of("0123456789") == std::string_view::npos) {
          length -= scope.size() + 1;
          continue;
        }
      }
      kept.emplace_back(scope);
    }
    return kept.empty() ? "?" : capped(join(kept, "/"));
  }

  Name ownName(const SplitName& split) const { return {shortened(split.stem), split.tag}; }

  ValueId firstComputedInput(const Node& node) const {
    const auto found =
        std::ranges::find_if(node.inputs, [&](ValueId in) { return in != kNone && !constant_[in]; });
    return found == node.inputs.end() ? kNone : *found;
  }

  static std::string_view roundingTag(const Node& node) {
    if (isDequantizeOp(node.op)) return "DQ";
    return isQuantizeOp(node.op) ? "Q" : "";
  }

  Name nameFor(NodeId id) {
    const Node& node = graph_.nodes[id];
    const SplitName& split = fused_.ofNode(id);
    const ValueId input = firstComputedInput(node);
    const bool madeByTool = split.generated || !split.marks.empty() || split.stem.starts_with("tfl.") ||
                            model_.format == Format::TfLite;
    if (const std::string_view tag = roundingTag(node); !tag.empty() && madeByTool && input != kNone)
      return {values[input].base, tag};
    if (split.generated && split.inserted && input != kNone) return {sibling(values[input].base, node.op)};
    if (split.generated) return {capped(fmt::format("{} #{}", node.op, ++unnamed_[node.op]))};
    Name name = ownName(split);
    if (split.inserted && split.tag.empty()) return {sibling(name.base, node.op)};
    if (model_.format == Format::Onnx && name.base.starts_with("node_") && name.base.size() > 5) {
      name.base.erase(0, 5);
      if (const std::string module = torchModuleOf(node); !module.empty()) {
        // "MatMul_41" is numbered across the model; the module says more.
        name.base = capped(module + '/' + (withoutNumber(name.base) == node.op + '_' ? node.op : name.base));
      }
    }
    return name;
  }

  void nameNode(NodeId id) {
    nodes[id] = nameFor(id);
    const Node& node = graph_.nodes[id];
    const std::string& stem = fused_.ofNode(id).stem;
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      const ValueId output = node.outputs[index];
      if (output == kNone) continue;
      const SplitName& split = splitValues_[output];
      if (!split.generated && split.stem != stem && "node_" + split.stem != stem) continue;
      values[output] = nodes[id];
      if (index > 0 && split.tag.empty()) values[output].base += fmt::format(":{}", index);
      if (index > 0 && !split.tag.empty()) values[output].tag = split.tag;
    }
  }

  /// TensorFlow Lite names weights after their operator, so there even a plain name misleads.
  bool needsName(ValueId value) const {
    const SplitName& split = splitValues_[value];
    const std::string_view stem = withoutNumber(split.stem);
    return split.generated || stem.find(';') != std::string_view::npos || stem.ends_with("/Conv2D") ||
           stem.ends_with("/MatMul") || stem.ends_with("/depthwise") || stem.ends_with("/convolution") ||
           stem.ends_with("/resource") || stem.ends_with("/ReadVariableOp");
  }

  /// Runs against the flow, so that a name passes from a layer through its weights' quantizers.
  void nameConstantsOf(NodeId id) {
    const Node& node = graph_.nodes[id];
    const std::string_view tag = roundingTag(node);
    const ValueId output = node.outputs.empty() ? kNone : node.outputs[0];
    const bool passesName = constantNode_[id] && output != kNone && needsName(output);
    if (passesName) {
      if (!tag.empty()) values[output].tag = tag;
      nodes[id] = values[output];
    }
    for (std::size_t index = 0; index < node.inputs.size(); ++index) {
      const ValueId input = node.inputs[index];
      if (input == kNone || !constant_[input] || !needsName(input)) continue;
      const std::string& base = nodes[id].base;
      const std::string_view word = wordForInput(node.op, index);
      if (!tag.empty() && index > 0) {
        values[input] = {base, index == 1 ? "scale" : "zero point"};
      } else if (passesName && index == 0) {
        values[input] = {base};
      } else if (!word.empty()) {
        values[input] = {sibling(base, word)};
      } else if (node.op == "Add" && values[input].base.ends_with("/resource")) {
        values[input] = {sibling(base, "bias")};
      } else if (splitValues_[input].generated || values[input].tag.empty()) {
        values[input] = {capped(fmt::format("{}/input {}", base, index)), splitValues_[input].tag};
      }
    }
  }

  const Model& model_;
  const Graph& graph_;
  FusedNames fused_;
  ById<ValueId, SplitName> splitValues_;
  ById<ValueId, bool> constant_;
  ById<NodeId, bool> constantNode_;
  std::vector<std::string> common_;
  std::unordered_map<std::string, int> unnamed_;

 public:
  ById<NodeId, Name> nodes;
  ById<ValueId, Name> values;
};

}  // namespace

ReadableNames::ReadableNames(const Model& model) {
  const Graph& graph = *model.graph;
  const Namer namer(model);
  values_ = madeUnique(namer.values, [&](ValueId id) -> const std::string& { return graph.values[id].name; });
  nodes_ = madeUnique(namer.nodes, [&](NodeId id) -> const std::string& { return graph.labelOf(id); });
}

}  // namespace ql
