#include "core/kernels/rounding/range_rounding.h"
#include "core/lowering/tensorflow/fix_neuron.h"
#include "core/lowering/tensorflow/operators.h"

namespace ql::tf {
namespace {

void emitFakeQuant(NodeLowering& n, SlotId lowest, SlotId highest, SlotId out) {
  const std::int64_t bits = n.integer("num_bits", 8);
  require(bits >= 2 && bits <= 16, "a bit width of {} is not possible", bits);
  Grid grid = Grid::ofBits(static_cast<int>(bits), false);
  grid.lowest = n.flag("narrow_range") ? 1 : 0;
  grid.tie = Tie::Up;
  grid.axis = -1;
  n.only(Form::Written, [&] {
    n.emit({.op = "FakeQuant"}, {n.input(), lowest, highest}, out,
           [grid](const Tensors& in) { return fakeQuantizeNudged(in[0], grid, in[1], in[2]); });
  });
  const Rounding rounding{grid, n.temporary(), n.temporary(), "FakeQuant"};
  n.only(Form::Canonical, [&] {
    n.emitMany({.op = "ChooseScale", .role = Role::Describe}, {lowest, highest},
               {rounding.scale, rounding.zeroPoint}, [grid](const Tensors& in) {
                 const Quantization nudged = nudgedQuantization(grid, in[0], in[1]);
                 return Tensors{nudged.scale, nudged.zeroPoint};
               });
    emitFakeQuantize(n, rounding, n.input(), out);
  });
}

void fakeQuantWithInputs(NodeLowering& n, SlotId out) { emitFakeQuant(n, n.input(1), n.input(2), out); }

void fakeQuantWithAttributes(NodeLowering& n, SlotId out) {
  const auto lowest = static_cast<float>(n.real("min", -6));
  const auto highest = static_cast<float>(n.real("max", 6));
  require(lowest < highest, "the range from {} to {} is empty", lowest, highest);
  emitFakeQuant(n, n.constant(Tensor::scalar(lowest)), n.constant(Tensor::scalar(highest)), out);
}

/// A placeholder is a node only in the deploy form, where its `opos` does all the work.
void roundedPlaceholder(NodeLowering& n, SlotId out) {
  n.ignore({"dtype", "shape"});
  if (out != kNone) emitIdentity(n, n.input(), out);
}

}  // namespace

OperatorTable quantizingOperators() {
  return {
      {"FakeQuantWithMinMaxArgs", fakeQuantWithAttributes},
      {"FakeQuantWithMinMaxVars", fakeQuantWithInputs},
      {"FakeQuantWithMinMaxVarsPerChannel", fakeQuantWithInputs},
      {"FixNeuron", lowerFixNeuron},
      {"Placeholder", roundedPlaceholder},
  };
}

}  // namespace ql::tf
