#pragma once

#include "core/base/piecewise_file.h"
#include "core/request/results.h"

/// Results as files. Each writer gives a section to each part that is present, and computes nothing.
namespace ql {

struct PrecisionPlan;

std::string toJson(const Results& results);
/// The same, without holding the text of a large graph twice.
PiecewiseContent jsonInPieces(const Results& results);
/// A short answer for a terminal.
std::string toText(const Results& results);
/// One self-contained page.
std::string toHtml(const Results& results);

/// One of csvTableNames() or, by default, the main table. Throws if the results have no such table.
/// They must have their descriptions.
std::string toCsv(const Results& results, const std::string& table = {});
std::vector<std::string> csvTableNames();
/// Those that these results have.
std::vector<std::string> csvTablesOf(const Results& results);

/// The file of --overrides.
std::string overridesJson(const PrecisionPlan& plan);
/// The file of --script: Python that has ONNX Runtime quantize again, with those overrides.
std::string quantizerScript(const Results& results);
/// The file of --renames: the rules, and the checkpoint's key for each variable that they find.
std::string renameMapOf(const std::shared_ptr<const CheckpointCheck>& check);

}  // namespace ql
