#pragma once

#include "core/analysis/model/open_model.h"
#include "views/models/table_model.h"

namespace ql {

/// "-1.27 to 1.27", over all scales; a dash where the file fixes none.
QString rangeText(const Quantizer& quantizer);

/// A row for each of the model's quantizers.
std::vector<Column> quantizerColumns(const ModelPtr& model);

}  // namespace ql
