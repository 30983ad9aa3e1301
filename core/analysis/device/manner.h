#pragma once

#include <functional>
#include <string>

#include "core/tensor/tensor.h"

namespace ql {

/// One tensor of a device beside what it should be, over a few samples.
struct DepartedTensor {
  Tensor expected;
  Tensor actual;
  std::int64_t samples = 1;  ///< They follow each other along the first axis.
  double step = 0;           ///< 0 where it is not rounded.
  int channelAxis = -1;
  /// `expected` again, with the operator's inputs moved by so much along each axis. Absent if they cannot be.
  std::function<Tensor(const Ints& shifts)> recomputed;
};

/// How a device departs. Both texts are empty where no known way fits.
struct Manner {
  bool saturates = false;
  std::string sentence;
  std::string advice;
};
Manner mannerOf(const DepartedTensor& tensor);

/// False where the two have no more in common than the results of different inputs would.
bool stemFromSameInputs(const DepartedTensor& tensor);

}  // namespace ql
