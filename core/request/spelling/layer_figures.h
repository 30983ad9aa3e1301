#pragma once

#include "core/analysis/pair/comparison.h"
#include "core/base/units.h"

namespace ql {

/// A number that each layer has. Its row puts it in the JSON, the saved file, CSV, text, HTML and the window.
struct LayerFigure {
  const char* key;
  const char* heading;
  Unit unit;
  Detail detail;
  const char* help;
  double LayerResult::* value;  ///< NaN where a layer has none.
};

inline constexpr LayerFigure kLayerFigures[]{
    {"share", trLater("Share"), Unit::Loss, Detail::Brief,
     trLater("The part of the task's loss that this layer's roundings cause."), &LayerResult::share},
    {"device_sqnr_db", trLater("On device"), Unit::Sqnr, Detail::Usual,
     trLater("SQNR of the device's tensor against the reference."), &LayerResult::deviceSqnrDb},
    {"device_own_sqnr_db", trLater("Device to file"), Unit::Sqnr, Detail::Usual,
     trLater("SQNR of the device's tensor against what the file computes from the device's own inputs."),
     &LayerResult::deviceOwnSqnrDb},
    {"weight_share", trLater("Weights' share"), Unit::Loss, Detail::Full,
     trLater("The part of the task's loss that its weights alone cause."), &LayerResult::weightShare},
    {"saturated_share", trLater("Saturated"), Unit::Share, Detail::Full,
     trLater("The share of values that lie outside the quantizer's range."), &LayerResult::saturatedShare},
    {"scored_own_sqnr_db", trLater("Own, scored"), Unit::Sqnr, Detail::Brief,
     trLater(
         "Own SQNR over the scored half of each window, where a huge first token cannot hide the others."),
     &LayerResult::scoredOwnSqnrDb},
    {"scored_sqnr_db", trLater("Accumulated, scored"), Unit::Sqnr, Detail::Usual,
     trLater("Accumulated SQNR over the scored half of each window."), &LayerResult::scoredSqnrDb},
};

}  // namespace ql
