#pragma once

#include <stdexcept>
#include <string>

#include "core/base/text.h"

namespace ql {

/// Something wrong with what the user gave us. The message is fit to show.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, bool forMemory = false)
      : std::runtime_error(message), forMemory_(forMemory) {}

  /// Memory was short. That says nothing about a file, so nothing may be concluded from it.
  bool forMemory() const { return forMemory_; }

 private:
  bool forMemory_;
};

/// Valid as far as we can tell, but beyond what QuantLens does.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// Not an Error, so that code which recovers from errors lets it pass.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

template <class... Args>
[[noreturn]] void fail(const char* message, const Args&... arguments) {
  throw Error(tr(message, arguments...));
}

template <class... Args>
[[noreturn]] void refuse(const char* message, const Args&... arguments) {
  throw Unsupported(tr(message, arguments...));
}

template <class... Args>
void require(bool condition, const char* message, const Args&... arguments) {
  if (!condition) [[unlikely]]
    fail(message, arguments...);
}

/// Runs `work`, and puts `place` in front of the message of any Error it throws.
template <class Work>
auto inContext(const std::string& place, Work&& work) {
  try {
    return work();
  } catch (const Unsupported& error) {
    throw Unsupported(place + ": " + error.what());
  } catch (const Error& error) {
    throw Error(place + ": " + error.what(), error.forMemory());
  }
}

}  // namespace ql
