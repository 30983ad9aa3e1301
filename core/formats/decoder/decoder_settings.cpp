#include "core/formats/decoder/decoder_settings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/base/error.h"

namespace ql {

Rotation Rotation::plain(std::int64_t dimensions, double base) {
  constexpr std::int64_t kLargestHead = 1 << 16;
  require(dimensions > 0 && dimensions <= kLargestHead && dimensions % 2 == 0 && base > 0,
          "{} dimensions cannot be rotated in pairs with the base {}", dimensions, base);
  Rotation rotation;
  for (std::int64_t first = 0; first < dimensions; first += 2)
    rotation.angles.push_back(std::pow(base, -static_cast<double>(first) / static_cast<double>(dimensions)));
  return rotation;
}

Rotation Rotation::stretched(std::int64_t dimensions, double base, double factor, double trainedLength,
                             double fastTurns, double slowTurns) {
  Rotation rotation = plain(dimensions, base);
  const auto size = static_cast<double>(dimensions);
  const auto pairThatTurns = [&](double turns) {
    return size * std::log(trainedLength / (2 * std::numbers::pi * turns)) / (2 * std::log(base));
  };
  const double fast = std::max(std::floor(pairThatTurns(fastTurns)), 0.0);
  const double slow = std::min(std::ceil(pairThatTurns(slowTurns)), size - 1);
  for (std::size_t pair = 0; pair < rotation.angles.size(); ++pair) {
    const double slowness =
        std::clamp((static_cast<double>(pair) - fast) / std::max(slow - fast, 0.001), 0.0, 1.0);
    rotation.angles[pair] *= std::lerp(1.0, 1 / factor, slowness);
  }
  rotation.magnitude = factor > 1 ? 1 + 0.1 * std::log(factor) : 1;
  return rotation;
}

void Rotation::slowDown(double factor) {
  for (double& angle : angles) angle /= factor;
}

const DecoderFamily* findDecoderFamily(const std::string& architecture) {
  static constexpr auto kFamilies =
      std::to_array<DecoderFamily>({{"llama"}, {"qwen2"}, {"qwen3", true}, {"gemma3", true, true}});
  const auto found = std::ranges::find(kFamilies, architecture, &DecoderFamily::name);
  return found == kFamilies.end() ? nullptr : &*found;
}

std::map<std::string, std::string> describeSettings(const DecoderSettings& settings) {
  // GGUF keeps them as float32, and a config.json as they were typed.
  const auto rounded = [](double value) { return fmt::format("{:.5g}", value); };
  const auto summed = [&](const Rotation& rotation) {
    if (rotation.angles.empty()) return std::string();
    return fmt::format("{} pairs, down to {:.4g}, times {:.4g}", rotation.angles.size(),
                       rotation.angles.back(), rotation.magnitude);
  };
  std::map<std::string, std::string> words{
      {"blocks", std::to_string(settings.blocks)},      {"heads", std::to_string(settings.heads)},
      {"key_heads", std::to_string(settings.keyHeads)}, {"norm_epsilon", rounded(settings.normEpsilon)},
      {"score_scale", rounded(settings.scoreScale)},    {"logit_cap", rounded(settings.logitCap)},
      {"rotation", summed(settings.rotation)}};
  if (const auto count = std::ranges::count(settings.windowed, true); count > 0) {
    words["window"] = fmt::format("{} in {} blocks", settings.window, count);
    words["windowed_rotation"] = summed(settings.windowedRotation);
  }
  return words;
}

}  // namespace ql
