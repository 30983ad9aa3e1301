#include "core/kernels/products/einsum.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/kernels/arithmetic/reduce.h"
#include "core/kernels/moving/movement.h"
#include "core/kernels/products/matmul.h"

namespace ql {
namespace {

/// One character for each axis. Those under an ellipsis get the codes below any letter, counted from its end.
using Labels = std::string;
using Lengths = std::map<char, std::int64_t>;
constexpr std::string_view kEllipsis = "...";

bool isLetter(char label) { return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z'); }
bool holds(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

Labels ellipsisLabels(std::int64_t count) {
  Labels labels;
  for (; count > 0; --count) labels += static_cast<char>(count);
  return labels;
}

Labels expand(std::string term, const Labels& ellipsis) {
  const std::size_t at = term.find(kEllipsis);
  if (at != std::string::npos) term.erase(at, kEllipsis.size());
  require(std::ranges::all_of(term, isLetter), "the equation has something other than letters in '{}'", term);
  return at == std::string::npos ? term : term.insert(at, ellipsis);
}

Shape shapeOf(const Labels& labels, const Lengths& lengths) {
  Shape shape;
  for (const char label : labels) shape.push_back(lengths.at(label));
  return shape;
}

struct Term {
  Tensor values;
  Labels labels;

  /// With exactly the axes `wanted`: repeated labels give the diagonal, axes of length 1 are
  /// broadcast, and those not wanted are summed.
  Tensor arranged(const Labels& wanted, const Lengths& lengths) const {
    Labels all = wanted;
    for (const char label : labels) all += holds(all, label) ? "" : Labels(1, label);
    const Shape shape = shapeOf(all, lengths);
    if (all == labels && shape == values.shape() && all == wanted) return values;
    const Ints own = stridesOf(values.shape());
    Ints strides(all.size());
    for (int axis = 0; axis < values.rank(); ++axis)
      strides[all.find(labels[axis])] += values.dim(axis) == 1 ? 0 : own[axis];
    return reduce(ReduceOp::Sum, copyStrided(values, shape, strides),
                  axesFrom(static_cast<int>(wanted.size()), static_cast<int>(all.size())), false);
  }
};

/// `needed` are the labels that later operands or the result have.
Term contract(const Term& left, const Term& right, const Labels& needed, const Lengths& lengths) {
  Labels batch;
  Labels rows;
  Labels depth;
  Labels columns;
  for (const auto& [label, length] : lengths) {
    const bool inLeft = holds(left.labels, label);
    const bool inRight = holds(right.labels, label);
    if (inLeft && inRight) {
      (holds(needed, label) ? batch : depth) += label;
    } else if ((inLeft || inRight) && holds(needed, label)) {
      (inLeft ? rows : columns) += label;
    }
  }
  const auto count = [&](const Labels& labels) { return elementCount(shapeOf(labels, lengths)); };
  const Tensor product =
      matmul(left.arranged(batch + rows + depth, lengths).reshaped({count(batch), count(rows), count(depth)}),
             right.arranged(batch + depth + columns, lengths)
                 .reshaped({count(batch), count(depth), count(columns)}));
  const Labels labels = batch + rows + columns;
  return {product.reshaped(shapeOf(labels, lengths)), labels};
}

std::vector<Term> termsOf(const std::string& inputs, const Tensors& operands) {
  require(std::ranges::count(inputs, ',') + 1 == operands.size(), "the equation does not have {} operands",
          operands.size());
  std::vector<Term> terms;
  std::size_t start = 0;
  for (const Tensor& operand : operands) {
    const std::string text = inputs.substr(start, inputs.find(',', start) - start);
    start += text.size() + 1;
    terms.push_back(
        {operand, expand(text, ellipsisLabels(operand.rank() - std::ranges::count_if(text, isLetter)))});
    require(terms.back().labels.size() == operand.rank(), "'{}' does not fit a tensor of rank {}", text,
            operand.rank());
  }
  return terms;
}

Lengths lengthsOf(const std::vector<Term>& terms) {
  Lengths lengths;
  for (const Term& term : terms) {
    for (int axis = 0; axis < term.values.rank(); ++axis) {
      std::int64_t& length = lengths.try_emplace(term.labels[axis], 1).first->second;
      length = broadcastShapes({length}, {term.values.dim(axis)})[0];
    }
  }
  return lengths;
}

}  // namespace

Tensor einsum(std::string equation, const Tensors& operands) {
  static_assert(limits::kRank < 'A');
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::string inputs = equation.substr(0, arrow);
  const std::vector<Term> terms = termsOf(inputs, operands);
  const Lengths lengths = lengthsOf(terms);

  Labels broadcast;
  Labels once;
  for (const auto& [label, length] : lengths) {
    if (!isLetter(label)) broadcast.insert(0, 1, label);
    if (isLetter(label) && std::ranges::count(inputs, label) == 1) once += label;
  }
  const Labels output =
      arrow == std::string::npos ? broadcast + once : expand(equation.substr(arrow + 2), broadcast);
  for (const char label : output) {
    require(lengths.contains(label) && std::ranges::count(output, label) == 1,
            "the equation's result has '{}' twice, or no operand has it", label);
  }
  Term result = terms[0];
  for (std::size_t next = 1; next < terms.size(); ++next) {
    Labels needed = output;
    for (std::size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].labels;
    result = contract(result, terms[next], needed, lengths);
  }
  return result.arranged(output, lengths);
}

}  // namespace ql
