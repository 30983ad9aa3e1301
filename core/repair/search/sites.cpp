#include "core/repair/search/sites.h"

#include <algorithm>

#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/rounding/quantize.h"
#include "core/repair/plain/walk.h"
#include "core/repair/search/apply_fix.h"

namespace ql::repair {
namespace {

/// In multiplications, where going over an element of a result counts as some. All sites get a first look,
/// and the worst a second one. Budgets do not count seconds, so the result does not depend on the machine.
constexpr double kWorkOfFirstLook = 4e11;
constexpr double kWorkOfSecondLook = 3e11;
constexpr double kWorkPerValue = 30;
constexpr std::size_t kLookedAtTwice = 32;
constexpr double kFewestSpecimens = 2;
constexpr double kMostSpecimens = 24;

Tensor inHalfPrecision(const Tensor& x) { return toFloat(cast(x, DType::Float16)); }

class SiteMeter {
 public:
  SiteMeter(Workshop& workshop, const Recipe& recipe, const std::function<bool()>& stopped)
      : workshop_(workshop),
        graph_(workshop.graph()),
        recipe_(recipe),
        stopped_(stopped),
        fitted_(workshop.fit(recipe, Basis::WithoutHeldOut)) {}

  std::vector<Site> run() {
    std::vector<Site> sites = listSites();
    double work = graph_.work();
    for (const ValueId id : graph_.graph().values.ids())
      work +=
          graph_[id].isActivation ? kWorkPerValue * static_cast<double>(elementCount(graph_[id].shape)) : 0;
    // A run starts half way through, on average.
    const auto affordable = [&](double budget, std::size_t count) {
      return static_cast<std::size_t>(
          std::clamp(2 * budget / (work * static_cast<double>(count) + 1), kFewestSpecimens, kMostSpecimens));
    };
    const std::size_t first = affordable(kWorkOfFirstLook, sites.size());
    const std::size_t more = affordable(kWorkOfSecondLook, kLookedAtTwice);
    measure(sites, workshop_.bench().someOfEachFold(first));
    if (more > first)
      measure(std::span(sites).first(std::min(sites.size(), kLookedAtTwice)),
              workshop_.bench().someOfEachFold(more));
    std::ranges::stable_sort(sites, std::greater(), &Site::loss);
    return sites;
  }

 private:
  std::vector<Site> listSites() const {
    std::vector<Site> sites;
    std::map<ValueId, std::size_t> siteOf;
    const auto addTensor = [&](ValueId id, ValueId movedFrom) {
      if (id == kNone || recipe_.tensors[id].bits == 0 || !isFreeToChange(graph_, recipe_, id)) return;
      if (!siteOf.contains(movedFrom) || !recipe_.tensors[movedFrom].isRoundedForAll()) {
        siteOf[movedFrom = id] = sites.size();
        sites.emplace_back();
      }
      sites[siteOf[id] = siteOf[movedFrom]].values.push_back(id);
    };
    for (const ValueId id : graph_.graph().inputs) addTensor(id, kNone);
    for (const NodeId id : graph_.graph().nodes.ids()) {
      const Node& node = graph_.graph().nodes[id];
      const int product = graph_.productAt(id);
      if (product != kNone && recipe_.weights[product].bits > 0)
        sites.push_back({Site::Subject::Weights, {node.outputs[0]}});
      if (recipe_.inHalf[id]) sites.push_back({Site::Subject::Half, {node.outputs[0]}});
      for (const ValueId output : node.outputs) addTensor(output, onlyMoves(node) ? node.inputs[0] : kNone);
    }
    return sites;
  }

  Alteration::Change roundingOf(ValueId id) const {
    const FittedTensor& tensor = fitted_.tensors[id];
    const Tensor factors = tensor.factors.empty() ? Tensor() : factorsAlong(graph_[id], tensor.factors);
    return [factors, quantization = tensor.quantization](const Tensor& given) {
      Tensor x = factors ? binary(BinaryOp::Div, given, factors) : given;
      if (quantization.scale || x.size() == 0) {
        x = quantization.scale ? fakeQuantize(x, quantization) : x;
      } else {
        const auto [lowest, highest] = std::ranges::minmax(x.values<float>());
        x = fakeQuantize(x, quantizationForRange(quantization.grid, Tensor::scalar(lowest),
                                                 Tensor::scalar(highest), false));
      }
      return factors ? binary(BinaryOp::Mul, x, factors) : x;
    };
  }

  Alteration alterationOf(const Site& site) const {
    const ValueId id = site.values.front();
    const Value& value = graph_.graph().values[id];
    Alteration alteration;
    if (site.subject == Site::Subject::Half) {
      const Node& node = graph_.graph().nodes[value.producer];
      for (const ValueId input : node.inputs) {
        if (input != kNone && graph_[input].isFloat)
          alteration.reads[{value.producer, input}] = inHalfPrecision;
      }
      if (graph_[id].isFloat) alteration.results[id] = inHalfPrecision;
    } else if (site.subject == Site::Subject::Weights) {
      const int index = graph_.productAt(value.producer);
      const Product& product = graph_.products()[index];
      const auto [weights, bias] = workshop_.weights().inFloatTerms(index, recipe_, fitted_);
      alteration.reads[{value.producer, graph_.weightsIdOf(product)}] = [other = weights](const Tensor&) {
        return other;
      };
      if (const ValueId given = inputOf(graph_.nodeOf(product), product.biasInput); bias && given != kNone)
        alteration.reads[{value.producer, given}] = [other = bias](const Tensor&) { return other; };
    } else if (recipe_.tensors[id].isRoundedForAll() && value.producer != kNone) {
      alteration.results[id] = roundingOf(id);
    } else {
      for (const NodeId reader : value.consumers) {
        if (recipe_.tensors[id].isRoundedForAll() || graph_.productAt(reader) != kNone)
          alteration.reads[{reader, id}] = roundingOf(id);
      }
    }
    return alteration;
  }

  NodeId startOf(const Site& site) const {
    const NodeId producer = graph_.graph().values[site.values.front()].producer;
    return producer == kNone ? NodeId(0) : producer;
  }

  void measure(std::span<Site> sites, const Specimens& specimens) const {
    std::multimap<NodeId, std::size_t> starting;
    for (std::size_t index = 0; index < sites.size(); ++index) starting.emplace(startOf(sites[index]), index);
    Progress& progress = workshop_.bench().progress();
    progress.begin(tr("Measuring each rounding's share"), std::ssize(sites) * std::ssize(specimens));
    const auto run = [&](const Tensors& inputs, const Bench::Deliver& deliver) {
      Walk walk(*graph_.model().plan, inputs);
      for (const auto& [start, index] : starting) {
        if (stopped_()) return;
        while (walk.position() < start) walk.step();
        deliver(index, Walk(walk).finish(alterationOf(sites[index])));
        progress.advance();
      }
    };
    const std::vector<Judgement> judgements = workshop_.bench().judge(specimens, sites.size(), run);
    for (std::size_t index = 0; index < sites.size(); ++index) {
      const double loss = judgements[index].loss();
      sites[index].loss = std::isnan(loss) ? 0 : loss;
    }
    std::ranges::stable_sort(sites, std::greater(), &Site::loss);
  }

  Workshop& workshop_;
  const FloatGraph& graph_;
  const Recipe& recipe_;
  const std::function<bool()>& stopped_;
  Fitted fitted_;
};

}  // namespace

std::vector<Site> measureSites(Workshop& workshop, const Recipe& recipe,
                               const std::function<bool()>& stopped) {
  return SiteMeter(workshop, recipe, stopped).run();
}

}  // namespace ql::repair
