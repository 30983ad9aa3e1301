#include "core/lowering/tensorflow/lower_tensorflow.h"

#include <algorithm>

#include "core/lowering/tensorflow/fix_neuron.h"
#include "core/lowering/tensorflow/operators.h"
#include "core/lowering/tensorflow/pocketflow.h"

namespace ql::tf {
namespace {

const OperatorTable& operatorTable() {
  static const OperatorTable table = [] {
    OperatorTable all;
    for (const auto family :
         {elementwiseOperators, layerOperators, movingOperators, quantizingOperators, shapeOperators}) {
      all.merge(family());
    }
    return all;
  }();
  return table;
}

/// Runs the tf.cond of TensorFlow 1 whose predicate is a constant, as a frozen `is_training` is.
class Branches {
 public:
  explicit Branches(const Graph& graph) : untaken_(graph.values.size()) {}

  /// To be called for every node, in order.
  void follow(const Node& node) {
    const auto isUntaken = [&](ValueId input) { return untaken_[input]; };
    if (node.op == "Merge" ? std::ranges::all_of(node.inputs, isUntaken)
                           : std::ranges::any_of(node.inputs, isUntaken)) {
      for (std::size_t index = 0; index < node.outputs.size(); ++index) markUntaken(node, index);
    }
  }

  void lowerSwitch(NodeLowering& n) {
    if (!n.plan().isConstant(n.input(1)))
      refuse("the branch is chosen at run time: set the placeholder that decides it to 0 or 1");
    markUntaken(n.node(), constantInteger(n, 1) != 0 ? 0 : 1);
    emitIdentity(n, n.input(), n.output(0));
    emitIdentity(n, n.input(), n.output(1));
  }

  void lowerMerge(NodeLowering& n) {
    if (n.node().metadata.contains("next iteration")) refuse("loops of TensorFlow 1 are not supported");
    Slots taken = n.allInputs();
    std::erase_if(taken, [&](SlotId input) { return untaken_[input]; });
    if (taken.size() > 1) refuse("it is not known before the run which branch is taken");
    emitIdentity(n, taken.empty() ? n.input() : taken[0], n.output());
  }

 private:
  void markUntaken(const Node& node, std::size_t output) {
    if (output < node.outputs.size() && node.outputs[output] != kNone) untaken_[node.outputs[output]] = true;
  }

  ById<SlotId, bool> untaken_;
};

void lowerNode(NodeLowering& n, Branches& branches) {
  // These repeat the types and the number of the inputs.
  n.ignore({"T", "U", "N", "Tidx", "Tshape", "Tpaddings", "Tperm", "Tdim", "Tmultiples", "Tindices",
            "Tparams", "Taxis", "Tlen", "Tblock_shape", "Tcrops", "Index", "SrcT", "index_type"});
  branches.follow(n.node());
  if (n.node().op == "Switch") return branches.lowerSwitch(n);
  if (n.node().op == "Merge") return branches.lowerMerge(n);
  const auto found = operatorTable().find(n.node().op);
  if (found == operatorTable().end()) refuse("this operator is not supported");
  const Lowering& lower = found->second;
  if (const auto chain = findPocketFlowChain(n)) {
    n.only(Form::Written, [&] { lower(n, n.output()); });
    n.only(Form::Canonical, [&] { emitPocketFlowQuantizer(n, *chain); });
  } else if (const auto rounding = deployedResultRounding(n)) {
    const SlotId unrounded = n.node().op == "Placeholder" ? n.input() : n.temporary();
    lower(n, n.node().op == "Placeholder" ? kNone : unrounded);
    emitFakeQuantize(n, *rounding, unrounded, n.output());
  } else {
    lower(n, n.output());
  }
}

}  // namespace

Layout layoutOf(NodeLowering& n) {
  const std::string format = n.text("data_format", "NHWC");
  if (format == "NHWC" || format == "NDHWC") return Layout::ChannelsLast;
  if (format == "NCHW" || format == "NCDHW") return Layout::ChannelsFirst;
  refuse("data format {} is not supported", format);
}

DType typeIn(NodeLowering& n, const std::string& attribute, DType fallback) {
  const std::string name = n.text(attribute, std::string(nameOf(fallback)));
  for (int type = 0; type <= static_cast<int>(DType::Bool); ++type) {
    if (nameOf(static_cast<DType>(type)) == name) return static_cast<DType>(type);
  }
  refuse("tensors of type {} are not supported", name);
}

std::int64_t constantInteger(NodeLowering& n, std::size_t input) {
  return n.plan().constant(n.input(input)).reshaped({1}).toInts()[0];
}

}  // namespace ql::tf

namespace ql {

std::shared_ptr<const Plan> lowerTensorFlow(const Model& model) {
  tf::Branches branches(*model.graph);
  return lowerGraph(model.graph, [&](NodeLowering& n) { tf::lowerNode(n, branches); });
}

std::vector<std::string> tensorFlowOperators() {
  std::vector<std::string> names{"Const", "Merge", "Switch"};
  for (const auto& [name, lowering] : tf::operatorTable()) names.push_back(name);
  std::ranges::sort(names);
  return names;
}

}  // namespace ql
