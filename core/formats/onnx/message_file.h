#pragma once

#include "core/base/files.h"

namespace google::protobuf {
class MessageLite;
}

namespace ql {

/// Parses piece by piece, so that the file is never in memory beside the message.
/// False when the content is no such message. Throws when the file cannot be read.
bool parseMessageFile(const Path& path, google::protobuf::MessageLite& message);

std::int64_t sizeOfFile(const Path& path);

}  // namespace ql
