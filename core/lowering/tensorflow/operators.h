#pragma once

#include <map>

#include "core/lowering/canonical_steps.h"

/// The table of TensorFlow's operators. Each family keeps its rows in its own file.
namespace ql::tf {

/// `out` takes the node's first result. It is a temporary where the deploy form rounds that result.
using Lowering = std::function<void(NodeLowering& n, SlotId out)>;
using OperatorTable = std::map<std::string, Lowering>;

OperatorTable elementwiseOperators();
OperatorTable layerOperators();
OperatorTable movingOperators();
OperatorTable quantizingOperators();
OperatorTable shapeOperators();

/// By the attribute `data_format`.
Layout layoutOf(NodeLowering& n);
/// The element type that an attribute names.
DType typeIn(NodeLowering& n, const std::string& attribute, DType fallback);
/// The value of an input that must be one constant number.
std::int64_t constantInteger(NodeLowering& n, std::size_t input);

}  // namespace ql::tf
