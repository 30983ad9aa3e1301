#pragma once

#include <functional>
#include <optional>
#include <random>
#include <string>

#include "core/tensor/shape.h"

namespace ql::fuzz {

/// Random choices that lean to the values which code gets wrong.
class Dice {
 public:
  using ChangeBytes = std::function<void(std::string&)>;
  /// libFuzzer brings its own way to change bytes. The default replaces one.
  explicit Dice(unsigned seed, ChangeBytes changeBytes = {});

  std::size_t below(std::size_t count) { return random_() % count; }
  bool percent(std::size_t chance) { return below(100) < chance; }
  template <class List>
  auto& oneOf(List& list) {
    return list[below(std::size(list))];
  }

  std::int64_t integerNear(std::int64_t old);
  double realNear(double old);
  void changeBytes(std::string& bytes);
  /// Replaces one little-endian number of `width` bytes, or all of them.
  void changeElement(std::string& bytes, std::size_t width, bool isReal);

 private:
  std::mt19937 random_;
  ChangeBytes changeBytes_;
};

/// The number of elements, if a tensor of that shape is small enough to put in a case.
std::optional<std::int64_t> smallCountOf(const Shape& shape);

template <class List>
void repeatTo(List& list, std::size_t size) {
  const std::size_t period = list.size();
  list.resize(size);
  for (std::size_t index = period; period > 0 && index < size; ++index) list[index] = list[index - period];
}

}  // namespace ql::fuzz
