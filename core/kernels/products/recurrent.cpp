#include "core/kernels/products/recurrent.h"

#include <array>
#include <cstring>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/kernels/arithmetic/elementwise.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"

namespace ql {
namespace {

Tensor operator+(const Tensor& a, const Tensor& b) { return binary(BinaryOp::Add, a, b); }
Tensor operator*(const Tensor& a, const Tensor& b) { return binary(BinaryOp::Mul, a, b); }
Tensor oneMinus(const Tensor& x) { return binary(BinaryOp::Sub, Tensor::filled(x.type(), {}, 1), x); }

struct State {
  Tensor hidden;
  Tensor cell;
};

class Stepper {
 public:
  Stepper(const RecurrentOperands& operands, const RecurrentOptions& options)
      : options_(options),
        size_(operands.recurrence.dim(1)),
        gates_(std::array{1, 3, 4}.at(static_cast<int>(options.cell))) {
    const DType type = operands.x.type();
    const Ints parts(gates_, size_);
    recurrence_ = split(operands.recurrence, 0, parts);
    const Tensor bias = operands.bias ? operands.bias.reshaped({2, gates_ * size_})
                                      : Tensor::zeros(type, {2, gates_ * size_});
    recurrentBias_ = split(bias.row(1), 1, parts);
    projected_ = matmul(operands.x, operands.weights, false, true) + bias.row(0);
    if (operands.peepholes) peepholes_ = split(operands.peepholes.reshaped({3, size_}), 0, {1, 1, 1});
  }

  State advance(std::int64_t time, const State& state) const {
    const Tensors inputs = split(squeeze(projected_.row(time), {0}), 1, Ints(gates_, size_));
    const Tensor hidden = options_.roundState ? options_.roundState(state.hidden) : state.hidden;
    const auto sum = [&](int gate) { return inputs[gate] + recurrent(gate, hidden); };
    if (options_.cell == RecurrentCell::Simple) return {activate(0, sum(0)), state.cell};
    if (options_.cell == RecurrentCell::Gru) {
      const Tensor update = activate(0, sum(0));
      const Tensor reset = activate(0, sum(1));
      const Tensor memory =
          options_.linearBeforeReset ? reset * recurrent(2, hidden) : recurrent(2, reset * hidden);
      return {oneMinus(update) * activate(1, inputs[2] + memory) + update * state.hidden, state.cell};
    }
    const auto gate = [&](int index, const Tensor& cell) {
      return activate(0, peepholes_.empty() ? sum(index) : sum(index) + peepholes_[index] * cell);
    };
    const Tensor input = gate(0, state.cell);
    const Tensor forget = options_.coupledGates ? oneMinus(input) : gate(2, state.cell);
    const Tensor cell = forget * state.cell + input * activate(1, sum(3));
    return {gate(1, cell) * options_.activations.at(2)(cell), cell};
  }

 private:
  Tensor recurrent(int gate, const Tensor& hidden) const {
    return matmul(hidden, recurrence_[gate], false, true) + recurrentBias_[gate];
  }

  Tensor activate(int index, const Tensor& x) const {
    const double bound = options_.clip;
    return options_.activations.at(index)(bound > 0 ? clamp(x, Tensor::scalar(-bound), Tensor::scalar(bound))
                                                    : x);
  }

  const RecurrentOptions& options_;
  std::int64_t size_;
  std::int64_t gates_;
  Tensor projected_;
  Tensors recurrence_;
  Tensors recurrentBias_;
  Tensors peepholes_;
};

}  // namespace

RecurrentResult recur(const RecurrentOperands& operands, const RecurrentOptions& options) {
  const Tensor& x = operands.x;
  if (x.rank() != 3 || operands.weights.rank() != 2 || operands.recurrence.rank() != 2 ||
      operands.weights.dim(0) != operands.recurrence.dim(0) || operands.recurrence.size() == 0) {
    fail("weights of shape {} do not fit an input of shape {}", formatShape(operands.weights.shape()),
         formatShape(x.shape()));
  }
  const std::int64_t steps = x.dim(0);
  const Shape shape{x.dim(1), operands.recurrence.dim(1)};
  const Tensor zeros = Tensor::zeros(x.type(), shape);
  State state{operands.hidden ? operands.hidden.reshaped(shape) : zeros,
              operands.cell ? operands.cell.reshaped(shape) : zeros};
  const Tensor lengths =
      operands.lengths ? cast(operands.lengths, DType::Int64).reshaped({shape[0], 1}) : Tensor::scalar(steps);
  const Stepper stepper(operands, options);
  Tensor sequence(x.type(), {steps, shape[0], shape[1]});
  for (std::int64_t step = 0; step < steps && zeros.size() > 0; ++step) {
    throwIfCancelled();
    const std::int64_t time = options.reverse ? steps - 1 - step : step;
    State next = stepper.advance(time, state);
    Tensor output = next.hidden;
    if (operands.lengths) {
      const Tensor active = relate(Relation::Greater, lengths, Tensor::scalar(time));
      output = select(active, next.hidden, zeros);
      next = {select(active, next.hidden, state.hidden), select(active, next.cell, state.cell)};
    }
    state = std::move(next);
    std::memcpy(sequence.mutableBytes() + time * zeros.byteSize(), output.bytes(), zeros.byteSize());
  }
  // An empty sequence has no last state, and runtimes give zeros for it.
  const Tensor started = relate(Relation::Greater, lengths, Tensor::scalar(std::int64_t{0}));
  return {sequence, select(started, state.hidden, zeros), select(started, state.cell, zeros)};
}

}  // namespace ql
