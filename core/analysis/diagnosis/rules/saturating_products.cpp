// runtime-risk: uint8 × int8 products on x86 without VNNI. There, vpmaddubsw adds each two neighbouring
// products in 16 bits, and saturates.
#include <algorithm>
#include <cmath>
#include <random>

#include "core/analysis/diagnosis/rules/runtime_risks.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

constexpr std::int64_t kSamplesCounted = 2;
/// Bounds the work in one layer; past it, evenly spaced pairs of large weights stand for the rest.
constexpr std::int64_t kMostWeightPairs = 1 << 12;
constexpr float kLargestSum = 32767;

struct Site {
  int layer;
  const Step* head;
  SlotId activations;
  SlotId scale;
  std::int64_t saturated = 0;
  std::int64_t pairs = 0;
  std::int64_t positions = 0;
  /// For each output channel, the sums of what saturating cuts off, and of its squares.
  std::vector<double> cut;
  std::vector<double> cutSquares;
};

/// The Dequantize that gives a step's input, if its codes are of `type`.
const Step* readingOf(const DataFlow& flow, SlotId slot, DType type) {
  const StepId id = flow.producer(slot);
  const bool fits = id != kNone && flow.plan().step(id).meaning.role == Role::Dequantize &&
                    flow.quantizationOf(id).grid.codeType == type;
  return fits ? &flow.plan().step(id) : nullptr;
}

void count(Site& site, const DataFlow& flow, const Tensor& codes, double inputScale) {
  const Quantization weightScales = flow.quantizationBehind(flow.weightsOf(*site.head));
  const SlotId stored = flow.firstInputBehind(flow.weightsOf(*site.head));
  const Tensor ordered = toOutputMajor(flow.plan().constant(stored), site.head->meaning.weights->layout);
  const std::int64_t inputs = ordered.dim(1);
  const int axis = resolveAxis(*site.head->meaning.channelAxis, codes.rank());
  if (!weightScales.scale) return;
  // Grouped and depthwise convolutions take other kernels, which do not saturate.
  if (codes.dim(axis) != inputs || ordered.type() != DType::Int8 || ordered.size() == 0) return;
  const auto [outer, channels, inner] = AxisSplit(codes.shape(), axis);
  const Tensor byChannel = toFloat(transpose(codes.reshaped({outer, channels, inner}), {1, 0, 2}));
  const std::int64_t positions = outer * inner;
  const std::int64_t taps = ordered.size() / ordered.dim(0) / inputs;
  site.positions += positions;
  site.cut.resize(ordered.dim(0));
  site.cutSquares.resize(ordered.dim(0));
  site.pairs += ordered.dim(0) * (inputs / 2) * taps * positions;

  // All weights are looked at, since under one scale the large ones may all lie in a single channel.
  const std::int8_t* weights = ordered.values<std::int8_t>().data();
  Ints large;
  for (std::int64_t output = 0; output < ordered.dim(0); ++output) {
    for (std::int64_t input = 0; input + 1 < inputs; input += 2) {
      const std::int64_t start = (output * inputs + input) * taps;
      for (std::int64_t at = start; at < start + taps; ++at) {
        if (std::abs(weights[at] + weights[at + taps]) * 255 > kLargestSum) large.push_back(at);
      }
    }
  }
  const std::int64_t stride = 1 + std::ssize(large) / kMostWeightPairs;
  for (std::size_t index = 0; index < large.size(); index += stride) {
    const std::int64_t at = large[index];
    const double scale = inputScale * weightScales.scale.at(at / taps / inputs % weightScales.scale.size());
    const float* first = byChannel.values<float>().data() + at / taps % inputs * positions;
    for (std::int64_t i = 0; i < positions; ++i) {
      const float sum = first[i] * weights[at] + first[i + positions] * weights[at + taps];
      const double cut = std::clamp(sum, -kLargestSum - 1, kLargestSum) - sum;
      if (cut == 0) continue;
      site.saturated += stride;
      site.cut[at / taps / inputs] += static_cast<double>(stride) * cut * scale;
      site.cutSquares[at / taps / inputs] += static_cast<double>(stride) * cut * cut * scale * scale;
    }
  }
}

/// Adds an error with the mean and the spread that saturating gives each channel.
std::function<Tensor(const Tensor&)> errorLike(const Site& site) {
  return [site](const Tensor& exact) {
    const auto [outer, channels, inner] =
        AxisSplit(exact.shape(), resolveAxis(*site.head->meaning.channelAxis, exact.rank()));
    if (channels != site.cut.size()) return exact;
    Tensor result = toFloat(exact).clone();
    float* next = result.mutableValues<float>().data();
    std::minstd_rand random;
    for (std::int64_t run = 0; run < outer * channels; ++run) {
      const double mean = site.cut[run % channels] / static_cast<double>(site.positions);
      const double spread = std::sqrt(
          std::max(0.0, site.cutSquares[run % channels] / static_cast<double>(site.positions) - mean * mean));
      for (std::int64_t index = 0; index < inner; ++index)
        *next++ += static_cast<float>(spread == 0 || (random() & 256) != 0 ? mean + spread : mean - spread);
    }
    return result;
  };
}

}  // namespace

void examineSaturatingProducts(Examination& examination) {
  const PreparedPair& pair = examination.pair;

  const Anatomy& model = pair.anatomy(Side::Quantized);
  std::vector<Site> sites;
  Slots wanted;
  for (int index = 0; index < examination.comparison.layers.size(); ++index) {
    if (!examination.comparison.layers[index].weights || !examination.measured(index)) continue;
    const Step& head = *model.headOf(pair.groupOf(examination.layer(index), Side::Quantized));
    if ((head.meaning.op != "Conv" && head.meaning.op != "MatMul") || !head.meaning.channelAxis) continue;
    const Step* activations = readingOf(model.flow(), head.inputs[0], DType::UInt8);
    if (activations == nullptr ||
        readingOf(model.flow(), model.flow().weightsOf(head), DType::Int8) == nullptr)
      continue;
    sites.push_back({index, &head, activations->inputs[0], activations->inputs[1]});
    wanted.insert(wanted.end(), {activations->inputs[0], activations->inputs[1]});
  }
  if (sites.empty()) return;

  const std::int64_t samples = std::min(kSamplesCounted, pair.sampleCount());
  examination.trials.observe({}, wanted, samples, [&](const std::map<SlotId, Tensor>& held) {
    for (Site& site : sites) count(site, model.flow(), held.at(site.activations), held.at(site.scale).at(0));
  });

  const auto share = [](const Site& site) {
    return site.pairs == 0 ? 0 : static_cast<double>(site.saturated) / static_cast<double>(site.pairs);
  };
  const Site& worst = *std::ranges::max_element(sites, {}, share);
  if (worst.saturated == 0) return;

  Finding finding = examination.findingAt(
      worst.layer, FindingKind::RuntimeRisk,
      tr("On x86 processors without VNNI, products would saturate in {} of the layers, most in “{}”.",
         std::ranges::count_if(sites, &Site::saturated), examination.nameOf(worst.layer)),
      tr("Those processors add each two uint8 × int8 products in 16 bits. On {} samples, {} of the {} pairs "
         "counted in this layer ({:.2g}%) pass that limit. The file itself is not at fault.",
         samples, worst.saturated, worst.pairs, 100 * share(worst)),
      tr("For such processors, use 7-bit weights (reduce_range=True in ONNX Runtime), or uint8 weights."));

  finding.picture = Picture{.title = tr("Pairs of products that would saturate"),
                            .xLabel = tr("layer with uint8 × int8 products"),
                            .yLabel = tr("share (%)")};
  for (const Site& site : sites) finding.picture->bars.push_back(100 * share(site));
  RuntimeRisk risk{std::move(finding)};
  for (const Site& site : sites) {
    if (site.saturated > 0)
      risk.emulation.change(model.flow().producer(site.head->outputs[0]), {.afterwards = errorLike(site)});
  }
  addRisk(examination, std::move(risk));
}

}  // namespace ql
