// The JSON report. Results that a saved comparison holds too are spelled in core/request/spelling, and flat
// lists by their tables. NaN and infinity are written as null.

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/analysis/model/scheme.h"
#include "core/analysis/names/name_origins.h"
#include "core/base/memory.h"
#include "core/layout/difference.h"
#include "core/repair/repair.h"
#include "core/report/report.h"
#include "core/report/tables/tables.h"
#include "core/report/tables/writing.h"
#include "core/request/saved/baseline.h"
#include "core/request/saved/reopen.h"
#include "core/request/spelling/spelling.h"

namespace ql {
namespace {

Json rowsOnSide(const Table& table, Side side) {
  return jsonOf(table.where([&](int item) { return table.placeOf(item).side == side; }));
}

Json declarationsOf(const Graph& graph, const std::vector<ValueId>& ids) {
  Json list = Json::array();
  for (const ValueId id : ids) {
    const Value& value = graph.values[id];
    Json shape = value.shape ? Json::array() : Json();
    for (const auto& [length, name] : value.shape.value_or(DeclaredShape()))
      shape.push_back(length >= 0 ? Json(length) : Json(name.empty() ? "?" : name));
    list.push_back(
        {{"name", value.name}, {"type", value.type ? Json(nameOf(*value.type)) : Json()}, {"shape", shape}});
  }
  return list;
}

void addModel(Json& object, const ModelPtr& model, Side side) {
  const Graph& graph = model->graph();
  object["file"] = model->file->path;
  object["format"] = nameOf(model->file->format);
  object["producer"] = model->file->producer;
  object["bytes"] = model->file->fileBytes;
  object["opsets"] = model->file->opsets;
  object["inputs"] = declarationsOf(graph, graph.inputs);
  object["outputs"] = declarationsOf(graph, graph.outputs);
  object["nodes"] = graph.nodes.size();
  object["operator_counts"] = countOperators(graph);
  Sided<ModelPtr> models;
  Sided<std::vector<Refusal>> refusals;
  models[side] = model;
  refusals[side] = model->plan->refusals();
  object["unsupported"] = jsonOf(refusalTable(models, refusals));
}

void addModelAlone(Json& root, const ModelPtr& model) {
  addModel(root, model, Side::Quantized);
  std::vector<Finding> findings = model->findings;
  Archive(root, Archive::Way::Report)["findings"].list(
      findings, [](const Archive& item, Finding& finding) { spellFinding(item, finding, 0, 0); });
}

/// Spelling works on a copy.
void addComparison(const Archive& io, const Comparison& original) {
  // That of a large graph would come on top of the gaps that its run left in the heap.
  constexpr std::size_t kManyLayers = 10'000;
  if (original.layers.size() >= kManyLayers) releaseSpareMemory();
  Comparison comparison = original;
  comparison.shapes = {};
  std::vector<LayerQuantizers> unused;
  spellComparison(io, comparison, unused);
}

void addPair(Json& root, const Results& results) {
  const Comparison& comparison = *results.comparison;
  const Archive io(root, Archive::Way::Report);
  addComparison(io, comparison);
  for (const Side side : kSides) {
    if (!results.lacksModels()) addModel(root["models"][keyOf(side)], comparison.models[side], side);
    root["unsupported"][keyOf(side)] = rowsOnSide(refusalTable(comparison.models, comparison.refusals), side);
    root["unmatched"][keyOf(side)] = rowsOnSide(unmatchedTable(results.comparison), side);
  }
  if (results.difference) {
    root["difference"] = {{"summary", results.difference->summary},
                          {"nodes", jsonOf(differenceTable(results.comparison, *results.difference))}};
  }
  if (results.sensitivity) {
    Sensitivity sensitivity = *results.sensitivity;
    spellSensitivity(io["sensitivity"], sensitivity, comparison);
  }
  if (const WhatIf* whatIf = results.whatIf.get()) {
    root["what_if"] = {{"name", whatIf->name},
                       {"reference", comparison.nameOf(comparison.layers[whatIf->layer], Side::Reference)},
                       {"samples", whatIf->samples},
                       {"schemes", jsonOf(whatIfTable(results.whatIf))}};
  }
}

Json originsOf(const NameOrigins& names, NodeId node) {
  const Graph& graph = names.model->graph();
  Json origins = Json::array();
  for (const Origin& origin : names.nodes[node].origins) {
    Json entry{{"name", origin.name}, {"kind", nameOf(origin.kind)}};
    if (origin.elsewhere != kNone) entry["node"] = graph.labelOf(origin.elsewhere);
    if (origin.referenceNode != kNone)
      entry["reference"] = names.reference->graph().labelOf(origin.referenceNode);
    origins.push_back(std::move(entry));
  }
  Json marks = Json::array();
  for (const auto& [text, tool, meaning] : names.nodes[node].marks)
    marks.push_back({{"text", text}, {"tool", tool}, {"meaning", tr(meaning)}});
  return {{"node", graph.labelOf(node)},
          {"name", names.model->names.ofNode(node)},
          {"op", graph.nodes[node].op},
          {"origins", origins},
          {"marks", marks}};
}

template <class T>
Json orNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

void addDescriptions(Json& root, const Results& results) {
  const QuantizationScheme& scheme = *results.scheme;
  root["scheme"] = {{"sentence", scheme.sentence},
                    {"reference_bytes", orNull(scheme.referenceFileBytes)},
                    {"bytes", scheme.fileBytes},
                    {"weight_bytes_as_float", scheme.weightBytesAsFloat},
                    {"weight_bytes", scheme.weightBytes},
                    {"float_layers", jsonOf(floatLayerTable(results.mainModel(), results.scheme))}};
  root["quantizers"] = jsonOf(quantizerTable(results.mainModel()));
  root["names"] = sealedList(results.names->nodes.size(), [&](std::size_t node) {
    return originsOf(*results.names, NodeId(static_cast<int>(node)));
  });
}

Json summaryOf(const TargetCoverage& result) {
  const auto tallied = [](const Tally& tally) -> Json {
    return {{"supported", wholeCount(tally.supported)},
            {"unknown", wholeCount(tally.unknown)},
            {"unsupported", wholeCount(tally.unsupported)}};
  };
  const Target& target = *result.target;
  return {{"target", target.name},
          {"version", target.version},
          {"source", target.source},
          {"checked", target.wasRun ? "run" : "read"},
          {"verdict", nameOf(result.verdict)},
          {"types", tallied(result.types)},
          {"nodes", tallied(result.nodes)},
          {"multiply_accumulates", tallied(result.work)},
          {"partition_count", result.partitions.size()}};
}

void addCoverage(Json& root, const CoveragePtr& coverage) {
  root["operators"] = jsonOf(coveredOperatorTable(coverage));
  Json all = summaryOf(coverage->chosen());
  all["file"] = coverage->model->file->path;
  all["headline"] = coverage->chosen().headline;
  all["notes"] = coverage->notes;
  all["blockers"] = jsonOf(blockerTable(coverage));
  all["partitions"] = jsonOf(partitionTable(coverage));
  for (const TargetCoverage& each : coverage->matrix) all["targets"].push_back(summaryOf(each));
  all["slowdowns"] = jsonOf(slowdownTable(coverage));
  root["coverage"] = std::move(all);
}

void addCheckpoint(Json& root, const std::shared_ptr<const CheckpointCheck>& check) {
  root["checkpoint"] = {{"source", check->source},
                        {"path", check->checkpoint},
                        {"format", check->checkpointFormat},
                        {"section", check->section},
                        {"serious", check->serious},
                        {"headline", check->headline},
                        {"cause", check->cause},
                        {"advice", check->advice},
                        {"fix", check->fix},
                        {"notes", check->notes},
                        {"variables", check->wanted},
                        {"variables_loaded", check->loaded},
                        {"share_loaded", orNull(check->shareLoaded)},
                        {"share_loaded_after_renames", orNull(check->shareLoadedAfterRenames)},
                        {"initial_ranges", check->initialRanges}};
  const Table variables = variableTable(check);
  for (const Problem problem : {Problem::Missing, Problem::Unused, Problem::Mismatched})
    root[keyOf(problem)] =
        jsonOf(variables.where([&](int item) { return check->problems[item].problem == problem; }));
  root["renames"] = jsonOf(renameTable(check));
}

void addBaseline(Json& root, const std::shared_ptr<const BaselineChanges>& changes) {
  root["baseline"] = {{"file", changes->baseline},
                      {"tolerance_db", changes->toleranceDb},
                      {"cautions", changes->cautions},
                      {"tasks", jsonOf(baselineTaskTable(changes))},
                      {"outputs", jsonOf(baselineTable(changes, Changed::Outputs))},
                      {"layers", jsonOf(baselineTable(changes, Changed::Layers))},
                      {"findings", jsonOf(baselineTable(changes, Changed::Findings))}};
}

void addReopened(Json& root, const Reopened& reopened) {
  constexpr std::array kStates{"same", "moved", "changed", "missing"};
  Json object{{"file", reopened.path},
              {"time", reopened.saved.time},
              {"release", reopened.saved.release},
              {"with_models", reopened.withModels},
              {"notices", Json::array()}};
  for (const Notice& notice : reopened.notices) object["notices"].push_back(notice.text);
  for (const Side side : kSides) {
    const SavedFile& file = reopened.saved.models[side];
    object[keyOf(side)] = {{"file", file.path},
                           {"state", kStates.at(static_cast<std::size_t>(reopened.models[side].state))},
                           {"sha256", file.content.sha256}};
  }
  root["saved"] = std::move(object);
}

Json documentOf(const Results& results);

void addRepair(Json& root, const Results& results) {
  const repair::Outcome& outcome = *results.repair;
  root["headline"] = outcome.headline;
  root["notes"] = outcome.notes;
  root["broken_bounds"] = outcome.brokenBounds;
  root["fixes"] = jsonOf(fixTable(results.repair));
  for (const auto& [key, comparison] :
       {std::pair("before", outcome.before), std::pair("after", outcome.after)})
    root[key] = documentOf(withDescriptions({.comparison = comparison}));
}

Json documentOf(const Results& results) {
  Json root{{"schema", 1}, {"version", productVersion()}, {"command", results.command}};
  // An ordered object copies its values when it grows, and the layers are large.
  constexpr std::size_t kMostKeys = 64;
  root.get_ref<Json::object_t&>().reserve(kMostKeys);
  root["notes"] = results.notes();
  if (const ModelPtr model = results.mainModel(); model && !model->file->sideFile.empty())
    root["side_file"] = {{"file", model->file->sideFile}, {"unplaced", model->file->unplacedNames}};
  if (results.model) addModelAlone(root, results.model);
  if (auto tensors = results.tensors; tensors && !results.comparison)
    spellTensorReport(Archive(root, Archive::Way::Report)["weight_file"], tensors);
  if (results.comparison) addPair(root, results);
  if (results.scheme) addDescriptions(root, results);
  if (results.reopened) addReopened(root, *results.reopened);
  if (results.baseline) addBaseline(root, results.baseline);
  if (results.coverage) addCoverage(root, results.coverage);
  if (results.checkpoint) addCheckpoint(root, results.checkpoint);
  if (results.repair) addRepair(root, results);
  return root;
}

}  // namespace

PiecewiseContent jsonInPieces(const Results& results) { return reportText(documentOf(results)); }

std::string toJson(const Results& results) { return wholeOf(jsonInPieces(results)); }

std::string overridesJson(const PrecisionPlan& plan) {
  return overridesOf(plan).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string renameMapOf(const std::shared_ptr<const CheckpointCheck>& check) {
  std::map<std::string, std::string> names;
  for (const VariableProblem& each : check->problems) {
    if (each.problem == Problem::Missing && !each.partner.empty()) names[each.name] = each.partner;
  }
  // An ordered object looks through all its keys for each new one.
  return wholeOf(reportText({{"names", Json::object_t(names.begin(), names.end())},
                             {"renames", jsonOf(renameTable(check))},
                             {"schema", 1}}));
}

}  // namespace ql
