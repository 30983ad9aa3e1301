#include "core/kernels/products/convolution.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "core/base/error.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"
#include "core/kernels/products/paired_codes.h"
#include "core/kernels/products/prepared_convolution.h"

namespace ql {
namespace {

using PreparedPtr = std::shared_ptr<const PreparedConvolution>;

/// A trial gives the quantized model's step the reference's weights, which that has already prepared.
PreparedPtr prepareOrShare(const ConvolutionSetup& setup, const ExpectedScales& scales) {
  constexpr std::int64_t kWeightsWorthSharing = 1 << 17;
  static std::mutex sharing;
  static std::vector<std::weak_ptr<const PreparedConvolution>> shared;
  const auto make = [&] { return std::make_shared<const PreparedConvolution>(setup, scales); };
  if (setup.weights.size() < kWeightsWorthSharing || setup.sums == KindOfSums::OfCodes) return make();
  std::unique_lock lock(sharing);
  std::erase_if(shared, [](const auto& entry) { return entry.expired(); });
  for (const auto& entry : shared) {
    if (auto known = entry.lock(); known && known->setup == setup) return known;
  }
  lock.unlock();
  auto made = make();
  lock.lock();
  shared.emplace_back(made);
  return made;
}

/// Turns ONNX's [input, output / groups, ...] into the weights of the equivalent forward convolution.
Tensor forwardWeights(const Tensor& weights, const TransposedConvolutionOptions& options) {
  Tensor ordered = toOutputMajor(weights, options.weightLayout);
  const std::int64_t groups = std::max<std::int64_t>(options.groups, 1);
  if (groups > 1) {
    Shape shape = ordered.shape();
    const Tensor grouped = reshape(ordered, {shape[0], groups, shape[1] / groups, -1});
    shape[0] *= groups;
    shape[1] /= groups;
    ordered = transpose(grouped, {1, 0, 2, 3}).reshaped(shape);
  }
  std::vector<SliceRange> mirrored(ordered.rank(), {.begin = -1, .end = INT64_MIN, .step = -1});
  mirrored[0] = mirrored[1] = {};
  return slice(ordered, mirrored);
}

/// Puts stride - 1 zeros after each element along `axis`.
Tensor spread(const Tensor& x, int axis, std::int64_t stride) {
  const auto [outer, length, inner] = AxisSplit(x.shape(), axis);
  Shape shape = x.shape();
  shape[axis] *= stride;
  return pad(x.reshaped({outer * length, 1, inner}), {0, 0, 0}, {0, stride - 1, 0}).reshaped(shape);
}

}  // namespace

/// What was prepared for the first weights stays, as they are nearly always the model's own. Trials take
/// turns.
struct Convolution::Cache {
  PreparedPtr find(const ConvolutionSetup& setup, const ExpectedScales& scales) {
    const std::scoped_lock lock(mutex);
    if (!firstWeights) firstWeights = setup.weights;
    auto& [own, tried] = entries[static_cast<int>(setup.sums)];
    for (const PreparedPtr& entry : {own, tried}) {
      if (entry && entry->setup == setup) return entry;
    }
    return (!own && setup.weights.bytes() == firstWeights.bytes() ? own : tried) =
               prepareOrShare(setup, scales);
  }

  std::mutex mutex;
  Tensor firstWeights;
  std::array<std::pair<PreparedPtr, PreparedPtr>, 3> entries;  ///< By kind of sums.
};

Convolution::Convolution(ConvolutionOptions options, ExpectedScales scales)
    : options_(std::move(options)), scales_(std::move(scales)), cache_(std::make_shared<Cache>()) {}

Tensor Convolution::operator()(const Tensor& x, const Tensor& weights, const Tensor& bias) const {
  if (infoOf(x.type()).storage != DType::Float32)
    refuse("a convolution of {} is not supported", nameOf(x.type()));
  const auto preparedFor = [&](KindOfSums sums) {
    return cache_->find({x.shape(), weights, sums, options_}, scales_);
  };
  if (const PreparedPtr prepared = scales_.input ? preparedFor(KindOfSums::OfCodes) : nullptr;
      prepared && prepared->hasMethod()) {
    if (const Tensor codes = pairedCodes(x, scales_.input)) return prepared->run(codes, bias, x.type());
  }
  const Tensor result = preparedFor(KindOfSums::Fastest)->run(x, bias, x.type());
  return result ? result : preparedFor(KindOfSums::Plain)->run(x, bias, x.type());
}

Tensor Convolution::exact(const Tensor& x, const Tensor& weights) const {
  const PreparedPtr prepared = cache_->find({x.shape(), weights, KindOfSums::Plain, options_}, {});
  return sumExactly(x, prepared->largestRowSum(),
                    [&](const Tensor& digits) { return prepared->run(digits, {}, DType::Float32); });
}

Tensor convolveTransposed(const Tensor& x, const Tensor& weights, const Tensor& bias,
                          const TransposedConvolutionOptions& options, const Shape& spatialOutput) {
  const Tensor forward = forwardWeights(weights, options);
  Window window = options.window;
  window.size = spatialShapeOf(forward.shape(), Layout::ChannelsFirst);
  const PlacedWindow placed = completeWindow(window, spatialShapeOf(x.shape(), options.layout));
  const std::size_t axes = placed.input.size();
  for (const Ints* list : {&options.outputPadding, &spatialOutput}) {
    require(list->empty() || list->size() == axes, "{} values are given for {} axes", list->size(), axes);
    elementCount(*list);
  }
  Tensor spreadOut = x;
  Ints before(x.rank());
  Ints after(x.rank());
  for (std::size_t index = 0; index < axes; ++index) {
    const int axis = static_cast<int>(index) + (options.layout == Layout::ChannelsFirst ? 2 : 1);
    const std::int64_t stride = placed.strides[index];
    const std::int64_t reach = placed.reach(index);
    const std::int64_t extra = options.outputPadding.empty() ? 0 : options.outputPadding[index];
    const std::int64_t full = (placed.input[index] - 1) * stride + reach + extra;
    std::int64_t cut = placed.before[index];
    std::int64_t length =
        window.padding == Padding::Explicit ? full - cut - placed.after[index] : placed.input[index] * stride;
    if (!spatialOutput.empty()) length = spatialOutput[index];
    if (window.padding != Padding::Explicit || (!spatialOutput.empty() && window.before.empty())) {
      const std::int64_t total = std::max<std::int64_t>(full - length, 0);
      cut = window.padding == Padding::SameUpper ? total / 2 : total - total / 2;
    }
    spreadOut = spread(spreadOut, axis, stride);
    before[axis] = reach - 1 - cut;
    after[axis] = length + reach - 1 - before[axis] - spreadOut.dim(axis);
  }
  const Convolution convolve({.window = {.dilations = placed.dilations}, .layout = options.layout});
  return convolve(pad(spreadOut, before, after), forward, bias);
}

}  // namespace ql
