#include "core/stats/error_map.h"

#include <cmath>

#include "tests/support/support.h"

namespace ql::test {
namespace {

TEST(ErrorMap, AgreesWithPlainLoopsInBothLayouts) {
  std::mt19937 random(3);
  for (int round = 0; round < 20; ++round) {
    const std::int64_t rows = randomBetween(random, 2, 9);
    const std::int64_t columns = randomBetween(random, 2, 9);
    const std::int64_t channels = randomBetween(random, 1, 5);
    const bool channelsLast = round % 2 == 1;
    const Shape shape = channelsLast ? Shape{2, rows, columns, channels} : Shape{2, channels, rows, columns};
    std::vector maps(2, ErrorMap(shape, channelsLast ? 3 : 1));
    std::vector<double> squares(rows * columns);
    for (ErrorMap& map : maps) {
      const Tensor errors = randomFloats(random, shape);
      map.add(Tensor::zeros(DType::Float32, shape), errors);
      for (std::int64_t index = 0; index < errors.size(); ++index)
        squares[(channelsLast ? index / channels : index) % (rows * columns)] +=
            std::pow(errors.values<float>()[index], 2);
    }
    maps[0].merge(maps[1]);
    for (std::int64_t cell = 0; cell < rows * columns; ++cell)
      EXPECT_NEAR(maps[0].errorAt(cell / columns, cell % columns), std::sqrt(squares[cell] / 4 / channels),
                  1e-5);
  }
}

TEST(ErrorMap, AListOfScoresHasNone) {
  ErrorMap map({1, 10}, 1);
  map.add(Tensor::zeros(DType::Float32, {1, 10}), Tensor::filled(DType::Float32, {1, 10}, 1));
  EXPECT_EQ(map.samples(), 0);
}

}  // namespace
}  // namespace ql::test
