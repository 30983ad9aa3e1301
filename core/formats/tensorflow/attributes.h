#pragma once

#include <unordered_map>

#include "core/graph/graph.h"
#include "tensorflow.pb.h"

namespace ql::tf {

/// Nothing for strings, handles and complex numbers.
std::optional<DType> elementTypeOf(DataType type);
/// As numpy spells it, where it has the type: "float32", "string".
std::string typeNameOf(DataType type);
/// Nothing when the rank is unknown.
std::optional<DeclaredShape> declaredShapeIn(const TensorShape& shape);
/// Throws unless every dimension is known.
Shape knownShapeIn(const TensorShape& shape);

/// Turns the attributes of one file into the graph's own.
class AttributeReader {
 public:
  /// Throws Unsupported for an element type that we cannot hold.
  Tensor tensor(const TensorProto& proto);
  /// Types, shapes and functions become their names.
  Attribute attribute(const AttrValue& value);

 private:
  Tensor decode(const TensorProto& proto);

  std::unordered_map<const TensorProto*, Tensor> decoded_;  ///< Each call of a function meets its constants.
  std::int64_t repeatedBytes_ = 0;
};

}  // namespace ql::tf
