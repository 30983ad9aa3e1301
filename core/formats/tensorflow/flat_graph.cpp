#include "core/formats/tensorflow/flat_graph.h"

#include <charconv>
#include <map>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"

namespace ql::tf {
namespace {

using Definitions = google::protobuf::RepeatedPtrField<NodeDef>;

/// Inside a function, an output goes by the name that its operator gives it. These are not the first.
int positionOfOutput(std::string_view op, std::string_view name) {
  static const std::unordered_map<std::string_view, int> kPositions{
      {"output_true", 1},     {"value_index", 1},     {"batch_mean", 1},
      {"batch_variance", 2},  {"reserve_space_1", 3}, {"reserve_space_2", 4},
      {"reserve_space_3", 5}, {"output_min", 1},      {"output_max", 2}};
  if (name == "indices" && op.starts_with("TopK")) return 1;
  const auto found = kPositions.find(name);
  return found == kPositions.end() ? 0 : found->second;
}

/// Of "node", "node:1" or, in a function, "node:output:1", where the node's name starts with `scope`.
Port portIn(const FlatGraph& graph, const std::string& scope, const std::string& tensorName) {
  const std::size_t first = tensorName.find(':');
  const auto found = graph.nodeByName.find(scope + tensorName.substr(0, first));
  require(found != graph.nodeByName.end(), "tensor '{}' is used, but nothing defines it", tensorName);
  Port port{.node = found->second};
  if (first == std::string::npos) return port;
  const std::size_t last = tensorName.rfind(':');
  const char* end = tensorName.data() + tensorName.size();
  const auto parsed = std::from_chars(tensorName.data() + last + 1, end, port.output);
  require(parsed.ec == std::errc() && parsed.ptr == end && port.output >= 0 && port.output < limits::kNodes,
          "'{}' is not the name of a tensor", tensorName);
  if (last > first)
    port.output +=
        positionOfOutput(graph.nodes[port.node].op, tensorName.substr(first + 1, last - first - 1));
  return port;
}

class Inliner {
 public:
  Inliner(FlatGraph& graph, const GraphDef& source) : graph_(graph) {
    for (const FunctionDef& function : source.library().function())
      functions_[function.signature().name()] = &function;
    countNodes(source.node(), 0);
  }

  /// The nodes of the graph or of one call, and the values that the call was given.
  struct Scope {
    std::string prefix;
    std::unordered_map<std::string, Port> arguments;
    int depth = 0;
  };

  void add(const Definitions& definitions, const Scope& scope) {
    const NodeId first = graph_.nodes.nextId();
    for (const NodeDef& definition : definitions) declare(definition, scope);
    const IdRange declared(first, graph_.nodes.nextId());
    for (const NodeId id : declared) {
      inContext(tr("node '{}'", graph_.nodes[id].name), [&] { link(graph_.nodes[id], scope); });
    }
    for (const NodeId id : declared) expand(id, scope.depth + 1);
  }

 private:
  /// Null for an ordinary operator.
  const FunctionDef* functionCalledBy(const FlatNode& node) const {
    const auto found =
        functions_.find(node.op.ends_with("PartitionedCall") ? node.attribute("f").func().name() : node.op);
    return found == functions_.end() ? nullptr : found->second;
  }

  /// What inlining will make of these, so that a graph past a limit is refused before it is built.
  std::int64_t countNodes(const Definitions& definitions, int depth) {
    require(depth <= limits::kNesting, "functions are nested past the limit of {}", limits::kNesting);
    const auto [known, isNew] = nodeCounts_.try_emplace({&definitions, depth});
    if (!isNew) return known->second;
    for (const NodeDef& definition : definitions) {
      const FunctionDef* function = functionCalledBy({.op = definition.op(), .definition = &definition});
      known->second += 1 + (function != nullptr ? countNodes(function->node_def(), depth + 1) : 0);
      require(known->second <= limits::kNodes, "the model is past the limit of {} nodes", limits::kNodes);
    }
    return known->second;
  }

  void declare(const NodeDef& definition, const Scope& scope) {
    throwIfCancelled();
    require(!definition.name().empty() && !definition.op().empty(),
            "node number {} has no name or no operator", graph_.nodes.size() + 1);
    const std::string name = scope.prefix + definition.name();
    if (scope.depth > 0) {
      inlinedBytes_ += std::ssize(name) + (definition.op() == "Const" ? 0 : definition.ByteSizeLong());
      require(inlinedBytes_ <= limits::kExpandedBytes,
              "the graph's function calls expand past the limit of {}", formatBytes(limits::kExpandedBytes));
    }
    const bool added = graph_.nodeByName.emplace(name, graph_.nodes.size()).second;
    require(added, "two nodes are named '{}'", name);
    graph_.nodes.push_back({.name = name, .op = definition.op(), .definition = &definition});
  }

  Port resolve(const std::string& tensorName, const Scope& scope) const {
    const auto argument = scope.arguments.find(tensorName);
    return argument != scope.arguments.end() ? argument->second : portIn(graph_, scope.prefix, tensorName);
  }

  void link(FlatNode& node, const Scope& scope) const {
    for (const std::string& input : node.definition->input()) {
      if (!input.starts_with('^')) {
        node.inputs.push_back(resolve(input, scope));
      } else if (const auto found = graph_.nodeByName.find(scope.prefix + input.substr(1));
                 found != graph_.nodeByName.end()) {
        node.controls.push_back(found->second);
      }
    }
  }

  void expand(NodeId id, int depth) {
    const FlatNode& call = graph_.nodes[id];
    const FunctionDef* called = functionCalledBy(call);
    if (called == nullptr) return;
    const FunctionDef& function = *called;
    require(call.inputs.size() == function.signature().input_arg_size(),
            "function '{}' takes {} inputs, but node '{}' gives it {}", function.signature().name(),
            function.signature().input_arg_size(), call.name, call.inputs.size());
    Scope scope{.prefix = call.name + "/", .depth = depth};
    for (const auto& argument : function.signature().input_arg())
      scope.arguments.emplace(argument.name(), call.inputs[scope.arguments.size()]);
    add(function.node_def(), scope);

    inlinedBytes_ += static_cast<std::int64_t>(function.signature().ByteSizeLong());
    std::unordered_map<std::string, std::string> results;
    for (const auto& result : function.ret()) results[result.key()] = result.value();
    FlatNode& inlined = graph_.nodes[id];
    inlined.op = function.signature().output_arg().empty() ? "NoOp" : "IdentityN";
    inlined.definition = &NodeDef::default_instance();
    inlined.inputs.clear();
    for (const auto& output : function.signature().output_arg())
      inlined.inputs.push_back(resolve(results[output.name()], scope));
  }

  FlatGraph& graph_;
  std::unordered_map<std::string, const FunctionDef*> functions_;
  std::map<std::pair<const Definitions*, int>, std::int64_t> nodeCounts_;
  std::int64_t inlinedBytes_ = 0;
};

}  // namespace

const AttrValue& FlatNode::attribute(std::string_view key) const {
  for (const NodeDef::Attr& entry : definition->attr()) {
    if (entry.key() == key) return entry.value();
  }
  return AttrValue::default_instance();
}

FlatGraph::FlatGraph(const GraphDef& graph) {
  require(!graph.node().empty(), "the graph has no nodes");
  Inliner(*this, graph).add(graph.node(), {});
}

Port FlatGraph::find(const std::string& tensorName) const { return portIn(*this, {}, tensorName); }

std::string FlatGraph::nameOf(Port port) const {
  return port.output == 0 ? nodes[port.node].name : fmt::format("{}:{}", nodes[port.node].name, port.output);
}

Port FlatGraph::sourceOf(Port port) const {
  // The bound ends a ring of Identity nodes in a damaged file.
  for (int hops = 0; hops < limits::kNesting; ++hops) {
    const FlatNode& node = nodes[port.node];
    if ((node.op != "Identity" && node.op != "IdentityN") || port.output >= node.inputs.size()) break;
    port = node.inputs[port.output];
  }
  return port;
}

}  // namespace ql::tf
