#pragma once

#include <map>
#include <optional>

#include "core/tensor/quantization.h"

namespace ql {

struct StoredWeight {
  std::string name;  ///< In its file.
  std::string
      key;  ///< GGUF's name for it, which finds its partner in either format. Empty: no part of the decoder.
  std::string type;  ///< "Q4_K", "BF16", "GPTQ int4".
  Shape shape;
  std::int64_t bytes = 0;  ///< With its scales; 0 if the type is unknown.
  Tensor values;           ///< Packed, or a small list. Absent if the type is unknown.
  bool decodable = true;
  std::optional<Grid> grid;  ///< Where it has scales.
  Ints rowsInFile;           ///< For each row of `values`, where the file has them in another order.
};

/// A file that holds a language model's weights and settings, but no graph.
struct WeightFile {
  std::string architecture;
  std::string recipe;  ///< What the file says that it was quantized as: "Q4_K_M". May be empty.
  std::vector<StoredWeight> weights;
  /// What decides the arithmetic, in words that belong to neither format. Empty if it is not run.
  std::map<std::string, std::string> settings;
};

}  // namespace ql
