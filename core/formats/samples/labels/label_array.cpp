#include "core/formats/samples/labels/label_array.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace ql {

Ints labelsFromArray(const StoredArray& array, std::int64_t rows) {
  const Shape& shape = array.shape();
  const std::int64_t count = elementCount(shape);
  const std::int64_t width = shape.size() < 2 || count == rows ? 1 : shape.back();
  require(count > 0 && (shape.size() <= 2 || count == rows * width),
          "labels are a list of numbers, but this array has the shape {}", formatShape(shape));
  const std::vector<double> values = array.read().toDoubles();
  Ints labels;
  for (auto row = values.begin(); row != values.end(); row += width) {
    const auto top = std::max_element(row, row + width);
    const bool isClass = width == 1 ? *top == std::floor(*top) && std::abs(*top) <= INT32_MAX
                                    : *top == 1 && std::count(row, row + width, 0.0) == width - 1;
    require(isClass, "row {} is neither the number of a class nor one-hot", labels.size());
    labels.push_back(width == 1 ? static_cast<std::int64_t>(*top) : top - row);
  }
  return labels;
}

}  // namespace ql
