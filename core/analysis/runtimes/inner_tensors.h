#pragma once

#include "core/analysis/pair/prepared_pair.h"

namespace ql {

/// A tensor to ask a runtime for.
struct InnerTensor {
  std::string asked;  ///< By its name in the graph that the runtime runs.
  std::string name;   ///< In the quantized file.
  /// Present where that graph keeps it under another scale or in another order.
  std::optional<TapPair> taps;
};

/// The layers of the quantized model, under their own names.
std::vector<InnerTensor> layersAsWritten(const PreparedPair& pair);

/// Asking ONNX Runtime for an inner tensor undoes its fusions, so the graph is saved after them, and its
/// tensors are asked for. Most have lost their names by then: they are matched with the file's as any pair's
/// are.
std::vector<InnerTensor> layersOfOptimized(const PreparedPair& pair, const Path& optimized,
                                           Progress& progress);

}  // namespace ql
