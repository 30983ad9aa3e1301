#pragma once

#include <memory>
#include <optional>

namespace ql {

/// An optional value that takes one pointer's room while it is absent. For what few items of a long list
/// have.
template <class T>
class Boxed {
 public:
  Boxed() = default;
  Boxed(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Boxed(std::optional<T> value) : Boxed(value ? Boxed(*std::move(value)) : Boxed()) {}
  Boxed(const Boxed& other) : Boxed(other ? Boxed(*other) : Boxed()) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(const Boxed& other) {
    if (this != &other) *this = Boxed(other);
    return *this;
  }
  Boxed& operator=(Boxed&&) noexcept = default;
  ~Boxed() = default;

  explicit operator bool() const { return value_ != nullptr; }
  const T* get() const { return value_.get(); }
  const T& operator*() const { return *value_; }
  T& operator*() { return *value_; }
  const T* operator->() const { return get(); }
  T* operator->() { return value_.get(); }
  std::optional<T> copy() const { return value_ ? std::optional(*value_) : std::nullopt; }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace ql
