#pragma once

#include "core/runtime/plan.h"

namespace ql {

enum class Quantized : std::uint8_t { Activation, Weight, Bias };

/// One rounding, however the file spells it.
struct Quantizer {
  Quantized subject = Quantized::Activation;
  /// The scale is absent when it is chosen at run time, and for a plain cast to a narrow float.
  Quantization quantization;
  bool dynamic = false;
  bool insideOperator = false;
  std::string spelling;

  ValueId tensor = kNone;  ///< The tensor of the file that best names it: the codes, or the rounded result.
  std::vector<NodeId> nodes;    ///< Nodes that do nothing but this rounding or its undoing. May be empty.
  std::vector<NodeId> readers;  ///< The computing nodes that read the rounded values.

  /// The canonical step that rounds; kNone where the file stores or is given the codes.
  StepId step = kNone;
  SlotId slot = kNone;  ///< Holds the rounded values, or their codes.

  /// Its scales lie among its codes, and stay in the file.
  bool packed() const { return !dynamic && !quantization.scale && quantization.grid.blockSize > 0; }
  bool symmetric() const;
  bool powerOfTwo() const;
  /// 32 bits or more: the values pass nearly unchanged.
  bool doesNothing() const { return subject != Quantized::Bias && quantization.grid.bits() >= 32; }
  /// "int8", "uint4", "float16", "fix 8.6".
  std::string badge() const;
  /// "real = (code + 128) × 0.0235", or a short phrase where there are many scales or none.
  std::string formula() const;
};

/// In the order of the graph.
std::vector<Quantizer> findQuantizers(const Plan& plan);

}  // namespace ql
