#include "core/report/saved_report.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "core/report/escape.h"
#include "core/report/json_sections.h"
#include "core/report/text_sections.h"

namespace ql {
namespace {

constexpr std::size_t kChangedLayersShown = 15;

std::vector<std::string> changeRow(const FigureChange& figure, const std::string& name) {
  return {tr(keyOf(figure.change)), figure.before ? figure.before->text() : "",
          figure.after ? figure.after->text() : "", gainText(figure), name};
}

void addFigureChange(Json& object, const std::string& prefix, const FigureChange& figure) {
  for (const auto& [when, figures] : {std::pair("before", &figure.before), {"after", &figure.after}}) {
    object[prefix + when + "_db"] = *figures ? (*figures)->sqnrDb : kUndefined;
    object[prefix + when + "_outcome"] = *figures ? Json(keyOf((*figures)->outcome)) : Json();
  }
  object[prefix + "gain_db"] = figure.gainDb();
}

void addFigureCells(std::vector<std::string>& cells, const FigureChange& figure) {
  cells.insert(cells.end(),
               {csvNumber(figure.before ? figure.before->sqnrDb : kUndefined),
                csvNumber(figure.after ? figure.after->sqnrDb : kUndefined), csvNumber(figure.gainDb())});
}

}  // namespace

Report reportOf(const std::shared_ptr<const Reopened>& reopened) {
  return {.comparison = reopened->comparison,
          .sensitivity = reopened->saved.sensitivity,
          .command = reopened->saved.command,
          .inputs = reopened->saved.inputs.path,
          .reopened = reopened};
}

bool lacksModels(const Report& report) { return report.reopened && !report.reopened->withModels; }

std::string gainText(const FigureChange& figure) {
  const double gain = figure.gainDb();
  if (std::isnan(gain)) return {};
  return std::abs(gain) < 0.05 ? formatDecibels(0) : fmt::format("{:+.1f} dB", gain);
}

std::string titleOf(const BaselineChanges& changes) {
  return tr("Against {}, saved on {}", fileNameOf(changes.baseline), changes.time);
}

std::string textOf(const Reopened& reopened) {
  std::string text = reopened.origin() + '\n';
  for (const auto& [severity, notice] : reopened.notices) text += tr(nameOf(severity)) + ": " + notice + '\n';
  return text + '\n';
}

std::string textOf(const BaselineChanges& changes) {
  std::string text = '\n' + titleOf(changes) + "\n  " + changes.headline + '\n';
  for (const std::string& caution : changes.cautions) text += "  " + tr("Caution: {}", caution) + '\n';
  const std::vector<std::string> titles{"", tr("before"), tr("now"), "", ""};
  std::vector<std::vector<std::string>> outputs{titles};
  for (const TensorChange& output : changes.outputs)
    outputs.push_back(changeRow(output.accumulated, output.name));
  text += textTable(tr("Outputs, against the baseline"), outputs);
  std::vector<std::vector<std::string>> layers{titles};
  for (const TensorChange* layer : changes.changedLayers())
    layers.push_back(changeRow(layer->own, layer->name));
  if (layers.size() > 1)
    text += textTable(tr("Layers whose own error changed"), layers, kChangedLayersShown + 1);
  std::vector<std::vector<std::string>> findings;
  for (const auto& [change, finding, before] : changes.findings) {
    if (change == Trend::Same) continue;
    findings.push_back(
        {tr(keyOf(change)), tr(nameOf(finding.severity)), '[' + finding.kind + ']', finding.title});
  }
  return text + textTable(tr("Findings that changed"), findings);
}

std::string baselineTable(const BaselineChanges& changes) {
  std::string table = csvRow({"subject", "name", "reference", "change", "before_db", "after_db", "gain_db",
                              "own_before_db", "own_after_db", "own_gain_db", "severity"});
  const auto add = [&](const char* subject, const TensorChange& entry, Trend change,
                       const char* severity = "") {
    std::vector<std::string> cells{subject, csvText(entry.name), csvText(entry.reference), keyOf(change)};
    addFigureCells(cells, entry.accumulated);
    addFigureCells(cells, entry.own);
    cells.emplace_back(severity);
    table += csvRow(cells);
  };
  for (const TensorChange& output : changes.outputs) add("output", output, output.accumulated.change);
  for (const TensorChange& layer : changes.layers) add("layer", layer, layer.own.change);
  for (const auto& [change, finding, before] : changes.findings)
    add("finding", {.reference = finding.reference, .name = finding.kind}, change, nameOf(finding.severity));
  return table;
}

void addBaseline(Json& root, const BaselineChanges& changes) {
  Json object{{"file", changes.baseline},     {"tolerance_db", changes.toleranceDb},
              {"cautions", changes.cautions}, {"outputs", Json::array()},
              {"layers", Json::array()},      {"findings", Json::array()}};
  for (const TensorChange& output : changes.outputs) {
    Json entry{{"reference", output.reference}, {"change", keyOf(output.accumulated.change)}};
    addFigureChange(entry, "", output.accumulated);
    object["outputs"].push_back(std::move(entry));
  }
  for (const TensorChange& layer : changes.layers) {
    Json entry{{"reference", layer.reference},
               {"name", layer.name},
               {"change", keyOf(layer.own.change)},
               {"accumulated_change", keyOf(layer.accumulated.change)}};
    addFigureChange(entry, "", layer.accumulated);
    addFigureChange(entry, "own_", layer.own);
    object["layers"].push_back(std::move(entry));
  }
  for (const auto& [change, finding, before] : changes.findings) {
    object["findings"].push_back({{"kind", finding.kind},
                                  {"reference", finding.reference},
                                  {"change", keyOf(change)},
                                  {"severity", nameOf(finding.severity)},
                                  {"severity_before", before ? Json(nameOf(*before)) : Json()},
                                  {"title", finding.title}});
  }
  root["baseline"] = std::move(object);
}

void addReopened(Json& root, const Reopened& reopened) {
  constexpr std::array kStates{"same", "moved", "changed", "missing"};
  Json& object = root["saved"] = {{"file", reopened.path},
                                  {"time", reopened.saved.time},
                                  {"release", reopened.saved.release},
                                  {"with_models", reopened.withModels},
                                  {"notices", Json::array()}};
  for (const Notice& notice : reopened.notices) object["notices"].push_back(notice.text);
  for (const auto& [key, side] : {std::pair("reference", Side::Reference), {"quantized", Side::Quantized}}) {
    const SavedFile& file = reopened.saved.models[side];
    object[key] = {{"file", file.path},
                   {"state", kStates.at(static_cast<std::size_t>(reopened.models[side].state))},
                   {"sha256", file.content.sha256}};
  }
}

}  // namespace ql
