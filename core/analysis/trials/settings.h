#pragma once

#include "core/analysis/trials/rounding_sites.h"
#include "core/analysis/trials/trials.h"

namespace ql {

/// Another way to quantize the whole model, as a quantizer's options offer it.
struct Setting {
  SettingResult result;
  Repair repair;
  std::string option;  ///< How to ask the quantizer for it, where the key does not tell. May be empty.

  /// Growth of the file and products that leave their integer type count alike, each as a share.
  double cost(const Comparison& comparison) const;
};

/// Those that would change this model.
std::vector<Setting> settingsFor(const PreparedPair& pair, const Comparison& comparison,
                                 const RoundingSites& sites);

/// Runs each on top of `base`, fills in its result, and puts the most gain for its cost first.
void trySettings(std::vector<Setting>& settings, const Comparison& comparison, Trials& trials,
                 const Repair& base, std::int64_t samples);

}  // namespace ql
