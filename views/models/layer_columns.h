#pragma once

#include "core/analysis/pair/comparison.h"
#include "views/models/table_model.h"

namespace ql {

enum class LayerDetail : std::uint8_t { Brief, Usual, Full };

/// Row r is layer `layers[r]`.
std::vector<Column> layerColumns(const std::shared_ptr<const Comparison>& comparison, std::vector<int> layers,
                                 LayerDetail detail);

}  // namespace ql
