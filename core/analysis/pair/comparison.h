#pragma once

#include <functional>
#include "core/analysis/device/device_result.h"
#include "core/analysis/diagnosis/finding.h"
#include "core/analysis/model/open_model.h"
#include "core/analysis/tasks/portrait.h"
#include "core/analysis/tasks/task_result.h"
#include "core/formats/samples/input_notice.h"
#include "core/match/sided.h"
#include "core/stats/error_map.h"

namespace ql {

struct TensorReport;

struct WeightResult {
  Sided<std::string> names;
  Shape shape;  ///< Output channels first.
  ErrorFigures error;
  std::vector<double> channelSqnrDb;
  bool folded = false;    ///< The reference's batch norm was folded in before comparing.
  int quantizer = kNone;  ///< In the quantized model's quantizers.
};

/// A tensor of the reference, the tensor of the quantized model that stands for it, and how they differ.
struct LayerResult {
  Sided<ValueId> values;
  std::string name;  ///< See Comparison::shortNameOf().
  /// The nodes whose work ends in this layer, in order: the operator, what was absorbed, the rounding.
  Sided<std::vector<NodeId>> nodes;
  Sided<NodeId> mainNode{kNone, kNone};  ///< The operator among those; kNone for an input.
  std::string op;                        ///< Of the quantized model's main node, or "Input".
  std::string kernel;
  std::string reason;  ///< Why the two were paired.
  bool doubtful = false;
  Shape shape;            ///< The reference's, on the first sample.
  int quantizer = kNone;  ///< In the quantized model's quantizers; kNone where the layer stays float.

  std::int64_t samples = 0;  ///< Those on which it could be measured.
  ErrorFigures accumulated;
  ErrorFigures own;
  /// Over the positions of a text that are scored. The first token's values can be so large as to hide all
  /// others.
  double scoredSqnrDb = kUndefined;
  double scoredOwnSqnrDb = kUndefined;
  std::string whyNotMeasured;
  /// The share of values that lie more than half a step outside the quantizer's range before rounding.
  double saturatedShare = kUndefined;
  std::int64_t levelsUsed = 0;
  std::int64_t levels = 0;  ///< Both 0 where levels are not counted: no static integer grid of up to 16 bits.
  Histogram errors;         ///< Accumulated: quantized - reference.
  Sided<Histogram> histograms;
  int channelAxis = kNone;
  std::vector<double> channelSqnrDb;  ///< Accumulated. See formatDecibels() for the special values.
  std::vector<double> channelOwnSqnrDb;
  ErrorMap errorMap;  ///< Accumulated, on a few samples. It is not saved.
  Boxed<WeightResult> weights;

  /// The device against the reference, and against what the file computes from the device's own inputs.
  double deviceSqnrDb = kUndefined;
  double deviceOwnSqnrDb = kUndefined;

  /// The part of the task's loss that the layer's roundings cause, and that of its weights alone.
  double share = kUndefined;
  double weightShare = kUndefined;
  bool rescaled =
      false;  ///< Its channels carry factors that cancel later, and that were undone for measuring.
};

struct SampleResult {
  std::string name;
  double sqnrDb = kUndefined;          ///< Of the first output.
  Sided<std::int64_t> answer{-1, -1};  ///< The top class, for a classifier.
  std::int64_t label = -1;
  std::string whyLeftOut;
};

struct OutputResult {
  Sided<ValueId> values{kNone, kNone};  ///< The quantized one is kNone where it has no partner.
  int layer = kNone;
  ErrorFigures error;
  std::string whyNotMeasured;
  /// For outputs shaped like class scores: the share of samples with the same top class.
  double top1Agreement = kUndefined;
  Sided<double> accuracy{kUndefined, kUndefined};  ///< Against labels, where there are any.
};

/// A computing node that is part of no layer.
struct Unmatched {
  NodeId node = kNone;
  std::string reason;
};

/// The part of the task's loss that one rounding causes.
struct RoundingShare {
  std::string name;
  std::string subject;  ///< "weights", "constant", "activation", "run-time" or "float16".
  int layer = kNone;
  double share = 0;
  /// How many roundings were measured together with it. Their loss is divided by each one's own noise.
  std::int64_t measuredAmong = 1;
};

/// What another setting of the whole model would reach.
struct SettingResult {
  std::string key;  ///< "per-channel", "16-bit-activations", ...
  std::string name;
  Answers answers = Answers::Unknown;
  double agreement = kUndefined;
  double gainDb = kUndefined;  ///< By how much the task's loss falls.
  std::int64_t extraBytes = 0;
  double productsWidened = 0;  ///< The share of the multiplications that leave their integer type.
};

struct Shares {
  std::int64_t samples = 0;              ///< Those that they were measured on; 0 if they were not.
  std::vector<RoundingShare> roundings;  ///< Largest first.
  double rest = kUndefined;              ///< What is left with every rounding taken away.
  std::vector<SettingResult> settings;   ///< The most gain for its cost first.
};

struct Verdict {
  enum class Tone : std::uint8_t { Sound, Caution, Faulty };
  Answers answers = Answers::Unknown;
  Tone tone = Tone::Caution;  ///< Sound only where the answers are kept.
  std::string headline;       ///< One sentence.
  std::string detail;
};

/// Everything that the window and the reports show about a pair. Immutable once handed over.
struct Comparison {
  Sided<ModelPtr> models;
  std::string inputsDescription;
  bool inputsGenerated = false;
  InputNotices inputNotices;
  std::vector<SampleResult> samples;
  /// The worst of those, worst first. They hold the user's data, and are never saved.
  std::vector<Portrait> portraits;
  std::map<std::int64_t, std::string>
      classNames;  ///< Of the classes that samples have as an answer or a label.
  double seconds = 0;

  Verdict verdict;
  Judgement judgement;
  std::vector<std::string> setAside;  ///< A sentence on each thing that the figures leave out.
  std::vector<std::string> failures;  ///< Why each step failed that did. With any, no verdict is clean.
  Shares shares;
  std::optional<DeviceResult> device;
  std::vector<Finding> findings;  ///< Most harmful first.
  std::vector<OutputResult> outputs;
  std::vector<LayerResult> layers;  ///< In the reference's order.
  Sided<std::vector<Unmatched>> unmatched;
  Sided<std::vector<Refusal>> refusals;         ///< Nodes that could not run.
  std::shared_ptr<const TensorReport> tensors;  ///< Where the quantized model is a file of weights.

  /// The layer that a node belongs to, or kNone. A node that only moves or dequantizes
  /// values belongs to the layer whose values those are.
  Sided<ById<NodeId, int>> layerOfNode;
  /// The shape and type seen on the first sample, where the tensor was computed.
  Sided<ById<ValueId, std::optional<Shape>>> shapes;
  Sided<ById<ValueId, std::optional<DType>>> types;

  /// A dump stands in for the quantized model, so there is no file to describe or to try anything on.
  bool isOfDump() const { return device && device->standsAlone; }
  /// The file's own name for a layer's tensor.
  const std::string& nameOf(const LayerResult& layer, Side side) const {
    return models[side]->graph().values[layer.values[side]].name;
  }
  const std::string& nameOf(const OutputResult& output) const {
    return models.reference->graph().values[output.values.reference].name;
  }
  /// Of the quantized model; null for kNone.
  const Quantizer* quantizerAt(int index) const {
    return index == kNone ? nullptr : &models.quantized->quantizers[index];
  }
  /// The readable name of a layer's tensor in one model.
  const std::string& tensorNameOf(const LayerResult& layer, Side side) const {
    return models[side]->names.ofValue(layer.values[side]);
  }
  /// What a layer is called wherever it is shown, in both models: after the reference's operator.
  const std::string& shortNameOf(const LayerResult& layer) const {
    return layer.name.empty() ? tensorNameOf(layer, Side::Reference) : layer.name;
  }
};
/// Gets the figures of the first samples while more are measured, on the job's thread.
using OnPartialComparison = std::function<void(std::shared_ptr<const Comparison>)>;

/// After its layer, where it has one: "conv1", "conv1 (weights)".
std::string nameOfQuantizer(const Comparison& comparison, int quantizer);

/// Up to `count` layers, by their share of the loss or, where that was not measured, by their own error.
std::vector<int> worstLayers(const Comparison& comparison, std::size_t count);

}  // namespace ql
