#include "core/request/saved/saved_results.h"

#include <cfloat>
#include <cmath>

#include "core/base/limits.h"

// Every key and word here is part of the format, and stays whatever becomes of the names in the code.
// A key that is added later must be optional: see Archive::present().
namespace ql {
namespace {

template <class Enum>
using Words = const Archive::Word<Enum>[];

constexpr Words<Outcome> kOutcomeWords{{Outcome::NotMeasured, "not-measured"},
                                       {Outcome::Measured, "measured"},
                                       {Outcome::Exact, "exact"},
                                       {Outcome::ZeroReference, "zero-reference"},
                                       {Outcome::NonFinite, "non-finite"}};
constexpr Words<Severity> kSeverityWords{
    {Severity::Error, "error"}, {Severity::Warning, "warning"}, {Severity::Note, "note"}};
constexpr Words<Verdict::Tone> kToneWords{
    {Verdict::Tone::Sound, "sound"}, {Verdict::Tone::Caution, "caution"}, {Verdict::Tone::Faulty, "faulty"}};
constexpr Words<Quantized> kSubjectWords{
    {Quantized::Activation, "activation"}, {Quantized::Weight, "weight"}, {Quantized::Bias, "bias"}};

constexpr int kMostSavedBins = 4096;
/// So that the sum of all bins fits.
constexpr std::int64_t kMostInBin = INT64_MAX / kMostSavedBins;

void archiveFormat(const Archive& io, Format& format) {
  std::string key = infoOf(format).key;
  io.text(key);
  const FormatInfo* found = findFormat(key);
  io.check(found != nullptr);
  format = found->format;
}

void archiveShape(const Archive& io, Shape& shape) {
  io.wholes(shape);
  double elements = 1;
  for (const std::int64_t length : shape) elements *= std::max(1.0, static_cast<double>(length));
  io.check(shape.size() <= limits::kRank && elements < 0x1p62);
}

void archiveType(const Archive& io, std::optional<DType>& type) {
  if (!io.present(type.has_value())) return;
  std::string name(type ? nameOf(*type) : "");
  io.text(name);
  // A type that only a later release knows is merely not shown.
  for (int code = 0; code <= static_cast<int>(DType::Bool); ++code) {
    if (nameOf(static_cast<DType>(code)) == name) type = static_cast<DType>(code);
  }
}

void archiveSpan(const Archive& io, std::pair<double, double>& span) {
  io["lowest"].number(span.first);
  io["highest"].number(span.second);
}

void archiveFigures(const Archive& io, ErrorFigures& figures) {
  io["outcome"].word(figures.outcome, kOutcomeWords);
  io["values"].whole(figures.count);
  io["sqnr_db"].number(figures.sqnrDb);
  io["relative_l2"].number(figures.relativeL2);
  io["cosine"].number(figures.cosine);
  io["mean_error"].number(figures.meanError);
  io["non_finite_reference"].whole(figures.nonFiniteReference, 0, INT64_MAX / 2);
  io["non_finite_quantized"].whole(figures.nonFiniteActual, 0, INT64_MAX / 2);
  const Archive largest = io["largest_error"];
  largest["size"].number(figures.largest.size);
  largest["reference"].number(figures.largest.reference);
  largest["actual"].number(figures.largest.actual);
  largest["sample"].whole(figures.largest.sample, 0, limits::kSamples);
  largest["index"].wholes(figures.largest.index);
}

void archiveHistogram(const Archive& io, Histogram& histogram) {
  if (!io.present(!histogram.counts.empty())) return;
  std::pair<double, double> extremes{histogram.lowest, histogram.highest};
  archiveSpan(io, extremes);
  io["most_bins"].whole(histogram.maxBins, 2, kMostSavedBins);
  io["exponent"].whole(histogram.exponent, -120, 130);
  io["first_bin"].whole(histogram.firstBin, INT32_MIN, INT32_MAX);
  io["counts"].wholes(histogram.counts, kMostInBin);
  io.check(extremes.first >= -FLT_MAX && extremes.first <= extremes.second && extremes.second <= FLT_MAX);
  histogram.lowest = static_cast<float>(extremes.first);
  histogram.highest = static_cast<float>(extremes.second);
  // Merging relies on the bins running from one extreme to the other.
  const auto binOf = [&](double value) { return std::floor(std::ldexp(value, -histogram.exponent)); };
  io.check(histogram.counts.size() <= histogram.maxBins && binOf(histogram.lowest) == histogram.firstBin &&
           binOf(histogram.highest) == histogram.firstBin + std::ssize(histogram.counts) - 1);
}

void archiveQuantizer(const Archive& io, QuantizerKey& key) {
  io["tensor"].text(key.tensor);
  io["subject"].word(key.subject, kSubjectWords);
  io["occurrence"].whole(key.occurrence);
}

void archivePicture(const Archive& io, Picture& picture) {
  io["title"].text(picture.title);
  io["x_label"].text(picture.xLabel);
  io["y_label"].text(picture.yLabel);
  archiveHistogram(io["histogram"], picture.histogram);
  io["bars"].numbers(picture.bars);
  io["band"].optional(picture.band, archiveSpan);
}

void archiveProof(const Archive& io, Proof& proof) {
  io["before_db"].number(proof.beforeDb);
  io["after_db"].number(proof.afterDb);
  io["samples"].whole(proof.samples);
  io["text"].text(proof.sentence);
}

void archiveSample(const Archive& io, SampleResult& sample) {
  io["name"].text(sample.name);
  io["sqnr_db"].number(sample.sqnrDb);
  io["reference_class"].whole(sample.answer.reference, -1);
  io["quantized_class"].whole(sample.answer.quantized, -1);
  io["label"].whole(sample.label, INT64_MIN);
}

void archiveOverrides(const Archive& io, Overrides& overrides) {
  io["nodes_to_exclude"].texts(overrides.nodesToExclude);
  io["denylist"].texts(overrides.denylist);
  io["activations"].list(overrides.activations, [](const Archive& item, Overrides::Activation& activation) {
    item["tensor"].text(activation.tensor);
    item["signed"].flag(activation.isSigned);
    item["range"].optional(activation.range, archiveSpan);
  });
}

void archiveSensitivity(const Archive& io, Sensitivity& sensitivity, std::size_t layers) {
  const auto archiveEntry = [&](const Archive& item, SensitivityEntry& entry) {
    item["name"].text(entry.name);
    item["layers"].indices(entry.layers, layers);
    item["layers"].check(!entry.layers.empty());
    item["in_float_db"].number(entry.inFloatDb);
    item["alone_db"].number(entry.aloneDb);
    item["extra_bytes"].whole(entry.extraBytes);
  };
  io["samples"].whole(sensitivity.samples, 1, limits::kSamples);
  io["sqnr_db"].number(sensitivity.baselineDb);
  io["layers"].list(sensitivity.layers, archiveEntry);
  io["groups"].list(sensitivity.groups, archiveEntry);
  io["plan"].optional(sensitivity.plan, [&](const Archive& part, PrecisionPlan& plan) {
    part["target_db"].number(plan.targetDb);
    part["reached"].flag(plan.reached);
    part["layers"].indices(plan.layers, layers);
    part["sqnr_db"].number(plan.sqnrDb);
    part["bytes"].whole(plan.bytes);
    part["text"].text(plan.sentence);
    part["curve"].list(plan.curve, [](const Archive& item, PrecisionPlan::Point& point) {
      item["adds"].text(point.name);
      item["bytes"].whole(point.bytes);
      item["sqnr_db"].number(point.sqnrDb);
    });
    archiveOverrides(part["overrides"], plan.overrides);
  });
}

const char* savedKeyOf(Side side) { return side == Side::Reference ? "reference" : "quantized"; }

/// The parts that hold indices, and so need to know how much there is to point at.
class ResultsArchiver {
 public:
  ResultsArchiver(Comparison& comparison, std::vector<LayerQuantizers>& quantizers)
      : comparison_(comparison), quantizers_(quantizers) {}

  void all(const Archive& io, const Sided<SavedFile>& files) {
    layers_ = io["layers"].length(comparison_.layers.size());
    const Archive outlines = io["outlines"];
    for (const Side side : kSides) outline(outlines[savedKeyOf(side)], side, files[side].path);

    const Archive verdict = io["verdict"];
    verdict["tone"].word(comparison_.verdict.tone, kToneWords);
    verdict["headline"].text(comparison_.verdict.headline);
    verdict["detail"].text(comparison_.verdict.detail);
    const Archive run = io["run"];
    run["inputs"].text(comparison_.inputsDescription);
    run["generated"].flag(comparison_.inputsGenerated);
    run["seconds"].number(comparison_.seconds);
    io["samples"].list(comparison_.samples, archiveSample);
    io["samples"].check(!comparison_.samples.empty());
    io["findings"].list(comparison_.findings, std::bind_front(&ResultsArchiver::finding, this));
    io["outputs"].list(comparison_.outputs, std::bind_front(&ResultsArchiver::output, this));
    std::size_t index = 0;
    io["layers"].list(comparison_.layers, [&](const Archive& item, LayerResult& result) {
      layer(item, result, item.reading() ? quantizers_.emplace_back() : quantizers_[index++]);
    });
  }

 private:
  std::size_t tensorsOf(Side side) const { return comparison_.models[side]->graph().values.size(); }
  std::size_t nodesOf(Side side) const { return comparison_.models[side]->graph().nodes.size(); }

  void outline(const Archive& io, Side side, const Path& path) {
    Outline outline = io.reading() ? Outline{.path = path} : outlineOf(*comparison_.models[side]);
    archiveFormat(io["format"], outline.format);
    io["bytes"].whole(outline.fileBytes);
    std::size_t index = 0;
    io["tensors"].list(outline.tensors, [&](const Archive& item, Outline::Tensor& tensor) {
      const ValueId id(index++);
      item["name"].text(tensor.name);
      item["short"].text(tensor.shortName);
      comparison_.shapes[side].resize(outline.tensors.size());
      comparison_.types[side].resize(outline.tensors.size());
      item["shape"].optional(comparison_.shapes[side][id], archiveShape);
      archiveType(item["type"], comparison_.types[side][id]);
    });
    index = 0;
    io["nodes"].list(outline.nodes, [&](const Archive& item, Outline::Node& node) {
      item["name"].text(node.name);
      item["short"].text(node.shortName);
      item["op"].text(node.op);
      item["output"].indexOrNone(node.output, outline.tensors.size());
      comparison_.layerOfNode[side].resize(outline.nodes.size());
      item["layer"].indexOrNone(comparison_.layerOfNode[side][NodeId(index++)], layers_);
    });
    comparison_.models[side] = standInFor(outline);
    const auto nodeWithReason = [&](const Archive& item, auto& entry) {
      item["node"].index(entry.node, outline.nodes.size());
      item["reason"].text(entry.reason);
    };
    io["unmatched"].list(comparison_.unmatched[side], nodeWithReason);
    io["unsupported"].list(comparison_.refusals[side], nodeWithReason);
  }

  void finding(const Archive& io, Finding& finding) const {
    io["kind"].text(finding.kind);
    io["severity"].word(finding.severity, kSeverityWords);
    io["reference"].text(finding.reference);
    io["layer"].indexOrNone(finding.layer, layers_);
    io["node"].indexOrNone(finding.node, nodesOf(Side::Quantized));
    io["title"].text(finding.title);
    io["evidence"].text(finding.evidence);
    io["advice"].text(finding.advice);
    io["trial"].optional(finding.proof, archiveProof);
    io["picture"].optional(finding.picture, archivePicture);
  }

  void output(const Archive& io, OutputResult& output) const {
    io["reference"].index(output.values.reference, tensorsOf(Side::Reference));
    io["quantized"].indexOrNone(output.values.quantized, tensorsOf(Side::Quantized));
    io["layer"].indexOrNone(output.layer, layers_);
    archiveFigures(io["error"], output.error);
    io["why_not_measured"].text(output.whyNotMeasured);
    io["top1_agreement"].number(output.top1Agreement);
    io["reference_accuracy"].number(output.accuracy.reference);
    io["quantized_accuracy"].number(output.accuracy.quantized);
  }

  void layer(const Archive& io, LayerResult& layer, LayerQuantizers& quantizers) const {
    for (const Side side : kSides) {
      const Archive part = io[savedKeyOf(side)];
      part["tensor"].index(layer.values[side], tensorsOf(side));
      part["nodes"].indices(layer.nodes[side], nodesOf(side));
      part["main_node"].indexOrNone(layer.mainNode[side], nodesOf(side));
      archiveHistogram(part["histogram"], layer.histograms[side]);
    }
    io["op"].text(layer.op);
    io["kernel"].text(layer.kernel);
    io["match"].text(layer.reason);
    io["doubtful"].flag(layer.doubtful);
    archiveShape(io["shape"], layer.shape);
    io["quantizer"].optional(quantizers.result, archiveQuantizer);
    io["samples"].whole(layer.samples);
    archiveFigures(io["accumulated"], layer.accumulated);
    archiveFigures(io["own"], layer.own);
    io["why_not_measured"].text(layer.whyNotMeasured);
    io["saturated_share"].number(layer.saturatedShare);
    io["levels"].whole(layer.levels);
    io["levels_used"].whole(layer.levelsUsed, 0, layer.levels);
    archiveHistogram(io["error_histogram"], layer.errors);
    io["channel_axis"].indexOrNone(layer.channelAxis, limits::kRank);
    io["channel_sqnr_db"].numbers(layer.channelSqnrDb);
    io["channel_own_sqnr_db"].numbers(layer.channelOwnSqnrDb);
    io["weights"].optional(layer.weights, [&](const Archive& part, WeightResult& weights) {
      for (const Side side : kSides) part[savedKeyOf(side)].text(weights.names[side]);
      archiveShape(part["shape"], weights.shape);
      archiveFigures(part["error"], weights.error);
      part["channel_sqnr_db"].numbers(weights.channelSqnrDb);
      part["batch_norm_folded"].flag(weights.folded);
      part["quantizer"].optional(quantizers.weights, archiveQuantizer);
    });
  }

  Comparison& comparison_;
  std::vector<LayerQuantizers>& quantizers_;
  std::size_t layers_ = 0;
};

}  // namespace

void archiveResults(const Archive& root, SavedComparison& saved) {
  Comparison comparison = root.reading() ? Comparison() : *saved.results.comparison;
  ResultsArchiver(comparison, saved.results.quantizers).all(root, saved.models);
  if (root["sensitivity"].present(saved.sensitivity != nullptr)) {
    Sensitivity sensitivity = root.reading() ? Sensitivity() : *saved.sensitivity;
    archiveSensitivity(root["sensitivity"], sensitivity, comparison.layers.size());
    saved.sensitivity = std::make_shared<const Sensitivity>(std::move(sensitivity));
  }
  saved.results.comparison = std::make_shared<const Comparison>(std::move(comparison));
}

}  // namespace ql
