#include <nlohmann/json.hpp>

#include "core/report/json_sections.h"

namespace ql {
namespace {

const char* keyOfSide(Side side) { return side == Side::Reference ? "reference" : "quantized"; }

void addFigures(Json& object, const std::string& prefix, const ErrorFigures& figures) {
  const LargestError& largest = figures.largest;
  object[prefix + "sqnr_db"] = figures.sqnrDb;
  object[prefix + "outcome"] = keyOf(figures.outcome);
  object[prefix + "relative_l2"] = figures.relativeL2;
  object[prefix + "cosine"] = figures.cosine;
  object[prefix + "mean_error"] = figures.meanError;
  object[prefix + "largest_error"] = {{"size", largest.size},
                                      {"reference", largest.reference},
                                      {"actual", largest.actual},
                                      {"sample", largest.sample},
                                      {"index", largest.index}};
  object[prefix + "values"] = figures.count;
  object[prefix + "non_finite"] = {{"reference", figures.nonFiniteReference},
                                   {"quantized", figures.nonFiniteActual}};
}

Json jsonOf(const Comparison& comparison, const WeightResult& weights) {
  Json object{{"reference", weights.names.reference},
              {"quantized", weights.names.quantized},
              {"shape", weights.shape},
              {"batch_norm_folded", weights.folded}};
  addFigures(object, "", weights.error);
  object["channel_sqnr_db"] = weights.channelSqnrDb;
  if (weights.quantizer != kNone)
    object["quantizer"] = comparison.models.quantized->quantizers[weights.quantizer].badge();
  return object;
}

Json jsonOf(const Comparison& comparison, const LayerResult& layer) {
  Json object{{"reference", comparison.nameOf(layer, Side::Reference)},
              {"quantized", comparison.nameOf(layer, Side::Quantized)},
              {"name", comparison.shortNameOf(layer)},
              {"op", layer.op},
              {"kernel", layer.kernel},
              {"shape", layer.shape},
              {"match", {{"reason", layer.reason}, {"doubtful", layer.doubtful}}},
              {"samples", layer.samples}};
  addFigures(object, "", layer.accumulated);
  addFigures(object, "own_", layer.own);
  if (!layer.whyNotMeasured.empty()) object["why_not_measured"] = layer.whyNotMeasured;
  if (layer.quantizer != kNone) {
    const Quantizer& quantizer = comparison.models.quantized->quantizers[layer.quantizer];
    object["quantizer"] = {{"type", quantizer.badge()}, {"formula", quantizer.formula()}};
  }
  object["saturated_share"] = layer.saturatedShare;
  object["levels"] = layer.levels > 0 ? Json(layer.levels) : Json();
  object["levels_used"] = layer.levels > 0 ? Json(layer.levelsUsed) : Json();
  object["histograms"] = {{"error", ql::jsonOf(layer.errors)},
                          {"reference", ql::jsonOf(layer.histograms.reference)},
                          {"quantized", ql::jsonOf(layer.histograms.quantized)}};
  object["channel_axis"] = layer.channelAxis == kNone ? Json() : Json(layer.channelAxis);
  object["channel_sqnr_db"] = layer.channelSqnrDb;
  object["channel_own_sqnr_db"] = layer.channelOwnSqnrDb;
  object["weights"] = layer.weights ? jsonOf(comparison, *layer.weights) : Json();
  return object;
}

Json jsonOf(const Comparison& comparison, const OutputResult& output) {
  Json object;
  for (const Side side : kSides) {
    const ValueId value = output.values[side];
    object[keyOfSide(side)] =
        value == kNone ? Json() : Json(comparison.models[side]->graph().values[value].name);
  }
  addFigures(object, "", output.error);
  if (!output.whyNotMeasured.empty()) object["why_not_measured"] = output.whyNotMeasured;
  object["top1_agreement"] = output.top1Agreement;
  object["accuracy"] = {{"reference", output.accuracy.reference}, {"quantized", output.accuracy.quantized}};
  return object;
}

Json jsonOf(const SampleResult& sample) {
  const auto classOf = [](std::int64_t index) { return index < 0 ? Json() : Json(index); };
  return {{"name", sample.name},
          {"sqnr_db", sample.sqnrDb},
          {"label", classOf(sample.label)},
          {"reference_class", classOf(sample.answer.reference)},
          {"quantized_class", classOf(sample.answer.quantized)}};
}

}  // namespace

Json jsonOf(const Histogram& histogram) {
  if (histogram.counts.empty()) return {};
  return {{"start", histogram.edge(0)}, {"bin_width", histogram.binWidth()}, {"counts", histogram.counts}};
}

void addFindings(Json& root, const std::vector<Finding>& findings) {
  Json& list = root["findings"] = Json::array();
  for (const Finding& finding : findings) {
    Json object{
        {"kind", finding.kind},   {"severity", nameOf(finding.severity)}, {"reference", finding.reference},
        {"title", finding.title}, {"evidence", finding.evidence},         {"advice", finding.advice},
        {"trial", Json()}};
    if (const auto& proof = finding.proof) {
      object["trial"] = {{"before_db", proof->beforeDb},
                         {"after_db", proof->afterDb},
                         {"samples", proof->samples},
                         {"text", proof->sentence}};
    }
    list.push_back(std::move(object));
  }
}

void addComparison(Json& root, const Comparison& comparison) {
  constexpr std::array kTones{"sound", "caution", "faulty"};
  const Verdict& verdict = comparison.verdict;
  root["verdict"] = {{"tone", kTones.at(static_cast<int>(verdict.tone))},
                     {"headline", verdict.headline},
                     {"detail", verdict.detail}};
  addFindings(root, comparison.findings);
  root["inputs"] = {{"description", comparison.inputsDescription},
                    {"generated", comparison.inputsGenerated},
                    {"samples", comparison.samples.size()}};
  root["seconds"] = comparison.seconds;
  root["outputs"] = Json::array();
  for (const OutputResult& output : comparison.outputs) root["outputs"].push_back(jsonOf(comparison, output));
  root["layers"] = Json::array();
  for (const LayerResult& layer : comparison.layers) root["layers"].push_back(jsonOf(comparison, layer));
  for (const SampleResult& sample : comparison.samples) root["samples"].push_back(jsonOf(sample));
  for (const Side side : kSides) {
    const Graph& graph = comparison.models[side]->graph();
    addModel(root["models"][keyOfSide(side)], *comparison.models[side]);
    root["unsupported"][keyOfSide(side)] = jsonOf(graph, comparison.refusals[side]);
    Json& unmatched = root["unmatched"][keyOfSide(side)] = Json::array();
    for (const auto& [node, reason] : comparison.unmatched[side]) {
      unmatched.push_back({{"node", graph.labelOf(node)}, {"op", graph.nodes[node].op}, {"reason", reason}});
    }
  }
}

}  // namespace ql
