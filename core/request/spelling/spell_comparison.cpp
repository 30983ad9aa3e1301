#include <cfloat>
#include <cmath>
#include <functional>

#include "core/base/limits.h"
#include "core/request/spelling/layer_figures.h"
#include "core/request/spelling/spelling.h"

namespace ql {
namespace {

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

void spellSpan(const Archive& io, std::pair<double, double>& span) {
  io["lowest"].number(span.first);
  io["highest"].number(span.second);
}

void spellFigures(const Archive& io, const std::string& prefix, ErrorFigures& figures) {
  io[prefix + "sqnr_db"].number(figures.sqnrDb);
  io[prefix + "outcome"].word(figures.outcome, kOutcomeWords);
  io[prefix + "relative_l2"].number(figures.relativeL2);
  io[prefix + "cosine"].number(figures.cosine);
  io[prefix + "mean_error"].number(figures.meanError);
  const Archive largest = io[prefix + "largest_error"];
  largest["size"].number(figures.largest.size);
  largest["reference"].number(figures.largest.reference);
  largest["actual"].number(figures.largest.actual);
  largest["sample"].whole(figures.largest.sample, 0, limits::kSamples);
  largest["index"].wholes(figures.largest.index);
  io[prefix + "values"].whole(figures.count);
  const Archive nonFinite = io[prefix + "non_finite"];
  nonFinite["reference"].whole(figures.nonFiniteReference, 0, INT64_MAX / 2);
  nonFinite["quantized"].whole(figures.nonFiniteActual, 0, INT64_MAX / 2);
}

void spellQuantizerKey(const Archive& io, QuantizerKey& key) {
  io["tensor"].text(key.tensor);
  io["subject"].word(key.subject, kSubjectWords);
  io["occurrence"].whole(key.occurrence);
}

void spellPicture(const Archive& io, Picture& picture) {
  io["title"].text(picture.title);
  io["x_label"].text(picture.xLabel);
  io["y_label"].text(picture.yLabel);
  spellHistogram(io["histogram"], picture.histogram);
  io["bars"].numbers(picture.bars);
  io["band"].optional(picture.band, spellSpan);
  io.textIfAny("band_label", picture.bandLabel);
  if (io["logarithmic"].present(true)) io["logarithmic"].flag(picture.logarithmic);
}

void spellProof(const Archive& io, Proof& proof) {
  io["before_db"].number(proof.beforeDb);
  io["after_db"].number(proof.afterDb);
  io["samples"].whole(proof.samples);
  spellAnswers(io["answers"], proof.answers);
  io["text"].text(proof.sentence);
}

void spellSample(const Archive& io, SampleResult& sample) {
  io["name"].text(sample.name);
  io["sqnr_db"].number(sample.sqnrDb);
  io.textIfAny("why_left_out", sample.whyLeftOut);
  io["label"].wholeOr(-1, sample.label, INT64_MIN);
  io["reference_class"].wholeOr(-1, sample.answer.reference, -1);
  io["quantized_class"].wholeOr(-1, sample.answer.quantized, -1);
}

void spellDevice(const Archive& io, DeviceResult& device, std::size_t layers) {
  io["name"].text(device.name);
  io["stands_alone"].flag(device.standsAlone);
  io.textIfAny("failure", device.failure);
  io["samples"].whole(device.samples);
  io["tensors"].whole(device.tensors);
  io["departs"].flag(device.departs);
  spellAnswers(io["answers"], device.answers);
  io["agreement"].number(device.agreement);
  io["kl"].number(device.kl);
  io["text"].text(device.sentence);
  io["outputs"].list(device.outputs, [&](const Archive& item, DeviceOutput& output) {
    item["reference"].text(output.reference);
    item["layer"].indexOrNone(output.layer, layers);
    spellFigures(item, "", output.error);
    item["written_sqnr_db"].number(output.writtenDb);
    item["against_file_sqnr_db"].number(output.againstFileDb);
  });
  for (const Side side : kSides) io["milliseconds"][keyOf(side)].number(device.milliseconds[side]);
  io["notes"].texts(device.notes);
  io["unplaced"].list(device.unplaced, [](const Archive& item, UnplacedTensor& tensor) {
    item["name"].text(tensor.name);
    item["reason"].text(tensor.reason);
  });
}

/// The parts that point into the models. A report has their names; a saved file also has, under "outline",
/// their places in its outlines.
class ComparisonSpeller {
 public:
  ComparisonSpeller(Comparison& comparison, std::size_t layers) : comparison_(comparison), layers_(layers) {}

  void output(const Archive& io, OutputResult& output) const {
    if (io.stores()) {
      const Archive outline = io["outline"];
      outline["reference"].index(output.values.reference, tensorsOf(Side::Reference));
      outline["quantized"].indexOrNone(output.values.quantized, tensorsOf(Side::Quantized));
      outline["layer"].indexOrNone(output.layer, layers_);
    }
    names(io, output.values);
    spellFigures(io, "", output.error);
    io.textIfAny("why_not_measured", output.whyNotMeasured);
    io["top1_agreement"].number(output.top1Agreement);
    for (const Side side : kSides) io["accuracy"][keyOf(side)].number(output.accuracy[side]);
  }

  void layer(const Archive& io, LayerResult& layer) const {
    names(io, layer.values);
    std::string name = io.reading() ? "" : comparison_.shortNameOf(layer);
    io.textIfAny("name", name);
    if (io.reading()) layer.name = name;
    io["op"].text(layer.op);
    io["kernel"].text(layer.kernel);
    spellShape(io["shape"], layer.shape);
    io["match"]["reason"].text(layer.reason);
    io["match"]["doubtful"].flag(layer.doubtful);
    io["samples"].whole(layer.samples);
    spellFigures(io, "", layer.accumulated);
    spellFigures(io, "own_", layer.own);
    io.textIfAny("why_not_measured", layer.whyNotMeasured);
    if (const Quantizer* quantizer = comparison_.quantizerAt(layer.quantizer))
      io["quantizer"].tell({{"type", quantizer->badge()}, {"formula", quantizer->formula()}});
    for (const LayerFigure& figure : kLayerFigures) io[figure.key].numberIfAny(layer.*figure.value);
    if (io["rescaled"].present(true)) io["rescaled"].flag(layer.rescaled);
    io["levels"].wholeOr(0, layer.levels);
    if (io["levels_used"].present(layer.levels > 0))
      io["levels_used"].whole(layer.levelsUsed, 0, layer.levels);
    spellHistogram(io["histograms"]["error"], layer.errors);
    for (const Side side : kSides) spellHistogram(io["histograms"][keyOf(side)], layer.histograms[side]);
    io["channel_axis"].indexOrNone(layer.channelAxis, limits::kRank);
    io["channel_sqnr_db"].numbers(layer.channelSqnrDb);
    io["channel_own_sqnr_db"].numbers(layer.channelOwnSqnrDb);
    io["weights"].optional(layer.weights, std::bind_front(&ComparisonSpeller::weights, this));
  }

  void placeInOutline(const Archive& io, LayerResult& layer, LayerQuantizers& keys) const {
    for (const Side side : kSides) {
      const Archive part = io[keyOf(side)];
      part["tensor"].index(layer.values[side], tensorsOf(side));
      part["nodes"].indices(layer.nodes[side], nodesOf(side));
      part["main_node"].indexOrNone(layer.mainNode[side], nodesOf(side));
    }
    io["quantizer"].optional(keys.result, spellQuantizerKey);
    io["weight_quantizer"].optional(keys.weights, spellQuantizerKey);
  }

  std::size_t nodesOf(Side side) const { return comparison_.models[side]->graph().nodes.size(); }

 private:
  std::size_t tensorsOf(Side side) const { return comparison_.models[side]->graph().values.size(); }

  void names(const Archive& io, const Sided<ValueId>& values) const {
    if (io.reading()) return;
    for (const Side side : kSides) {
      const Archive place = io[keyOf(side)];
      if (values[side] == kNone) continue;
      std::string name = comparison_.models[side]->graph().values[values[side]].name;
      place.text(name);
    }
  }

  void weights(const Archive& io, WeightResult& weights) const {
    for (const Side side : kSides) io[keyOf(side)].text(weights.names[side]);
    spellShape(io["shape"], weights.shape);
    io["batch_norm_folded"].flag(weights.folded);
    spellFigures(io, "", weights.error);
    io["channel_sqnr_db"].numbers(weights.channelSqnrDb);
    if (const Quantizer* quantizer = comparison_.quantizerAt(weights.quantizer))
      io["quantizer"].tell(quantizer->badge());
  }

  Comparison& comparison_;
  std::size_t layers_;
};

}  // namespace

void spellShape(const Archive& io, Shape& shape) {
  io.wholes(shape);
  double elements = 1;
  for (const std::int64_t length : shape) elements *= std::max(1.0, static_cast<double>(length));
  io.check(shape.size() <= limits::kRank && elements < 0x1p62);
}

void spellHistogram(const Archive& io, Histogram& histogram) {
  if (!io.present(!histogram.counts.empty())) return;
  io["start"].tell(histogram.edge(0));
  io["bin_width"].tell(histogram.binWidth());
  std::vector<std::int64_t> counts = histogram.counts.list();
  io["counts"].wholes(counts, kMostInBin);
  if (io.reading()) histogram.counts = Counts::of(counts);
  if (!io.stores()) return;
  std::pair<double, double> extremes{histogram.lowest, histogram.highest};
  spellSpan(io, extremes);
  io["most_bins"].whole(histogram.maxBins, 2, kMostSavedBins);
  io["exponent"].whole(histogram.exponent, -120, 130);
  io["first_bin"].whole(histogram.firstBin, INT32_MIN, INT32_MAX);
  io.check(extremes.first >= -FLT_MAX && extremes.first <= extremes.second && extremes.second <= FLT_MAX);
  histogram.lowest = static_cast<float>(extremes.first);
  histogram.highest = static_cast<float>(extremes.second);
  // Merging relies on the bins running from one extreme to the other.
  const auto binOf = [&](double value) { return std::floor(std::ldexp(value, -histogram.exponent)); };
  io.check(histogram.counts.size() <= histogram.maxBins && binOf(histogram.lowest) == histogram.firstBin &&
           binOf(histogram.highest) == histogram.firstBin + std::ssize(histogram.counts) - 1);
}

void spellFinding(const Archive& io, Finding& finding, std::size_t layers, std::size_t nodes) {
  std::string name = nameOf(finding.kind);
  io["kind"].text(name);
  io["kind"].check(kindNamed(name).has_value());
  finding.kind = *kindNamed(name);
  io["severity"].word(finding.severity, kSeverityWords);
  io["reference"].text(finding.reference);
  io["title"].text(finding.title);
  io["evidence"].text(finding.evidence);
  io["advice"].text(finding.advice);
  io["trial"].optional(finding.proof, spellProof);
  if (io["fixes"].present(true))
    io["fixes"].list(finding.fixes, [](const Archive& item, Fix& fix) { spellFix(item, fix); });
  if (!io.stores()) return;
  io["layer"].indexOrNone(finding.layer, layers);
  io["node"].indexOrNone(finding.node, nodes);
  io["picture"].optional(finding.picture, spellPicture);
}

void spellComparison(const Archive& root, Comparison& comparison, std::vector<LayerQuantizers>& quantizers) {
  const std::size_t layers = root.reading() ? root["layers"].length(0) : comparison.layers.size();
  const ComparisonSpeller speller(comparison, layers);

  const Archive verdict = root["verdict"];
  spellAnswers(verdict["answers"], comparison.verdict.answers);
  verdict["tone"].word(comparison.verdict.tone, kToneWords);
  verdict["headline"].text(comparison.verdict.headline);
  verdict["detail"].text(comparison.verdict.detail);
  spellJudgement(root, comparison, layers);
  root["findings"].listOfLarge(comparison.findings, [&](const Archive& item, Finding& finding) {
    spellFinding(item, finding, layers, speller.nodesOf(Side::Quantized));
  });
  root["device"].optional(comparison.device,
                          [&](const Archive& io, DeviceResult& device) { spellDevice(io, device, layers); });
  const Archive inputs = root["inputs"];
  inputs["description"].text(comparison.inputsDescription);
  inputs["generated"].flag(comparison.inputsGenerated);
  if (inputs["notices"].present(true)) {
    inputs["notices"].list(comparison.inputNotices, [](const Archive& item, InputNotice& notice) {
      item["text"].text(notice.text);
      item["warns"].flag(notice.warns);
    });
  }
  std::vector<std::pair<std::int64_t, std::string>> classes(comparison.classNames.begin(),
                                                            comparison.classNames.end());
  if (inputs["classes"].present(true)) {
    inputs["classes"].list(classes, [](const Archive& item, auto& named) {
      item["class"].whole(named.first);
      item["name"].text(named.second);
    });
  }
  if (root.reading()) comparison.classNames = {classes.begin(), classes.end()};
  inputs["samples"].tell(comparison.samples.size());
  root["seconds"].number(comparison.seconds);
  root["outputs"].list(comparison.outputs, std::bind_front(&ComparisonSpeller::output, &speller));
  std::size_t stored = 0;
  root["layers"].listOfLarge(comparison.layers, [&](const Archive& item, LayerResult& layer) {
    if (item.stores()) {
      if (stored == quantizers.size()) quantizers.emplace_back();
      speller.placeInOutline(item["outline"], layer, quantizers[stored++]);
    }
    speller.layer(item, layer);
  });
  root["samples"].list(comparison.samples, spellSample);
  root["samples"].check(!comparison.samples.empty());
  if (root.reading() || comparison.tensors) spellTensorReport(root["weight_file"], comparison.tensors);
}

}  // namespace ql
