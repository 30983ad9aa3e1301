#include "core/base/limits.h"
#include "core/request/spelling/spelling.h"

namespace ql {
namespace {

void spellLayerList(const Archive& io, std::vector<int>& layers, const Comparison& comparison) {
  if (io.stores()) return io["layers"].indices(layers, comparison.layers.size());
  Json names = Json::array();
  for (const int layer : layers)
    names.push_back(comparison.nameOf(comparison.layers[layer], Side::Reference));
  io["references"].tell(std::move(names));
}

/// The quantizers' own form, which a report has, loses the order of tensors and bytes that are not UTF-8.
void storeOverrides(const Archive& io, Overrides& overrides) {
  io["nodes_to_exclude"].texts(overrides.nodesToExclude);
  io["denylist"].texts(overrides.denylist);
  io["activations"].list(overrides.activations, [](const Archive& item, Overrides::Activation& activation) {
    item["tensor"].text(activation.tensor);
    item["signed"].flag(activation.isSigned);
    item["range"].optional(activation.range, [](const Archive& span, std::pair<double, double>& range) {
      span["lowest"].number(range.first);
      span["highest"].number(range.second);
    });
  });
}

void spellPlan(const Archive& io, PrecisionPlan& plan, const Comparison& comparison) {
  io["target_db"].number(plan.targetDb);
  io["reached"].flag(plan.reached);
  io["sqnr_db"].number(plan.sqnrDb);
  io["bytes"].whole(plan.bytes);
  io["text"].text(plan.sentence);
  spellLayerList(io, plan.layers, comparison);
  io["curve"].list(plan.curve, [](const Archive& item, PrecisionPlan::Point& point) {
    item["adds"].text(point.name);
    item["bytes"].whole(point.bytes);
    item["sqnr_db"].number(point.sqnrDb);
    item["agreement"].numberIfAny(point.agreement);
  });
  if (io.stores()) {
    storeOverrides(io["overrides"], plan.overrides);
  } else {
    io["overrides"].tell(overridesOf(plan));
  }
}

}  // namespace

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

void spellSensitivity(const Archive& io, Sensitivity& sensitivity, const Comparison& comparison) {
  const auto spellEntry = [&](const Archive& item, SensitivityEntry& entry) {
    item["name"].text(entry.name);
    spellLayerList(item, entry.layers, comparison);
    item.check(!entry.layers.empty());
    item["in_float_sqnr_db"].number(entry.inFloatDb);
    item["alone_sqnr_db"].number(entry.aloneDb);
    item["share"].numberIfAny(entry.share);
    item["in_float_agreement"].numberIfAny(entry.inFloatAgreement);
    item["extra_bytes"].whole(entry.extraBytes);
  };
  io["samples"].whole(sensitivity.samples, 1, limits::kSamples);
  io["sqnr_db"].number(sensitivity.baselineDb);
  if (io["layer_samples"].present(sensitivity.layerSamples > 0))
    io["layer_samples"].whole(sensitivity.layerSamples, 1, limits::kSamples);
  io["layer_sqnr_db"].numberIfAny(sensitivity.layerBaselineDb);
  io["layers"].list(sensitivity.layers, spellEntry);
  io["groups"].list(sensitivity.groups, spellEntry);
  io["plan"].optional(sensitivity.plan,
                      [&](const Archive& part, PrecisionPlan& plan) { spellPlan(part, plan, comparison); });
}

}  // namespace ql
