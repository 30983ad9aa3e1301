#include "core/repair/search/workshop.h"

#include <algorithm>

#include "core/analysis/coverage/coverage.h"
#include "core/kernels/rounding/quantize.h"
#include "core/repair/forms/assembly.h"
#include "core/repair/search/apply_fix.h"
#include "core/runtime/execution.h"
#include "core/tensor/convert.h"

namespace ql::repair {

double decibelsOfLoss(double loss) {
  // No gain beyond this is worth anything.
  constexpr double kLeastLoss = 1e-5;
  return 10 * std::log10(std::isnan(loss) ? kMostLoss : std::clamp(loss, kLeastLoss, kMostLoss));
}

double Trial::lossDb() const { return decibelsOfLoss(judgement.loss()); }

Workshop::Workshop(const FloatGraph& graph, Recipe base, const Bench& bench, DerivedModel files,
                   TargetPtr target)
    : graph_(graph),
      base_(std::move(base)),
      bench_(bench),
      files_(std::move(files)),
      target_(std::move(target)),
      calibration_(calibrate(graph, base_, bench)),
      tensors_(graph, calibration_, bench),
      weights_(graph, calibration_, bench) {}

Recipe Workshop::recipeWith(const std::vector<Fix>& fixes) const {
  Recipe recipe = base_;
  for (const Fix& fix : fixes) apply(fix, graph_, recipe);
  return recipe;
}

Fitted Workshop::fit(const Recipe& recipe, Basis basis) {
  Fitted fitted{tensors_.fit(recipe, basis)};
  fitted.products = weights_.fit(recipe, fitted.tensors, basis);
  return fitted;
}

DerivedModel Workshop::build(const Recipe& recipe, const Fitted& fitted) const {
  return {(graph_.isTfLite() ? assembleTfLite : assembleOnnx)(graph_, recipe, fitted), files_.source,
          files_.like};
}

DerivedModel Workshop::buildFinal(const Recipe& recipe) {
  // The figure of the first is on samples that it has seen, so it should be the better one.
  constexpr double kClearlyWorseDb = 0.5;
  constexpr std::size_t kSpecimensCompared = 36;
  const auto lossDbOf = [&](const DerivedModel& derived) {
    return decibelsOfLoss(judge(openModel(derived.model), bench_.someOfEachFold(kSpecimensCompared)).loss());
  };
  DerivedModel known = build(recipe, fit(recipe, Basis::WithoutHeldOut));
  DerivedModel whole = build(recipe, fit(recipe, Basis::All));
  return lossDbOf(whole) > lossDbOf(known) + kClearlyWorseDb ? std::move(known) : std::move(whole);
}

Judgement Workshop::judge(const ModelPtr& model, const Specimens& specimens) const {
  const Graph& built = model->graph();
  const Graph& plain = graph_.graph();
  const DataFlow flow(*model->plan);
  const auto run = [&](const Tensors& given, const Bench::Deliver& deliver) {
    Tensors inputs;
    for (const Port& port : base_.style.inputs) {
      const ValueId own = built.inputs[inputs.size()];
      const Tensor& input = given[std::ranges::find(plain.inputs, port.value) - plain.inputs.begin()];
      const std::optional<Quantization> codes = graph_[port.value].isFloat ? flow.codesIn(own) : std::nullopt;
      inputs.push_back(codes ? quantize(input, *codes) : cast(input, port.type.value_or(input.type())));
    }
    const Tensors results = runPlan(*model->plan, inputs, slotsOf(built.outputs));
    Tensors outputs;
    for (const ValueId id : plain.outputs) {
      const auto position =
          std::ranges::find(base_.style.outputs, id, &Port::value) - base_.style.outputs.begin();
      const bool holdsCodes = graph_[id].isFloat && isInteger(results[position].type());
      outputs.push_back(holdsCodes ? dequantize(results[position], *flow.codesIn(built.outputs[position]))
                                   : results[position]);
    }
    deliver(0, outputs);
  };
  return bench_.judge(specimens, 1, run)[0];
}

const Trial& Workshop::trial(const std::vector<Fix>& fixes) {
  std::string key;
  for (const Fix& fix : fixes) key += fmt::format("{}:{}\n", nameOf(fix.kind), join(fix.tensors, "\t"));
  if (trials_.contains(key)) return trials_.at(key);
  const Recipe recipe = recipeWith(fixes);
  const DerivedModel derived = build(recipe, fit(recipe, Basis::WithoutHeldOut));
  Trial trial{.cost = costOf(graph_, recipe)};
  for (const auto& [path, content] : encodeModel(derived, derived.like->path))
    trial.bytes += std::ssize(content);
  const ModelPtr model = openModel(derived.model);
  trial.judgement = judge(model, bench_.heldOut());
  if (target_) {
    Progress unseen;
    trial.refusedNodes = wholeCount(checkCoverage(model, target_, unseen)->chosen().nodes.unsupported);
  }
  return trials_[key] = trial;
}

}  // namespace ql::repair
