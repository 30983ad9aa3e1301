#include "core/lowering/tensorflow/fix_neuron.h"

#include "core/base/limits.h"
#include "core/kernels/rounding/range_rounding.h"

namespace ql::tf {
namespace {

constexpr const char* kSpelling = "FixNeuron";
constexpr std::int64_t kLargestPosition = 127;
constexpr std::int64_t kActivationMode = 1;
constexpr std::int64_t kDepthwiseMode = 2;
constexpr std::int64_t kEvaluationPhase = 1;

Grid gridOf(std::int64_t bits, bool isActivation) {
  require(bits >= 1 && bits <= 32, "a bit width of {} is not possible", bits);
  Grid grid = Grid::ofBits(static_cast<int>(bits), true);
  grid.tie = isActivation ? Tie::Up : Tie::AwayFromZero;
  return grid;
}

Rounding roundingAt(NodeLowering& n, const Grid& grid, std::int64_t position) {
  require(position >= -kLargestPosition && position <= kLargestPosition, "a position of {} is not possible",
          position);
  return constantRounding(n, {grid, scaleOfPosition(static_cast<int>(position))}, kSpelling);
}

Rounding roundingIn(NodeLowering& n, const std::string& attribute, bool isActivation) {
  const Ints& pair = n.attribute<Ints>(attribute);
  require(pair.size() == 2, "attribute '{}' must hold a bit width and a position", attribute);
  return roundingAt(n, gridOf(pair[0], isActivation), pair[1]);
}

const Ints* resultPositionOf(const Node& node) {
  const auto found = node.attributes.find("opos");
  return found == node.attributes.end() ? nullptr : std::get_if<Ints>(&found->second);
}

/// That of the value's producer, or of the nearest one before it that has a position.
const Ints* positionOf(const Graph& graph, ValueId value) {
  for (int hops = 0; hops < limits::kNesting && graph.values[value].producer != kNone; ++hops) {
    const Node& producer = graph.nodes[graph.values[value].producer];
    if (const Ints* position = resultPositionOf(producer)) return position;
    if (producer.inputs.empty() || producer.attributes.contains("quantize_ignored")) break;
    value = producer.inputs[0];
  }
  return nullptr;
}

/// A chip takes the codes that arrive as being at `ipos`, so another position there is no rounding
/// that we could imitate, but a broken file.
void checkInputPositions(NodeLowering& n) {
  const Ints stated = n.integers("ipos");
  Ints arriving;
  for (const ValueId input : n.node().inputs) {
    if (stated.size() <= arriving.size()) break;
    if (const Ints* position = positionOf(n.graph(), input))
      arriving.insert(arriving.end(), position->begin(), position->end());
  }
  if (stated != arriving) {
    refuse("its ipos is {}, but its inputs arrive with opos {}", formatAttribute(stated),
           formatAttribute(arriving));
  }
}

/// A layer that ends in an activation carries a copy of that activation's `opos`.
bool leavesRoundingToActivation(NodeLowering& n) {
  if (n.node().outputs.empty() || n.node().outputs[0] == kNone) return false;
  const std::vector<NodeId>& readers = n.plan().value(n.output()).consumers;
  if (readers.size() != 1) return false;
  const Node& next = n.graph().nodes[readers[0]];
  const Ints* position = resultPositionOf(next);
  return (next.op == "Relu" || next.op == "Relu6" || next.op == "LeakyReLU") &&
         !next.attributes.contains("ipos") && position != nullptr && *position == n.integers("opos");
}

}  // namespace

void lowerFixNeuron(NodeLowering& n, SlotId out) {
  n.ignore({"output_dir", "quantize_pos"});
  const std::int64_t mode = n.integer("mode", 0);
  const std::int64_t method = n.integer("method", 1);
  const std::int64_t phase = n.integer("phase", 0);
  if (mode < 0 || mode > 2 || phase < 0 || phase > 2)
    refuse("mode {} in phase {} is not supported", mode, phase);
  const Grid grid = gridOf(n.integer("bit_width", 8), mode == kActivationMode);
  if (phase == kEvaluationPhase) {
    emitFakeQuantize(n, roundingAt(n, grid, n.integer("quantize_pos", 0)), n.input(), out);
    return;
  }
  if (method < 0 || method > 2) refuse("method {} is not supported", method);
  PositionSearch search = method == 0 ? PositionSearch::NoOverflow : PositionSearch::LeastSquaredError;
  if (method == 2 && mode == kDepthwiseMode) search = PositionSearch::LeastRelativeError;
  const SlotId scale =
      n.emit({.op = "ChooseScale", .role = Role::Describe}, {n.input()}, kNone,
             [=](const Tensors& in) { return scaleOfPosition(chooseFixPosition(in[0], grid, search)); });
  emitFakeQuantize(n, {.grid = grid, .scale = scale, .spelling = kSpelling}, n.input(), out);
}

std::optional<Rounding> deployedResultRounding(NodeLowering& n) {
  n.ignore({"quantize_ignored"});
  checkInputPositions(n);
  if (!n.has("opos") || leavesRoundingToActivation(n)) return {};
  return roundingIn(n, "opos", true);
}

SlotId deployedConstant(NodeLowering& n, const std::string& name, const std::string& position) {
  if (!n.has(name)) return kNone;
  const SlotId constant = n.constant(n.attribute<Tensor>(name));
  return n.has(position) ? emitFakeQuantize(n, roundingIn(n, position, false), constant, kNone) : constant;
}

}  // namespace ql::tf
