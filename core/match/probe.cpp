#include "core/match/probe.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/kernels/moving/movement.h"
#include "core/runtime/execution.h"

namespace ql {
namespace {

constexpr std::int64_t kGlimpsedValues = 96;

/// Values of transpose(tensor, order), without making that tensor.
std::vector<float> glimpse(const Tensor& tensor, const Ints& order) {
  const Ints strides = stridesOf(tensor.shape());
  std::vector<float> values;
  values.reserve(std::min(kGlimpsedValues, tensor.size()));
  for (std::int64_t count = 0; count < std::min(kGlimpsedValues, tensor.size()); ++count) {
    // A stride that is prime cannot fall in step with rows or channels.
    std::int64_t place = tensor.size() <= kGlimpsedValues ? count : count * 1'000'003 % tensor.size();
    std::int64_t offset = order.empty() ? place : 0;
    for (const std::int64_t axis : std::views::reverse(order)) {
      offset += place % tensor.shape()[axis] * strides[axis];
      place /= tensor.shape()[axis];
    }
    values.push_back(static_cast<float>(tensor.at(offset)));
  }
  return values;
}

Sighting sight(const Tensor& tensor) {
  std::array<std::vector<float>, 3> glimpses{glimpse(tensor, {})};
  if (tensor.rank() >= 3) {
    glimpses[1] = glimpse(tensor, orderFor(Layout::ChannelsFirst, tensor.rank()));
    glimpses[2] = glimpse(tensor, orderFor(Layout::ChannelsLast, tensor.rank()));
  }
  return {.shape = tensor.shape(), .type = tensor.type(), .glimpses = std::move(glimpses)};
}

}  // namespace

Probe probePlan(const Plan& plan, const Tensors& inputs, std::map<SlotId, Tensor>* outputs) {
  Slots wanted = slotsOf(plan.graph().inputs);
  for (const Step& step : plan.steps()) {
    if (step.form != Form::Written && step.form != Form::Both) continue;
    std::ranges::copy_if(step.outputs, std::back_inserter(wanted),
                         [&](SlotId slot) { return slot != kNone && !plan.isConstant(slot); });
  }
  Probe probe;
  probe.sightings.resize(plan.slotCount());
  probe.failureOf.assign(plan.slotCount(), kNone);
  const Program program(plan, Form::Written, wanted);
  Execution execution(program);
  execution.feedInputs(inputs);
  ById<SlotId, std::uint8_t> isOutput(plan.slotCount());
  for (const SlotId slot : slotsOf(plan.graph().outputs)) isOutput[slot] = 1;
  std::map<NodeId, int> failureOfNode;
  for (const SlotId slot : wanted) {
    Refusal refusal;
    try {
      const Tensor tensor = execution.take(slot);
      probe.sightings[slot] = sight(tensor);
      if (outputs != nullptr && isOutput[slot]) (*outputs)[slot] = tensor;
      continue;
    } catch (const NodeFailure& failure) {
      refusal = failure.refusal();
    } catch (const Error& error) {
      const StepId producer = plan.producerOf(slot, Form::Written);
      if (producer == kNone) throw;
      refusal = {.node = plan.step(producer).node, .reason = error.what(), .forMemory = error.forMemory()};
    }
    const auto [entry, added] =
        failureOfNode.try_emplace(refusal.node, static_cast<int>(probe.failures.size()));
    if (added) probe.failures.push_back(refusal);
    probe.failureOf[slot] = entry->second;
  }
  return probe;
}

double correlation(const std::vector<float>& first, const std::vector<float>& second) {
  if (first.size() != second.size()) return 0;
  double count = 0;
  double sumA = 0;
  double sumB = 0;
  double squaresA = 0;
  double squaresB = 0;
  double products = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const double a = first[i];
    const double b = second[i];
    if (!std::isfinite(a) || !std::isfinite(b)) continue;
    count += 1;
    sumA += a;
    sumB += b;
    squaresA += a * a;
    squaresB += b * b;
    products += a * b;
  }
  const double spread = (count * squaresA - sumA * sumA) * (count * squaresB - sumB * sumB);
  return count >= 3 && spread > 0 ? (count * products - sumA * sumB) / std::sqrt(spread) : 0;
}

}  // namespace ql
