#include "core/kernels/products/attention.h"

#include "core/lowering/onnx/attention_masks.h"
#include "core/lowering/onnx/common.h"

/// The standard's attention operators.
namespace ql::onnx_ops {
namespace {

Tensor asHeads(const Tensor& x, std::int64_t heads) { return x.rank() == 3 ? splitHeads(x, heads) : x; }

/// A mask that is too short hides the keys beyond it.
Tensor applyMask(const Tensor& scores, const Tensor& mask) {
  Ints after(mask.rank());
  after[resolveAxis(-1, after.size())] = scores.dim(-1) - mask.dim(-1);
  if (mask.type() == DType::Bool) return hideKeys(scores, pad(mask, Ints(mask.rank()), after));
  const Tensor bias = cast(mask, scores.type());
  return binary(BinaryOp::Add, scores,
                pad(bias, Ints(mask.rank()), after, PadMode::Constant, Tensor::scalar(-HUGE_VAL)));
}

/// How far a query sees before and after its own position. A negative reach has no end.
struct Sight {
  std::int64_t left = -1;
  std::int64_t right = -1;

  /// `offset` is the position of the first query: one number, or one for each batch entry.
  Tensor applied(Tensor scores, const Tensor& offset) const {
    if (left < 0 && right < 0) return scores;
    const Tensor ahead = binary(BinaryOp::Sub, diagonalNumbers(scores), alongAxis(offset, 0, 4));
    if (left >= 0) scores = hideKeys(scores, relate(Relation::GreaterOrEqual, ahead, Tensor::scalar(-left)));
    if (right >= 0) scores = hideKeys(scores, relate(Relation::LessOrEqual, ahead, Tensor::scalar(right)));
    return scores;
  }
};

template <int Opset>
void lowerAttention(NodeLowering& n) {
  enum Input : std::uint8_t { Query, Key, Value, Mask, PastKey, PastValue, Lengths };
  n.ignore({"softmax_precision"});
  const std::int64_t stage = n.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "attribute '{}' is out of range", "qk_matmul_output_mode");
  Sight sight;
  if (Opset >= 25) sight = {n.integer("left_window_size", -1), n.integer("right_window_size", -1)};
  if (n.flag("is_causal")) sight.right = 0;
  const bool wantsStage = wantsOutput(n, 3);
  // Up to ONNX 1.21 the stages of the fourth output were defined with the mask before the cap.
  const bool masksFirst = Opset < 25 && wantsStage;
  const auto kernel = [=, heads = n.integer("q_num_heads", 0), keyHeads = n.integer("kv_num_heads", 0),
                       scale = n.real("scale", 0), cap = n.real("softcap", 0)](const Tensors& in) -> Tensors {
    const auto withPast = [&](int fresh, int past) {
      return in[past] ? concat({in[past], asHeads(in[fresh], keyHeads)}, 2) : asHeads(in[fresh], keyHeads);
    };
    const Tensor keys = withPast(Key, PastKey);
    const Tensor values = withPast(Value, PastValue);
    const Tensor scores = attentionScores(widened(asHeads(in[Query], heads)), keys, scale);
    const Tensor offset =
        in[Lengths] && !in[PastKey]
            ? binary(BinaryOp::Sub, cast(in[Lengths], DType::Int64), Tensor::scalar(scores.dim(2)))
            : Tensor::list(Ints{in[PastKey] ? in[PastKey].dim(2) : 0});
    const auto masked = [&](const Tensor& given) {
      Tensor result = sight.applied(in[Mask] ? applyMask(given, in[Mask]) : given, offset);
      return in[Lengths] ? hideKeys(result, keysBelow(result, in[Lengths])) : result;
    };
    const Tensor first = masksFirst ? masked(scores) : softCap(scores, cap);
    const Tensor second = masksFirst ? softCap(first, cap) : masked(first);
    const Tensor weights = attentionWeights(second);
    const Tensor result = attend(weights, values);
    const DType type = in[Query].type();
    return {cast(in[Query].rank() == 3 ? mergeHeads(result) : result, type), keys, values,
            wantsStage ? cast(std::array{scores, first, second, weights}.at(stage), type) : Tensor{}};
  };
  n.emitMany({.op = "Attention"}, n.inputs(3, 7), allOutputs(n, 4), kernel);
}

/// `operands` are x, cosines, sines and positions.
void emitRotaryEmbedding(NodeLowering& n, const Slots& operands) {
  compute(n, operands,
          [interleaved = n.flag("interleaved"), given = n.integer("num_heads", 0),
           rotated = n.integer("rotary_embedding_dim", 0)](const Tensors& in) {
            const std::int64_t whole = std::max<std::int64_t>(2 * in[1].dim(-1), 1);
            const Tensor x = widened(asHeads(in[0], given > 0 ? given : in[0].dim(-1) / whole));
            const auto angles = [&](const Tensor& cache) {
              const Tensor rows = in[3] ? anglesAt(cache, in[3], x.dim(2)) : cache;
              return rotated > 0 ? sliceAxis(rows, -1, 0, rotated / 2) : rows;
            };
            const Tensor result = rotatePairs(x, angles(in[1]), angles(in[2]), interleaved);
            return cast(in[0].rank() == 3 ? mergeHeads(result) : result, in[0].type());
          });
}

void lowerMicrosoftRotaryEmbedding(NodeLowering& n) {
  if (n.flag("is_packed_batching")) refuse("attribute '{}' is not supported", "is_packed_batching");
  n.ignore({"scale"});  // ONNX Runtime never applies it.
  emitRotaryEmbedding(n, {n.input(0), n.input(2), n.input(3), n.input(1)});
}

}  // namespace

Tensor hideKeys(const Tensor& scores, const Tensor& visible, double penalty) {
  const Tensor bias = select(cast(visible, DType::Bool), Tensor::zeros(scores.type(), {}),
                             Tensor::filled(scores.type(), {}, penalty));
  return binary(BinaryOp::Add, scores, bias);
}

Tensor hideFutureKeys(const Tensor& scores, std::int64_t past, std::int64_t window) {
  const Tensor ahead = diagonalNumbers(scores);
  Tensor visible = relate(Relation::LessOrEqual, ahead, Tensor::scalar(past));
  if (window > 0)
    visible = binary(BinaryOp::Min, visible, relate(Relation::Greater, ahead, Tensor::scalar(past - window)));
  return hideKeys(scores, visible);
}

Tensor keysBelow(const Tensor& scores, const Tensor& lengths) {
  return relate(Relation::Less, countingUp(scores.dim(-1)), alongAxis(cast(lengths, DType::Int64), 0, 4));
}

Tensor anglesAt(const Tensor& cache, const Tensor& positions, std::int64_t count) {
  if (positions.rank() == 2) return gather(cache, positions, 0);
  const Tensor first = cast(positions, DType::Int64).reshaped({1, 1});
  return gather(cache, binary(BinaryOp::Add, first, countingUp(count)), 0);
}

Operators attentionOperators() {
  return {
      {"Attention", 23, lowerAttention<23>},
      {"Attention", 25, lowerAttention<25>},
      {"RotaryEmbedding", 23, [](NodeLowering& n) { emitRotaryEmbedding(n, n.inputs(3, 4)); }},
      {"RotaryEmbedding", 1, lowerMicrosoftRotaryEmbedding, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
