#pragma once

#include <initializer_list>
#include <set>

#include "core/runtime/plan.h"

namespace ql {

/// A kernel with one result.
using Function = std::function<Tensor(const Tensors&)>;

/// What an operator's lowering function works with: one node to read, and a plan to add steps to.
/// It notes what was read. An attribute or input that was not makes the node unsupported, so that
/// partial support can never give a quietly wrong result.
class NodeLowering {
 public:
  NodeLowering(Plan& plan, NodeId id);

  const Node& node() const { return plan_.graph().nodes[id_]; }
  const Graph& graph() const { return plan_.graph(); }
  /// Holds the steps of all earlier nodes.
  const Plan& plan() const { return plan_; }

  /// For reading the attributes of an earlier node, where several nodes spell one operation.
  NodeLowering readerOf(NodeId other) const { return {plan_, other}; }

  SlotId input(std::size_t index = 0);
  SlotId optionalInput(std::size_t index);
  /// `total` slots, of which the first `required` must be present.
  Slots inputs(std::size_t required, std::size_t total);
  Slots allInputs() { return inputs(0, node().inputs.size()); }
  /// A temporary if the node leaves that output out.
  SlotId output(std::size_t index = 0);

  bool has(const std::string& name) const { return node().attributes.contains(name); }
  /// T is one of Attribute's types. Throws when the attribute is missing or of another type.
  template <class T>
  const T& attribute(const std::string& name) {
    const T* value = std::get_if<T>(&readAttribute(name));
    require(value != nullptr, "attribute '{}' has the wrong type", name);
    return *value;
  }
  std::int64_t integer(const std::string& name, std::int64_t fallback);
  bool flag(const std::string& name, bool fallback = false) { return integer(name, fallback ? 1 : 0) != 0; }
  double real(const std::string& name, double fallback);
  std::string text(const std::string& name, const std::string& fallback);
  Ints integers(const std::string& name, const Ints& fallback = {});
  /// For attributes that cannot change the result.
  void ignore(std::initializer_list<const char*> names) {
    readAttributes_.insert(names.begin(), names.end());
  }

  SlotId temporary() { return plan_.addTemporary(); }
  /// kNone for an absent tensor.
  SlotId constant(Tensor tensor) { return plan_.addConstant(std::move(tensor)); }

  /// Adds a step with one result, and returns its slot: `result`, or a temporary for kNone.
  SlotId emit(Meaning meaning, Slots operands, SlotId result, Function function, std::string kernelName = {});
  void emitMany(Meaning meaning, Slots operands, Slots results, Kernel kernel, std::string kernelName = {});
  /// The steps that `emitSteps` adds belong to one form only. Both forms must reach the node's outputs.
  void only(Form form, const std::function<void()>& emitSteps);

  /// Throws Unsupported for what the lowering left unread or uncomputed.
  void checkComplete() const;

 private:
  const Attribute& readAttribute(const std::string& name);

  Plan& plan_;
  NodeId id_;
  Form form_ = Form::Both;
  std::set<std::string> readAttributes_;
  std::set<std::size_t> readInputs_;
};

/// Calls `lowerNode` for each node. Where it throws an Error, the plan gets a refusal instead.
std::shared_ptr<const Plan> lowerGraph(std::shared_ptr<const Graph> graph,
                                       const std::function<void(NodeLowering&)>& lowerNode);

}  // namespace ql
