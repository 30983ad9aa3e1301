#pragma once

#include "core/base/files.h"

namespace google::protobuf {
class MessageLite;
}

namespace onnx {
class ModelProto;
}

namespace ql {

/// Parses piece by piece, so that the file is never in memory beside the message.
/// False when the content is no such message. Throws when the file cannot be read.
bool parseMessageFile(const Path& path, google::protobuf::MessageLite& message);

/// The same for a model, whose graph is parsed in stretches on the crew's threads.
bool parseModelFile(const Path& path, onnx::ModelProto& model);

std::int64_t sizeOfFile(const Path& path);

}  // namespace ql
