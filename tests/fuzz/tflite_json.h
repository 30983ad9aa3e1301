#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

/// A TensorFlow Lite model as JSON, in which lists can grow and absent fields can appear.
namespace ql::fuzz {

/// `flatbuffer` must be sound.
std::string tfLiteToJson(std::string flatbuffer);
/// Empty if the text does not fit the schema.
std::string tfLiteFromJson(const std::string& json);

/// Cuts or repeats the data of each constant to fit its shape and type.
void refitTfLiteBuffers(nlohmann::json& model);

}  // namespace ql::fuzz
