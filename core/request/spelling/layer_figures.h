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
    {"saturated_share", trLater("Saturated"), Unit::Share, Detail::Full,
     trLater("The share of values that lie outside the quantizer's range."), &LayerResult::saturatedShare},
};

}  // namespace ql
