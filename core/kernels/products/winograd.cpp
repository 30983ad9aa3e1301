#include "core/kernels/products/winograd.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/base/crew.h"
#include "core/base/memory.h"

namespace ql {
namespace {

using cells::loose;

/// A tile is 4×4 inputs, and becomes as many points, each with a matrix product of its own.
constexpr int kTileSide = 4;
constexpr int kTilePoints = kTileSide * kTileSide;
/// Six tiles by two vectors of outputs fill the registers of AVX2.
constexpr int kTilesInRegisters = 6;
constexpr int kPanelVectors = 2;
/// So many tiles at once keep their points in the second-level cache.
constexpr std::int64_t kTilesAtOnce = 54;
/// Keeps the points' matrices from falling on the same cache sets.
constexpr std::int64_t kPlaneGap = 16;
constexpr std::int64_t kInputsAtOnce = 16;

/// At the edges of an odd size, tiles have one column or row of outputs, and do not need their last column or
/// row of points. In this order, the tiles that need any one point lie side by side.
enum KindOfTile : std::uint8_t { Narrow, Whole, Flat, Single };
constexpr int kKindsOfTile = 4;

std::int64_t tilesAlong(const PlacedWindow& window, int axis) { return (window.output[axis] + 1) / 2; }

// Each calls `work` with all that it calls compiled for one vector unit.
template <class Work>
[[QL_AVX2, gnu::flatten]] void withAvx2(const Work& work) {
  work();
}
template <class Work>
#ifdef __x86_64__
[[gnu::target("avx512f"), gnu::flatten]]
#endif
void withAvx512(const Work& work) {
  work();
}

template <class Arithmetic, class Work>
void vectorized(const Work& work) {
  if constexpr (Arithmetic::kLanes == 8) {
    withAvx2(work);
  } else {
    cells::lanesHere() == Arithmetic::kLanes ? withAvx512(work) : work();
  }
}

template <class Visitor>
auto visitArithmetic(DType type, int lanes, Visitor visitor) {
  if (type == DType::Int32) return visitor(cells::OfCodes());
  return lanes == 8 ? visitor(cells::OfFloats<cells::Floats8>())
                    : visitor(cells::OfFloats<cells::Floats16>());
}

/// Channels come last.
struct Job {
  const PlacedWindow& window;
  std::int64_t inputs;
  std::int64_t outputs;
  const void* weights;  ///< By point, panel of outputs, input, and output in the panel.
  const void* source;
  const void* zeros;
  cells::Finish finish;
  float* target;
};

template <class Arithmetic>
class TileRun {
 public:
  TileRun(const Job& job, std::int64_t first, std::int64_t count)
      : job_(job),

        count_(count),
        inputPlane_(count * job.inputs + kPlaneGap),
        outputPlane_(count * job.outputs + kPlaneGap),
        work_(allocate(kTilePoints * (inputPlane_ + outputPlane_) * sizeof(Cell))),
        points_(reinterpret_cast<Cell*>(work_.get())),
        products_(points_ + kTilePoints * inputPlane_) {
    const Shape& size = job.window.output;
    const std::int64_t rows = tilesAlong(job.window, 0);
    const std::int64_t columns = tilesAlong(job.window, 1);
    std::array<std::vector<Place>, kKindsOfTile> byKind;
    for (std::int64_t tile = first; tile < first + count; ++tile) {
      const Place at{tile / columns / rows, tile / columns % rows * 2, tile % columns * 2};
      const bool isNarrow = at.column + 1 == size[1];
      byKind[at.row + 1 == size[0] ? (isNarrow ? Single : Flat) : (isNarrow ? Narrow : Whole)].push_back(at);
    }
    for (int kind = 0; kind < kKindsOfTile; ++kind) {
      places_.insert(places_.end(), byKind[kind].begin(), byKind[kind].end());
      endOf_[kind] = std::ssize(places_);
    }
  }

  /// False when a result is not finite.
  bool run() const {
    constexpr std::int64_t kParts = 4;
    forEachPiece(kParts, [&](std::int64_t part) {
      vectorized<Arithmetic>([&] {
        for (std::int64_t tile = count_ * part / kParts; tile < count_ * (part + 1) / kParts; ++tile)
          spread(tile);
      });
    });
    forEachPiece(kTilePoints, [&](std::int64_t point) { vectorized<Arithmetic>([&] { multiply(point); }); });
    std::atomic<bool> finite = true;
    forEachPiece(kParts, [&](std::int64_t part) {
      vectorized<Arithmetic>([&] {
        Reals poison{};
        for (std::int64_t tile = count_ * part / kParts; tile < count_ * (part + 1) / kParts; ++tile)
          collect(tile, poison);
        for (int lane = 0; lane < kLanes; ++lane) {
          if (poison[lane] != 0) finite = false;
        }
      });
    });
    return finite;
  }

 private:
  using Cell = Arithmetic::Cell;
  using Cells = Arithmetic::Cells;
  using Sums = Arithmetic::Sums;
  using Reals = Arithmetic::Reals;
  static constexpr int kLanes = Arithmetic::kLanes;
  static constexpr std::int64_t kPanel = std::int64_t{kPanelVectors} * kLanes;

  /// Of a tile's first output.
  struct Place {
    std::int64_t image;
    std::int64_t row;
    std::int64_t column;
  };

  /// Null outside the image.
  template <class T>
  static T* pixelOf(T* images, const Shape& size, std::int64_t channels, const Place& at) {
    if (at.row < 0 || at.row >= size[0] || at.column < 0 || at.column >= size[1]) return nullptr;
    return images + ((at.image * size[0] + at.row) * size[1] + at.column) * channels;
  }

  [[gnu::always_inline]] void spread(std::int64_t tile) const {
    const PlacedWindow& window = job_.window;
    const Place at = places_[tile];
    std::array<const Cell*, kTilePoints> pixels{};
    for (int point = 0; point < kTilePoints; ++point) {
      const Cell* pixel = pixelOf(static_cast<const Cell*>(job_.source), window.input, job_.inputs,
                                  {at.image, at.row + point / kTileSide - window.before[0],
                                   at.column + point % kTileSide - window.before[1]});
      pixels[point] = pixel != nullptr ? pixel : static_cast<const Cell*>(job_.zeros);
    }
    const std::int64_t plane = inputPlane_;
    Cell* const points = points_ + tile * job_.inputs;
    for (std::int64_t channel = 0, channels = job_.inputs; channel < channels; channel += kLanes) {
      std::array<std::array<Cells, kTileSide>, kTileSide> mixed;
#pragma GCC unroll 4
      for (int column = 0; column < kTileSide; ++column) {
        const Cells second = loose<Cells>(pixels[4 + column] + channel)->values;
        const Cells third = loose<Cells>(pixels[8 + column] + channel)->values;
        mixed[0][column] = loose<Cells>(pixels[column] + channel)->values - third;
        mixed[1][column] = second + third;
        mixed[2][column] = third - second;
        mixed[3][column] = second - loose<Cells>(pixels[12 + column] + channel)->values;
      }
      Cell* point = points + channel;
#pragma GCC unroll 4
      for (const auto& row : mixed) {
        loose<Cells>(point)->values = row[0] - row[2];
        loose<Cells>(point + plane)->values = row[1] + row[2];
        loose<Cells>(point + 2 * plane)->values = row[2] - row[1];
        loose<Cells>(point + 3 * plane)->values = row[1] - row[3];
        point += kTileSide * plane;
      }
    }
  }

  [[gnu::always_inline]] void multiply(std::int64_t point) const {
    const bool inLastColumn = point % kTileSide == kTileSide - 1;
    const bool inLastRow = point / kTileSide == kTileSide - 1;
    const std::int64_t start = inLastColumn ? endOf_[Narrow] : 0;
    const std::int64_t end = endOf_[inLastRow ? Whole : (inLastColumn ? Flat : Single)];
    Cell* const products = products_ + point * outputPlane_;
    std::fill(products, products + start * job_.outputs, 0);
    std::fill(products + end * job_.outputs, products + count_ * job_.outputs, 0);
    if (start == end) return;
    const std::int64_t groups = (end - start + kTilesInRegisters - 1) / kTilesInRegisters;
    const std::int64_t panelSize = kPanel * job_.inputs;
    const Cell* panel = static_cast<const Cell*>(job_.weights) + point * job_.inputs * job_.outputs;
    // Each group of tiles fetches its part of the next panel, which is seldom in any cache.
    const std::int64_t fetchStep = (kPanel + groups - 1) / groups;
    const auto [fewest, larger] = std::div(end - start, groups);
    const std::int64_t fetchedByEach = panelSize / groups;
    for (std::int64_t output = 0; output < job_.outputs; output += kPanel, panel += panelSize) {
      for (std::int64_t group = 0, first = start; group < groups; ++group) {
        const std::int64_t count = fewest + (group < larger ? 1 : 0);
        multiplyGroup<kTilesInRegisters>(count, points_ + point * inputPlane_ + first * job_.inputs, panel,
                                         products + first * job_.outputs + output,
                                         panel + panelSize + group * fetchedByEach, fetchStep);
        first += count;
      }
    }
  }

  template <int Tiles>
  [[gnu::always_inline]] void multiplyGroup(std::int64_t count, const Cell* points, const Cell* panel,
                                            Cell* products, const Cell* fetched,
                                            std::int64_t fetchStep) const {
    if constexpr (Tiles > 1) {
      if (count < Tiles) return multiplyGroup<Tiles - 1>(count, points, panel, products, fetched, fetchStep);
    }
    std::array<std::array<Sums, kPanelVectors>, Tiles> sums{};
    const std::int64_t inputs = job_.inputs;
#pragma GCC unroll 2
    for (std::int64_t input = 0; input < inputs; ++input, panel += kPanel, fetched += fetchStep) {
      __builtin_prefetch(fetched, 0, 2);
      const Cells low = loose<Cells>(panel)[0].values;
      const Cells high = loose<Cells>(panel)[1].values;
#pragma GCC unroll 6
      for (int tile = 0; tile < Tiles; ++tile) {
        Arithmetic::addProducts(sums[tile][0], low, points[tile * inputs + input]);
        Arithmetic::addProducts(sums[tile][1], high, points[tile * inputs + input]);
      }
    }
    const std::int64_t outputs = job_.outputs;
#pragma GCC unroll 6
    for (int tile = 0; tile < Tiles; ++tile) {
      loose<Sums>(products + tile * outputs)[0].values = sums[tile][0];
      loose<Sums>(products + tile * outputs)[1].values = sums[tile][1];
    }
  }

  /// `poison` stays zero while all results are finite.
  [[gnu::always_inline]] void collect(std::int64_t tile, Reals& poison) const {
    const Place at = places_[tile];
    Cell* const products = products_ + tile * job_.outputs;
    std::array<float*, 4> pixels{};
    for (int index = 0; index < 4; ++index) {
      float* pixel = pixelOf(job_.target, job_.window.output, job_.outputs,
                             {at.image, at.row + index / 2, at.column + index % 2});
      // What lies outside the image goes where the products have been read already.
      pixels[index] = pixel != nullptr ? pixel : reinterpret_cast<float*>(products);
    }
    const cells::Finish finish = job_.finish;
    const std::int64_t plane = outputPlane_;
    for (std::int64_t channel = 0, channels = job_.outputs; channel < channels; channel += kLanes) {
      std::array<std::array<Sums, kTileSide>, 2> mixed;
      const Cell* point = products + channel;
#pragma GCC unroll 4
      for (int row = 0; row < kTileSide; ++row, point += kTileSide * plane) {
        const Sums second = loose<Sums>(point + plane)->values;
        const Sums third = loose<Sums>(point + 2 * plane)->values;
        mixed[0][row] = loose<Sums>(point)->values + second + third;
        mixed[1][row] = second - third - loose<Sums>(point + 3 * plane)->values;
      }
      const Reals factor = loose<Reals>(finish.factors + channel)->values * 0.25F;
      const Reals bias = loose<Reals>(finish.biases + channel)->values;
#pragma GCC unroll 2
      for (int column = 0; column < 2; ++column) {
        Reals upper;
        Reals lower;
        Arithmetic::toReals(mixed[column][0] + mixed[column][1] + mixed[column][2], upper);
        Arithmetic::toReals(mixed[column][1] - mixed[column][2] - mixed[column][3], lower);
        loose<Reals>(pixels[column] + channel)->values = upper * factor + bias;
        loose<Reals>(pixels[2 + column] + channel)->values = lower * factor + bias;
        poison += (upper + lower) * 0.0F;
      }
    }
  }

  const Job& job_;

  std::int64_t count_;
  std::int64_t inputPlane_;
  std::int64_t outputPlane_;
  std::shared_ptr<std::byte> work_;
  Cell* points_;    ///< By point, tile and input.
  Cell* products_;  ///< By point, tile and output.
  std::vector<Place> places_;
  std::array<std::int64_t, kKindsOfTile> endOf_{};
};

/// Three taps become four points. They are twice the textbook's, so that codes stay whole numbers.
template <class Cells>
[[gnu::always_inline]] inline void spreadTaps(const std::array<Cells, 3>& taps,
                                              std::array<Cells, kTileSide>& points) {
  points = {taps[0] + taps[0], taps[0] + taps[2] + taps[1], taps[0] + taps[2] - taps[1], taps[2] + taps[2]};
}

/// `taps` are by input, tap, and output in the panel. `packed` is the panel's place for the first point.
template <class Arithmetic, class Cell>
[[gnu::always_inline]] inline void spreadWeights(const Cell* taps, std::int64_t inputs,
                                                 std::int64_t pointStep, Cell* packed) {
  using Cells = Arithmetic::Cells;
  constexpr std::int64_t kPanel = std::int64_t{kPanelVectors} * Arithmetic::kLanes;
  // The points' places fall on the same cache sets, so each is written in longer runs.
  std::array<std::array<Cells, kInputsAtOnce * kPanelVectors>, kTilePoints> points;
  for (std::int64_t first = 0; first < inputs; first += kInputsAtOnce) {
    for (std::int64_t index = 0; index < kInputsAtOnce * kPanelVectors; ++index) {
      const auto* given =
          loose<Cells>(taps + (first + index / kPanelVectors) * 9 * kPanel) + index % kPanelVectors;
      std::array<std::array<Cells, kTileSide>, 3> rows;
#pragma GCC unroll 3
      for (std::int64_t row = 0; row < 3; ++row, given += 3L * kPanelVectors)
        spreadTaps<Cells>({given[0].values, given[kPanelVectors].values, given[2L * kPanelVectors].values},
                          rows[row]);
#pragma GCC unroll 4
      for (int column = 0; column < kTileSide; ++column) {
        std::array<Cells, kTileSide> down;
        spreadTaps<Cells>({rows[0][column], rows[1][column], rows[2][column]}, down);
#pragma GCC unroll 4
        for (int row = 0; row < kTileSide; ++row) points[row * kTileSide + column][index] = down[row];
      }
    }
    for (int point = 0; point < kTilePoints; ++point)
      std::copy_n(reinterpret_cast<const std::byte*>(&points[point]), sizeof(points[point]),
                  reinterpret_cast<std::byte*>(packed + point * pointStep + first * kPanel));
  }
}

}  // namespace

bool Winograd::suits(const Shape& weights, const PlacedWindow& window, std::int64_t batch) {
  constexpr std::int64_t kWidestPanel = 16L * kPanelVectors;
  constexpr std::int64_t kFewestInputs = 32;
  constexpr std::int64_t kFewestTiles = 9;
  return window.size == Ints{3, 3} && window.strides == Ints{1, 1} && window.dilations == Ints{1, 1} &&
         weights[0] % kWidestPanel == 0 && weights[1] % kInputsAtOnce == 0 && weights[1] >= kFewestInputs &&
         std::ranges::min(window.output) > 1 &&
         batch * tilesAlong(window, 0) * tilesAlong(window, 1) >= kFewestTiles;
}

Winograd::Winograd(const Tensor& weights, PlacedWindow window, Layout layout, int lanes)
    : window_(std::move(window)),
      layout_(layout),
      type_(weights.type()),
      inputs_(weights.dim(1)),
      outputs_(weights.dim(0)),
      lanes_(lanes) {
  const std::int64_t panel = std::int64_t{kPanelVectors} * lanes;
  // Fetching ahead points up to two panels past the last.
  weights_ = allocate((kTilePoints * outputs_ + 2 * panel) * inputs_ * sizeof(float));
  visitArithmetic(type_, lanes, [&]<class Arithmetic>(Arithmetic) {
    using Cell = Arithmetic::Cell;
    forEachPiece(outputs_ / panel, [&](std::int64_t index) {
      const std::int64_t count = panel * inputs_ * 9;
      const auto taps = allocate(count * sizeof(Cell));
      cells::transpose(weights.values<Cell>().data() + index * count, 1, panel, inputs_ * 9, taps.get());
      vectorized<Arithmetic>([&] {
        spreadWeights<Arithmetic>(reinterpret_cast<const Cell*>(taps.get()), inputs_, inputs_ * outputs_,
                                  reinterpret_cast<Cell*>(weights_.get()) + index * panel * inputs_);
      });
    });
  });
}

bool Winograd::run(const Tensor& x, cells::Finish finish, float* target) const {
  const std::int64_t batch = x.dim(0);
  const std::int64_t pixels = elementCount(window_.output);
  const std::vector<float> zeros(inputs_);
  Job job{window_, inputs_, outputs_, weights_.get(), x.bytes(), zeros.data(), finish, target};
  std::shared_ptr<std::byte> source;
  std::shared_ptr<std::byte> results;
  if (layout_ == Layout::ChannelsFirst) {
    source = allocate(x.byteSize());
    results = allocate(batch * pixels * outputs_ * sizeof(float));
    cells::transpose(x.bytes(), batch, inputs_, elementCount(window_.input), source.get());
    job.source = source.get();
    job.target = reinterpret_cast<float*>(results.get());
  }
  const std::int64_t tiles = batch * tilesAlong(window_, 0) * tilesAlong(window_, 1);
  const std::int64_t runs = (tiles + kTilesAtOnce - 1) / kTilesAtOnce;
  std::atomic<bool> finite = true;
  visitArithmetic(type_, lanes_, [&]<class Arithmetic>(Arithmetic) {
    forEachPiece(runs, [&](std::int64_t index) {
      const std::int64_t first = tiles * index / runs;
      if (!TileRun<Arithmetic>(job, first, tiles * (index + 1) / runs - first).run()) finite = false;
    });
  });
  if (results) cells::transpose(results.get(), batch, pixels, outputs_, target);
  return finite;
}

}  // namespace ql
