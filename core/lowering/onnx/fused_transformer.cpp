#include <algorithm>
#include <cmath>

#include "core/kernels/products/attention.h"
#include "core/lowering/onnx/attention_masks.h"
#include "core/lowering/onnx/quantized_product.h"

/// The attention and embedding operators of ONNX Runtime's transformer optimizer, float and quantized.
namespace ql::onnx_ops {
namespace {

void refuseIfSet(NodeLowering& n, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (n.integer(name, 0) > 0) refuse("attribute '{}' is not supported", name);
  }
}

struct FusedOptions {
  explicit FusedOptions(NodeLowering& n)
      : heads(n.attribute<std::int64_t>("num_heads")),
        scale(n.real("scale", 0)),
        penalty(n.real("mask_filter_value", -10000)),
        causal(n.flag("unidirectional")) {}
  std::int64_t heads;
  double scale;
  double penalty;
  bool causal;
};

/// The mask is a length for each batch entry, with or without a start for each behind them, or a
/// flag for each key, or for each query and key.
Tensor visibleKeys(const Tensor& scores, const Tensor& mask) {
  if (mask.rank() == 2 || mask.rank() == 3) return unsqueeze(mask, mask.rank() == 2 ? Ints{1, 2} : Ints{1});
  const std::int64_t batch = scores.dim(0);
  if (mask.rank() != 1 || (mask.size() != batch && mask.size() != 2 * batch))
    refuse("a mask of shape {} is not supported", formatShape(mask.shape()));
  Tensor belowEnd = keysBelow(scores, sliceAxis(mask, 0, 0, batch));
  if (mask.size() == batch) return belowEnd;
  return relate(Relation::Greater, belowEnd, keysBelow(scores, sliceAxis(mask, 0, batch, 2 * batch)));
}

struct Heads {
  Tensor queries;
  Tensor keys;
  Tensor values;
  std::int64_t past = 0;

  void prepend(const Tensor& pastKeys, const Tensor& pastValues) {
    keys = concat({pastKeys, keys}, 2);
    values = concat({pastValues, values}, 2);
    past = pastKeys.dim(2);
  }

  Tensor attended(const FusedOptions& options, const Tensor& mask, const Tensor& bias) const {
    Tensor scores = scaleAndShift(attentionScores(widened(queries), keys, options.scale), {}, bias);
    if (mask) scores = hideKeys(scores, visibleKeys(scores, mask), options.penalty);
    if (const std::int64_t count = queries.dim(2); options.causal && count > 1) {
      // The last query sees every key, which matters when there are more new keys than queries.
      scores = concat(
          {hideFutureKeys(sliceAxis(scores, 2, 0, count - 1), past), sliceAxis(scores, 2, count - 1, count)},
          2);
    }
    return cast(mergeHeads(attend(attentionWeights(scores), values)), queries.type());
  }
};

/// `operands` are the projection that holds queries, keys and values, then mask, past and bias.
void emitPackedAttention(NodeLowering& n, const Slots& operands) {
  refuseIfSet(n, {"do_rotary", "past_present_share_buffer", "rotary_embedding_dim"});
  const Ints sizes = n.integers("qkv_hidden_sizes");
  require(sizes.empty() || sizes.size() == 3, "attribute '{}' is out of range", "qkv_hidden_sizes");
  const auto kernel = [sizes, options = FusedOptions(n),
                       wantsPresent = wantsOutput(n, 1)](const Tensors& in) -> Tensors {
    Tensors parts = split(in[0], -1, sizes.empty() ? Ints(3, in[0].dim(-1) / 3) : sizes);
    for (Tensor& part : parts) part = splitHeads(part, options.heads);
    Heads heads{parts[0], parts[1], parts[2]};
    if (in[2]) heads.prepend(squeeze(in[2].row(0), {0}), squeeze(in[2].row(1), {0}));
    return {heads.attended(options, in[1], in[3]),
            wantsPresent ? concat({unsqueeze(heads.keys, {0}), unsqueeze(heads.values, {0})}, 0) : Tensor{}};
  };
  n.emitMany({.op = "Attention"}, operands, allOutputs(n, 2), kernel);
}

void lowerPackedAttention(NodeLowering& n) {
  const Slots in = n.inputs(2, 6);
  emitPackedAttention(n, {emitMatMul(n, {}, in[0], in[1], in[2], kNone), in[3], in[4], in[5]});
}

void lowerQAttention(NodeLowering& n) {
  const Slots in = n.inputs(5, 9);
  const QuantizedProduct product{
      .x = {in[0], in[3], in[6]}, .weights = {in[1], in[4], in[7]}, .floatBias = in[2]};
  emitPackedAttention(n, {emitQuantizedProduct(n, product, kNone), in[5], in[8], kNone});
}

void lowerMultiHeadAttention(NodeLowering& n) {
  enum Input : std::uint8_t { Query, Key, Value, Bias, Mask, ScoreBias, PastKey, PastValue };
  if (n.optionalInput(Value) == kNone) refuse("packed keys and values are not supported");
  const auto kernel = [options = FusedOptions(n)](const Tensors& in) -> Tensors {
    const auto headsOf = [&](int index) {
      // Keys and values that come as heads are a cache, which had its bias added when it was made.
      if (index != Query && in[index].rank() == 4) return in[index];
      const std::int64_t start = index * in[Query].dim(-1);
      const Tensor bias = in[Bias] ? sliceAxis(in[Bias], 0, start, start + in[index].dim(-1)) : Tensor{};
      return splitHeads(scaleAndShift(in[index], {}, bias), options.heads);
    };
    Heads heads{headsOf(Query), headsOf(Key), headsOf(Value)};
    if (in[PastKey]) heads.prepend(in[PastKey], in[PastValue]);
    return {heads.attended(options, in[Mask], in[ScoreBias]), heads.keys, heads.values};
  };
  n.emitMany({.op = "Attention"}, n.inputs(3, 8), allOutputs(n, 3), kernel);
}

/// Each batch entry has a past of its own length, in a cache that may have room to spare.
class GroupQueryAttention {
 public:
  enum Input : std::uint8_t {
    Query,
    Key,
    Value,
    PastKey,
    PastValue,
    LastPosition,
    TotalLength,
    Cosines,
    Sines,
    Positions,
    ScoreBias,
    Count
  };

  explicit GroupQueryAttention(NodeLowering& n)
      : heads_(n.attribute<std::int64_t>("num_heads")),
        keyHeads_(n.attribute<std::int64_t>("kv_num_heads")),
        window_(n.integer("local_window_size", 0)),
        scale_(n.real("scale", 0)),
        cap_(n.real("softcap", 0)),
        causal_(n.flag("causal", true)),
        rotary_(n.flag("do_rotary")),
        interleaved_(n.flag("rotary_interleaved")) {
    require(keyHeads_ > 0 && heads_ >= keyHeads_ && heads_ < INT32_MAX, "attribute '{}' is out of range",
            "num_heads");
    refuseIfSet(n, {"smooth_softmax", "qk_output", "sliding_window_cache"});
    for (const char* name : {"k_quant_type", "v_quant_type"}) choiceIndex(n, name, {"NONE"});
    // These belong to a quantized cache and to inputs that are refused.
    n.ignore({"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"});
  }

  Tensors operator()(const Tensors& in) const {
    const Tensors parts =
        in[Key] ? Tensors{splitHeads(in[Query], heads_), splitHeads(in[Key], keyHeads_),
                          splitHeads(in[Value], keyHeads_)}
                : split(splitHeads(in[Query], heads_ + 2 * keyHeads_), 1, {heads_, keyHeads_, keyHeads_});
    const std::int64_t total = wholeNumber(in[TotalLength]);
    const std::int64_t room = std::max(total, in[PastKey] ? in[PastKey].dim(2) : 0);
    const Ints lastPositions = in[LastPosition].toInts();
    require(lastPositions.size() == parts[0].dim(0), "{} lengths do not fit a batch of {}",
            lastPositions.size(), parts[0].dim(0));
    std::array<Tensors, 3> results;
    for (std::int64_t entry = 0; entry < lastPositions.size(); ++entry) {
      const std::int64_t count = parts[0].dim(2);
      const std::int64_t last = lastPositions[entry];
      require(last >= 0 && last < room, "index {} is outside an axis of length {}", last, room);
      Heads heads{parts[0].row(entry), parts[1].row(entry), parts[2].row(entry)};
      const std::int64_t past = count == total ? 0 : last + 1 - count;
      if (rotary_) rotate(heads, in, positionsOf(in[Positions], entry, past, count == total));
      addPast(heads, in, entry, past);
      results[0].push_back(attended(heads, in[ScoreBias], entry, last + 1));
      const Ints spare{0, 0, room - heads.keys.dim(2), 0};
      results[1].push_back(pad(heads.keys, Ints(4), spare));
      results[2].push_back(pad(heads.values, Ints(4), spare));
    }
    return {concat(results[0], 0), concat(results[1], 0), concat(results[2], 0)};
  }

 private:
  /// A first prompt counts up from the first position that is given, whatever the others are.
  static Tensor positionsOf(const Tensor& given, std::int64_t entry, std::int64_t past, bool firstPrompt) {
    if (!given) return Tensor::scalar(past);
    return firstPrompt ? sliceAxis(reshape(given, {-1}), 0, 0, 1) : given.row(entry);
  }

  void rotate(Heads& heads, const Tensors& in, const Tensor& positions) const {
    const Tensor cosines = anglesAt(in[Cosines], positions, heads.queries.dim(2));
    const Tensor sines = anglesAt(in[Sines], positions, heads.queries.dim(2));
    heads.queries = rotatePairs(heads.queries, cosines, sines, interleaved_);
    heads.keys = rotatePairs(heads.keys, cosines, sines, interleaved_);
  }

  static void addPast(Heads& heads, const Tensors& in, std::int64_t entry, std::int64_t past) {
    require(past == 0 || (past > 0 && in[PastKey] && past <= in[PastKey].dim(2)),
            "the cache does not hold {} positions", past);
    if (past > 0)
      heads.prepend(sliceAxis(in[PastKey].row(entry), 2, 0, past),
                    sliceAxis(in[PastValue].row(entry), 2, 0, past));
  }

  Tensor attended(const Heads& heads, const Tensor& bias, std::int64_t entry, std::int64_t length) const {
    Tensor scores = softCap(attentionScores(widened(heads.queries), heads.keys, scale_), cap_);
    if (bias)
      scores =
          scaleAndShift(scores, {}, sliceAxis(bias.row(bias.dim(0) == 1 ? 0 : entry), 3, 0, scores.dim(3)));
    if (causal_) scores = hideFutureKeys(scores, heads.past, window_);
    scores = hideKeys(scores, keysBelow(scores, Tensor::scalar(length)));
    return cast(mergeHeads(attend(attentionWeights(scores), heads.values)), heads.queries.type());
  }

  std::int64_t heads_;
  std::int64_t keyHeads_;
  std::int64_t window_;
  double scale_;
  double cap_;
  bool causal_;
  bool rotary_;
  bool interleaved_;
};

void lowerGroupQueryAttention(NodeLowering& n) {
  n.emitMany({.op = "Attention"}, n.inputs(1, GroupQueryAttention::Count), allOutputs(n, 3),
             GroupQueryAttention(n));
}

/// T5's buckets: half are for exact distances, and the rest grow geometrically up to `farthest`.
std::int64_t bucketOfDistance(std::int64_t distance, std::int64_t buckets, std::int64_t farthest) {
  const std::int64_t exact = buckets / 2;
  if (distance < exact) return distance;
  const auto logOfRatio = [exact](std::int64_t value) { return std::log(static_cast<float>(value) / exact); };
  const float bucket = logOfRatio(distance) / logOfRatio(farthest) * (buckets - exact);
  return exact + static_cast<std::int64_t>(std::fmin(bucket, buckets - exact - 1));
}

/// The table has the shape [buckets, heads], but is stored head by head.
void lowerRelativePositionBias(NodeLowering& n) {
  compute(n, n.inputs(3, 3),
          [farthest = n.attribute<std::int64_t>("max_distance"),
           bothWays = n.flag("is_bidirectional")](const Tensors& in) {
            requireRank(in[0], 2);
            const std::int64_t buckets = in[0].dim(0) / (bothWays ? 2 : 1);
            require(buckets >= 2 && farthest > buckets / 2, "attribute '{}' is out of range", "max_distance");
            Tensor chosen(DType::Int64, {wholeNumber(in[1]), wholeNumber(in[2])});
            const std::span<std::int64_t> cells = chosen.mutableValues<std::int64_t>();
            for (std::int64_t index = 0; index < chosen.size(); ++index) {
              const std::int64_t back = index / chosen.dim(1) - index % chosen.dim(1);
              cells[index] = back < 0 && bothWays
                                 ? buckets + bucketOfDistance(-back, buckets, farthest)
                                 : bucketOfDistance(std::max<std::int64_t>(back, 0), buckets, farthest);
            }
            return gather(in[0].reshaped({1, in[0].dim(1), in[0].dim(0)}), chosen, 2);
          });
}

/// `tables` are those of words, positions and segments, then the normalization's scale and bias.
void emitEmbedding(NodeLowering& n, const Slots& tables, SlotId positions) {
  const SlotId words = n.input(0);
  if (positions == kNone) {
    positions = n.emit({.op = "Range", .role = Role::Describe}, {words}, kNone,
                       [](const Tensors& in) { return countingUp(in[0].dim(-1)); });
  }
  SlotId sum = emitGather(n, tables[0], words, 0, 0, kNone);
  const bool segmented = n.optionalInput(1) != kNone;
  const SlotId total = n.output(2);
  sum = emitBinary(n, BinaryOp::Add, sum, emitGather(n, tables[1], positions, 0, 0, kNone),
                   segmented ? kNone : total);
  if (segmented) emitBinary(n, BinaryOp::Add, sum, emitGather(n, tables[2], n.input(1), 0, 0, kNone), total);
  emitLayerNorm(n, {total, tables[3], tables[4]}, n.real("epsilon", 1e-12F), true, n.output());
  n.ignore({"mask_index_type"});
  n.emit({.op = "ReduceSum", .role = Role::Describe}, {words, n.optionalInput(7)}, n.output(1),
         [](const Tensors& in) {
           return in[1] ? reduce(ReduceOp::Sum, in[1], {-1}, false)
                        : Tensor::zeros(DType::Int32, {in[0].dim(0)});
         });
}

void lowerEmbedLayerNormalization(NodeLowering& n) {
  emitEmbedding(n, {n.input(2), n.input(3), n.optionalInput(4), n.input(5), n.optionalInput(6)},
                n.optionalInput(8));
}

void lowerQEmbedLayerNormalization(NodeLowering& n) {
  Slots tables;
  for (std::size_t index = 2; index <= 6; ++index) {
    const Coded table{n.optionalInput(index), n.optionalInput(index + 6), n.optionalInput(index + 11)};
    tables.push_back(table.codes == kNone ? kNone : dequantized(n, table));
  }
  emitEmbedding(n, tables, kNone);
}

}  // namespace

Operators fusedTransformerOperators() {
  return {
      {"Attention", 1, lowerPackedAttention, kMicrosoft},
      {"QAttention", 1, lowerQAttention, kMicrosoft},
      {"MultiHeadAttention", 1, lowerMultiHeadAttention, kMicrosoft},
      {"GroupQueryAttention", 1, lowerGroupQueryAttention, kMicrosoft},
      {"RelativePositionBias", 1, lowerRelativePositionBias, kMicrosoft},
      {"EmbedLayerNormalization", 1, lowerEmbedLayerNormalization, kMicrosoft},
      {"QEmbedLayerNormalization", 1, lowerQEmbedLayerNormalization, kMicrosoft},
  };
}

}  // namespace ql::onnx_ops
