#include "core/report/sensitivity_report.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "core/report/escape.h"
#include "core/report/json_sections.h"
#include "core/report/text_sections.h"

namespace ql {
namespace {

Json overridesOf(const PrecisionPlan& plan) {
  Json tensors = Json::object();
  for (const Overrides::Activation& activation : plan.overrides.activations) {
    Json entry{{"quant_type", activation.isSigned ? "QInt16" : "QUInt16"}};
    if (activation.range) {
      entry["rmin"] = activation.range->first;
      entry["rmax"] = activation.range->second;
    }
    tensors[activation.tensor] = Json::array({entry});
  }
  return {{"schema", 1},
          {"predicted_sqnr_db", plan.sqnrDb},
          {"nodes_to_exclude", plan.overrides.nodesToExclude},
          {"TensorQuantOverrides", tensors},
          {"denylisted_nodes", plan.overrides.denylist}};
}

Json namesOf(const Comparison& comparison, const std::vector<int>& layers) {
  Json names = Json::array();
  for (const int layer : layers)
    names.push_back(comparison.nameOf(comparison.layers[layer], Side::Reference));
  return names;
}

std::string harmText(const std::string& heading, std::vector<SensitivityEntry> entries) {
  if (entries.empty()) return "";
  std::ranges::stable_sort(entries, {}, [](const SensitivityEntry& entry) {
    return std::isnan(entry.aloneDb) ? HUGE_VAL : entry.aloneDb;
  });
  std::vector<std::vector<std::string>> rows{{tr("only this quantized"), tr("only this in float"), ""}};
  for (const SensitivityEntry& entry : entries)
    rows.push_back({formatDecibels(entry.aloneDb), formatDecibels(entry.inFloatDb), entry.name});
  return textTable(heading, rows, 7);
}

}  // namespace

std::string overridesJson(const PrecisionPlan& plan) {
  return overridesOf(plan).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void addSensitivity(Json& root, const Sensitivity& sensitivity, const Comparison& comparison) {
  const auto listOf = [&](const std::vector<SensitivityEntry>& entries) {
    Json list = Json::array();
    for (const SensitivityEntry& entry : entries) {
      list.push_back({{"name", entry.name},
                      {"references", namesOf(comparison, entry.layers)},
                      {"in_float_sqnr_db", entry.inFloatDb},
                      {"alone_sqnr_db", entry.aloneDb},
                      {"extra_bytes", entry.extraBytes}});
    }
    return list;
  };
  Json& object = root["sensitivity"] = {{"samples", sensitivity.samples},
                                        {"sqnr_db", sensitivity.baselineDb},
                                        {"layers", listOf(sensitivity.layers)},
                                        {"groups", listOf(sensitivity.groups)}};
  if (!sensitivity.plan) return;
  const PrecisionPlan& plan = *sensitivity.plan;
  Json curve = Json::array();
  for (const auto& [name, bytes, sqnrDb] : plan.curve)
    curve.push_back({{"adds", name}, {"bytes", bytes}, {"sqnr_db", sqnrDb}});
  object["plan"] = {{"target_db", plan.targetDb},
                    {"reached", plan.reached},
                    {"sqnr_db", plan.sqnrDb},
                    {"bytes", plan.bytes},
                    {"references", namesOf(comparison, plan.layers)},
                    {"curve", curve},
                    {"overrides", overridesOf(plan)}};
}

std::string textOf(const Sensitivity& sensitivity, const Comparison& comparison) {
  std::string text =
      harmText(tr("The output's SQNR by layer, on {} samples", sensitivity.samples), sensitivity.layers) +
      harmText(tr("By group"), sensitivity.groups);
  if (!sensitivity.plan) return text;
  std::vector<std::vector<std::string>> rows;
  for (const int layer : sensitivity.plan->layers)
    rows.push_back({comparison.layers[layer].op, comparison.shortNameOf(comparison.layers[layer])});
  return text + (rows.empty() ? '\n' + sensitivity.plan->sentence + '\n'
                              : textTable(sensitivity.plan->sentence, rows));
}

std::string sensitivityTable(const Sensitivity& sensitivity) {
  std::string table = csvRow({"name", "layers", "in_float_sqnr_db", "alone_sqnr_db", "extra_bytes"});
  for (const auto* entries : {&sensitivity.layers, &sensitivity.groups}) {
    for (const SensitivityEntry& entry : *entries) {
      table += csvRow({csvText(entry.name), std::to_string(entry.layers.size()), csvNumber(entry.inFloatDb),
                       csvNumber(entry.aloneDb), std::to_string(entry.extraBytes)});
    }
  }
  return table;
}

}  // namespace ql
