#include "core/kernels/products/prepared_convolution.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"
#include "core/kernels/products/paired_codes.h"
#include "core/tensor/convert.h"

namespace ql {

bool ConvolutionSetup::operator==(const ConvolutionSetup& other) const {
  const auto partsOf = [](const ConvolutionSetup& each) {
    const Window& window = each.options.window;
    return std::tie(each.input, each.sums, window.strides, window.dilations, window.before, window.after,
                    window.padding, window.ceilMode, each.options.layout, each.options.weightLayout,
                    each.options.groups);
  };
  return weights.bytes() == other.weights.bytes() && partsOf(*this) == partsOf(other);
}

PreparedConvolution::PreparedConvolution(ConvolutionSetup given, const ExpectedScales& scales)
    : setup(std::move(given)) {
  const auto& [input, weights, sums, options] = setup;
  const Tensor ordered = toOutputMajor(toFloat(weights), options.weightLayout);
  Window window = options.window;
  window.size = spatialShapeOf(ordered.shape(), Layout::ChannelsFirst);
  const PlacedWindow placed = placeWindow(window, spatialShapeOf(input, options.layout));
  if (placed.size.size() > 3) refuse("a convolution over {} axes is not supported", placed.size.size());

  const std::int64_t outputs = ordered.dim(0);
  const std::int64_t inputs = input[resolveAxis(channelAxisOf(options.layout), input.size())];
  const std::int64_t groups =
      options.groups > 0 ? options.groups : inputs / std::max<std::int64_t>(ordered.dim(1), 1);
  if (groups < 1 || groups > inputs || ordered.dim(1) * groups != inputs || outputs % groups != 0) {
    fail("weights of shape {} do not fit an input of shape {}", formatShape(weights.shape()),
         formatShape(input));
  }
  output_ = shapeIn(options.layout, input[0], outputs, placed.output);
  requireMemory(elementCount(output_) * sizeof(float));
  if (sums == KindOfSums::Plain) largestRowSum_ = largestAbsoluteSum(ordered, WeightLayout::OI);
  factors_.assign(outputs, 1);
  if (elementCount(output_) > 0) chooseMethod(ordered, placed, groups, scales);
}

/// With 16 lanes, oneDNN's plain sums of floats are as quick as ours of codes with 8.
void PreparedConvolution::chooseMethod(Tensor weights, const PlacedWindow& window, std::int64_t groups,
                                       const ExpectedScales& scales) {
  const Layout layout = setup.options.layout;
  const int lanes = cells::lanesHere();
  const bool hasPlanes = lanes > 0 && layout == Layout::ChannelsFirst;
  const bool hasNarrowPlanes = hasPlanes && lanes == 8;
  const bool byTiles = groups == 1 && lanes > 0 && setup.sums != KindOfSums::Plain &&
                       Winograd::suits(weights.shape(), window, setup.input[0]);
  const bool byPlanes = groups == 1 && hasNarrowPlanes && PlanarConvolution::suits(weights.shape(), window);
  if (setup.sums == KindOfSums::OfCodes) {
    // Winograd's method takes cells by sixteens, and there are half as many as channels.
    const bool suits = byTiles ? hasNarrowPlanes && weights.dim(1) % 32 == 0 : byPlanes;
    if (!suits || weights.size() / weights.dim(0) > kMostProductsOfCodes) return;
    weights = pairedCodes(weights, scales.weights);
    if (!weights) return;
    for (std::int64_t output = 0; output < weights.dim(0); ++output)
      factors_[output] =
          static_cast<float>(scales.input.item() * scales.weights.at(output % scales.weights.size()));
    if (!std::ranges::all_of(factors_, [](float factor) { return std::isnormal(factor / 4); })) return;
  }
  if (byTiles) {
    winograd_.emplace(weights, window, layout, lanes);
  } else if (byPlanes) {
    planar_.emplace(weights, window);
  } else if (hasPlanes && DepthwiseConvolution::suits(weights.shape(), window)) {
    depthwise_.emplace(weights, window);
  } else {
    direct_.emplace(setup.input, weights, window, layout);
  }
}

Tensor PreparedConvolution::run(const Tensor& x, const Tensor& bias, DType type) const {
  Tensor result(type, output_);
  if (result.size() == 0) return result;
  const std::int64_t outputs = std::ssize(factors_);
  require(!bias || bias.size() == outputs, "a bias of {} values does not fit {} channels", bias.size(),
          outputs);
  const Tensor biases = bias ? toFloat(bias) : Tensor::zeros(DType::Float32, {outputs});
  const cells::Finish finish{factors_.data(), biases.values<float>().data()};
  float* target = result.mutableValues<float>().data();
  if (winograd_ && !winograd_->run(x, finish, target)) return {};
  if (planar_) planar_->run(x, finish, target);
  if (depthwise_) depthwise_->run(x, finish.biases, target);
  if (direct_) direct_->run(x, finish.biases, target);
  return result;
}

}  // namespace ql
