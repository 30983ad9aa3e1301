#include "core/formats/safetensors/hub_config.h"

#include <QRegularExpression>

#include <cmath>
#include <numbers>

#include "core/base/limits.h"

namespace ql {
namespace {

using Config = nlohmann::json;

std::int64_t countIn(const Config& config, const char* key, std::int64_t fallback = 0) {
  const std::int64_t value = memberOr(config, key, fallback);
  require(value > 0 && value <= limits::kNodes, "'{}' cannot be {}", key, value);
  return value;
}

/// Pairs that turn less than once in the trained length are slowed down, fast ones are not.
void stretchAsLlama3(Rotation& rotation, const Config& scaling) {
  const double slow = scaling.at("low_freq_factor").get<double>();
  const double fast = scaling.at("high_freq_factor").get<double>();
  for (double& angle : rotation.angles) {
    const double turns =
        scaling.at("original_max_position_embeddings").get<double>() * angle / (2 * std::numbers::pi);
    angle *= std::lerp(1 / scaling.at("factor").get<double>(), 1.0,
                       std::clamp((turns - slow) / (fast - slow), 0.0, 1.0));
  }
}

Rotation rotationIn(const Config& config, const Config& scaling, std::int64_t dimensions, double usualBase) {
  const double base = memberOr(scaling, "rope_theta", usualBase);
  const std::string type = memberOr(scaling, "rope_type", memberOr<std::string>(scaling, "type", "default"));
  for (const char* key : {"mscale", "mscale_all_dim", "truncate", "mrope_section", "llama_4_scaling_beta"}) {
    if (scaling.contains(key)) refuse("the rotary scaling '{}' is not supported", key);
  }
  if (memberOr(scaling, "partial_rotary_factor", memberOr(config, "partial_rotary_factor", 1.0)) != 1)
    refuse("the rotary scaling '{}' is not supported", "partial_rotary_factor");
  Rotation rotation = Rotation::plain(dimensions, base);
  if (type == "linear") {
    rotation.slowDown(scaling.at("factor").get<double>());
  } else if (type == "llama3") {
    stretchAsLlama3(rotation, scaling);
  } else if (type == "yarn") {
    const double trained = memberOr(scaling, "original_max_position_embeddings",
                                    memberOr(config, "max_position_embeddings", 0.0));
    rotation = Rotation::stretched(dimensions, base, scaling.at("factor").get<double>(), trained,
                                   memberOr(scaling, "beta_fast", 32.0), memberOr(scaling, "beta_slow", 1.0));
    rotation.magnitude = memberOr(scaling, "attention_factor", rotation.magnitude);
  } else if (type != "default") {
    refuse("the rotary scaling '{}' is not supported", type);
  }
  return rotation;
}

void readWindows(const Config& config, bool isGemma, DecoderSettings& settings) {
  const bool isMistral = memberOf(config, "model_type") == "mistral";
  if (!isGemma && !isMistral && !memberOr(config, "use_sliding_window", false)) return;
  settings.window =
      config.contains("sliding_window") ? memberOr<std::int64_t>(config, "sliding_window", 0) : 4096;
  const Config& types = memberOf(config, "layer_types");
  for (std::int64_t block = 0; settings.window > 0 && block < settings.blocks; ++block) {
    const bool usually = isGemma
                             ? (block + 1) % countIn(config, "sliding_window_pattern", 6) != 0
                             : isMistral || block >= memberOr<std::int64_t>(config, "max_window_layers", 28);
    settings.windowed.push_back(types.is_null() ? usually : types.at(block) == "sliding_attention");
  }
}

}  // namespace

std::string architectureIn(const nlohmann::json& config) {
  std::string type = memberOr<std::string>(config, "model_type", "");
  if (type == "mistral") return "llama";
  return type == "gemma3_text" ? "gemma3" : std::move(type);
}

DecoderSettings decoderSettingsIn(const nlohmann::json& whole) {
  const std::string architecture = architectureIn(whole);
  const bool isGemma = architecture == "gemma3";
  const Config& config = isGemma && whole.contains("text_config") ? whole.at("text_config") : whole;
  const std::string activation = isGemma ? "gelu_pytorch_tanh" : "silu";
  if (const auto given = memberOr(config, isGemma ? "hidden_activation" : "hidden_act", activation);
      given != activation)
    refuse("the activation '{}' is not supported", given);
  if (memberOr(config, "use_bidirectional_attention", false))
    refuse("attention in both directions is not supported");

  // Gemma's files leave out what equals the defaults of its class.
  DecoderSettings settings{.blocks = countIn(config, "num_hidden_layers", isGemma ? 26 : 0),
                           .heads = countIn(config, "num_attention_heads", isGemma ? 8 : 0),
                           .normEpsilon = memberOr(config, "rms_norm_eps", 1e-6)};
  settings.keyHeads = countIn(config, "num_key_value_heads", isGemma ? 4 : settings.heads);
  const std::int64_t usualHead =
      architecture == "qwen3" ? 128 : memberOr<std::int64_t>(config, "hidden_size", 0) / settings.heads;
  const std::int64_t headSize = countIn(config, "head_dim", isGemma ? 256 : usualHead);
  settings.scoreScale = 1 / std::sqrt(isGemma ? memberOr(config, "query_pre_attn_scalar", 256.0)
                                              : static_cast<double>(headSize));
  if (isGemma) settings.logitCap = memberOr(config, "final_logit_softcapping", 0.0);

  // From transformers 5 on, the base lies with the scaling, and Gemma has both for each type of block.
  const Config& parameters =
      memberOf(config, config.contains("rope_parameters") ? "rope_parameters" : "rope_scaling");
  settings.rotation =
      rotationIn(config, parameters.contains("full_attention") ? parameters.at("full_attention") : parameters,
                 headSize, memberOr(config, "rope_theta", isGemma ? 1e6 : 1e4));
  settings.windowedRotation = isGemma ? rotationIn(config, memberOf(parameters, "sliding_attention"),
                                                   headSize, memberOr(config, "rope_local_base_freq", 1e4))
                                      : settings.rotation;
  readWindows(config, isGemma, settings);
  return settings;
}

std::string ggufKeyOf(const std::string& name, const std::string& architecture) {
  static const QRegularExpression kUnused(R"(^(model\.)?(vision_tower|multi_modal_projector)\.|\.inv_freq$)");
  static const QRegularExpression kParts(
      R"(^(?:(?:language_)?model\.)*(?:layers\.(\d+)\.)?(.*)(\.weight|\.bias)$)");
  static const std::map<QString, QString> kStems{{"embed_tokens", "token_embd"},
                                                 {"norm", "output_norm"},
                                                 {"lm_head", "output"},
                                                 {"input_layernorm", "attn_norm"},
                                                 {"self_attn.q_proj", "attn_q"},
                                                 {"self_attn.k_proj", "attn_k"},
                                                 {"self_attn.v_proj", "attn_v"},
                                                 {"self_attn.o_proj", "attn_output"},
                                                 {"self_attn.q_norm", "attn_q_norm"},
                                                 {"self_attn.k_norm", "attn_k_norm"},
                                                 {"post_attention_layernorm", "ffn_norm"},
                                                 {"pre_feedforward_layernorm", "ffn_norm"},
                                                 {"post_feedforward_layernorm", "post_ffw_norm"},
                                                 {"mlp.gate_proj", "ffn_gate"},
                                                 {"mlp.up_proj", "ffn_up"},
                                                 {"mlp.down_proj", "ffn_down"}};
  const QString given = QString::fromStdString(name);
  if (kUnused.match(given).hasMatch()) return {};
  const QRegularExpressionMatch parts = kParts.match(given);
  if (!kStems.contains(parts.captured(2))) return name;
  const bool afterSublayer = architecture.starts_with("gemma") && architecture != "gemma" &&
                             parts.captured(2) == "post_attention_layernorm";
  const QString block = parts.captured(1).isEmpty() ? QString() : "blk." + parts.captured(1) + '.';
  return (block + (afterSublayer ? "post_attention_norm" : kStems.at(parts.captured(2))) + parts.captured(3))
      .toStdString();
}

}  // namespace ql
