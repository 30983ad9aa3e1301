#include "core/report/checkpoint_sections.h"
#include "core/report/escape.h"
#include "core/report/model_tables.h"
#include "core/report/saved_report.h"
#include "core/report/sensitivity_report.h"

namespace ql {
namespace {

std::string layerTable(const Comparison& comparison) {
  std::string table = csvRow({"name",
                              "reference",
                              "quantized",
                              "op",
                              "kernel",
                              "quantizer",
                              "samples",
                              "outcome",
                              "sqnr_db",
                              "own_outcome",
                              "own_sqnr_db",
                              "relative_l2",
                              "cosine",
                              "mean_error",
                              "largest_error",
                              "largest_error_reference",
                              "largest_error_actual",
                              "largest_error_sample",
                              "largest_error_index",
                              "saturated_share",
                              "levels_used",
                              "levels",
                              "weight_sqnr_db",
                              "doubtful",
                              "match"});
  for (const LayerResult& layer : comparison.layers) {
    const ErrorFigures& figures = layer.accumulated;
    const bool measured = figures.outcome != Outcome::NotMeasured;
    const auto whole = [](bool known, std::int64_t number) { return known ? std::to_string(number) : ""; };
    table += csvRow({csvText(comparison.shortNameOf(layer)),
                     csvText(comparison.nameOf(layer, Side::Reference)),
                     csvText(comparison.nameOf(layer, Side::Quantized)),
                     csvText(layer.op),
                     csvText(layer.kernel),
                     layer.quantizer == kNone
                         ? ""
                         : csvText(comparison.models.quantized->quantizers[layer.quantizer].badge()),
                     std::to_string(layer.samples),
                     keyOf(figures.outcome),
                     csvNumber(figures.sqnrDb),
                     keyOf(layer.own.outcome),
                     csvNumber(layer.own.sqnrDb),
                     csvNumber(figures.relativeL2),
                     csvNumber(figures.cosine),
                     csvNumber(figures.meanError),
                     csvNumber(figures.largest.size),
                     csvNumber(figures.largest.reference),
                     csvNumber(figures.largest.actual),
                     whole(measured, figures.largest.sample),
                     measured ? csvText(formatAttribute(figures.largest.index)) : "",
                     csvNumber(layer.saturatedShare),
                     whole(layer.levels > 0, layer.levelsUsed),
                     whole(layer.levels > 0, layer.levels),
                     csvNumber(layer.weights ? layer.weights->error.sqnrDb : kUndefined),
                     layer.doubtful ? "true" : "false",
                     csvText(layer.reason)});
  }
  return table;
}

std::string operatorTable(const OpenModel& model) {
  std::string table = csvRow({"op", "nodes"});
  for (const auto& [op, count] : countOperators(model.graph()))
    table += csvRow({csvText(op), std::to_string(count)});
  return table;
}

struct CsvTable {
  const char* name;
  bool (*available)(const Report&);
  std::string (*write)(const Report&);
};

bool withModel(const Report& report) { return mainModelOf(report) != nullptr; }
bool withCoverage(const Report& report) { return report.coverage != nullptr; }

/// The first that a report has is its main table.
const std::vector<CsvTable> kTables{
    {"baseline", [](const Report& report) { return report.baseline != nullptr; },
     [](const Report& report) { return baselineTable(*report.baseline); }},
    {"layers", [](const Report& report) { return report.comparison != nullptr; },
     [](const Report& report) { return layerTable(*report.comparison); }},
    {"variables", [](const Report& report) { return report.checkpoint != nullptr; },
     [](const Report& report) { return csvOf(*report.checkpoint); }},
    {"coverage", withCoverage, coverageCsv},
    {"blockers", withCoverage, blockersCsv},
    {"slowdowns", withCoverage, slowdownsCsv},
    {"targets", withCoverage, targetsCsv},
    {"sensitivity", [](const Report& report) { return report.sensitivity != nullptr; },
     [](const Report& report) { return sensitivityTable(*report.sensitivity); }},
    {"operators", withModel, [](const Report& report) { return operatorTable(*mainModelOf(report)); }},
    {"quantizers", withModel, quantizersCsv},
    {"names", withModel, namesCsv},
};

}  // namespace

std::vector<std::string> csvTableNames() {
  std::vector<std::string> names;
  names.reserve(kTables.size());
  for (const CsvTable& table : kTables) names.emplace_back(table.name);
  return names;
}

std::vector<std::string> csvTablesOf(const Report& report) {
  std::vector<std::string> names;
  for (const CsvTable& table : kTables) {
    if (table.available(report)) names.emplace_back(table.name);
  }
  return names;
}

std::string toCsv(const Report& report, const std::string& table) {
  for (const auto& [name, available, write] : kTables) {
    if (available(report) && (table.empty() || table == name)) return write(report);
  }
  fail("this report has no table '{}'; it has {}", table, join(csvTablesOf(report), ", "));
}

}  // namespace ql
