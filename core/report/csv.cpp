#include "core/report/escape.h"
#include "core/report/report.h"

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

}  // namespace

std::string toCsv(const Report& report) {
  if (report.comparison) return layerTable(*report.comparison);
  return report.model ? operatorTable(*report.model) : "";
}

}  // namespace ql
