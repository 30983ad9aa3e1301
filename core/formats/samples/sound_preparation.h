#pragma once

#include <array>
#include <cstdint>

#include "core/base/text.h"

namespace ql {

/// How a sound file becomes a waveform.
struct SoundPreparation {
  enum class Level : std::uint8_t {
    Automatic,   ///< What the quantized input's range shows.
    Unit,        ///< From -1 to 1.
    Normalized,  ///< Mean 0 and variance 1, in each file.
    Int16,       ///< From -32768 to 32767.
  };
  struct LevelWord {
    Level value;
    const char* word;
    const char* title;  ///< For tr().
  };
  /// In the order of the enumeration.
  static constexpr std::array<LevelWord, 4> kLevelWords{{
      {Level::Automatic, "auto", trLater("as the input's range shows")},
      {Level::Unit, "unit", trLater("from -1 to 1")},
      {Level::Normalized, "normalized", trLater("normalized to variance 1")},
      {Level::Int16, "int16", trLater("as 16-bit numbers")},
  }};
  static constexpr std::int64_t kHighestRate = 768'000;

  std::int64_t rate = 0;  ///< Samples a second; 0 to work it out.
  Level level = Level::Automatic;

  bool operator==(const SoundPreparation&) const = default;
};

}  // namespace ql
