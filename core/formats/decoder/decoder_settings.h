#pragma once

#include <map>
#include <optional>

#include "core/tensor/quantization.h"

namespace ql {

/// The angle by which each pair of a head turns from one position to the next.
struct Rotation {
  std::vector<double> angles;
  double magnitude = 1;

  static Rotation plain(std::int64_t dimensions, double base);
  /// YaRN: slow pairs turn `factor` times more slowly, and fast ones as before.
  static Rotation stretched(std::int64_t dimensions, double base, double factor, double trainedLength,
                            double fastTurns, double slowTurns);
  void slowDown(double factor);
};

/// A rounding that a product does to its input.
struct InputRounding {
  DType codeType = DType::Int8;
  /// Absent: a symmetric one is chosen at run time, for each `blockSize` values or, if that is 0, each token.
  Tensor scale;
  Tensor zeroPoint;
  std::int64_t blockSize = 0;
};

/// What a decoder's weights do not tell by themselves.
struct DecoderSettings {
  std::int64_t blocks = 0;
  std::int64_t heads = 0;
  std::int64_t keyHeads = 0;
  double normEpsilon = 0;
  double scoreScale = 0;
  double logitCap = 0;  ///< 0 for none.
  Rotation rotation;
  Rotation windowedRotation;
  std::int64_t window = 0;                              ///< The keys that a query of a windowed block sees.
  std::vector<bool> windowed;                           ///< By block; may be empty.
  std::map<std::string, InputRounding> inputRoundings;  ///< By the weights' key.
};

/// What sets one runnable architecture apart from `llama`.
struct DecoderFamily {
  std::string_view name;
  bool normsHeads = false;
  /// Scaled embeddings, GELU, and a norm after each sublayer too.
  bool likeGemma = false;
};
/// Null for another.
const DecoderFamily* findDecoderFamily(const std::string& architecture);

/// For WeightFile::settings.
std::map<std::string, std::string> describeSettings(const DecoderSettings& settings);

}  // namespace ql
