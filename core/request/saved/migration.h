#pragma once

#include <nlohmann/json_fwd.hpp>

namespace ql {

/// Respells a saved comparison of format 1 as format 2. What is missing or of another type is left for the
/// reader to refuse.
void migrateFromFormat1(nlohmann::json& document);

}  // namespace ql
