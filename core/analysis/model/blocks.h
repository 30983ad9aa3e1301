#pragma once

#include <cstdint>
#include <string>

namespace ql {

/// Where a tensor lies in a network of repeated blocks.
struct BlockPlace {
  std::int64_t block = -1;  ///< Negative outside the blocks.
  std::string kind;         ///< What it is called in each of them.
};

/// By its name: block 3 and "attn_v" for "blk.3.attn_v", or "mlp.up_proj" for
/// "/model/layers.3/mlp/up_proj/MatMul_output_0".
BlockPlace blockPlaceOf(const std::string& name);

}  // namespace ql
