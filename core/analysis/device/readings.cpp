#include "core/analysis/device/readings.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <set>

#include <numeric>
#include "core/kernels/moving/movement.h"
#include "core/kernels/rounding/quantize.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// A reading fits below this noise, and is clearly the best if the next has that many times as much.
constexpr double kFittingNoise = 0.5;
constexpr double kClearLead = 1.5;

Shape storedShapeOf(const Shape& shape, std::optional<Layout> layout) {
  if (!layout) return shape;
  Shape stored;
  for (const std::int64_t axis : orderFor(*layout, static_cast<int>(shape.size())))
    stored.push_back(shape[axis]);
  return stored;
}

Shape longAxesOf(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool statesShape(const Tensor& stored, Shape shape, std::int64_t rows) {
  Shape stacked = shape;
  stacked.insert(stacked.begin(), rows);
  if (!shape.empty()) shape[0] *= rows;
  return longAxesOf(stored.shape()) == longAxesOf(stacked) || longAxesOf(stored.shape()) == longAxesOf(shape);
}

std::vector<std::optional<Layout>> possibleLayouts(const Tensor& stored, const Shape& shape,
                                                   bool keepsLayout) {
  std::vector<std::optional<Layout>> all{std::nullopt};
  if (shape.size() >= 3) {
    const auto moves = [&](std::size_t axis) {
      return shape[axis] > 1 && productOf(shape, 1, shape.size()) > shape[axis];
    };
    if (moves(1)) all.emplace_back(Layout::ChannelsLast);
    if (moves(shape.size() - 1) && (shape.size() > 3 || all.size() == 1))
      all.emplace_back(Layout::ChannelsFirst);
  }
  const std::int64_t rows = stored.size() / elementCount(shape);
  std::vector<std::optional<Layout>> stated;
  for (const std::optional<Layout> layout : all) {
    if (stored.rank() > 1 && statesShape(stored, storedShapeOf(shape, layout), rows))
      stated.push_back(layout);
  }
  if (!stated.empty()) all = stated;
  if (keepsLayout) all.resize(1);
  return all;
}

struct Moments {
  double count = 0;
  double actual = 0;
  double expected = 0;
  double actualSquares = 0;
  double expectedSquares = 0;
  double products = 0;
  double noise = 0;

  Moments(const Tensor& expectedValues, const Tensor& actualValues) {
    const std::span<const float> given = actualValues.values<float>();
    for (std::size_t at = 0; const double value : expectedValues.values<float>()) {
      const double other = given[at++];
      if (!std::isfinite(value)) continue;
      count += 1;
      actual += other;
      expected += value;
      actualSquares += other * other;
      expectedSquares += value * value;
      products += other * value;
      noise += (other - value) * (other - value);
    }
  }

  double relativeNoise() const {
    const double variance = expectedSquares - expected * expected / count;
    if (noise == 0) return 0;
    const double ratio = noise / (variance > 0 ? variance : expectedSquares);
    return std::isnan(ratio) ? HUGE_VAL : ratio;
  }
};

std::optional<Quantization> fittedScaleOf(const Tensor& expected, const Tensor& codes, bool powerOfTwo) {
  const Moments sums(expected, codes);
  double scale = (sums.count * sums.products - sums.actual * sums.expected) /
                 (sums.count * sums.actualSquares - sums.actual * sums.actual);
  if (!std::isfinite(scale) || scale <= 0) return std::nullopt;
  const double zero = powerOfTwo ? 0 : std::round((sums.actual - sums.expected / scale) / sums.count);
  if (powerOfTwo) scale = std::exp2(std::round(std::log2(scale)));
  return Quantization{.scale = Tensor::scalar(static_cast<float>(scale)),
                      .zeroPoint = Tensor::scalar(static_cast<float>(zero))};
}

/// Runtimes move signed codes to an unsigned type, and back, by half the range.
Quantization codesHeldAs(Quantization codes, DType type) {
  const DTypeInfo& held = infoOf(type);
  const DTypeInfo& own = infoOf(codes.grid.codeType);
  if (isFloat(type) || held.bits != own.bits || held.lowest == own.lowest) return codes;
  std::vector<float> zeros(codes.scale.size());
  for (std::size_t index = 0; index < zeros.size(); ++index)
    zeros[index] =
        static_cast<float>(codes.zeroPointAt(static_cast<std::int64_t>(index)) + held.lowest - own.lowest);
  codes.zeroPoint = Tensor::of(codes.scale.shape(), zeros);
  return codes;
}

void addReadings(std::list<ScoredReading>& all, Reading plain, const Tensor& stored, const NamedInDump& named,
                 const DevicePoint& point, const Dump& dump, const Tensor& expected, std::int64_t row) {
  const auto score = [&](const Reading& reading) {
    return ScoredReading{reading,
                         Moments(expected, reading.apply(stored, expected.shape(), row)).relativeNoise()};
  };
  const Tensor values = plain.apply(stored, expected.shape(), row);
  const bool real = isFloat(stored.type()) || point.isWhole;
  if (real) all.push_back(score(plain));
  // JSON has codes as plain numbers.
  const bool whole =
      std::ranges::all_of(values.values<float>(), [](float value) { return value == std::rint(value); });
  if (point.isWhole || !whole) return;
  if (named.codes) {
    require(real || infoOf(stored.type()).bits >= named.codes->grid.bits(),
            "It holds {} values, which are too narrow for the codes of {}.", nameOf(stored.type()),
            named.codes->grid.typeName());
    plain.codes = codesHeldAs(*named.codes, stored.type());
    if (const ScoredReading scored = score(plain); !real || scored.noise < kFittingNoise)
      all.push_back(scored);
  } else if (!real) {
    plain.codes = fittedScaleOf(expected, values, dump.powersOfTwo);
    plain.fitted = true;
    require(plain.codes && score(plain).noise < kFittingNoise,
            "It holds codes whose scale no file states, and none fits the model's values.");
    all.push_back(score(plain));
  }
}

using ReadingKind = std::pair<DType, bool>;
ReadingKind kindOf(const Reading& reading) { return {reading.type, reading.codes.has_value()}; }

bool isClear(const std::vector<ScoredReading>& readings) {
  return readings[0].noise < kFittingNoise &&
         (readings.size() == 1 || readings[1].noise > kClearLead * readings[0].noise);
}

}  // namespace

Tensor Reading::apply(const Tensor& stored, const Shape& shape, std::int64_t row) const {
  const std::int64_t count = elementCount(shape);
  require(count > 0 && stored.size() % count == 0 && row < stored.size() / count,
          "It holds {} values, but the tensor has {} ({}).", stored.size(), count, formatShape(shape));
  Tensor values =
      stored.reshaped({stored.size() / count, count}).row(row).reshaped(storedShapeOf(shape, storedAs));
  if (storedAs) {
    const Layout back = storedAs == Layout::ChannelsLast ? Layout::ChannelsFirst : Layout::ChannelsLast;
    values = transpose(values, orderFor(back, values.rank()));
  }
  return codes ? dequantize(values, *codes) : toFloat(values);
}

std::vector<ScoredReading> possibleReadings(const NamedInDump& named, const DevicePoint& point,
                                            const Dump& dump, const Tensor& expected, BatchPlace place) {
  std::list<ScoredReading> all;
  std::string firstTrouble;
  const std::vector<DType>& types = named.tensor.types;
  for (const DType type : types.empty() ? std::vector{DType::Float32} : types) {
    const auto attempt = [&](const auto& work) {
      try {
        work();
      } catch (const Error& error) {
        if (error.forMemory()) throw;
        if (firstTrouble.empty()) firstTrouble = error.what();
      }
    };
    attempt([&] {
      const Tensor stored = named.tensor.read(type);
      require(expected.size() > 0 && stored.size() == expected.size() * place.rows,
              "It holds {} {} values, but the tensor has {} ({}).", stored.size(), nameOf(stored.type()),
              expected.size() * place.rows, formatShape(expected.shape()));
      for (const std::optional<Layout> layout : possibleLayouts(stored, expected.shape(), dump.keepsLayout)) {
        attempt([&] {
          addReadings(all, {.type = stored.type(), .storedAs = layout}, stored, named, point, dump, expected,
                      place.row);
        });
      }
    });
  }
  if (all.empty()) throw Error(firstTrouble);
  all.sort(
      [](const ScoredReading& first, const ScoredReading& second) { return first.noise < second.noise; });
  return {all.begin(), all.end()};
}

std::map<int, ChosenReading> chooseReadings(const std::map<int, std::vector<ScoredReading>>& possible) {
  std::map<ReadingKind, int> ofKind;
  std::map<std::optional<Layout>, int> ofLayout;
  for (const auto& [point, readings] : possible) {
    if (!isClear(readings)) continue;
    const Reading& best = readings[0].reading;
    ++ofKind[kindOf(best)];
    if (std::ranges::any_of(
            readings, [&](const ScoredReading& other) { return other.reading.storedAs != best.storedAs; }))
      ++ofLayout[best.storedAs];
  }
  std::map<int, ChosenReading> chosen;
  for (auto [point, readings] : possible) {
    const bool clear = isClear(readings);
    const bool hadChoice = readings.size() > 1;
    const auto votes = [&](const ScoredReading& each) {
      return std::pair(ofKind[kindOf(each.reading)], ofLayout[each.reading.storedAs]);
    };
    if (!clear) {
      const auto most = votes(*std::ranges::max_element(readings, {}, votes));
      std::erase_if(readings, [&](const ScoredReading& each) { return votes(each) != most; });
    }
    // Two that give the same values, as for a tensor of zeros, are no choice.
    const bool leads =
        readings.size() == 1 || readings[0].noise == 0 || readings[1].noise > kClearLead * readings[0].noise;
    if (clear || leads)
      chosen[point] = {readings[0].reading, readings[0].reading.fitted || (hadChoice && !clear)};
  }
  return chosen;
}

bool isRearranged(const Tensor& expected, const Tensor& actual, double step) {
  // A few wrong values leave the sorted lists alike too.
  constexpr double kLeastMovedShare = 0.05;
  const auto given = expected.values<float>();
  const double moved = std::transform_reduce(
      given.begin(), given.end(), actual.values<float>().begin(), 0.0, std::plus(),
      [step](float first, float second) { return std::abs(first - second) > step / 2 ? 1.0 : 0.0; });
  if (moved < kLeastMovedShare * static_cast<double>(given.size())) return false;
  Sided<Tensor> sorted{expected.clone(), actual.clone()};
  for (const Side side : kSides) {
    const std::span<float> values = sorted[side].mutableValues<float>();
    if (std::ranges::any_of(values, [](float value) { return std::isnan(value); })) return false;
    std::ranges::sort(values);
  }
  constexpr double kFlippedShare = 0.02;
  const Moments sums(sorted.reference, sorted.quantized);
  return sums.noise <= std::max(kFlippedShare * step * step * sums.count, 1e-6 * sums.expectedSquares);
}

}  // namespace ql
