#include "core/formats/decoder/decoder_graph.h"

#include <cmath>
#include <set>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/graph/graph_builder.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

using Attributes = std::map<std::string, Attribute>;

std::string withoutLastPart(const std::string& name) { return name.substr(0, name.rfind('.')); }

/// A graph from "input_ids" to "logits" that reads stored weights.
class WeightedGraph {
 public:
  explicit WeightedGraph(const std::string& name)
      : builder_(name), tokens_(builder_.valueNamed("input_ids")) {
    builder_.value(tokens_).type = DType::Int64;
    builder_.value(tokens_).shape = DeclaredShape{{.name = "batch"}, {.name = "sequence_length"}};
    builder_.addInput(tokens_);
  }

  ValueId tokens() const { return tokens_; }
  void enter(std::string scope) { scope_ = std::move(scope); }

  ValueId add(const char* op, const std::string& name, std::vector<ValueId> inputs,
              Attributes attributes = {}) {
    const ValueId result = builder_.valueNamed(name);
    builder_.value(result).type = DType::Float32;
    for (const ValueId input : inputs) {
      if (undecodable_.contains(input)) attributes.try_emplace("refusal", undecodable_.at(input));
    }
    Node node{.name = name,
              .op = op,
              .inputs = std::move(inputs),
              .outputs = {result},
              .attributes = std::move(attributes)};
    if (!scope_.empty()) node.metadata["scope"] = scope_;
    builder_.addNode(std::move(node));
    return result;
  }

  ValueId constant(const std::string& name, Tensor values) {
    const ValueId known = builder_.findValue(name);
    return known != kNone ? known : builder_.addConstant(name, std::move(values));
  }

  /// Its real values. Lists are small, and are held decoded.
  ValueId valueOf(const StoredWeight& weight) {
    const auto [known, isNew] = values_.try_emplace(weight.name);
    if (!isNew) return known->second;
    const std::string problem = tr("weights of type {} cannot be decoded", weight.type);
    ValueId id = builder_.valueNamed(weight.name);
    if (!weight.values) {
      builder_.value(id).unusable = problem;
      return known->second = id;
    }
    const bool isList = weight.decodable && weight.shape.size() < 2;
    builder_.addConstant(weight.name, isList ? toFloat(weight.values) : weight.values);
    if (weight.grid && !isList) {
      id = add("Dequantize", weight.name + ".real", {id},
               {{"type", weight.type},
                {"codes", std::string(nameOf(weight.grid->codeType))},
                {"bits", std::int64_t{weight.grid->bits()}},
                {"block_size", weight.grid->blockSize}});
      builder_.value(id).shape = declaredShapeOf(weight.shape);
    }
    if (!weight.decodable) undecodable_[id] = problem;
    return known->second = id;
  }
  bool hasRead(const StoredWeight& weight) const { return values_.contains(weight.name); }

  std::shared_ptr<const Graph> finish(ValueId logits, std::int64_t vocabulary) {
    builder_.value(logits).shape =
        DeclaredShape{{.name = "batch"}, {.name = "sequence_length"}, {vocabulary}};
    builder_.addOutput(logits);
    return builder_.finish();
  }

 private:
  GraphBuilder builder_;
  ValueId tokens_;
  std::string scope_;
  std::map<std::string, ValueId> values_;
  std::map<ValueId, std::string> undecodable_;
};

/// A result goes by the name of its weights, without ".weight".
class DecoderBuilder {
 public:
  DecoderBuilder(const WeightFile& file, const DecoderSettings& settings)
      : file_(file),
        settings_(settings),
        family_(*findDecoderFamily(file.architecture)),
        graph_(file.architecture) {
    for (const StoredWeight& weight : file.weights) byKey_.emplace(weight.key, &weight);
  }

  std::shared_ptr<const Graph> build() {
    const StoredWeight& table = weight("token_embd.weight", 2);
    ValueId x = graph_.add("Gather", withoutLastPart(table.name), {graph_.valueOf(table), graph_.tokens()});
    if (family_.likeGemma) {
      const auto factor = static_cast<float>(std::sqrt(static_cast<double>(table.shape[1])));
      x = graph_.add("Mul", withoutLastPart(table.name) + ".scaled",
                     {x, graph_.constant("embedding_scale", Tensor::scalar(factor))});
    }
    for (std::int64_t index = 0; index < settings_.blocks; ++index) x = block(index, x);
    graph_.enter({});
    x = norm("output_norm", x);
    const bool tied = !byKey_.contains("output.weight");
    const bool capped = settings_.logitCap > 0;
    x = product(tied ? "token_embd" : "output", x, capped ? "uncapped_logits" : "logits");
    if (capped) x = graph_.add("SoftCap", "logits", {x}, {{"cap", settings_.logitCap}});
    for (const StoredWeight& each : file_.weights) {
      if (!each.key.empty() && !graph_.hasRead(each))
        refuse("the tensor '{}' is no part of the {} that QuantLens runs", each.name, family_.name);
    }
    return graph_.finish(x, weight(tied ? "token_embd.weight" : "output.weight", 2).shape[0]);
  }

 private:
  const StoredWeight& weight(const std::string& key, std::size_t rank) const {
    const auto found = byKey_.find(key);
    require(found != byKey_.end(), "the tensor '{}' is missing", key);
    const StoredWeight& stored = *found->second;
    require(stored.shape.size() == rank && elementCount(stored.shape) > 0, "the tensor '{}' has the shape {}",
            stored.name, formatShape(stored.shape));
    return stored;
  }

  ValueId norm(const std::string& stem, ValueId x) {
    const StoredWeight& scale = weight(stem + ".weight", 1);
    return graph_.add("RMSNormalization", withoutLastPart(scale.name), {x, graph_.valueOf(scale)},
                      {{"epsilon", settings_.normEpsilon}});
  }

  ValueId product(const std::string& stem, ValueId x, std::string name = {}) {
    const StoredWeight& matrix = weight(stem + ".weight", 2);
    if (name.empty()) name = withoutLastPart(matrix.name);
    std::vector inputs{x, graph_.valueOf(matrix)};
    if (byKey_.contains(stem + ".bias")) inputs.push_back(graph_.valueOf(weight(stem + ".bias", 1)));
    Attributes attributes;
    if (const auto found = settings_.inputRoundings.find(matrix.key);
        found != settings_.inputRoundings.end()) {
      const InputRounding& rounding = found->second;
      attributes = {{"input_codes", std::string(nameOf(rounding.codeType))},
                    {"input_block_size", rounding.blockSize > 0 ? rounding.blockSize : matrix.shape[1]}};
      inputs.resize(3, kNone);
      if (rounding.scale) inputs.push_back(graph_.constant(name + ".input_scale", rounding.scale));
      if (rounding.scale && rounding.zeroPoint)
        inputs.push_back(graph_.constant(name + ".input_zero_point", rounding.zeroPoint));
    }
    return graph_.add("MatMul", name, std::move(inputs), std::move(attributes));
  }

  /// Queries or keys.
  ValueId rotated(const std::string& stem, ValueId x, std::int64_t heads, bool windowed) {
    x = product(stem, x);
    if (family_.normsHeads) x = norm(stem + "_norm", x);
    const Rotation& rotation = windowed ? settings_.windowedRotation : settings_.rotation;
    const ValueId angles =
        graph_.constant(windowed ? "windowed_angles" : "angles", Tensor::list(rotation.angles));
    return graph_.add("RotaryEmbedding", withoutLastPart(weight(stem + ".weight", 2).name) + ".rotated",
                      {x, angles}, {{"heads", heads}, {"magnitude", rotation.magnitude}});
  }

  ValueId block(std::int64_t index, ValueId x) {
    throwIfCancelled();
    const std::string key = fmt::format("blk.{}.", index);
    const std::string name = withoutLastPart(withoutLastPart(weight(key + "attn_norm.weight", 1).name));
    const bool windowed = index < std::ssize(settings_.windowed) && settings_.windowed[index];
    graph_.enter(name);

    ValueId y = norm(key + "attn_norm", x);
    y = graph_.add("CausalAttention", name + ".attention",
                   {rotated(key + "attn_q", y, settings_.heads, windowed),
                    rotated(key + "attn_k", y, settings_.keyHeads, windowed), product(key + "attn_v", y)},
                   {{"heads", settings_.heads},
                    {"key_heads", settings_.keyHeads},
                    {"scale", settings_.scoreScale},
                    {"window", windowed ? settings_.window : 0}});
    y = product(key + "attn_output", y);
    if (family_.likeGemma) y = norm(key + "post_attention_norm", y);
    x = graph_.add("Add", name + ".attended", {x, y});

    y = norm(key + "ffn_norm", x);
    y = graph_.add(family_.likeGemma ? "GeGLU" : "SwiGLU", name + ".gated",
                   {product(key + "ffn_gate", y), product(key + "ffn_up", y)});
    y = product(key + "ffn_down", y);
    if (family_.likeGemma) y = norm(key + "post_ffw_norm", y);
    return graph_.add("Add", name + ".out", {x, y});
  }

  const WeightFile& file_;
  const DecoderSettings& settings_;
  const DecoderFamily& family_;
  WeightedGraph graph_;
  std::map<std::string, const StoredWeight*> byKey_;
};

std::shared_ptr<const Graph> graphThatCannotRun(const WeightFile& file, const std::string& reason) {
  WeightedGraph graph(file.architecture);
  std::vector inputs{graph.tokens()};
  for (const StoredWeight& weight : file.weights) inputs.push_back(graph.valueOf(weight));
  return graph.finish(graph.add("Network", "logits", std::move(inputs), {{"refusal", reason}}), -1);
}

}  // namespace

void addDecoder(Model& model, WeightFile file,
                const std::function<DecoderSettings(WeightFile&)>& readSettings) {
  std::set<std::string_view> names;
  for (const StoredWeight& weight : file.weights)
    require(names.insert(weight.name).second, "tensor '{}' is defined twice", weight.name);
  try {
    if (findDecoderFamily(file.architecture) == nullptr)
      refuse("the architecture '{}' is not run; llama, qwen2, qwen3 and gemma3 are", file.architecture);
    const DecoderSettings settings = readSettings(file);
    model.graph = DecoderBuilder(file, settings).build();
    file.settings = describeSettings(settings);
  } catch (const Error& error) {
    model.graph = graphThatCannotRun(file, error.what());
  }
  model.weightFile = std::make_shared<const WeightFile>(std::move(file));
}

}  // namespace ql
