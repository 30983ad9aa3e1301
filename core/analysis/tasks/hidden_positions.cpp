#include "core/analysis/tasks/hidden_positions.h"

#include <algorithm>

#include "core/formats/samples/free_dimensions.h"
#include "core/kernels/moving/movement.h"

namespace ql {

HiddenPositions::HiddenPositions(const Graph& graph, const Tensors& inputs) {
  for (std::size_t index = 0; index < inputs.size() && hidden_ == 0; ++index) {
    const Tensor& mask = inputs[index];
    const std::string& name = graph.values[graph.inputs[index]].name;
    // A mask of padding has its ones where others have their zeros.
    if (mask.rank() != 2 || !mentions(name, "mask") || mentions(name, "pad")) continue;
    const std::vector<double> flags = mask.toDoubles();
    Ints shown;
    for (std::int64_t offset = 0; offset < mask.size(); ++offset) {
      if (flags[offset] == 1) shown.push_back(offset);
    }
    const std::int64_t zeros = std::ranges::count(flags, 0.0);
    if (shown.empty() || zeros + std::ssize(shown) != mask.size()) continue;
    shape_ = mask.shape();
    shown_ = Tensor::list(shown);
    hidden_ = zeros;
  }
}

Tensor HiddenPositions::dropFromTokens(const Tensor& tokens) const {
  return hidden_ > 0 && tokens.shape() == shape_ ? gather(tokens.reshaped({1, tokens.size()}), shown_, 1, 0)
                                                 : tokens;
}

Tensor HiddenPositions::dropFrom(const Tensor& tensor) const {
  if (hidden_ == 0 || tensor.rank() < 3 || tensor.dim(0) != shape_[0]) return tensor;
  const auto counts = [&](int axis) { return tensor.dim(axis) == shape_[1]; };
  if (tensor.rank() == 3 && counts(1))
    return gather(tensor.reshaped({1, shape_[0] * shape_[1], tensor.dim(2)}), shown_, 1, 0);
  if (tensor.rank() != 4 || shape_[0] != 1) return tensor;
  // Attention's scores have positions twice. Anything else with two such axes is ambiguous.
  if (counts(2) && counts(3)) return gather(gather(tensor, shown_, 2, 0), shown_, 3, 0);
  if (std::ranges::count(tensor.shape(), shape_[1]) != 1) return tensor;
  return gather(tensor, shown_, std::ranges::find(tensor.shape(), shape_[1]) - tensor.shape().begin(), 0);
}

}  // namespace ql
