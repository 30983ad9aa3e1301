#pragma once

#include "core/formats/decoder/decoder_settings.h"
#include "core/formats/json/json_object.h"
#include "core/formats/safetensors/safetensors_files.h"
#include "core/graph/weight_file.h"

/// The ways in which quantizers store a matrix in several tensors.
namespace ql {

/// The tensors of one module, by the last part of their names.
using ModuleTensors = std::map<std::string, SafeTensor>;

struct PackedModule {
  StoredWeight weight;  ///< Without its name and key.
  std::optional<InputRounding> inputRounding;
};

/// Takes the tensors that make up the weights out of `tensors`. Nothing if the module has no packed weights.
/// `config` is the model's quantization_config. Throws Unsupported on a scheme that it does not know.
std::optional<PackedModule> takePackedWeights(const std::string& module, ModuleTensors& tensors,
                                              const nlohmann::json& config);

}  // namespace ql
