#pragma once

#include "core/analysis/model/open_model.h"
#include "core/graph/joined_products.h"
#include "core/match/sided.h"

namespace ql {

/// The reference's sibling products whose weights lie side by side in one product of the quantized model.
std::vector<JoinedProduct> productsFusedIn(const Sided<ModelPtr>& models);

}  // namespace ql
