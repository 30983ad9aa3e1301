#pragma once

#include <cstdint>
#include <string_view>

namespace ql {

/// What llama-quantize is asked for. Its tensors may get other types.
struct GgufRecipe {
  std::int64_t fileType;  ///< general.file_type.
  std::string_view name;
  std::string_view usualType;
};

// Null for one that we do not know.
const GgufRecipe* recipeOfFileType(std::int64_t fileType);
/// The last that a file's name holds as a word of its own, in any letter case.
const GgufRecipe* recipeInName(std::string_view name);

}  // namespace ql
