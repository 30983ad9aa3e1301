#include <algorithm>

#include "core/base/limits.h"
#include "core/lowering/onnx/common.h"

/// The runtime has no sequences. Exporters mostly make one only to take it apart again, so an
/// operator that reads a sequence is lowered to read the tensors that it was made of.
namespace ql::onnx_ops {
namespace {

struct Sequence {
  Slots operands;
  Kernel elements;
};

Sequence sequenceMadeBy(NodeLowering& maker) {
  if (maker.node().op == "SequenceConstruct")
    return {variadicInputs(maker), [](const Tensors& in) { return in; }};
  return {maker.inputs(1, 2),
          [axis = maker.integer("axis", 0), keep = maker.flag("keepdims", true)](const Tensors& in) {
            if (in[1].rank() > 0) return split(in[0], axis, in[1].toInts());
            const std::int64_t size = in[1] ? wholeNumber(in[1]) : 1;
            const std::int64_t length = in[0].dim(axis);
            require(size > 0 && length / size <= limits::kLoopTrips,
                    "an axis of length {} cannot be split into {}", length, size);
            Ints lengths(length / size, size);
            if (length % size != 0) lengths.push_back(length % size);
            Tensors parts = split(in[0], axis, lengths);
            for (Tensor& part : parts) part = in[1] || keep ? part : squeeze(part, {axis});
            return parts;
          }};
}

/// The sequence's own slot holds only its length.
void lowerMaker(NodeLowering& n) {
  const SlotId out = n.output();
  const auto takesApart = [&](NodeId id) {
    const std::string& op = n.graph().nodes[id].op;
    return op == "SequenceAt" || op == "SequenceLength" || op == "ConcatFromSequence";
  };
  if (std::ranges::count(n.graph().outputs, out) > 0 ||
      (n.plan().isValue(out) && !std::ranges::all_of(n.plan().value(out).consumers, takesApart)))
    refuse("a sequence is supported only where it is taken apart in the same graph");
  const Sequence sequence = sequenceMadeBy(n);
  describe(n, sequence.operands, [elements = sequence.elements](const Tensors& in) {
    return Tensor::scalar<std::int64_t>(std::ssize(elements(in)));
  });
}

Sequence sequenceReadBy(NodeLowering& n) {
  const NodeId id = n.plan().value(n.input()).producer;
  const bool made = id != kNone && (n.graph().nodes[id].op == "SequenceConstruct" ||
                                    n.graph().nodes[id].op == "SplitToSequence");
  if (!made || std::ranges::binary_search(n.plan().refusals(), id, {}, &Refusal::node))
    refuse("a sequence is supported only where it is taken apart in the same graph");
  NodeLowering maker = n.readerOf(id);
  return sequenceMadeBy(maker);
}

void lowerSequenceAt(NodeLowering& n) {
  Sequence sequence = sequenceReadBy(n);
  sequence.operands.push_back(n.input(1));
  n.emit({.op = "Slice"}, sequence.operands, n.output(), [elements = sequence.elements](const Tensors& in) {
    const Tensors parts = elements({in.begin(), in.end() - 1});
    const std::int64_t count = std::ssize(parts);
    const std::int64_t index = wholeNumber(in.back());
    require(index >= -count && index < count, "index {} is outside an axis of length {}", index, count);
    return parts[index < 0 ? index + count : index];
  });
}

void lowerSequenceLength(NodeLowering& n) {
  sequenceReadBy(n);
  emitIdentity(n, n.input(), n.output());
}

void lowerConcatFromSequence(NodeLowering& n) {
  const Sequence sequence = sequenceReadBy(n);
  compute(n, sequence.operands,
          [elements = sequence.elements, axis = n.attribute<std::int64_t>("axis"),
           stacks = n.flag("new_axis")](const Tensors& in) {
            Tensors parts = elements(in);
            for (Tensor& part : parts) part = stacks ? unsqueeze(part, {axis}) : part;
            return concat(parts, axis);
          });
}

/// A plain tensor may stand where an optional one is expected.
void lowerOptionalHasElement(NodeLowering& n) {
  const bool given = n.optionalInput(0) != kNone;
  emitIdentity(n, n.constant(Tensor::filled(DType::Bool, {}, given ? 1 : 0)), n.output());
}

}  // namespace

Operators sequenceOperators() {
  return {
      {"SequenceConstruct", 11, lowerMaker},
      {"SplitToSequence", 11, lowerMaker},
      {"SequenceAt", 11, lowerSequenceAt},
      {"SequenceLength", 11, lowerSequenceLength},
      {"ConcatFromSequence", 11, lowerConcatFromSequence},
      {"OptionalHasElement", 18, lowerOptionalHasElement},
      {"OptionalGetElement", 18, [](NodeLowering& n) { emitIdentity(n, n.input(), n.output()); }},
  };
}

}  // namespace ql::onnx_ops
