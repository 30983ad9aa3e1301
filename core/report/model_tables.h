#pragma once

#include "core/analysis/names/name_origins.h"
#include "core/report/report.h"

/// What the report's writers share about names, quantizers and coverage.
namespace ql {

/// The model that a report's names and quantizers are about: the quantized one of a pair. May be null.
ModelPtr mainModelOf(const Report& report);
/// Null for a model alone.
const OpenModel* referenceOf(const Report& report);
NameOrigins nameOriginsOf(const Report& report);

/// "activation", "weight" or "bias". Pass this and the next through tr() for showing.
const char* keyOf(Quantized subject);
/// "to even", "away from zero" or "up"; "stored" for codes, as the file does not say how they were rounded.
const char* tieOf(const Quantizer& quantizer);
/// The readable name of a quantizer's tensor, and the file's own.
std::string shortNameOf(const OpenModel& model, const Quantizer& quantizer);
std::string fullNameOf(const OpenModel& model, const Quantizer& quantizer);
/// The names of a node's origins of one kind.
std::vector<std::string> originNames(const NodeOrigins& node, Origin::Kind kind);
/// "a, b, c and 4 more".
std::string listNodes(const OpenModel& model, const std::vector<NodeId>& nodes);

std::string namesCsv(const Report& report);
std::string quantizersCsv(const Report& report);
std::string coverageCsv(const Report& report);
std::string blockersCsv(const Report& report);
std::string slowdownsCsv(const Report& report);
std::string targetsCsv(const Report& report);

}  // namespace ql
