#pragma once

#include "core/formats/decoder/decoder_settings.h"
#include "core/formats/json/json_object.h"

/// The config.json of Hugging Face's transformers.
namespace ql {

/// Under GGUF's name, where the two differ.
std::string architectureIn(const nlohmann::json& config);
DecoderSettings decoderSettingsIn(const nlohmann::json& config);

/// GGUF's name for a tensor. One that is not the decoder's has none, and an unknown one keeps its own.
std::string ggufKeyOf(const std::string& name, const std::string& architecture);

}  // namespace ql
