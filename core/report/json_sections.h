#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/report/report.h"

/// Each part of a report adds its keys to the one JSON object, from a file of its own.
/// NaN and infinity are written as null.
namespace ql {

using Json = nlohmann::ordered_json;

void addModel(Json& object, const OpenModel& model);
void addComparison(Json& root, const Comparison& comparison);
void addNamesAndQuantizers(Json& root, const Report& report);
void addSensitivity(Json& root, const Sensitivity& sensitivity, const Comparison& comparison);
void addCoverage(Json& root, const Coverage& coverage);
void addCheckpoint(Json& root, const CheckpointCheck& check);
void addBaseline(Json& root, const BaselineChanges& changes);
void addReopened(Json& root, const Reopened& reopened);
void addFindings(Json& root, const std::vector<Finding>& findings);

Json jsonOf(const Histogram& histogram);
Json jsonOf(const Graph& graph, const std::vector<Refusal>& refusals);

}  // namespace ql
