#pragma once

#include <functional>
#include <vector>

#include "core/base/files.h"

namespace ql {

/// True for "-" and the names that the system has for it.
bool isStandardOutput(const Path& output);

/// Throws if a file cannot be written there, or if that would replace one of `inputs`.
void checkOutputPath(const Path& output, const std::vector<Path>& inputs);

/// True when both lead to one place, whether or not a file is there yet.
bool isSameOutput(const Path& first, const Path& second);

/// Holds back an interrupt until `write` has put its file in place or removed it, and then ends the program.
void writeUninterrupted(const Path& output, const std::function<void()>& write);

/// A reader that has seen enough and closed the pipe, as `head` does, is no failure. False on any other.
bool writeToStandardOutput(std::string_view text);

}  // namespace ql
