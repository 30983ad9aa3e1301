#pragma once

#include <exception>
#include <string>

namespace ql {

/// What to tell the user of an exception that ended their work. The standard library's own are put in words.
std::string failureTextOf(const std::exception& failure);

}  // namespace ql
