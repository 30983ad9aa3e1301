#include "core/formats/gguf/imatrix.h"

#include <QFileInfo>

#include <cmath>

#include "core/base/error.h"
#include "core/formats/gguf/gguf_file.h"
#include "core/tensor/convert.h"
#include "core/tensor/stored_rows.h"

namespace ql {
namespace {

constexpr std::string_view kSumsSuffix = ".in_sum2";

/// An expert that saw no token keeps its zeros.
Tensor meansOf(const std::string& name, const Tensor& sums, const std::vector<double>& counts) {
  require(!counts.empty() && sums.size() > 0 && sums.size() % std::ssize(counts) == 0,
          "the sums and counts of '{}' do not agree", name);
  Tensor means = sums.clone().reshaped({std::ssize(counts), sums.size() / std::ssize(counts)});
  const std::span<float> values = means.mutableValues<float>();
  for (std::int64_t index = 0; index < means.size(); ++index) {
    values[index] /= static_cast<float>(std::max(counts[index / means.dim(1)], 1.0));
    require(std::isfinite(values[index]) && values[index] >= 0, "the sums of '{}' are negative or not finite",
            name);
  }
  return means;
}

Imatrix readGgufImatrix(const Path& path) {
  const GgufFile file(path);
  std::map<std::string, const GgufFile::TensorInfo*> byName;
  for (const GgufFile::TensorInfo& tensor : file.tensors()) byName[tensor.name] = &tensor;
  const auto valuesOf = [&](const std::string& name) {
    require(byName.contains(name) && ggmlTypeOf(byName.at(name)->type) != nullptr,
            "the tensor '{}' is missing", name);
    const GgufFile::TensorInfo& tensor = *byName.at(name);
    return toFloat(packedBlocks(*ggmlTypeOf(tensor.type), tensor.shape, tensor.bytes));
  };
  Imatrix imatrix;
  for (const auto& [name, tensor] : byName) {
    if (!name.ends_with(kSumsSuffix)) continue;
    const std::string weights = name.substr(0, name.size() - kSumsSuffix.size());
    imatrix[weights] = meansOf(weights, valuesOf(name), valuesOf(weights + ".counts").toDoubles());
  }
  return imatrix;
}

/// A count, then for each entry its name, a number of calls and a list; every length is an int32.
Imatrix readOlderImatrix(const Path& path) {
  const OpenFile file(path);
  std::int64_t position = 0;
  const auto take = [&](std::int64_t length) {
    return file.read(std::exchange(position, position + length), length);
  };
  const auto number = [&] { return unpack(DType::Int32, {}, take(4)).toInts()[0]; };
  Imatrix imatrix;
  for (std::int64_t left = number(); left > 0; --left) {
    const std::string name(take(number()).text());
    const auto calls = static_cast<double>(number());
    const std::int64_t count = number();
    imatrix[name] = meansOf(name, unpack(DType::Float32, {count}, take(4 * count)), {calls});
  }
  return imatrix;
}

}  // namespace

Imatrix readImatrix(const Path& path) {
  return inContext(path, [&] {
    require(!readFileStart(path, 1).empty() && looksLikeImatrix(path),
            "this is not an importance matrix of llama-imatrix");
    return isGgufFile(path) ? readGgufImatrix(path) : readOlderImatrix(path);
  });
}

bool looksLikeImatrix(const Path& path) {
  if (!QFileInfo(QString::fromStdString(path)).isFile()) return false;
  if (isGgufFile(path)) {
    const GgufFile file(path);
    return std::ranges::any_of(file.tensors(),
                               [](const auto& tensor) { return tensor.name.ends_with(kSumsSuffix); });
  }
  constexpr std::size_t kNameStart = 8;
  const std::string start = readFileStart(path, 256);
  if (start.size() <= kNameStart || start.substr(5, 3) != std::string(3, '\0')) return false;
  return start.substr(kNameStart, static_cast<std::uint8_t>(start[4])).ends_with(".weight");
}

}  // namespace ql
