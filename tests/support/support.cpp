#include "tests/support/support.h"

#include <QDir>
#include <QTemporaryDir>

#include <cmath>

#include "core/base/error.h"
#include "core/tensor/convert.h"

namespace ql::test {

Path sourcePath(const std::string& relative) {  // Under Wine, the root has no drive yet.
  return QFileInfo(QUANTLENS_SOURCE_DIR).absoluteFilePath().toStdString() + "/" + relative;
}

Scratch::Scratch()
    : folder_(std::make_unique<QTemporaryDir>(QDir::temp().filePath("quantlens modèles XXXXXX"))) {}
Scratch::~Scratch() = default;

Path Scratch::path(const std::string& name) const { return folder_->path().toStdString() + "/" + name; }

Path Scratch::write(const std::string& name, std::string_view content) const {
  QDir().mkpath(QString::fromStdString(folderOf(path(name))));
  writeFileAtomically(path(name), content);
  return path(name);
}

Tensor randomFloats(std::mt19937& random, const Shape& shape, float lowest, float highest) {
  Tensor tensor(DType::Float32, shape);
  for (float& value : tensor.mutableValues<float>())
    value = std::uniform_real_distribution(lowest, highest)(random);
  return tensor;
}

Tensor randomIntegers(std::mt19937& random, DType type, const Shape& shape, std::int64_t lowest,
                      std::int64_t highest) {
  Tensor tensor(DType::Int64, shape);
  for (std::int64_t& value : tensor.mutableValues<std::int64_t>())
    value = randomBetween(random, lowest, highest);
  return cast(tensor, type);
}

std::int64_t randomBetween(std::mt19937& random, std::int64_t lowest, std::int64_t highest) {
  return std::uniform_int_distribution(lowest, highest)(random);
}

testing::AssertionResult isClose(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (!actual || actual.shape() != expected.shape()) {
    return testing::AssertionFailure()
           << "shape " << formatShape(actual.shape()) << ", expected " << formatShape(expected.shape());
  }
  const std::vector<double> got = actual.toDoubles();
  const std::vector<double> want = expected.toDoubles();
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool same = got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]));
    const bool near =
        std::isfinite(want[i]) && std::abs(got[i] - want[i]) <= tolerance * (1 + std::abs(want[i]));
    if (!same && !near)
      return testing::AssertionFailure() << "element " << i << " is " << got[i] << ", expected " << want[i];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult failsWith(const std::function<void()>& work, const std::string& fragment) {
  try {
    work();
  } catch (const Error& error) {
    if (std::string(error.what()).find(fragment) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace ql::test
