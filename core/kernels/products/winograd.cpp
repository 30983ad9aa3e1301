#include "core/kernels/products/winograd.h"

#include <dnnl.h>

#include <algorithm>
#include <array>

#include "core/base/memory.h"
#include "core/base/progress.h"

namespace ql {

struct Winograd::Job {
  const PlacedWindow& window;
  std::int64_t batch;
  std::int64_t inputs;
  std::int64_t outputs;
  const float* weights;  ///< By point, panel of outputs, input, and output in the panel.
  const float* source;
  const float* bias;
  float* target;
};

namespace {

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

std::int64_t tilesAlong(const PlacedWindow& window, int axis) { return (window.output[axis] + 1) / 2; }

using Vector8 [[gnu::vector_size(32)]] = float;
using Vector16 [[gnu::vector_size(64)]] = float;

template <class Vector>
class TileRuns {
 public:
  explicit TileRuns(const Winograd::Job& job)
      : job_(job),
        inputPlane_(kTilesAtOnce * job.inputs + kPlaneGap),
        outputPlane_(kTilesAtOnce * job.outputs + kPlaneGap),
        work_(allocate(kTilePoints * (inputPlane_ + outputPlane_) * sizeof(float))),
        points_(reinterpret_cast<float*>(work_.get())),
        products_(points_ + kTilePoints * inputPlane_),
        zeros_(std::max(job.inputs, job.outputs)),
        discarded_(job.outputs) {}

  [[gnu::always_inline]] bool run() {
    const std::int64_t tiles = job_.batch * tilesAlong(job_.window, 0) * tilesAlong(job_.window, 1);
    const std::int64_t runs = (tiles + kTilesAtOnce - 1) / kTilesAtOnce;
    Vector poison{};
    for (std::int64_t index = 0; index < runs; ++index) {
      throwIfCancelled();
      const std::int64_t first = tiles * index / runs;
      const std::int64_t count = tiles * (index + 1) / runs - first;
      for (std::int64_t tile = 0; tile < count; ++tile) spread(placeOf(first + tile), tile);
      for (int point = 0; point < kTilePoints; ++point) multiply(point, count);
      for (std::int64_t tile = 0; tile < count; ++tile) collect(placeOf(first + tile), tile, poison);
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      if (poison[lane] != 0) return false;
    }
    return true;
  }

 private:
  static constexpr int kLanes = sizeof(Vector) / sizeof(float);
  static constexpr std::int64_t kPanel = std::int64_t{kPanelVectors} * kLanes;

  struct Place {
    std::int64_t image;
    std::int64_t row;
    std::int64_t column;
  };

  /// A vector that may lie anywhere among floats.
  struct [[gnu::packed, gnu::may_alias]] Loose {
    Vector values;
  };
  static const Loose* loose(const float* values) { return reinterpret_cast<const Loose*>(values); }
  static Loose* loose(float* values) { return reinterpret_cast<Loose*>(values); }

  /// Of the tile's first output.
  Place placeOf(std::int64_t tile) const {
    const std::int64_t rows = tilesAlong(job_.window, 0);
    const std::int64_t columns = tilesAlong(job_.window, 1);
    return {tile / columns / rows, tile / columns % rows * 2, tile % columns * 2};
  }

  /// Null outside the image.
  template <class T>
  static T* pixelOf(T* images, const Shape& size, std::int64_t channels, const Place& at) {
    if (at.row < 0 || at.row >= size[0] || at.column < 0 || at.column >= size[1]) return nullptr;
    return images + ((at.image * size[0] + at.row) * size[1] + at.column) * channels;
  }

  [[gnu::always_inline]] void spread(const Place& at, std::int64_t tile) {
    const PlacedWindow& window = job_.window;
    std::array<const float*, kTilePoints> pixels{};
    for (int point = 0; point < kTilePoints; ++point) {
      const float* pixel = pixelOf(job_.source, window.input, job_.inputs,
                                   {at.image, at.row + point / kTileSide - window.before[0],
                                    at.column + point % kTileSide - window.before[1]});
      pixels[point] = pixel != nullptr ? pixel : zeros_.data();
    }
    const std::int64_t plane = inputPlane_;
    for (std::int64_t channel = 0, channels = job_.inputs; channel < channels; channel += kLanes) {
      std::array<std::array<Vector, kTileSide>, kTileSide> mixed;
#pragma GCC unroll 4
      for (int column = 0; column < kTileSide; ++column) {
        const Vector second = loose(pixels[4 + column] + channel)->values;
        const Vector third = loose(pixels[8 + column] + channel)->values;
        mixed[0][column] = loose(pixels[column] + channel)->values - third;
        mixed[1][column] = second + third;
        mixed[2][column] = third - second;
        mixed[3][column] = second - loose(pixels[12 + column] + channel)->values;
      }
      float* point = points_ + tile * channels + channel;
#pragma GCC unroll 4
      for (const auto& row : mixed) {
        loose(point)->values = row[0] - row[2];
        loose(point + plane)->values = row[1] + row[2];
        loose(point + 2 * plane)->values = row[2] - row[1];
        loose(point + 3 * plane)->values = row[1] - row[3];
        point += kTileSide * plane;
      }
    }
  }

  [[gnu::always_inline]] void multiply(int point, std::int64_t tiles) {
    const std::int64_t groups = (tiles + kTilesInRegisters - 1) / kTilesInRegisters;
    const std::int64_t panelSize = kPanel * job_.inputs;
    const float* panel = job_.weights + point * job_.inputs * job_.outputs;
    // Each group of tiles fetches its part of the next panel, which is seldom in any cache.
    const std::int64_t fetchStep = (kPanel + groups - 1) / groups;
    for (std::int64_t output = 0; output < job_.outputs; output += kPanel, panel += panelSize) {
      for (std::int64_t group = 0, first = 0; group < groups; ++group) {
        const std::int64_t count = tiles / groups + (group < tiles % groups ? 1 : 0);
        multiplyGroup<kTilesInRegisters>(count, points_ + point * inputPlane_ + first * job_.inputs, panel,
                                         products_ + point * outputPlane_ + first * job_.outputs + output,
                                         panel + panelSize + group * (panelSize / groups), fetchStep);
        first += count;
      }
    }
  }

  template <int Tiles>
  [[gnu::always_inline]] void multiplyGroup(std::int64_t count, const float* points, const float* panel,
                                            float* products, const float* fetched,
                                            std::int64_t fetchStep) const {
    if constexpr (Tiles > 1) {
      if (count < Tiles) return multiplyGroup<Tiles - 1>(count, points, panel, products, fetched, fetchStep);
    }
    std::array<std::array<Vector, kPanelVectors>, Tiles> sums{};
    const std::int64_t inputs = job_.inputs;
#pragma GCC unroll 2
    for (std::int64_t input = 0; input < inputs; ++input, panel += kPanel, fetched += fetchStep) {
      __builtin_prefetch(fetched, 0, 2);
      const Vector low = loose(panel)[0].values;
      const Vector high = loose(panel)[1].values;
#pragma GCC unroll 6
      for (int tile = 0; tile < Tiles; ++tile) {
        sums[tile][0] += low * points[tile * inputs + input];
        sums[tile][1] += high * points[tile * inputs + input];
      }
    }
    const std::int64_t outputs = job_.outputs;
#pragma GCC unroll 6
    for (int tile = 0; tile < Tiles; ++tile) {
      loose(products + tile * outputs)[0].values = sums[tile][0];
      loose(products + tile * outputs)[1].values = sums[tile][1];
    }
  }

  /// `poison` stays zero while all results are finite.
  [[gnu::always_inline]] void collect(const Place& at, std::int64_t tile, Vector& poison) {
    std::array<float*, 4> pixels{};
    for (int index = 0; index < 4; ++index) {
      float* pixel = pixelOf(job_.target, job_.window.output, job_.outputs,
                             {at.image, at.row + index / 2, at.column + index % 2});
      pixels[index] = pixel != nullptr ? pixel : discarded_.data();
    }
    const float* biases = job_.bias != nullptr ? job_.bias : zeros_.data();
    const std::int64_t plane = outputPlane_;
    for (std::int64_t channel = 0, channels = job_.outputs; channel < channels; channel += kLanes) {
      std::array<std::array<Vector, kTileSide>, 2> mixed;
      const float* point = products_ + tile * channels + channel;
#pragma GCC unroll 4
      for (int row = 0; row < kTileSide; ++row, point += kTileSide * plane) {
        const Vector second = loose(point + plane)->values;
        const Vector third = loose(point + 2 * plane)->values;
        mixed[0][row] = loose(point)->values + second + third;
        mixed[1][row] = second - third - loose(point + 3 * plane)->values;
      }
      const Vector bias = loose(biases + channel)->values;
#pragma GCC unroll 2
      for (int column = 0; column < 2; ++column) {
        const Vector upper = mixed[column][0] + mixed[column][1] + mixed[column][2] + bias;
        const Vector lower = mixed[column][1] - mixed[column][2] - mixed[column][3] + bias;
        loose(pixels[column] + channel)->values = upper;
        loose(pixels[2 + column] + channel)->values = lower;
        poison += (upper + lower) * 0.0F;
      }
    }
  }

  const Winograd::Job& job_;
  std::int64_t inputPlane_;
  std::int64_t outputPlane_;
  std::shared_ptr<std::byte> work_;
  float* points_;    ///< By point, tile and input.
  float* products_;  ///< By point, tile and output.
  std::vector<float> zeros_;
  std::vector<float> discarded_;
};

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] bool runWithAvx2(const Winograd::Job& job) {
  return TileRuns<Vector8>(job).run();
}
[[gnu::target("avx512f")]] bool runWithAvx512(const Winograd::Job& job) {
  return TileRuns<Vector16>(job).run();
}
#endif

constexpr int kWidestPanel = 16 * kPanelVectors;
using PanelRow = std::array<float, kWidestPanel>;

/// Three taps become four points, `step` apart.
void spreadTaps(const PanelRow* taps, PanelRow* points, std::ptrdiff_t step, std::int64_t panel) {
  for (std::int64_t i = 0; i < panel; ++i) {
    const float outer = taps[0][i] + taps[2][i];
    points[0][i] = taps[0][i];
    points[step][i] = 0.5F * (outer + taps[1][i]);
    points[2 * step][i] = 0.5F * (outer - taps[1][i]);
    points[3 * step][i] = taps[2][i];
  }
}

}  // namespace

int Winograd::lanesHere() {
#ifdef __x86_64__
  // oneDNN is asked, so that DNNL_MAX_CPU_ISA limits this too.
  const auto has = [](unsigned wanted) { return (dnnl_get_effective_cpu_isa() & wanted) == wanted; };
  if (has(dnnl_cpu_isa_avx512_core)) return 16;
  if (has(dnnl_cpu_isa_avx2) && __builtin_cpu_supports("fma")) return 8;
#endif
  return 0;
}

bool Winograd::suits(const Shape& weights, const PlacedWindow& window, std::int64_t batch) {
  constexpr std::int64_t kFewestInputs = 32;
  constexpr std::int64_t kFewestTiles = 9;
  return window.size == Ints{3, 3} && window.strides == Ints{1, 1} && window.dilations == Ints{1, 1} &&
         weights[0] % kWidestPanel == 0 && weights[1] % 16 == 0 && weights[1] >= kFewestInputs &&
         std::ranges::min(window.output) > 1 &&
         batch * tilesAlong(window, 0) * tilesAlong(window, 1) >= kFewestTiles;
}

Winograd::Winograd(const Tensor& weights, PlacedWindow window, std::int64_t batch, int lanes)
    : window_(std::move(window)),
      batch_(batch),
      inputs_(weights.dim(1)),
      outputs_(weights.dim(0)),
      lanes_(lanes) {
  constexpr int kTaps = 9;
  const std::int64_t panel = std::int64_t{kPanelVectors} * lanes;
  // Fetching ahead points up to two panels past the last.
  weights_ = allocate((kTilePoints * outputs_ + 2 * panel) * inputs_ * sizeof(float));
  auto* packed = reinterpret_cast<float*>(weights_.get());
  const float* given = weights.values<float>().data();
  std::array<PanelRow, kTaps> taps{};
  std::array<PanelRow, 12> byColumn{};
  std::array<PanelRow, kTilePoints> points{};
  for (std::int64_t first = 0; first < outputs_; first += panel) {
    for (std::int64_t input = 0; input < inputs_; ++input, packed += panel) {
      for (std::int64_t i = 0; i < panel; ++i) {
#pragma GCC unroll 9
        for (int tap = 0; tap < kTaps; ++tap)
          taps[tap][i] = given[((first + i) * inputs_ + input) * kTaps + tap];
      }
      for (std::size_t row = 0; row < 3; ++row) spreadTaps(&taps[3 * row], &byColumn[row], 3, panel);
      for (std::size_t column = 0; column < kTileSide; ++column)
        spreadTaps(&byColumn[3 * column], &points[column], kTileSide, panel);
      for (int point = 0; point < kTilePoints; ++point)
        std::copy_n(points[point].data(), panel, packed + point * inputs_ * outputs_);
    }
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the job writes through it.
bool Winograd::run(const float* source, const float* bias, float* target) const {
  const Job job{window_, batch_, inputs_, outputs_, reinterpret_cast<const float*>(weights_.get()),
                source,  bias,   target};
#ifdef __x86_64__
  if (lanes_ <= lanesHere()) return lanes_ == 8 ? runWithAvx2(job) : runWithAvx512(job);
#endif
  return lanes_ == 8 ? TileRuns<Vector8>(job).run() : TileRuns<Vector16>(job).run();
}

}  // namespace ql
