#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/report/report.h"

/// Each part of a report adds its keys to the one JSON object, from a file of its own.
namespace ql {

using Json = nlohmann::ordered_json;

void addModel(Json& root, const OpenModel& model);
void addComparison(Json& root, const Comparison& comparison);

}  // namespace ql
