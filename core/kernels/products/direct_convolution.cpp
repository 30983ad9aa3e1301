#include "core/kernels/products/direct_convolution.h"

#include <dnnl.hpp>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/kernels/products/onednn.h"

namespace ql {
namespace {

using dnnl::memory;
constexpr memory::data_type kFloat = memory::data_type::f32;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

memory viewOf(const memory::desc& description, const void* data) {
  return {description, engine(), const_cast<void*>(data)};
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
                                                         const Shape& target, PlacedWindow window) {
  const auto any = [](const Shape& shape) { return memory::desc(shape, kFloat, memory::format_tag::any); };
  const memory::desc bias = denseDescription({target[1]});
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

template <class Work>
void withOneDnn(Work work) {
  keepOneDnnOnThisThread();
  try {
    work();
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) throw std::bad_alloc();
    refuse("oneDNN cannot run this convolution: {}", error.what());
  }
}

}  // namespace

struct DirectConvolution::Primitive {
  memory::desc source;
  memory::desc target;
  dnnl::convolution_forward::primitive_desc description;
  dnnl::convolution_forward convolution;
  std::shared_ptr<std::byte> weights;
};

DirectConvolution::DirectConvolution(const Shape& input, const Tensor& weights, const PlacedWindow& window,
                                     Layout layout) {
  const Shape source = dimensionsOf(input, layout);
  const Shape target = shapeIn(Layout::ChannelsFirst, input[0], weights.dim(0), window.output);
  Shape grouped = weights.shape();
  if (const std::int64_t groups = source[1] / weights.dim(1); groups > 1) {
    grouped[0] /= groups;
    grouped.insert(grouped.begin(), groups);
  }
  withOneDnn([&] {
    const auto description = describeDirect(source, grouped, target, window);
    primitive_ = std::make_shared<const Primitive>(
        Primitive{activationDescription(source, layout), activationDescription(target, layout), description,
                  dnnl::convolution_forward(description), allocate(description.weights_desc().get_size())});
    reorder(viewOf(denseDescription(grouped), weights.bytes()),
            viewOf(description.weights_desc(), primitive_->weights.get()));
  });
}

// NOLINTNEXTLINE(readability-non-const-parameter): oneDNN writes through it.
void DirectConvolution::run(const Tensor& x, const float* biases, float* target) const {
  withOneDnn([&] {
    const auto& description = primitive_->description;
    std::vector<std::shared_ptr<std::byte>> buffers;
    const auto workspace = [&](const memory::desc& layout) {
      return viewOf(layout, buffers.emplace_back(allocate(layout.get_size())).get());
    };
    const memory given = viewOf(primitive_->source, x.bytes());
    const memory wanted = viewOf(primitive_->target, target);
    const memory source =
        description.src_desc() == primitive_->source ? given : workspace(description.src_desc());
    const memory results =
        description.dst_desc() == primitive_->target ? wanted : workspace(description.dst_desc());
    if (source != given) reorder(given, source);
    primitive_->convolution.execute(
        dnnl::stream(engine()),
        {{DNNL_ARG_SRC, source},
         {DNNL_ARG_DST, results},
         {DNNL_ARG_WEIGHTS, viewOf(description.weights_desc(), primitive_->weights.get())},
         {DNNL_ARG_BIAS, viewOf(description.bias_desc(), biases)},
         {DNNL_ARG_SCRATCHPAD, workspace(description.scratchpad_desc())}});
    if (results != wanted) reorder(results, wanted);
  });
}

}  // namespace ql
