#include "core/kernels/products/planar.h"

#include <algorithm>
#include <array>

#include "core/base/crew.h"
#include "core/base/memory.h"

namespace ql {
namespace {

using cells::loose;

constexpr std::int64_t kLanes = 8;
constexpr std::int64_t kCellsInALine = 16;

constexpr int kMostVectors = 3;
constexpr int kUsualCopies = kMostVectors + 1;

std::int64_t vectorsIn(const PlacedWindow& window) {
  return (elementCount(window.output) + kLanes - 1) / kLanes;
}

/// The pixels that are summed together, and how their operands are gathered.
struct Block {
  struct Copy {
    std::int64_t from;
    std::int64_t to;
  };

  /// An image's last vector overlaps the one before.
  Block(const PlacedWindow& window, std::int64_t rowCells, std::int64_t firstVector, std::int64_t endVector)
      : vectors(endVector - firstVector) {
    const std::int64_t width = window.output[1];
    for (std::int64_t vector = 0; vector < vectors; ++vector) {
      pixels[vector] = std::min((firstVector + vector) * kLanes, window.output[0] * width - kLanes);
      // Each copy takes a whole vector. What lies past the end of its row is overwritten by the next.
      for (std::int64_t pixel = pixels[vector]; pixel < pixels[vector] + kLanes;
           pixel += width - pixel % width)
        copies[copyCount++] = {pixel / width * rowCells + pixel % width,
                               vector * kLanes + pixel - pixels[vector]};
    }
    std::fill(copies.begin() + copyCount, copies.end(), copies[copyCount - 1]);
  }

  std::int64_t vectors;
  std::array<std::int64_t, kMostVectors> pixels{};
  std::array<Copy, kMostVectors * kLanes> copies;
  std::int64_t copyCount = 0;
};

}  // namespace

template <class Arithmetic>
class PlanarConvolution::Run {
 public:
  using Cell = Arithmetic::Cell;
  /// A product of codes needs a register of its own before it is added.
  static constexpr int kOutputsInRegisters = std::is_same_v<Cell, float> ? 4 : 3;

  Run(const PlanarConvolution& method, cells::Finish finish)
      : method_(method),
        finish_(finish),
        channels_(method.weights_.dim(1)),
        outputs_(method.weights_.dim(0)),
        depth_(std::ssize(method.operands_)),
        pixels_(elementCount(method.plane_.window().output)),
        storage_(allocate((channels_ * method.channelCells_ + kLanes) * sizeof(Cell))),
        sorted_(reinterpret_cast<Cell*>(storage_.get())) {}

  void convolve(const Tensor& x, float* target) const {
    // With few pixels, the outputs are split too, so that there is work for several threads.
    constexpr std::int64_t kFewestPieces = 8;
    constexpr std::int64_t kFewestOutputsOfAPiece = 128;
    constexpr std::int64_t kWorkOfAPiece = 1 << 20;
    const std::int64_t vectors = vectorsIn(method_.plane_.window());
    const std::int64_t blocks = (vectors + kMostVectors - 1) / kMostVectors;
    const std::int64_t parts =
        std::max<std::int64_t>(std::min(kFewestPieces / blocks, outputs_ / kFewestOutputsOfAPiece), 1);
    const std::int64_t stretches =
        std::clamp<std::int64_t>(pixels_ * depth_ * outputs_ / kWorkOfAPiece, 1, blocks);
    const std::int64_t sortings = std::min(channels_, kFewestPieces);
    const std::int64_t plane = elementCount(method_.plane_.window().input);
    for (std::int64_t image = 0; image < x.dim(0); ++image, target += outputs_ * pixels_) {
      const Cell* source = x.values<Cell>().data() + image * channels_ * plane;
      forEachPiece(sortings, [&](std::int64_t piece) {
        for (std::int64_t channel = channels_ * piece / sortings;
             channel < channels_ * (piece + 1) / sortings; ++channel) {
          Cell* const sorted = sorted_ + channel * method_.channelCells_;
          if (!method_.plane_.isUnchanged()) std::fill_n(sorted, method_.channelCells_, Cell{});
          method_.plane_.sort(source + channel * plane, sorted);
        }
      });
      forEachPiece(stretches * parts, [&](std::int64_t piece) {
        const auto panel = allocate((depth_ * kMostVectors + 1) * kLanes * sizeof(Cell));
        const std::int64_t stretch = piece % stretches;
        const std::int64_t part = piece / stretches;
        for (std::int64_t index = blocks * stretch / stretches; index < blocks * (stretch + 1) / stretches;
             ++index) {
          const Block block(method_.plane_.window(), method_.plane_.rowCells(), vectors * index / blocks,
                            vectors * (index + 1) / blocks);
          const auto sum =
              block.vectors == kMostVectors ? &Run::sumBlock<kMostVectors> : &Run::sumBlock<kMostVectors - 1>;
          (this->*sum)(block, reinterpret_cast<Cell*>(panel.get()), outputs_ * part / parts,
                       outputs_ * (part + 1) / parts, target);
        }
      });
    }
  }

 private:
  /// A count that is known, and not 0, keeps the copies in registers.
  template <int Count>
  [[QL_AVX2]] void gather(const Block& block, std::int64_t width, Cell* panel) const {
    using Cells = Arithmetic::Cells;
    const auto copies = block.copies;
    const std::int64_t count = Count > 0 ? Count : block.copyCount;
    const Cell* const sorted = sorted_;
    for (const std::int64_t operand : method_.operands_) {
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < count; ++i)
        loose<Cells>(panel + copies[i].to)->values = loose<Cells>(sorted + operand + copies[i].from)->values;
      panel += width;
    }
  }

  template <int Vectors>
  [[QL_AVX2, gnu::flatten]] void sumBlock(const Block& block, Cell* panel, std::int64_t firstOutput,
                                          std::int64_t endOutput, float* target) const {
    if (block.copyCount <= kUsualCopies) {
      gather<kUsualCopies>(block, Vectors * kLanes, panel);
    } else {
      gather<0>(block, Vectors * kLanes, panel);
    }
    const Cell* weights = method_.weights_.values<Cell>().data();
    for (std::int64_t wanted = firstOutput; wanted < endOutput; wanted += kOutputsInRegisters) {
      const std::int64_t output = std::min(wanted, endOutput - kOutputsInRegisters);
      sumOutputs<Vectors>(block, panel, weights + output * depth_, output, target);
    }
  }

  template <int Vectors>
  [[QL_AVX2]] void sumOutputs(const Block& block, const Cell* panel, const Cell* weights, std::int64_t output,
                              float* target) const {
    using Cells = Arithmetic::Cells;
    using Reals = Arithmetic::Reals;
    std::array<std::array<typename Arithmetic::Sums, Vectors>, kOutputsInRegisters> sums{};
    const std::int64_t depth = depth_;
    for (int row = 0; row < kOutputsInRegisters; ++row) {
      // The next block's results lie in as many places as there are outputs, which no processor foresees.
      const float* next = target + (output + row) * pixels_ + block.pixels[0] + Vectors * kLanes;
      __builtin_prefetch(next + kCellsInALine, 1, 2);
      __builtin_prefetch(next + 2 * kCellsInALine, 1, 2);
    }
#pragma GCC unroll 2
    for (std::int64_t k = 0; k < depth; ++k, panel += Vectors * kLanes) {
#pragma GCC unroll 4
      for (int row = 0; row < kOutputsInRegisters; ++row) {
#pragma GCC unroll 3
        for (int vector = 0; vector < Vectors; ++vector) {
          const Cells pixels = loose<Cells>(panel)[vector].values;
          Arithmetic::addProducts(sums[row][vector], pixels, weights[row * depth + k]);
        }
      }
    }
#pragma GCC unroll 4
    for (int row = 0; row < kOutputsInRegisters; ++row) {
      const float factor = finish_.factors[output + row];
      const float bias = finish_.biases[output + row];
      float* plane = target + (output + row) * pixels_;
#pragma GCC unroll 3
      for (int vector = 0; vector < Vectors; ++vector) {
        Reals reals;
        Arithmetic::toReals(sums[row][vector], reals);
        loose<Reals>(plane + block.pixels[vector])->values = reals * factor + bias;
      }
    }
  }

  const PlanarConvolution& method_;
  cells::Finish finish_;
  std::int64_t channels_;
  std::int64_t outputs_;
  std::int64_t depth_;
  std::int64_t pixels_;
  std::shared_ptr<std::byte> storage_;
  Cell* sorted_;
};

bool PlanarConvolution::suits(const Shape& weights, const PlacedWindow& window) {
  constexpr std::int64_t kFewestOutputs = 16;
  constexpr std::int64_t kFewestVectors = 4;
  return SortedPlane::suits(window) && weights[0] >= kFewestOutputs && weights[1] > 0 &&
         vectorsIn(window) >= kFewestVectors;
}

PlanarConvolution::PlanarConvolution(Tensor weights, PlacedWindow window)
    : weights_(std::move(weights)),
      plane_(std::move(window)),
      // An odd number of cache lines keeps the channels from falling on the same sets.
      channelCells_(((plane_.cells() + kCellsInALine - 1) / kCellsInALine | 1) * kCellsInALine) {
  for (std::int64_t channel = 0; channel < weights_.dim(1); ++channel) {
    for (const std::int64_t operand : plane_.operands())
      operands_.push_back(channel * channelCells_ + operand);
  }
}

void PlanarConvolution::run(const Tensor& x, cells::Finish finish, float* target) const {
  if (weights_.type() == DType::Int32) return Run<cells::OfCodes>(*this, finish).convolve(x, target);
  Run<cells::OfFloats<cells::Floats8>>(*this, finish).convolve(x, target);
}

}  // namespace ql
