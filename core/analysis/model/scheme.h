#pragma once

#include "core/analysis/model/open_model.h"

namespace ql {

struct FloatLayer {
  NodeId node = kNone;
  std::string reason;  ///< "Its weights are not quantized."
};

/// How a model is quantized, in the large.
struct QuantizationScheme {
  std::string sentence;  ///< "Weights are int8 (per channel, symmetric), and activations are ..."
  std::string size;      ///< The figures below, in a sentence or two.

  std::optional<std::int64_t> referenceFileBytes;
  std::int64_t fileBytes = 0;
  std::int64_t weightBytesAsFloat = 0;  ///< All layers' weights, at 32 bits each.
  std::int64_t weightBytes = 0;  ///< The same at their quantizers' widths, however the file stores them.

  /// In the order of the graph. Empty for a model without quantizers. Where activations have no fixed
  /// ranges, only layers with weights count.
  std::vector<FloatLayer> floatLayers;
  std::vector<int> idleQuantizers;  ///< In OpenModel::quantizers: those that do nothing.
};

/// `reference` may be null.
QuantizationScheme describeScheme(const OpenModel& model, const OpenModel* reference = nullptr);

}  // namespace ql
