#pragma once

#include "core/kernels/spatial/window.h"

namespace ql {

/// One channel of an image, padded, with its cells sorted by their remainders under a window's strides. The
/// pixels that one tap meets then lie side by side.
class SortedPlane {
 public:
  static bool suits(const PlacedWindow& window);

  explicit SortedPlane(PlacedWindow window);

  const PlacedWindow& window() const { return window_; }
  std::int64_t cells() const { return cells_; }
  /// From the operands of one row of outputs to those of the next.
  std::int64_t rowCells() const { return columns_.length; }
  /// For each tap, where the first pixel's operand lies.
  const Ints& operands() const { return operands_; }
  /// Sorting only copies the image, and leaves no padding.
  bool isUnchanged() const { return isUnchanged_; }

  /// Writes only the image's own cells: the padding is the caller's to clear. Needs cells::lanesHere().
  template <class Cell>
  void sort(const Cell* source, Cell* target) const;

 private:
  /// Along one axis.
  struct Phases {
    Phases(const PlacedWindow& window, int axis);

    /// The positions with one remainder. Those from `first` to `end` lie in the image, from `source` on.
    struct Phase {
      std::int64_t remainder;
      std::int64_t first;
      std::int64_t end;
      std::int64_t source;
    };

    std::int64_t length;
    std::vector<Phase> phases;
    Ints phaseOfTap;
    Ints shiftOfTap;
  };

  PlacedWindow window_;
  Phases rows_;
  Phases columns_;
  std::int64_t cells_;
  bool isUnchanged_;
  Ints operands_;
};

}  // namespace ql
