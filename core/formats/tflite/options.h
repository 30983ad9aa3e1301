#pragma once

#include "core/formats/tflite/verified_file.h"
#include "core/graph/graph.h"

namespace ql::tflite {

/// Adds the operator's options to the node's attributes. What cannot be read becomes an attribute
/// too, one that no lowering knows, so that the node is unsupported.
void readOptions(VerifiedFile& source, const file::Operator& op, Node& node);

/// A copy of the operator's built-in options, as far as our schema knows them; null if it has none.
flatbuffers::Offset<void> copyOptions(flatbuffers::FlatBufferBuilder& builder, const file::Operator& op);

}  // namespace ql::tflite
