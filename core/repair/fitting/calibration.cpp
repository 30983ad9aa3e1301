#include "core/repair/fitting/calibration.h"

#include <algorithm>

#include "core/kernels/moving/movement.h"
#include "core/repair/plain/walk.h"

namespace ql::repair {
namespace {

constexpr std::int64_t kMostChannels = 16384;
/// Rows taken from each specimen. A group of a depthwise convolution has only its taps to relate.
constexpr std::int64_t kRowsOfDense = 64;
constexpr std::int64_t kRowsOfGroups = 16;
/// Rows are summed after so many specimens, in their order, so that the sums do not depend on the threads.
constexpr std::size_t kWave = 8;

class Calibrator {
 public:
  Calibrator(const FloatGraph& graph, const Recipe& recipe, const Bench& bench)
      : graph_(graph), bench_(bench), locks_(graph.graph().values.size()) {
    result_.spreads.resize(graph.graph().values.size());
    for (const ValueId id : graph.graph().values.ids()) {
      const ValueFacts& facts = graph[id];
      const bool mayBeRounded =
          recipe.tensors[id].bits > 0 || (recipe.style.hasStaticRanges() && !facts.readers.empty());
      if (!mayBeRounded) continue;
      const bool byChannel = facts.channelAxis != kNone && facts.shape[facts.channelAxis] <= kMostChannels;
      const auto typical = static_cast<float>(
          std::min<double>(facts.largest, std::max(-facts.felt.lowest, facts.felt.highest)));
      result_.spreads[id].assign(
          kFolds, byChannel ? ChannelSpread(facts.channelAxis, facts.shape[facts.channelAxis], typical)
                            : ChannelSpread(kNone, 1, typical));
    }
    result_.moments.resize(graph.products().size());
    for (std::size_t index = 0; index < result_.moments.size(); ++index) {
      const Product& product = graph.products()[index];
      if (product.operandAxis == kNone || recipe.weights[index].bits == 0 || recipe.weights[index].bits > 8)
        continue;
      const std::int64_t channels = graph[product.operands[0]].shape[product.operandAxis];
      result_.moments[index].fill({product.groups, channels / product.groups, product.taps});
    }
  }

  Calibration run() {
    Specimens specimens = bench_.specimens();
    const auto isHeldOut = [](const Specimen& specimen) { return specimen.fold == kHeldOutFold; };
    std::ranges::stable_sort(specimens, {}, isHeldOut);
    bench_.progress().begin(tr("Calibrating"), std::ssize(specimens));
    for (auto first = specimens.begin(); first != specimens.end();) {
      auto last = first;
      while (last != specimens.end() && last - first < kWave && isHeldOut(*last) == isHeldOut(*first)) ++last;
      addWave({first, last}, isHeldOut(*first) ? 1 : 0);
      first = last;
    }
    for (auto& [fitted, all] : result_.moments) all.merge(fitted);
    return std::move(result_);
  }

 private:
  void addWave(const Specimens& wave, int part) {
    std::vector patches(result_.moments.size(), Tensors(wave.size()));
    bench_.inParallel(std::ssize(wave), [&](std::int64_t index) {
      const Specimen& specimen = wave[index];
      Walk walk(*graph_.model().plan, bench_.inputsOf(specimen));
      for (const ValueId id : graph_.graph().inputs) note(id, walk, specimen);
      while (!walk.done()) {
        const NodeId node = walk.position();
        if (const int product = graph_.productAt(node);
            product != kNone && !result_.moments[product][0].blocks().empty())
          patches[product][index] = patchesOf(graph_.products()[product], walk, specimen);
        walk.step();
        for (const ValueId id : graph_.graph().nodes[node].outputs) note(id, walk, specimen);
      }
      bench_.progress().advance();
    });
    bench_.inParallel(std::ssize(patches), [&](std::int64_t product) {
      if (patches[product][0]) result_.moments[product][part].add(concat(patches[product], 0));
    });
  }

  void note(ValueId id, const Walk& walk, const Specimen& specimen) {
    if (id == kNone || result_.spreads[id].empty()) return;
    const std::scoped_lock lock(locks_[id.index()]);
    result_.spreads[id][specimen.fold].add(walk.valueOf(id));
  }

  Tensor patchesOf(const Product& product, const Walk& walk, const Specimen& specimen) const {
    const Tensor operand = walk.valueOf(product.operands[0]);
    return samplePatches(operand, product.operandAxis, graph_.windowOf(product, operand.shape()),
                         product.groups > 1 ? kRowsOfGroups : kRowsOfDense,
                         static_cast<std::uint32_t>(specimen.sample * kFolds + specimen.variant));
  }

  const FloatGraph& graph_;
  const Bench& bench_;
  std::vector<std::mutex> locks_;
  Calibration result_;
};

}  // namespace

Calibration calibrate(const FloatGraph& graph, const Recipe& recipe, const Bench& bench) {
  return Calibrator(graph, recipe, bench).run();
}

}  // namespace ql::repair
