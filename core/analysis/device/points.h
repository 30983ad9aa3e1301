#pragma once

#include "core/analysis/pair/prepared_pair.h"

namespace ql {

/// The error of float arithmetic that is done otherwise, float16 included, relative to the signal: 45 dB.
constexpr double kFloatNoise = 3e-5;

/// A tensor of the quantized model at which a device can be held against it: an input, a layer or an output.
struct DevicePoint : TapPair {
  int layer = kNone;  ///< The layer that it is or, for an output, that it shows.
  bool isLayer = false;
  bool isInput = false;
  bool isWhole = false;  ///< It holds indices or flags, which a flipped code may change by any amount.
  std::optional<Quantization> grid;  ///< Where it is rounded under fixed scales.
  double step = 0;                   ///< Of a grid of integers with one scale; else 0.
  /// The noise, relative to its signal, that any sound device may add here.
  double slack = kFloatNoise;
  SlotId codes = kNone;  ///< The codes that it is dequantized from, which other steps may read too.

  SlotId slot() const { return taps.quantized.slot; }
};

/// Each comes after those that it is computed from.
class DevicePoints : public std::vector<DevicePoint> {
 public:
  /// Without a comparison the file is a float model, and tells nothing of how the device rounds.
  DevicePoints(const PreparedPair& pair, const Comparison* comparison);

  /// Of the quantized model; kNone if there is none.
  int at(SlotId slot) const;
  int ofLayer(int layer) const { return layer == kNone ? kNone : ofLayer_[layer]; }

  struct Upstream {
    std::vector<int> known;    ///< The nearest points before it for which `isKnown` holds.
    std::vector<int> skipped;  ///< The layers on the way to them, in order.
  };
  Upstream upstreamOf(int point, const std::function<bool(int)>& isKnown) const;

 private:
  int add(const TapPair& taps, int layer);

  const PreparedPair& pair_;
  std::map<SlotId, int> ofSlot_;
  std::vector<int> ofLayer_;
};

}  // namespace ql
