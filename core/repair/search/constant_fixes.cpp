#include "core/repair/search/constant_fixes.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/arithmetic/elementwise.h"
#include "core/repair/plain/folding.h"
#include "core/repair/plain/walk.h"

namespace ql::repair {
namespace {

/// Masks use -10000 and up.
constexpr float kHugeSize = 5e3;
/// Sizes that are tried in its place. Twice the first that changes nothing is taken.
constexpr float kTameSizes[]{8, 32, 128, 1000};
/// For a mask that these samples do not use, so that no smaller one can be vouched for.
constexpr float kUsualMask = 1e4;
constexpr std::size_t kMostSizesTried = 6;
constexpr std::size_t kSpecimensOfConstants = 8;
/// This far below the bound of kept answers, a change is none.
constexpr double kHarmlessLoss = 1e-4;
/// Below float16's smallest normal number, some processors take it for 0.
constexpr float kSmallestHalf = 6.1035156e-5F;

using Constants = std::map<ValueId, Tensor>;

bool changesNothing(const OpenModel& model, const Constants& constants, const Bench& bench) {
  Alteration alteration;
  for (const auto& [id, tensor] : constants) {
    for (const NodeId reader : model.graph().values[id].consumers)
      alteration.reads[{reader, id}] = [other = tensor](const Tensor&) { return other; };
  }
  const auto run = [&](const Tensors& inputs, const Bench::Deliver& deliver) {
    deliver(0, Walk(*model.plan, inputs).finish(alteration));
  };
  return bench.judge(bench.someOfEachFold(kSpecimensOfConstants), 1, run)[0].loss() < kHarmlessLoss;
}

bool isReadOnlyBy(const Graph& graph, const Value& value, std::initializer_list<std::string_view> ops) {
  return value.constant.type() == DType::Float32 && value.constant.size() > 0 && !value.consumers.empty() &&
         std::ranges::all_of(value.consumers,
                             [&](NodeId id) { return std::ranges::count(ops, graph.nodes[id].op) > 0; });
}

std::vector<std::string> replace(ModelPtr& model, const Constants& constants) {
  std::vector<std::string> names;
  for (const auto& [id, tensor] : constants) names.push_back(model->graph().values[id].name);
  if (!constants.empty()) model = withConstants(*model, constants);
  return names;
}

}  // namespace

std::vector<std::string> tameHugeConstants(ModelPtr& model, const Bench& bench) {
  const Graph& graph = model->graph();
  // The layers of a transformer each have their own copy of one mask constant.
  std::map<std::pair<bool, float>, std::vector<ValueId>> alike;
  for (const ValueId id : graph.values.ids()) {
    const Value& value = graph.values[id];
    const bool pads = isReadOnlyBy(graph, value, {"Pad", "PADV2"});
    if (!pads &&
        !isReadOnlyBy(graph, value,
                      {"Add", "Sub", "Mul", "Where", "Expand", "ADD", "SUB", "MUL", "SELECT", "SELECT_V2"}))
      continue;
    const auto [lowest, highest] = std::ranges::minmax(value.constant.values<float>());
    if (std::max(-lowest, highest) >= kHugeSize) alike[{pads, std::max(-lowest, highest)}].push_back(id);
  }
  Constants tamed;
  std::size_t tried = 0;
  for (auto each = alike.rbegin(); each != alike.rend() && tried < kMostSizesTried; ++each, ++tried) {
    const auto limitedTo = [&](float size) {
      Constants constants;
      for (const ValueId id : each->second)
        constants[id] = clamp(graph.values[id].constant, Tensor::scalar(-size), Tensor::scalar(size));
      return constants;
    };
    const auto isHarmless = [&](float size) { return changesNothing(*model, limitedTo(size), bench); };
    const auto [pads, size] = each->first;
    if (isHarmless(0)) {
      if (pads || size > kUsualMask) tamed.merge(limitedTo(pads ? 0 : kUsualMask));
    } else if (const auto* found = std::ranges::find_if(kTameSizes, isHarmless);
               found != std::end(kTameSizes)) {
      tamed.merge(limitedTo(2 * *found));
    }
  }
  return replace(model, tamed);
}

std::vector<std::string> raiseEpsilons(ModelPtr& model, const Bench& bench) {
  const Graph& graph = model->graph();
  Constants raised;
  for (const ValueId id : graph.values.ids()) {
    const Value& value = graph.values[id];
    if (isReadOnlyBy(graph, value, {"Add", "Max", "Clip"}) && value.constant.size() == 1 &&
        value.constant.item() > 0 && cast(value.constant, DType::Float16).item() == 0)
      raised[id] = Tensor::filled(DType::Float32, value.constant.shape(), kSmallestHalf);
  }
  return replace(model, raised.empty() || changesNothing(*model, raised, bench) ? raised : Constants());
}

}  // namespace ql::repair
