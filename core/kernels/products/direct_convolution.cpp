#include "core/kernels/products/direct_convolution.h"

#include <dnnl.hpp>

#include <algorithm>

#include "core/base/crew.h"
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
Ints stridesIn(Layout layout, const Shape& dimensions) {
  if (layout == Layout::ChannelsFirst) return stridesOf(dimensions);
  Ints strides = stridesOf(
      shapeIn(layout, dimensions[0], dimensions[1], spatialShapeOf(dimensions, Layout::ChannelsFirst)));
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return strides;
}

/// The outputs are cut by the sizes alone, so that the sums are the same on any number of threads. Equal
/// parts share their compiled code, and parts of whole blocks of channels keep the registers full.
std::int64_t partsFor(const Shape& weights, std::int64_t groups, std::int64_t pixels) {
  constexpr std::int64_t kMostParts = 8;
  constexpr std::int64_t kWorkOfAPart = 1 << 21;
  constexpr std::int64_t kOutputsOfABlock = 64;
  std::int64_t parts = std::min(kMostParts, elementCount(weights) * pixels / kWorkOfAPart);
  while (parts > 1 && (weights[0] % (parts * kOutputsOfABlock) != 0 || (groups > 1 && groups % parts != 0)))
    --parts;
  return std::max<std::int64_t>(parts, 1);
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

/// Holds the memory that it hands out.
class Workspace {
 public:
  memory fresh(const memory::desc& layout) {
    return viewOf(layout, buffers_.emplace_back(allocate(layout.get_size())).get());
  }
  /// `known` itself where it has that layout.
  memory inLayout(const memory::desc& layout, const memory& known) {
    return known.get_desc() == layout ? known : fresh(layout);
  }

 private:
  std::vector<std::shared_ptr<std::byte>> buffers_;
};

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

/// One of so many equal stretches of a tensor's channels.
struct DirectConvolution::ChannelPart {
  ChannelPart(Shape whole, Layout layout, std::int64_t parts) : dimensions(std::move(whole)) {
    const Ints strides = stridesIn(layout, dimensions);
    dimensions[1] /= parts;
    description = {dimensions, kFloat, strides};
    step = dimensions[1] * strides[1];
  }

  memory within(const float* whole, std::int64_t part) const {
    return viewOf(description, whole + part * step);
  }

  Shape dimensions;
  memory::desc description;
  std::int64_t step;
};

/// Computes one part of the outputs.
struct DirectConvolution::Primitive {
  ChannelPart source;
  ChannelPart target;
  bool sharesSource;
  dnnl::convolution_forward::primitive_desc description;
  dnnl::convolution_forward convolution;
  std::vector<std::shared_ptr<std::byte>> weights;  ///< Of each part.
};

DirectConvolution::DirectConvolution(const Shape& input, const Tensor& weights, const PlacedWindow& window,
                                     Layout layout) {
  const Shape given = dimensionsOf(input, layout);
  const std::int64_t groups = given[1] / weights.dim(1);
  const std::int64_t parts = partsFor(weights.shape(), groups, input[0] * elementCount(window.output));
  Shape grouped = weights.shape();
  grouped[0] /= std::max(groups, parts);
  if (groups > parts) grouped.insert(grouped.begin(), groups / parts);
  withOneDnn([&] {
    const ChannelPart source(given, layout, groups > 1 ? parts : 1);
    const ChannelPart target(shapeIn(Layout::ChannelsFirst, input[0], weights.dim(0), window.output), layout,
                             parts);
    const auto description = describeDirect(source.dimensions, grouped, target.dimensions, window);
    Primitive primitive{source, target, groups == 1, description, dnnl::convolution_forward(description)};
    primitive.weights.resize(parts);
    forEachPiece(parts, [&](std::int64_t part) {
      primitive.weights[part] = allocate(description.weights_desc().get_size());
      withOneDnn([&] {
        reorder(
            viewOf(denseDescription(grouped), weights.values<float>().data() + part * elementCount(grouped)),
            viewOf(description.weights_desc(), primitive.weights[part].get()));
      });
    });
    primitive_ = std::make_shared<const Primitive>(std::move(primitive));
  });
}

// NOLINTNEXTLINE(readability-non-const-parameter): oneDNN writes through it.
void DirectConvolution::run(const Tensor& x, const float* biases, float* target) const {
  const Primitive& primitive = *primitive_;
  const auto& description = primitive.description;
  const auto sourceOf = [&](std::int64_t part, Workspace& workspace) {
    const memory given = primitive.source.within(x.values<float>().data(), part);
    memory source = workspace.inLayout(description.src_desc(), given);
    if (source != given) reorder(given, source);
    return source;
  };
  Workspace common;
  memory shared;
  if (primitive.sharesSource) withOneDnn([&] { shared = sourceOf(0, common); });
  forEachPiece(std::ssize(primitive.weights), [&](std::int64_t part) {
    withOneDnn([&] {
      Workspace own;
      const memory wanted = primitive.target.within(target, part);
      const memory results = own.inLayout(description.dst_desc(), wanted);
      primitive.convolution.execute(
          dnnl::stream(engine()),
          {{DNNL_ARG_SRC, shared ? shared : sourceOf(part, own)},
           {DNNL_ARG_DST, results},
           {DNNL_ARG_WEIGHTS, viewOf(description.weights_desc(), primitive.weights[part].get())},
           {DNNL_ARG_BIAS, viewOf(description.bias_desc(), biases + part * primitive.target.dimensions[1])},
           {DNNL_ARG_SCRATCHPAD, own.fresh(description.scratchpad_desc())}});
      if (results != wanted) reorder(results, wanted);
    });
  });
}

}  // namespace ql
