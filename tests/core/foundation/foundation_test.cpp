// Properties of core/stats, core/tensor, core/graph and core/runtime.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <set>

#include <numeric>
#include "core/base/crew.h"
#include "core/base/memory.h"
#include "core/graph/graph_builder.h"
#include "core/runtime/execution.h"
#include "core/stats/error_sums.h"
#include "core/stats/layer_statistics.h"
#include "core/stats/range_choice.h"
#include "core/tensor/convert.h"
#include "core/tensor/narrow_floats.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

TEST(ErrorSums, AgreeWithPlainLoopsHoweverTheyAreMerged) {
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    const Shape shape{randomBetween(random, 1, 4), randomBetween(random, 1, 9), randomBetween(random, 1, 37)};
    const int axis = round % 3;
    std::array parts{ErrorSums(axis), ErrorSums(axis)};
    std::vector<double> signals(shape[axis]);
    std::vector<double> noises(shape[axis]);
    double signal = 0;
    double noise = 0;
    double products = 0;
    double squares = 0;
    double errors = 0;
    LargestError largest{.size = 0};
    for (int sample = 0; sample < 4; ++sample) {
      const Tensor reference = randomFloats(random, shape);
      const Tensor actual = randomFloats(random, shape, -1, 2);
      parts[random() % 2].add(reference, actual, sample);
      for (std::int64_t i = 0; i < reference.size(); ++i) {
        const double r = reference.at(i);
        const double q = actual.at(i);
        signals[indexAt(i, shape)[axis]] += r * r;
        noises[indexAt(i, shape)[axis]] += (q - r) * (q - r);
        signal += r * r;
        noise += (q - r) * (q - r);
        products += r * q;
        squares += q * q;
        errors += q - r;
        if (std::abs(q - r) > largest.size) largest = {std::abs(q - r), r, q, sample, indexAt(i, shape)};
      }
    }
    parts[0].merge(parts[1]);
    const ErrorFigures figures = parts[0].figures();
    EXPECT_NEAR(figures.sqnrDb, 10 * std::log10(signal / noise), 1e-9);
    EXPECT_NEAR(figures.relativeL2, std::sqrt(noise / signal), 1e-9);
    EXPECT_NEAR(figures.cosine, products / std::sqrt(signal * squares), 1e-9);
    EXPECT_NEAR(figures.meanError, errors / (4 * elementCount(shape)), 1e-9);
    EXPECT_EQ(std::tie(figures.largest.size, figures.largest.sample, figures.largest.index),
              std::tie(largest.size, largest.sample, largest.index));
    for (std::size_t c = 0; c < signals.size(); ++c)
      EXPECT_NEAR(parts[0].channelSqnrDb().at(c), 10 * std::log10(signals[c] / noises[c]), 1e-9);
  }
}

TEST(ErrorSums, OfALargeTensorAreThoseOfItsRows) {
  const Crew crew(2);
  std::mt19937 random(2);
  const Tensor reference = randomFloats(random, {7, 300, 401});
  Tensor actual = randomFloats(random, reference.shape());
  actual.mutableValues<float>()[700'001] = 50;
  for (const int axis : {-1, 1, 2}) {
    ErrorSums whole(axis);
    whole.add(reference, actual, 0);
    ErrorSums byRows(axis);
    for (std::int64_t row = 0; row < 7; ++row) byRows.add(reference.row(row), actual.row(row), 0);
    EXPECT_NEAR(whole.figures().sqnrDb, byRows.figures().sqnrDb, 1e-9);
    EXPECT_NEAR(whole.figures().meanError, byRows.figures().meanError, 1e-12);
    EXPECT_NEAR(whole.figures().cosine, byRows.figures().cosine, 1e-12);
    EXPECT_EQ(whole.figures().largest.index, indexAt(700'001, reference.shape()));
    EXPECT_TRUE(isClose(Tensor::list(whole.channelSqnrDb()), Tensor::list(byRows.channelSqnrDb()), 1e-9));
    EXPECT_EQ(whole.channels().lowest, byRows.channels().lowest);
  }
}

TEST(Extremes, TheLargestAlongAnyAxisAgreeWithAPlainLoop) {
  const Crew crew(2);
  std::mt19937 random(6);
  const Tensor x = randomFloats(random, {30, 41, 52});
  for (const int axis : {0, 1, 2}) {
    std::vector<double> expected(x.dim(axis));
    for (std::int64_t offset = 0; offset < x.size(); ++offset) {
      double& largest = expected[indexAt(offset, x.shape())[axis]];
      largest = std::max(largest, std::abs(x.at(offset)));
    }
    EXPECT_EQ(largestAlong(x, axis), expected);
  }
}

TEST(ErrorSums, GiveNoRatioWhereThereIsNone) {
  const auto figuresOf = [](const std::vector<float>& reference, const std::vector<float>& actual) {
    ErrorSums sums;
    sums.add(Tensor::list(reference), Tensor::list(actual), 0);
    return sums.figures();
  };
  EXPECT_EQ(ErrorSums().figures().outcome, Outcome::NotMeasured);
  EXPECT_EQ(figuresOf({1, 2}, {1, 2}).outcome, Outcome::Exact);
  EXPECT_EQ(figuresOf({0, 0}, {0, 0}).outcome, Outcome::Exact);
  EXPECT_EQ(figuresOf({0, 0}, {0, 1}).outcome, Outcome::ZeroReference);
  EXPECT_EQ(figuresOf({1, 2}, {1, kInfinity}).outcome, Outcome::NonFinite);
  EXPECT_EQ(figuresOf({1, -kInfinity}, {1, kInfinity}).outcome, Outcome::NonFinite);
  EXPECT_EQ(figuresOf({1, 2, 3}, {kNan, kNan, 3}).nonFiniteActual, 2);
  EXPECT_EQ(figuresOf({kNan, 2}, {1, 2}).nonFiniteReference, 1);
  EXPECT_NEAR(figuresOf({10, -kInfinity}, {11, -kInfinity}).sqnrDb, 20, 1e-9) << "equal masks agree";
  EXPECT_NEAR(figuresOf({3e38F}, {-3e38F}).sqnrDb, -6.0206, 1e-4) << "no overflow on the way";
}

TEST(Counts, AgreeWithWideCountersPastEachByte) {
  std::mt19937 random(5);
  Counts counts(40);
  Ints plain(40);
  for (int turn = 0; turn < 2000; ++turn) {
    const std::int64_t index = 2 * randomBetween(random, 0, 19);
    const std::int64_t count = randomBetween(random, 0, turn < 1900 ? 9 : std::int64_t{1} << 40);
    counts.add(index, count);
    plain[index] += count;
    ASSERT_EQ(counts.list(), plain);
    ASSERT_EQ(counts, Counts::of(plain));
    ASSERT_EQ(counts.total(), std::reduce(plain.begin(), plain.end()));
    std::vector<std::uint32_t> filled;
    for (std::uint32_t each = 0; each < plain.size(); ++each) {
      if (plain[each] > 0) filled.push_back(each);
    }
    ASSERT_EQ(counts.filled(), filled);
  }
}

TEST(LayerStatistics, KeepTheReferencesFiniteValuesAndItsChannels) {
  std::mt19937 random(4);
  for (const std::int64_t length : {3, 40'000}) {
    for (const bool finite : {true, false}) {
      Tensor reference = randomFloats(random, {2, length}, 1, 2);
      reference.mutableValues<float>()[length] = -7;
      if (!finite) reference.mutableValues<float>()[0] = kInfinity;
      LayerStatistics statistics(0, {});
      statistics.add(reference, reference, randomFloats(random, {2, length}), 0);
      const ReferenceValues kept = std::move(statistics).takeReference();
      Histogram expected{.maxBins = 2048};
      expected.add(reference.values<float>());
      EXPECT_EQ(kept.histogram(), expected);
      EXPECT_EQ(kept.extremes().lowest, -7);
      EXPECT_EQ(kept.largestOfChannels.at(1), 7);
      EXPECT_GT(kept.squaresOfChannels.at(1), 48 + length);
    }
  }
}

TEST(Tensor, KnowsWhetherItsValuesAreShared) {
  const Tensor tensor = Tensor::zeros(DType::Float32, {2, 3});
  EXPECT_FALSE(tensor.sharesValues());
  for (const Shape& shape : {Shape{2, 3}, Shape{6}}) {
    const Tensor view = tensor.reshaped(shape);
    EXPECT_TRUE(tensor.sharesValues() && view.sharesValues());
  }
  EXPECT_FALSE(tensor.sharesValues() || Tensor().sharesValues());
}

TEST(Histogram, MergesExactlyInAnyOrder) {
  std::mt19937 random(2);
  for (int round = 0; round < 40; ++round) {
    std::vector<float> all{kNan, kInfinity};
    std::vector<Histogram> parts(5);
    for (Histogram& part : parts) {
      const float size = std::ldexp(1.0F, randomBetween(random, -10, 10));
      const Tensor values = randomFloats(random, {randomBetween(random, 0, 700)},
                                         size * randomBetween(random, -2, 1), 2 * size);
      part.add(values.values<float>());
      for (const float value : values.values<float>()) all.push_back(value);
    }
    Histogram whole;
    whole.add(all);
    std::ranges::shuffle(parts, random);
    Histogram merged;
    for (const Histogram& part : parts) merged.merge(part);
    EXPECT_EQ(merged, whole);
    std::vector<std::int64_t> counts(whole.counts.size());
    for (const float value : std::span(all).subspan(2))
      ++counts.at(static_cast<std::size_t>(std::floor((value - whole.edge(0)) / whole.binWidth())));
    EXPECT_EQ(whole.counts.list(), counts);
    EXPECT_LE(counts.size(), 128);
  }
}

TEST(LayerStatistics, CountsEachCodeOnceInTensorsOfAnySize) {
  std::mt19937 random(3);
  for (const std::int64_t size : {100, 4096, 9001}) {
    const Tensor codes = cast(randomIntegers(random, DType::Int8, {size}, -40, 90), DType::Float32);
    LayerStatistics statistics(-1, Quantization{Grid::of(DType::Int8), Tensor::scalar(1.0F)});
    statistics.add(codes, codes, codes, 0);
    Histogram expected;
    for (const float code : codes.values<float>()) expected.add(code, 1);
    EXPECT_EQ(statistics.quantizedValues().counts, expected.counts);
    EXPECT_EQ(statistics.levelsUsed(),
              std::set(codes.values<float>().begin(), codes.values<float>().end()).size());
  }
}

TEST(RangeChoice, MeetsEachGoalOnNormalValues) {
  std::mt19937 random(3);
  std::normal_distribution<float> normal;
  std::vector<float> values(50000);
  for (float& value : values) value = normal(random);
  Histogram histogram{.maxBins = 2048};
  histogram.add(values);
  const Range whole = chooseRange(histogram, {});
  EXPECT_EQ(whole.lowest, std::ranges::min(values));
  EXPECT_EQ(whole.highest, std::ranges::max(values));
  EXPECT_NEAR(chooseRange(histogram, {.method = RangeMethod::Percentile, .percentile = 95}).highest, 1.96,
              0.04);
  // The best uniform quantizer of 16 levels for a normal distribution has a step of 0.335 (Max, 1960).
  EXPECT_NEAR(chooseRange(histogram, {RangeMethod::LeastSquares, 15, true}).width() / 15, 0.335, 0.03);
  EXPECT_NEAR(shareOutside(histogram, {-1, 1}), 0.3173, 0.01);
  for (const double reach : {1.0, 2.54, 12.7, 127.0}) {
    double signal = 0;
    double noise = 0;
    for (const double value : values) {
      signal += value * value;
      noise += std::pow(std::clamp(std::rint(value / reach * 127), -127.0, 127.0) * reach / 127 - value, 2);
    }
    EXPECT_NEAR(estimateSqnrDb(histogram, {-reach, reach}, 254), 10 * std::log10(signal / noise), 0.5)
        << reach;
  }

  histogram.add(30, 1);
  const Range cut = chooseRange(histogram, {.method = RangeMethod::KlDivergence});
  EXPECT_LT(cut.highest, 20) << "one outlier is not worth its levels";
  EXPECT_GT(cut.highest, 2.5);
}

TEST(RangeChoice, AlwaysHoldsZero) {
  std::mt19937 random(4);
  Histogram histogram;
  histogram.add(randomFloats(random, {500}, 5, 6).values<float>());
  for (const RangeMethod method :
       {RangeMethod::MinMax, RangeMethod::LeastSquares, RangeMethod::KlDivergence, RangeMethod::Percentile}) {
    EXPECT_EQ(chooseRange(histogram, {method}).lowest, 0);
    EXPECT_GT(chooseRange(histogram, {method}).highest, 5);
    EXPECT_EQ(chooseRange({}, {method}).width(), 0);
  }
}

TEST(NarrowFloats, RoundToTheNearestValueAndTiesToTheEvenPattern) {
  // The largest values are those of IEEE 754 and of ONNX's pages on 8- and 4-bit floats.
  const std::map<DType, double> largest{{DType::Float16, 65504},    {DType::BFloat16, 0x1.FEp127},
                                        {DType::Float8E4M3FN, 448}, {DType::Float8E4M3FNUZ, 240},
                                        {DType::Float8E5M2, 57344}, {DType::Float8E5M2FNUZ, 57344},
                                        {DType::Float4E2M1, 6}};
  for (const auto& [type, top] : largest) {
    for (std::uint32_t bits = 0; decodeNarrowFloat(bits, type) != top; ++bits) {
      const double low = decodeNarrowFloat(bits, type);
      const double high = decodeNarrowFloat(bits + 1, type);
      ASSERT_LT(low, high) << nameOf(type);
      ASSERT_EQ(roundToNarrowFloat(low + (high - low) * 0.49, type), low) << nameOf(type);
      ASSERT_EQ(roundToNarrowFloat(-low - (high - low) * 0.51, type), -high) << nameOf(type);
      const double tie = bits % 2 == 0 ? low : high;
      std::array middle{static_cast<float>((low + high) / 2)};
      ASSERT_EQ(roundToNarrowFloat(middle[0], type), tie) << nameOf(type);
      roundToNarrowFloat(middle, type);
      ASSERT_EQ(middle[0], tie) << nameOf(type);
      ASSERT_TRUE(type != DType::Float16 || encodeFloat16(static_cast<float>(low)) == bits);
    }
    EXPECT_EQ(roundToNarrowFloat(2 * top, type, true), top) << nameOf(type);
  }
  EXPECT_EQ(decodeNarrowFloat(1, DType::Float16), 0x1p-24);
  EXPECT_EQ(decodeNarrowFloat(0x4049, DType::BFloat16), std::bit_cast<float>(0x40490000));
  EXPECT_EQ(roundToNarrowFloat(65520, DType::Float16), kInfinity);
  EXPECT_TRUE(std::isnan(roundToNarrowFloat(500, DType::Float8E4M3FN)));
}

TEST(Unpack, ReadsSmallTypesFromTheLowBitsUp) {
  const auto read = [](DType type, std::int64_t count, const std::vector<std::uint8_t>& content) {
    const Bytes bytes{allocate(std::ssize(content)), std::ssize(content)};
    std::memcpy(bytes.data.get(), content.data(), content.size());
    return unpack(type, {count}, bytes).toDoubles();
  };
  using Values = std::vector<double>;
  EXPECT_EQ(read(DType::Int4, 3, {0x7F, 0x08}), (Values{-1, 7, -8}));
  EXPECT_EQ(read(DType::UInt4, 3, {0x7F, 0x08}), (Values{15, 7, 8}));
  EXPECT_EQ(read(DType::Int2, 4, {0b11100100}), (Values{0, 1, -2, -1}));
  EXPECT_EQ(read(DType::Float4E2M1, 2, {0xF1}), (Values{0.5, -6}));
  EXPECT_EQ(read(DType::Float16, 1, {0x00, 0xC0}), (Values{-2}));
  EXPECT_EQ(read(DType::Int16, 1, {0xFE, 0xFF}), (Values{-2}));
  EXPECT_THROW(read(DType::Int4, 3, {0x7F}), Error);
  EXPECT_THROW(read(DType::Int8, 1, {1, 2}), Error);
}

TEST(Cast, TruncatesAndWraps) {
  using Values = std::vector<double>;
  EXPECT_EQ(cast(Tensor::list<float>({1.9F, -1.9F, 200, kNan}), DType::Int8).toDoubles(),
            (Values{1, -1, -56, 0}));
  EXPECT_EQ(cast(Tensor::list(Ints{7, 8, -9}), DType::Int4).toDoubles(), (Values{7, -8, 7}));
  EXPECT_EQ(cast(Tensor::list<float>({0, 0.5, -256}), DType::Bool).toDoubles(), (Values{0, 1, 1}));
  EXPECT_EQ(cast(Tensor::list(Ints{2049, 2051}), DType::Float16).toDoubles(), (Values{2048, 2052}));
}

TEST(Graph, SortsShuffledNodesAndKeepsAValidOrder) {
  std::mt19937 random(5);
  for (int round = 0; round < 20; ++round) {
    std::vector<std::array<std::int64_t, 3>> nodes;
    for (int id = 1; id <= 30; ++id)
      nodes.push_back({id, randomBetween(random, 0, id - 1), randomBetween(random, 0, id - 1)});
    if (round > 0) std::ranges::shuffle(nodes, random);
    Sketch sketch;
    for (const auto& [id, left, right] : nodes)
      sketch.node("Add", std::to_string(id), {std::to_string(left), std::to_string(right)},
                  {std::to_string(id)});
    const auto graph = sketch.model()->graph;
    ASSERT_EQ(graph->nodes.size(), nodes.size());
    for (const NodeId id : graph->nodes.ids()) {
      EXPECT_TRUE(round > 0 || graph->nodes[id].name == std::to_string(id.index() + 1));
      for (const ValueId input : graph->nodes[id].inputs) {
        EXPECT_LT(graph->values[input].producer, id);
        EXPECT_EQ(std::ranges::count(graph->values[input].consumers, id), 1);
      }
    }
  }
}

TEST(Graph, FindsEachOfManyValuesByItsNameAndNoOther) {
  EXPECT_EQ(Graph().findValue("x"), kNone);
  GraphBuilder builder;
  for (int index = 0; index < 3000; ++index) {
    ASSERT_EQ(builder.findValue(std::to_string(index)), kNone);
    ASSERT_EQ(builder.valueNamed(std::to_string(index)), ValueId(index));
    ASSERT_EQ(builder.valueNamed(std::to_string(index / 2)), ValueId(index / 2));
  }
  const auto graph = builder.finish();
  for (int index = 0; index < 3000; ++index)
    ASSERT_EQ(graph->findValue(std::to_string(index)), ValueId(index));
  EXPECT_EQ(graph->findValue(""), kNone);
}

TEST(Graph, NamesANodeOnACycleAndATensorDefinedTwice) {
  EXPECT_TRUE(failsWith(
      [] { Sketch().node("Relu", "after", {"a"}, {"y"}).node("Add", "loop", {"x", "a"}, {"a"}).model(); },
      "cycle through node 'loop'"));
  EXPECT_TRUE(
      failsWith([] { Sketch().node("Relu", "", {"x"}, {"y"}).node("Tanh", "", {"x"}, {"y"}).model(); },
                "'y' is defined twice"));
}

TEST(Execution, FreesEachTensorAfterItsLastUse) {
  Sketch sketch;
  for (int id = 0; id < 20; ++id) sketch.node("Neg", "", {std::to_string(id)}, {std::to_string(id + 1)});
  const ModelPtr model = sketch.open();
  const Slots wanted{model->graph().findValue("19"), model->graph().findValue("20")};
  const Program program(*model->plan, Form::Written, wanted);
  const Tensor x = Tensor::filled(DType::Float32, {4096}, 3);
  const std::int64_t before = memoryInUse();
  Execution execution(program);
  execution.feedInputs({x});
  EXPECT_EQ(execution.take(wanted[0]).at(0), -3);
  EXPECT_LT(memoryInUse() - before, 2 * x.byteSize());
  EXPECT_EQ(execution.take(wanted[1]).at(0), 3);
  EXPECT_EQ(memoryInUse(), before);
}

TEST(Execution, AFailureStaysOnItsBranchAndAFedSlotReplacesItsProducer) {
  const ModelPtr model = Sketch()
                             .node("NoSuchOperator", "odd", {"x"}, {"a"})
                             .node("Neg", "", {"a"}, {"after"})
                             .node("Neg", "", {"x"}, {"beside"})
                             .open();
  const Slots wanted{model->graph().findValue("after"), model->graph().findValue("beside")};
  const Program program(*model->plan, Form::Written, wanted);
  Execution failing(program);
  failing.feedInputs({Tensor::scalar(2.0F)});
  EXPECT_TRUE(failsWith([&] { failing.take(wanted[0]); }, "odd"));
  EXPECT_EQ(failing.take(wanted[1]).item(), -2);
  Execution fed(program);
  fed.feed(model->graph().findValue("a"), Tensor::scalar(5.0F));
  EXPECT_EQ(fed.take(wanted[0]).item(), -5);
}

}  // namespace
}  // namespace ql::test
