#include "core/kernels/products/convolution.h"

#include <dnnl.hpp>

#include <algorithm>
#include <mutex>

#include <optional>
#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"
#include "core/kernels/products/onednn.h"
#include "core/kernels/products/winograd.h"

namespace ql {
namespace {

using dnnl::memory;
constexpr memory::data_type kFloat = memory::data_type::f32;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

memory viewOf(const memory::desc& description, const std::byte* data) {
  return {description, engine(), const_cast<std::byte*>(data)};
}

memory::desc denseDescription(const Shape& shape) { return {shape, kFloat, stridesOf(shape)}; }

/// oneDNN always lists dimensions channels first.
Shape dimensionsOf(const Shape& shape, Layout layout) {
  return shapeIn(Layout::ChannelsFirst, shape[0], shape[resolveAxis(channelAxisOf(layout), shape.size())],
                 spatialShapeOf(shape, layout));
}

/// The strides tell oneDNN where those dimensions lie.
memory::desc activationDescription(const Shape& dimensions, Layout layout) {
  if (layout == Layout::ChannelsFirst) return denseDescription(dimensions);
  Ints strides = stridesOf(
      shapeIn(layout, dimensions[0], dimensions[1], spatialShapeOf(dimensions, Layout::ChannelsFirst)));
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return {dimensions, kFloat, strides};
}

void reorder(memory from, memory to) { dnnl::reorder(from, to).execute(dnnl::stream(engine()), from, to); }

/// Lets oneDNN choose the layouts.
dnnl::convolution_forward::primitive_desc describeDirect(const Shape& source, const Shape& weights,
                                                         bool biased, const Shape& target,
                                                         PlacedWindow window) {
  const auto any = [](const Shape& shape) { return memory::desc(shape, kFloat, memory::format_tag::any); };
  const memory::desc bias = biased ? denseDescription({target[1]}) : memory::desc();
  for (std::int64_t& dilation : window.dilations) --dilation;
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);  // Lets threads share the primitive.
  constexpr auto kForward = dnnl::prop_kind::forward_inference;
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;
#if DNNL_VERSION_MAJOR >= 3
  return {engine(),    kForward,       kDirect,          any(source),   any(weights), bias,
          any(target), window.strides, window.dilations, window.before, window.after, attributes};
#else
  return {{kForward, kDirect, any(source), any(weights), bias, any(target), window.strides, window.dilations,
           window.before, window.after},
          attributes,
          engine()};
#endif
}

}  // namespace

/// A convolution set up for one input shape and one tensor of weights.
class Convolution::Prepared {
 public:
  Prepared(const Shape& input, const Tensor& weights, bool biased, Sums sums,
           const ConvolutionOptions& options)
      : input_(input), original_(weights), biased_(biased), sums_(sums), options_(options) {
    const Tensor ordered = toOutputMajor(toFloat(weights), options.weightLayout);
    Window window = options.window;
    window.size = spatialShapeOf(ordered.shape(), Layout::ChannelsFirst);
    const PlacedWindow placed = placeWindow(window, spatialShapeOf(input, options.layout));
    if (placed.size.size() > 3) refuse("a convolution over {} axes is not supported", placed.size.size());

    channels_ = ordered.dim(0);
    const std::int64_t inputChannels = input[resolveAxis(channelAxisOf(options.layout), input.size())];
    const std::int64_t groups =
        options.groups > 0 ? options.groups : inputChannels / std::max<std::int64_t>(ordered.dim(1), 1);
    if (groups < 1 || groups > inputChannels || ordered.dim(1) * groups != inputChannels ||
        channels_ % groups != 0) {
      fail("weights of shape {} do not fit an input of shape {}", formatShape(weights.shape()),
           formatShape(input));
    }
    output_ = shapeIn(options.layout, input[0], channels_, placed.output);
    requireMemory(elementCount(output_) * sizeof(float));
    if (sums == Sums::Plain) largestRowSum_ = largestAbsoluteSum(ordered, WeightLayout::OI);
    if (elementCount(output_) == 0) return;

    const Shape source = dimensionsOf(input, options.layout);
    const Shape target = dimensionsOf(output_, options.layout);
    source_ = activationDescription(source, options.layout);
    target_ = activationDescription(target, options.layout);
    if (const int lanes = Winograd::lanesHere(); sums == Sums::Fastest && lanes > 0 && groups == 1 &&
                                                 Winograd::suits(ordered.shape(), placed, input[0])) {
      winograd_.emplace(ordered, placed, input[0], lanes);
      kernelSource_ = activationDescription(source, Layout::ChannelsLast);
      kernelTarget_ = activationDescription(target, Layout::ChannelsLast);
      return;
    }
    Shape grouped = ordered.shape();
    if (groups > 1) {
      grouped[0] /= groups;
      grouped.insert(grouped.begin(), groups);
    }
    description_ = describeDirect(source, grouped, biased, target, placed);
    kernelSource_ = description_.src_desc();
    kernelTarget_ = description_.dst_desc();
    primitive_ = dnnl::convolution_forward(description_);
    weights_ = allocate(description_.weights_desc().get_size());
    reorder(viewOf(denseDescription(grouped), ordered.bytes()),
            viewOf(description_.weights_desc(), weights_.get()));
  }

  bool fits(const Shape& input, const Tensor& weights, bool biased, Sums sums) const {
    return input == input_ && weights.bytes() == original_.bytes() && biased == biased_ && sums == sums_;
  }
  bool follows(const ConvolutionOptions& options) const {
    const auto partsOf = [](const ConvolutionOptions& each) {
      const Window& window = each.window;
      return std::tie(window.strides, window.dilations, window.before, window.after, window.padding,
                      window.ceilMode, each.layout, each.weightLayout, each.groups);
    };
    return partsOf(options) == partsOf(options_);
  }
  /// Known for plain sums.
  double largestRowSum() const { return largestRowSum_; }

  /// Absent where only plain sums give the right result.
  Tensor run(const Tensor& x, const Tensor& bias, DType type) const {
    Tensor result(type, output_);
    if (result.size() == 0) return result;
    require(!bias || bias.size() == channels_, "a bias of {} values does not fit {} channels", bias.size(),
            channels_);
    std::vector<std::shared_ptr<std::byte>> buffers;
    const auto workspace = [&](const memory::desc& description) {
      return viewOf(description, buffers.emplace_back(allocate(description.get_size())).get());
    };
    const memory given = viewOf(source_, x.bytes());
    const memory wanted = viewOf(target_, result.bytes());
    const memory source = kernelSource_ == source_ ? given : workspace(kernelSource_);
    const memory target = kernelTarget_ == target_ ? wanted : workspace(kernelTarget_);
    if (source != given) reorder(given, source);
    if (winograd_) {
      if (!winograd_->run(static_cast<const float*>(source.get_data_handle()),
                          bias ? bias.values<float>().data() : nullptr,
                          static_cast<float*>(target.get_data_handle())))
        return {};
    } else {
      std::unordered_map<int, memory> arguments{
          {DNNL_ARG_SRC, source},
          {DNNL_ARG_DST, target},
          {DNNL_ARG_WEIGHTS, viewOf(description_.weights_desc(), weights_.get())},
          {DNNL_ARG_SCRATCHPAD, workspace(description_.scratchpad_desc())}};
      if (bias) arguments.emplace(DNNL_ARG_BIAS, viewOf(denseDescription({channels_}), bias.bytes()));
      primitive_.execute(dnnl::stream(engine()), arguments);
    }
    if (target != wanted) reorder(target, wanted);
    return result;
  }

 private:
  Shape input_;
  Tensor original_;  // Held, so that its address cannot come to mean other weights.
  bool biased_;
  Sums sums_;
  ConvolutionOptions options_;
  std::int64_t channels_ = 0;
  Shape output_;
  double largestRowSum_ = 0;
  memory::desc source_;
  memory::desc target_;
  memory::desc kernelSource_;
  memory::desc kernelTarget_;
  std::optional<Winograd> winograd_;
  dnnl::convolution_forward::primitive_desc description_;
  dnnl::convolution_forward primitive_;
  std::shared_ptr<std::byte> weights_;
};

namespace {

template <class Work>
Tensor withOneDnn(Work work) {
  keepOneDnnOnThisThread();
  try {
    return work();
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) throw std::bad_alloc();
    refuse("oneDNN cannot run this convolution: {}", error.what());
  }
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

struct Convolution::Cache {
  /// The first entry stays, as it is nearly always the model's own weights; trials take turns in the second.
  std::shared_ptr<const Prepared> find(const Shape& input, const Tensor& weights, bool biased, Sums sums,
                                       const ConvolutionOptions& options) {
    const std::scoped_lock lock(mutex);
    for (const auto& entry : entries) {
      if (entry && entry->fits(input, weights, biased, sums)) return entry;
    }
    return entries[entries[0] ? 1 : 0] = prepare(input, weights, biased, sums, options);
  }

  /// A trial gives the quantized model's step the reference's weights, which that has already prepared.
  static std::shared_ptr<const Prepared> prepare(const Shape& input, const Tensor& weights, bool biased,
                                                 Sums sums, const ConvolutionOptions& options) {
    constexpr std::int64_t kWeightsWorthSharing = 1 << 17;
    static std::mutex sharing;
    static std::vector<std::weak_ptr<const Prepared>> shared;
    const auto make = [&] { return std::make_shared<const Prepared>(input, weights, biased, sums, options); };
    if (weights.size() < kWeightsWorthSharing) return make();
    std::unique_lock lock(sharing);
    std::erase_if(shared, [](const auto& entry) { return entry.expired(); });
    for (const auto& entry : shared) {
      if (auto known = entry.lock();
          known && known->fits(input, weights, biased, sums) && known->follows(options))
        return known;
    }
    lock.unlock();
    auto made = make();
    lock.lock();
    shared.emplace_back(made);
    return made;
  }

  std::mutex mutex;
  std::array<std::shared_ptr<const Prepared>, 2> entries;
};

Convolution::Convolution(ConvolutionOptions options)
    : options_(std::move(options)), cache_(std::make_shared<Cache>()) {}

Tensor Convolution::operator()(const Tensor& x, const Tensor& weights, const Tensor& bias) const {
  if (infoOf(x.type()).storage != DType::Float32)
    refuse("a convolution of {} is not supported", nameOf(x.type()));
  const auto run = [&](Sums sums) {
    return cache_->find(x.shape(), weights, static_cast<bool>(bias), sums, options_)
        ->run(x, bias ? toFloat(bias) : bias, x.type());
  };
  return withOneDnn([&] {
    const Tensor result = run(Sums::Fastest);
    return result ? result : run(Sums::Plain);
  });
}

Tensor Convolution::exact(const Tensor& x, const Tensor& weights) const {
  return withOneDnn([&] {
    const auto prepared = cache_->find(x.shape(), weights, false, Sums::Plain, options_);
    return sumExactly(x, prepared->largestRowSum(),
                      [&](const Tensor& digits) { return prepared->run(digits, {}, DType::Float32); });
  });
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
