#include "core/analysis/pair/describe_layers.h"

#include <algorithm>

#include "core/analysis/pair/guessing.h"
#include "core/analysis/pair/layer_names.h"
#include "core/analysis/pair/portray_sample.h"
#include "core/graph/joined_products.h"
#include "core/match/weights.h"

namespace ql {
namespace {

void addOnce(std::vector<NodeId>& nodes, NodeId node) {
  if (std::ranges::count(nodes, node) == 0) nodes.push_back(node);
}

std::string whyNotMeasured(const PreparedPair& pair, const TapPair& taps) {
  if (taps.taps.quantized.slot == kNone) return tr("The quantized model has no output of this size.");
  for (const Side side : kSides) {
    const Probe& probe = pair.anatomy(side).probe();
    if (const int failure = probe.failureOf[taps.taps[side].slot]; failure != kNone) {
      return tr("It depends on a node of {} that cannot run: {}", fileNameOf(pair.models()[side]->file->path),
                NodeFailure(pair.plan(side).graph(), probe.failures[failure]).what());
    }
  }
  return pair.measurable(taps) ? tr("The tensor is empty, or its size differs between the models.")
                               : tr("The tensor does not depend on the inputs.");
}

/// The name of the file's constant that a slot was computed from.
std::string sourceNameOf(const DataFlow& flow, SlotId slot) {
  SlotId named = kNone;
  for (; slot != kNone; slot = flow.firstInputBehind(slot)) {
    if (flow.plan().isValue(slot)) named = slot;
  }
  return named == kNone ? tr("weights") : flow.plan().value(named).name;
}

std::optional<WeightResult> describeWeights(const PreparedPair& pair, const Layer& layer) {
  if (layer.firstStage.quantized > 0 || layer.pair.endsOnly) return std::nullopt;
  const auto weights = pair.weightsOf(layer);
  if (!weights) return std::nullopt;
  const Tensor& reference = weights->values.reference;
  ErrorSums sums(reference.dim(0) <= 8192 ? 0 : kNone);
  sums.add(reference, weights->values.quantized, 0);
  WeightResult result{.shape = reference.shape(),
                      .error = sums.figures(),
                      .channelSqnrDb = sums.channelSqnrDb(),
                      .folded = weights->folded,
                      .quantizer = pair.quantizerOfStep(weights->rounding)};
  for (const Side side : kSides)
    result.names[side] = sourceNameOf(pair.anatomy(side).flow(), weights->slots[side]);
  return result;
}

/// Where a chain of nodes spells one operator, its last node has the canonical steps and an earlier one
/// does the work. The tensors between them are no part of the canonical form.
NodeId nodeWithKernel(const Anatomy& model, NodeId last, const ById<NodeId, std::string>& kernelOfNode) {
  constexpr std::size_t kLongestChain = 8;
  const Graph& graph = model.plan().graph();
  std::vector<NodeId> chain{last};
  for (std::size_t next = 0; next < std::min(chain.size(), kLongestChain); ++next) {
    if (!kernelOfNode[chain[next]].empty()) return chain[next];
    for (const ValueId input : graph.nodes[chain[next]].inputs) {
      if (input == kNone || graph.values[input].producer == kNone || model.plan().isConstant(input)) continue;
      if (model.placeOf(input).first == kNone) chain.push_back(graph.values[input].producer);
    }
  }
  return kNone;
}

void describeNodes(const PreparedPair& pair, const Layer& layer,
                   const ById<NodeId, std::string>& kernelOfNode, LayerResult& result) {
  for (const Side side : kSides) {
    const Plan& plan = pair.plan(side);
    const Group& group = pair.anatomy(side).groups()[layer.pair.groups[side]];
    for (int stage = layer.firstStage[side]; stage <= layer.lastStage[side]; ++stage) {
      if (group.stages[stage].step != kNone)
        addOnce(result.nodes[side], plan.step(group.stages[stage].step).node);
    }
    const NodeId producer = plan.value(layer.taps[side].slot).producer;
    if (!result.nodes[side].empty()) {
      result.mainNode[side] = result.nodes[side][0];
    } else if (layer.firstStage[side] > layer.lastStage[side]) {
      result.mainNode[side] =
          side == Side::Quantized && layer.rounding != kNone ? plan.step(layer.rounding).node : producer;
    }
    if (side == Side::Quantized && layer.rounding != kNone)
      addOnce(result.nodes[side], plan.step(layer.rounding).node);
    if (producer != kNone) addOnce(result.nodes[side], producer);
  }

  const Graph& graph = pair.plan(Side::Quantized).graph();
  NodeId main = result.mainNode.quantized;
  if (main == kNone) {
    result.op = "Input";
    result.kernel = tr("quantize");
    return;
  }
  if (const NodeId runner = nodeWithKernel(pair.anatomy(Side::Quantized), main, kernelOfNode);
      runner != kNone && runner != main) {
    result.nodes.quantized.insert(result.nodes.quantized.begin(), runner);
    main = result.mainNode.quantized = runner;
  }
  result.op = graph.nodes[main].op;
  result.kernel = kernelOfNode[main].empty() ? tr("plain {} kernel", result.op) : kernelOfNode[main];
}

void describeFigures(const LayerStatistics& statistics, LayerResult& result) {
  result.samples = statistics.samples();
  result.accumulated = statistics.accumulated().figures();
  result.own = statistics.own().figures();
  result.scoredSqnrDb = statistics.scoredSqnrDb();
  result.scoredOwnSqnrDb = statistics.scoredOwnSqnrDb();
  if (result.accumulated.outcome == Outcome::NotMeasured) return;
  result.saturatedShare = statistics.saturatedShare();
  result.levels = statistics.levels();
  result.levelsUsed = statistics.levelsUsed();
  result.errors = statistics.errors();
  result.histograms = {statistics.reference().histogram().coarse(), statistics.quantizedValues()};
  result.channelSqnrDb = statistics.accumulated().channelSqnrDb();
  result.channelOwnSqnrDb = statistics.own().channelSqnrDb();
}

/// Each node goes to the layer of what it computes; a node that computes no data, to that of its reader.
ById<NodeId, int> layersOfNodes(const PreparedPair& pair, Side side) {
  const DataFlow& flow = pair.anatomy(side).flow();
  const Graph& graph = flow.plan().graph();
  ById<NodeId, int> layers(graph.nodes.size(), kNone);
  for (const NodeId node : graph.nodes.ids().reversed()) {
    for (const ValueId output : graph.nodes[node].outputs) {
      if (output == kNone || layers[node] != kNone) continue;
      const std::vector<NodeId>& consumers = graph.values[output].consumers;
      if (pair.anatomy(side).placeOf(output).first != kNone) {
        layers[node] = pair.matching().layerOfSlot[side][output];
      } else if (!consumers.empty()) {
        layers[node] = layers[consumers[0]];
      }
    }
  }
  return layers;
}

std::vector<Unmatched> unmatchedNodes(const PreparedPair& pair, Side side,
                                      const ById<NodeId, int>& layerOfNode) {
  const Anatomy& model = pair.anatomy(side);
  std::vector<bool> paired(model.groups().size());
  for (const GroupPair& groups : pair.matching().groups) paired[groups.groups[side]] = true;
  std::map<NodeId, std::string> reasons;
  for (std::size_t index = 0; index < paired.size(); ++index) {
    for (const Stage& stage : model.groups()[index].stages) {
      const NodeId node = stage.step == kNone ? kNone : model.plan().step(stage.step).node;
      if (node == kNone || layerOfNode[node] != kNone) continue;
      const Sighting* seen = model.sightingOf(stage);
      if (!paired[index]) {
        reasons.emplace(node, tr("The other model has no such operator at this place."));
      } else if (seen != nullptr && isFloat(seen->type)) {
        reasons.emplace(node, tr("No tensor of the other model holds this result."));
      }
    }
  }
  std::vector<Unmatched> unmatched;
  unmatched.reserve(reasons.size());
  for (auto& [node, reason] : reasons) unmatched.push_back({node, std::move(reason)});
  return unmatched;
}

void describeModel(const PreparedPair& pair, Side side, Comparison& comparison) {
  const Anatomy& model = pair.anatomy(side);
  comparison.layerOfNode[side] = layersOfNodes(pair, side);
  comparison.unmatched[side] = unmatchedNodes(pair, side, comparison.layerOfNode[side]);
  std::vector<Refusal>& refusals = comparison.refusals[side] = model.plan().refusals();
  for (const Refusal& failure : model.probe().failures) {
    if (std::ranges::count(model.plan().refusals(), failure.node, &Refusal::node) == 0)
      refusals.push_back(failure);
  }
  comparison.shapes[side].reserve(model.plan().graph().values.size());
  for (const ValueId value : model.plan().graph().values.ids()) {
    const Sighting* seen = model.sighting(value);
    comparison.shapes[side].push_back(seen != nullptr ? std::optional(seen->shape) : std::nullopt);
    comparison.types[side].push_back(seen != nullptr ? std::optional(seen->type) : std::nullopt);
  }
}

OutputResult describeOutput(const PreparedPair& pair, const Output& output,
                            const OutputStatistics& statistics) {
  OutputResult result{
      .values = pair.valuesAt(output), .layer = output.layer, .error = statistics.error.figures()};
  if (result.error.outcome == Outcome::NotMeasured) {
    result.whyNotMeasured = whyNotMeasured(pair, output);
  } else if (statistics.classScores) {
    result.top1Agreement =
        static_cast<double>(statistics.agreements) / static_cast<double>(statistics.answers);
    for (const Side side : kSides) {
      if (statistics.labelled > 0)
        result.accuracy[side] =
            static_cast<double>(statistics.correct[side]) / static_cast<double>(statistics.labelled);
    }
  }
  return result;
}

void addClassNames(const NamesOfClasses& names, Comparison& comparison) {
  for (Portrait& portrait : comparison.portraits) nameClasses(names, portrait);
  for (const SampleResult& sample : comparison.samples) {
    for (const std::int64_t number : {sample.label, sample.answer.reference, sample.answer.quantized}) {
      if (const auto found = names.find(number); found != names.end()) comparison.classNames.insert(*found);
    }
  }
}

std::vector<std::string> describeSetAside(const PreparedPair& pair, const Measurements& measurements,
                                          const Comparison& comparison) {
  std::vector<std::string> sentences;
  if (const auto text = pair.samples().textOf(0);
      text && text->firstScored > 0 && !comparison.judgement.tasks.empty())
    sentences.push_back(tr("The second half of each window is scored."));
  if (pair.models().reference->file->branchesTaken + pair.models().quantized->file->branchesTaken > 0)
    sentences.push_back(tr("Branches of an If that these inputs do not take are set aside."));
  if (const std::int64_t joined = joinedProductsIn(pair.models().reference->graph()); joined > 0)
    sentences.push_back(
        tr("Products that the quantized model has fused were joined in the reference too: {}.", joined));
  if (measurements.hiddenPositions > 0)
    sentences.push_back(tr("Positions that the mask hides are set aside: {}.", measurements.hiddenPositions));
  if (const std::size_t caches = pair.judge().cacheOutputs().size(); caches > 0)
    sentences.push_back(tr("Cache outputs are set aside: {}.", caches));
  if (const auto rescaled = std::ranges::count(comparison.layers, true, &LayerResult::rescaled); rescaled > 0)
    sentences.push_back(
        tr("Factors for each channel that cancel between layers were undone. Layers with such factors: {}.",
           rescaled));
  return sentences;
}

}  // namespace

WeightResults compareWeights(const PreparedPair& pair, Progress& progress) {
  WeightResults weights(pair.matching().layers.size());
  progress.begin(tr("Comparing weights"), std::ssize(weights));
  forEachInParallel(std::ssize(weights), pair.threadsFor(std::ssize(weights)), progress,
                    [&](int /*worker*/, std::int64_t index) {
                      weights[index] = describeWeights(pair, pair.matching().layers[index]);
                      progress.advance();
                    });
  return weights;
}

Comparison describeLayers(const PreparedPair& pair, Measurements& measurements, const WeightResults& weights,
                          const Progress& progress) {
  const Matching& matching = pair.matching();
  Comparison comparison{.models = pair.models(),
                        .inputsDescription = pair.samples().description(),
                        .inputsGenerated = pair.samples().generated(),
                        .inputNotices = pair.samples().notices(),
                        .samples = measurements.samples,
                        .portraits = measurements.portraits};
  addClassNames(pair.samples().classNames(), comparison);
  ById<NodeId, std::string> kernelOfNode(pair.plan(Side::Quantized).graph().nodes.size());
  for (const Step& step : pair.plan(Side::Quantized).steps()) {
    if (step.form != Form::Canonical && !step.kernelName.empty()) kernelOfNode[step.node] = step.kernelName;
  }

  const std::int64_t count = std::ssize(matching.layers);

  comparison.layers.resize(count);
  measurements.references.resize(count);
  forEachInParallel(count, pair.threadsFor(count), progress, [&](int /*worker*/, std::int64_t index) {
    const Layer& layer = matching.layers[index];
    LayerResult result{.values = pair.valuesAt(layer),
                       .reason = describe(layer.pair.by),
                       .doubtful = layer.doubtful(),
                       .quantizer = pair.quantizerOf(layer),
                       .weights = weights[index],
                       .rescaled = static_cast<bool>(layer.factors)};
    if (const Sighting* seen = pair.anatomy(Side::Reference).sighting(result.values.reference))
      result.shape = seen->shape;
    describeNodes(pair, layer, kernelOfNode, result);
    describeFigures(measurements.layers[index], result);
    measurements.references[index] = std::move(measurements.layers[index]).takeReference();
    if (!result.channelSqnrDb.empty()) result.channelAxis = measuredChannelAxis(pair, layer);
    if (result.accumulated.outcome == Outcome::NotMeasured)
      result.whyNotMeasured = whyNotMeasured(pair, layer);
    if (index < std::ssize(measurements.errorMaps))
      result.errorMap = std::move(measurements.errorMaps[index]);
    comparison.layers[index] = std::move(result);
  });
  measurements.layers = std::vector<LayerStatistics>();
  measurements.errorMaps = std::vector<ErrorMap>();
  nameLayers(comparison);
  for (std::size_t index = 0; index < matching.outputs.size(); ++index) {
    comparison.outputs.push_back(describeOutput(pair, matching.outputs[index], measurements.outputs[index]));
  }
  for (const Side side : kSides) describeModel(pair, side, comparison);
  comparison.judgement = pair.judge().conclude(measurements.tasks);
  if (const auto notice = noticeOfGuessing(comparison.judgement)) comparison.inputNotices.push_back(*notice);
  comparison.setAside = describeSetAside(pair, measurements, comparison);
  return comparison;
}

}  // namespace ql
