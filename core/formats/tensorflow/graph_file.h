#pragma once

#include <memory>

#include "core/base/files.h"
#include "tensorflow.pb.h"

namespace ql::tf {

/// Any of TensorFlow's graph files, seen as a MetaGraph.
struct GraphFile {
  std::string container;  ///< "GraphDef", "MetaGraph" or "SavedModel".
  std::int64_t bytes = 0;
  std::shared_ptr<MetaGraphDef> meta;
};

bool isGraphFile(const Path& path);
GraphFile readGraphFile(const Path& path);

/// False if the bytes are damaged. Unlike protobuf's own call, it prints nothing.
bool parseQuietly(std::string_view bytes, google::protobuf::Message& message);

}  // namespace ql::tf
