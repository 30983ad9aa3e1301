#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <random>

#include "core/base/files.h"
#include "core/base/id.h"
#include "core/tensor/tensor.h"

class QTemporaryDir;

namespace ql {

template <class Tag>
void PrintTo(Id<Tag> id, std::ostream* out) {
  *out << id.index();
}

}  // namespace ql

namespace ql::test {

/// A file of the project, by its path from the root.
Path sourcePath(const std::string& relative);

/// A folder that is removed afterwards. Its name has a space and an accent, as users' folders do.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Path path(const std::string& name) const;
  Path write(const std::string& name, std::string_view content) const;

 private:
  std::unique_ptr<QTemporaryDir> folder_;
};

Tensor randomFloats(std::mt19937& random, const Shape& shape, float lowest = -1, float highest = 1);
Tensor randomIntegers(std::mt19937& random, DType type, const Shape& shape, std::int64_t lowest,
                      std::int64_t highest);
std::int64_t randomBetween(std::mt19937& random, std::int64_t lowest, std::int64_t highest);

/// Same shape, and each value within `tolerance` times (1 + the expected magnitude). NaN equals NaN.
testing::AssertionResult isClose(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5);

/// `work` throws an Error whose message holds `fragment`.
testing::AssertionResult failsWith(const std::function<void()>& work, const std::string& fragment);

}  // namespace ql::test
