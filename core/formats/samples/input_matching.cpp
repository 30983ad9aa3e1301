#include "core/formats/samples/input_matching.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/formats/samples/array_roles.h"
#include "core/formats/samples/sample_files.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

const StoredArray* arrayNamed(const std::vector<StoredArray>& arrays, const std::string& name) {
  auto found = std::ranges::find(arrays, name, &StoredArray::name);
  if (found == arrays.end()) {
    found = std::ranges::find(arrays, plainInputName(name),
                              [](const StoredArray& array) { return plainInputName(array.name()); });
  }
  return found != arrays.end() ? &*found : nullptr;
}

/// Null if there is none, or if another input that lacks its array could take it as well.
const StoredArray* onlyArrayThatFits(const std::vector<StoredArray>& arrays, const Value& input,
                                     const Graph& graph, const Path& path) {
  const std::vector<const StoredArray*> fitting = arraysThatFit(arrays, input, graph);
  if (fitting.empty() || fitting[0]->name().empty()) return nullptr;
  if (fitting.size() > 1) {
    fail("{}: the arrays '{}' and '{}' both fit the input '{}'. Save the one to use under that name", path,
         fitting[0]->name(), fitting[1]->name(), input.name);
  }
  for (const ValueId id : graph.inputs) {
    const Value& other = graph.values[id];
    if (&other != &input && arrayNamed(arrays, other.name) == nullptr &&
        arraysThatFit(arrays, other, graph) == fitting)
      return nullptr;
  }
  return fitting[0];
}

/// Compares the last `count` axes of both.
bool endsAlike(const Shape& shape, const DeclaredShape& declared, std::size_t count) {
  return shape.size() >= count && declared.size() >= count &&
         std::equal(shape.end() - count, shape.end(), declared.end() - count,
                    [](std::int64_t length, const Dimension& wanted) {
                      return wanted.length < 0 || wanted.length == length;
                    });
}

std::string likelyCause(const Shape& shape, const DeclaredShape& declared) {
  const std::size_t rank = declared.size();
  if (rank < 2) return {};
  const std::size_t sampleRank = rank - 1;
  if (sampleRank >= 2 && shape.size() >= sampleRank) {
    Shape moved = shape;
    std::rotate(moved.end() - sampleRank, moved.end() - 1, moved.end());
    if (!endsAlike(shape, declared, sampleRank) && endsAlike(moved, declared, sampleRank)) {
      return tr(
          "The array seems to have its channels last (NHWC), and the model takes them first (NCHW): "
          "transpose it.");
    }
    moved = shape;
    std::rotate(moved.end() - sampleRank, moved.end() - sampleRank + 1, moved.end());
    if (!endsAlike(shape, declared, sampleRank) && endsAlike(moved, declared, sampleRank)) {
      return tr(
          "The array seems to have its channels first (NCHW), and the model takes them last (NHWC): "
          "transpose it.");
    }
  }
  if (endsAlike(shape, declared, sampleRank)) {
    if (shape.size() < rank) return tr("The batch axis is missing.");
    return shape.size() > rank ? tr("The array has more axes than the model takes.")
                               : tr("The model's batch size is fixed.");
  }
  std::int64_t sampleSize = 1;
  for (std::size_t axis = 1; axis < rank; ++axis) {
    if (declared[axis].length < 0 || __builtin_mul_overflow(sampleSize, declared[axis].length, &sampleSize))
      sampleSize = 0;
  }
  if (!shape.empty() && sampleSize > 0 && productOf(shape, 1, shape.size()) == sampleSize) {
    return tr("Each sample has the right number of values: reshape it.");
  }
  if (rank == 4 && shape.size() == 4) {
    for (const std::size_t axis : {1, 3}) {
      if (declared[axis].length < 1 || declared[axis].length > 4) continue;
      if (declared[axis].length == shape[axis])
        return tr("The images have another size than the model takes: resize them.");
      if (shape[axis] <= 4) return tr("The images have another number of channels than the model takes.");
    }
  }
  if (rank == 2 && shape.size() == 2)
    return tr("If these are sequences, pad or cut them to the model's length.");
  return {};
}

}  // namespace

std::string describeInput(const Value& input) {
  std::vector<std::string> facts;
  if (input.type) facts.emplace_back(nameOf(*input.type));
  if (input.shape) facts.push_back(formatShape(*input.shape));
  return facts.empty() ? fmt::format("'{}'", input.name)
                       : fmt::format("'{}' ({})", input.name, join(facts, ", "));
}

std::string describeInputs(const Graph& graph) {
  std::vector<std::string> inputs;
  inputs.reserve(graph.inputs.size());
  for (const ValueId input : graph.inputs) inputs.push_back(describeInput(graph.values[input]));
  return join(inputs, ", ");
}

std::vector<StoredArray> arraysForInputs(const std::vector<StoredArray>& arrays, const Graph& graph,
                                         const Path& path) {
  std::vector<StoredArray> chosen;
  for (const ValueId id : graph.inputs) {
    const Value& input = graph.values[id];
    const StoredArray* array = arrayNamed(arrays, input.name);
    if (array == nullptr) array = arrayNamed(arrays, fmt::format("arr_{}", chosen.size()));
    if (array == nullptr && arrays.size() == 1 && graph.inputs.size() == 1 && !isLabelsName(arrays[0].name()))
      array = arrays.data();
    if (array == nullptr) array = onlyArrayThatFits(arrays, input, graph, path);
    if (array == nullptr) {
      require(arrays.size() != 1 || !arrays[0].name().empty(),
              "{}: this is one array, but the model takes {}. Save them under these names in an .npz file",
              path, describeInputs(graph));
      std::vector<std::string> held;
      held.reserve(arrays.size());
      for (const StoredArray& other : arrays)
        held.push_back(fmt::format("'{}' ({})", other.name(), formatShape(other.shape())));
      fail("{}: there is no array named '{}'. The file holds {}, and the model takes {}", path, input.name,
           join(held, ", "), describeInputs(graph));
    }
    chosen.push_back(*array);
  }
  // One more may be the labels.
  require(arrayNamed(chosen, "arr_0") == nullptr ||
              arrayNamed(arrays, fmt::format("arr_{}", chosen.size() + 1)) == nullptr,
          "{}: this holds {} arrays without names, but the model takes {}. Stack the samples of each input "
          "into one array",
          path, arrays.size(), describeInputs(graph));
  return chosen;
}

std::string_view plainInputName(std::string_view name) {
  constexpr std::string_view kSignature = "serving_default_";
  if (name.starts_with(kSignature)) name.remove_prefix(kSignature.size());
  if (name.ends_with(":0")) name.remove_suffix(2);
  return name;
}

bool takesCodes(const Graph& graph, const Value& input) {
  if (!input.type || !isInteger(*input.type) || infoOf(*input.type).bits > 16) return false;
  return input.quantization || std::ranges::any_of(input.consumers, [&](NodeId consumer) {
           const std::string& op = graph.nodes[consumer].op;
           return op.starts_with("Dequantize") || op.starts_with("QLinear");
         });
}

bool fitsShape(const Shape& shape, const Value& input) {
  return !input.shape ||
         (shape.size() == input.shape->size() && endsAlike(shape, *input.shape, shape.size()));
}

void failOnShape(const Shape& shape, const Value& input) {
  const std::string mismatch =
      tr("the shape {} does not fit the model's input {}.", formatShape(shape), describeInput(input));
  const std::string cause = likelyCause(shape, input.shape.value_or(DeclaredShape{}));
  throw Error(cause.empty() ? mismatch : mismatch + ' ' + cause);
}

Tensor toInputType(const Tensor& tensor, const Value& input) {
  if (!input.type || tensor.type() == *input.type) return tensor;
  if (!isFloat(*input.type)) {
    const DTypeInfo& info = infoOf(*input.type);
    for (const double value : tensor.toDoubles()) {
      require(value == std::floor(value) && value >= info.lowest && value <= info.highest,
              "the value {:g} does not fit the model's input {}", value, describeInput(input));
    }
  }
  return cast(tensor, *input.type);
}

}  // namespace ql
