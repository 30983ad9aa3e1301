#include <algorithm>

#include "core/lowering/onnx/common.h"
#include "core/lowering/onnx/inner_graphs.h"
#include "core/lowering/trip_counter.h"

namespace ql::onnx_ops {
namespace {

using NestedKernel = std::function<Tensors(const Tensors& inputs, std::span<const Tensor> captured)>;

void emitNested(NodeLowering& n, Slots operands, NestedKernel kernel) {
  const std::int64_t count = std::ssize(operands);
  operands.insert(operands.end(), n.node().implicitInputs.begin(), n.node().implicitInputs.end());
  n.emitMany({.op = n.node().op}, std::move(operands), slotsOf(n.node().outputs),
             [count, kernel = std::move(kernel)](const Tensors& in) {
               return kernel({in.begin(), in.begin() + count}, std::span(in).subspan(count));
             });
}

void lowerIf(NodeLowering& n, const Scope& scope) {
  const Subgraph whenTrue(n, "then_branch", scope);
  const Subgraph whenFalse(n, "else_branch", scope);
  emitNested(n, {n.input()}, [=](const Tensors& in, std::span<const Tensor> captured) {
    return (in[0].item() != 0 ? whenTrue : whenFalse).run({}, captured);
  });
}

/// Without a single trip, only the body's declaration can tell the type and the other axes.
Tensor stack(Tensors parts, std::int64_t axis, const Value& declared) {
  for (Tensor& part : parts) part = unsqueeze(part, {axis});
  if (!parts.empty()) return concat(parts, axis);
  Shape shape;
  for (const Dimension& dimension : declared.shape.value_or(DeclaredShape{}))
    shape.push_back(std::max<std::int64_t>(dimension.length, 0));
  shape.insert(shape.begin() + resolveAxis(axis, shape.size() + 1), 0);
  return {declared.type.value_or(DType::Float32), shape};
}

/// Sorts a body's results into the next state and the slices that pile up.
struct Iteration {
  Iteration(const Subgraph& subgraph, Tensors initial) : body(subgraph), state(std::move(initial)) {
    require(body.graph().outputs.size() >= state.size(),
            "the body has fewer outputs than the loop has states");
    slices.resize(body.graph().outputs.size() - state.size());
  }

  void run(const Tensors& inputs, std::span<const Tensor> captured) {
    TripCounter::count();
    Tensors results = body.run(inputs, captured);
    for (std::size_t i = 0; i < slices.size(); ++i) slices[i].push_back(results[state.size() + i]);
    results.resize(state.size());
    state = std::move(results);
  }

  Tensor stacked(std::size_t index, std::int64_t axis) const {
    return stack(slices[index], axis, body.graph().values[body.graph().outputs[state.size() + index]]);
  }

  const Subgraph& body;
  Tensors state;
  std::vector<Tensors> slices;
  TripCounter counter;
};

void lowerLoop(NodeLowering& n, const Scope& scope) {
  Slots operands = n.allInputs();
  operands.resize(std::max<std::size_t>(operands.size(), 2), kNone);
  emitNested(n, operands,
             [body = Subgraph(n, "body", scope)](const Tensors& in, std::span<const Tensor> captured) {
               // The condition is the first state.
               Iteration loop(body, {in.begin() + 1, in.end()});
               const std::int64_t trips = in[0] ? wholeNumber(in[0]) : INT64_MAX;
               if (!in[1]) {
                 TripCounter::expect(trips);
                 loop.state[0] = Tensor::filled(DType::Bool, {}, 1);
               }
               for (std::int64_t trip = 0; trip < trips && (!in[1] || loop.state[0].item() != 0); ++trip) {
                 Tensors inputs{Tensor::scalar(trip)};
                 inputs.insert(inputs.end(), loop.state.begin(), loop.state.end());
                 loop.run(inputs, captured);
               }
               Tensors outputs(loop.state.begin() + 1, loop.state.end());
               for (std::size_t i = 0; i < loop.slices.size(); ++i) outputs.push_back(loop.stacked(i, 0));
               return outputs;
             });
}

class Scan {
 public:
  Scan(NodeLowering& n, const Scope& scope, std::int64_t operands, const char* directions)
      : body_(n, "body", scope),
        scanned_(n.attribute<std::int64_t>("num_scan_inputs")),
        inputAxes_(n.integers("scan_input_axes")),
        inputDirections_(n.integers(directions)),
        outputAxes_(n.integers("scan_output_axes")),
        outputDirections_(n.integers("scan_output_directions")) {
    require(scanned_ > 0 && scanned_ <= operands, "attribute '{}' is out of range", "num_scan_inputs");
  }

  Tensors operator()(const Tensors& in, std::span<const Tensor> captured) const {
    Iteration scan(body_, {in.begin(), in.end() - scanned_});
    const std::span sequences(in.end() - scanned_, in.end());
    const std::int64_t length = sequences[0].dim(entry(inputAxes_, 0));
    TripCounter::expect(length);
    for (std::int64_t step = 0; step < length; ++step) {
      Tensors inputs = scan.state;
      for (std::size_t i = 0; i < sequences.size(); ++i) {
        require(sequences[i].dim(entry(inputAxes_, i)) == length, "the scanned inputs differ in length");
        const std::int64_t position = entry(inputDirections_, i) == 0 ? step : length - 1 - step;
        inputs.push_back(gather(sequences[i], Tensor::scalar(position), entry(inputAxes_, i)));
      }
      scan.run(inputs, captured);
    }
    Tensors outputs = scan.state;
    for (std::size_t i = 0; i < scan.slices.size(); ++i) {
      if (entry(outputDirections_, i) != 0) std::ranges::reverse(scan.slices[i]);
      outputs.push_back(scan.stacked(i, entry(outputAxes_, i)));
    }
    return outputs;
  }

 private:
  static std::int64_t entry(const Ints& list, std::size_t index) {
    return index < list.size() ? list[index] : 0;
  }

  Subgraph body_;
  std::int64_t scanned_;
  Ints inputAxes_;
  Ints inputDirections_;
  Ints outputAxes_;
  Ints outputDirections_;
};

void lowerScan(NodeLowering& n, const Scope& scope) {
  const Slots operands = variadicInputs(n);
  emitNested(n, operands, Scan(n, scope, std::ssize(operands), "scan_input_directions"));
}

/// In opset 8 everything has a batch axis in front. Input 0, the lengths, is not supported.
void lowerBatchedScan(NodeLowering& n, const Scope& scope) {
  Slots operands;
  for (std::size_t index = 1; index < n.node().inputs.size(); ++index) operands.push_back(n.input(index));
  const Scan scan(n, scope, std::ssize(operands), "directions");
  emitNested(n, operands, [scan](const Tensors& in, std::span<const Tensor> captured) {
    const TripCounter counter;
    std::vector<Tensors> parts;
    for (std::int64_t entry = 0; entry < in[0].dim(0); ++entry) {
      TripCounter::count();
      Tensors inputs;
      for (const Tensor& input : in) inputs.push_back(squeeze(input.row(entry), {0}));
      const Tensors results = scan(inputs, captured);
      parts.resize(results.size());
      for (std::size_t i = 0; i < results.size(); ++i) parts[i].push_back(results[i]);
    }
    Tensors outputs;
    for (const Tensors& list : parts) outputs.push_back(stack(list, 0, {}));
    return outputs;
  });
}

}  // namespace

Operators controlFlowOperators() {
  return {
      {.op = "If", .since = 1, .lowerNested = lowerIf},
      {.op = "Loop", .since = 1, .lowerNested = lowerLoop},
      {.op = "Scan", .since = 8, .lowerNested = lowerBatchedScan},
      {.op = "Scan", .since = 9, .lowerNested = lowerScan},
  };
}

}  // namespace ql::onnx_ops
