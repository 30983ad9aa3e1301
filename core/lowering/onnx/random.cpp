#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "core/lowering/onnx/common.h"

/// Operators that draw random numbers. The standard leaves the numbers open, so each node draws those of its
/// place among the model's random nodes, whatever its seed: its twin in the other model then draws the same.
namespace ql::onnx_ops {
namespace {

bool drawsNumbers(const Node& node) {
  return node.op.starts_with("Random") || node.op == "Bernoulli" || node.op == "Multinomial";
}

/// By name, since quantizers keep the names of what they leave alone, but sort the nodes anew.
std::uint64_t streamOf(NodeLowering& n) {
  n.ignore({"seed"});
  const Graph& graph = n.graph();
  const auto nameOf = [&](const Node& node) {
    return node.outputs.empty() || node.outputs[0] == kNone ? std::string_view()
                                                            : graph.values[node.outputs[0]].name;
  };
  return std::ranges::count_if(graph.nodes, [&](const Node& other) {
    return drawsNumbers(other) && nameOf(other) < nameOf(n.node());
  });
}

/// The standard fixes the engine's numbers, but not those of its distributions.
Tensor drawn(const Shape& shape, std::uint64_t stream, bool normal) {
  std::mt19937_64 engine(stream + 1);
  const auto share = [&] { return std::ldexp(static_cast<double>(engine() >> 40), -24); };
  Tensor numbers(DType::Float64, shape);
  for (double& number : numbers.mutableValues<double>()) {
    number = share();
    if (normal) number = std::sqrt(-2 * std::log(1 - number)) * std::cos(2 * std::numbers::pi * share());
  }
  return numbers;
}

template <bool Normal, bool Like>
void lowerRandom(NodeLowering& n) {
  const double offset = n.real(Normal ? "mean" : "low", 0);
  const double factor = Normal ? n.real("scale", 1) : n.real("high", 1) - offset;
  describe(n, Like ? Slots{n.input()} : Slots{},
           [=, shape = Like ? Shape() : n.attribute<Ints>("shape"), type = typeAttribute(n, "dtype"),
            stream = streamOf(n)](const Tensors& in) {
             const Tensor numbers = drawn(Like ? in[0].shape() : shape, stream, Normal);
             return cast(mapElements(numbers, [&](auto number) { return offset + factor * number; }),
                         type.value_or(Like ? in[0].type() : DType::Float32));
           });
}

void lowerBernoulli(NodeLowering& n) {
  compute(n, {n.input()}, [type = typeAttribute(n, "dtype"), stream = streamOf(n)](const Tensors& in) {
    const Tensor hits =
        relate(Relation::Less, drawn(in[0].shape(), stream, false), cast(in[0], DType::Float64));
    return cast(hits, type.value_or(in[0].type()));
  });
}

void lowerMultinomial(NodeLowering& n) {
  compute(n, {n.input()},
          [type = typeAttribute(n, "dtype"), draws = n.integer("sample_size", 1),
           stream = streamOf(n)](const Tensors& in) {
            requireRank(in[0], 2);
            const Tensor chances = softmax(cast(in[0], DType::Float64), 1);
            Tensor classes = drawn({in[0].dim(0), draws}, stream, false);
            for (std::int64_t index = 0; index < classes.size(); ++index) {
              const Tensor row = chances.row(index / draws);
              const std::span<const double> chance = row.values<double>();
              double& drawnClass = classes.mutableValues<double>()[index];
              std::size_t chosen = 0;
              for (double left = drawnClass; chosen + 1 < chance.size() && left >= chance[chosen];)
                left -= chance[chosen++];
              drawnClass = static_cast<double>(chosen);
            }
            return cast(classes, type.value_or(DType::Int32));
          });
}

}  // namespace

Operators randomOperators() {
  return {
      {"Bernoulli", 15, lowerBernoulli},
      {"Multinomial", 7, lowerMultinomial},
      {"RandomNormal", 1, lowerRandom<true, false>},
      {"RandomNormalLike", 1, lowerRandom<true, true>},
      {"RandomUniform", 1, lowerRandom<false, false>},
      {"RandomUniformLike", 1, lowerRandom<false, true>},
  };
}

}  // namespace ql::onnx_ops
