#pragma once

#include "core/analysis/trials/patcher.h"
#include "core/analysis/trials/trials.h"

namespace ql {

/// Another way to quantize the whole model, as a quantizer's options offer it.
struct Setting {
  SettingResult result;
  Fixes fixes;

  /// Growth of the file and products that leave their integer type count alike, each as a share.
  double cost(const Comparison& comparison) const;
};

/// Those that would change this model.
std::vector<Setting> settingsFor(const PreparedPair& pair, const Comparison& comparison, Patcher& patcher);

/// Runs each on top of `base`, fills in its result, and puts the most gain for its cost first.
void trySettings(std::vector<Setting>& settings, const Comparison& comparison, Patcher& patcher,
                 Trials& trials, const Patch& base, std::int64_t samples);

}  // namespace ql
