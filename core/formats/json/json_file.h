#pragma once

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/tensor/tensor.h"

/// JSON as other tools write it.
namespace ql {

/// Keys keep their order.
using ForeignJson = nlohmann::ordered_json;

/// '{' or '[', if the text starts with that after white space; else 0.
char jsonOpeningOf(std::string_view text);
/// Takes a bare NaN or Infinity, as Python and C++ streams write them, as a string. Throws on damage.
ForeignJson parseForeignJson(std::string_view text);

/// Also from a string.
double jsonNumber(const ForeignJson& value);
/// A number, or lists of them nested evenly, as float32.
Tensor jsonNumbers(const ForeignJson& value);

/// Runs `work`, and turns a missing key or a value of the wrong type into an Error about `place`.
template <class Work>
auto inJson(const std::string& place, Work&& work) {
  return inContext(place, [&] {
    try {
      return work();
    } catch (const nlohmann::json::exception& error) {
      const std::string_view message = error.what();
      throw Error(std::string(message.substr(message.find("] ") + 2)));
    }
  });
}

}  // namespace ql
