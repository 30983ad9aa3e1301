#pragma once

#include "tests/fuzz/case_files.h"

/// Sound cases to start from, cut from the fixtures of the other tests. A file's name starts with its role.
namespace ql::fuzz {

std::vector<Case> onnxSeeds();
std::vector<Case> tfLiteSeeds();
std::vector<Case> tensorFlowSeeds();
std::vector<Case> pairSeeds();
std::vector<Case> checkpointSeeds();
std::vector<Case> sampleSeeds();
std::vector<Case> targetSeeds();
std::vector<Case> savedSeeds();
std::vector<Case> sideFileSeeds();
std::vector<Case> dumpSeeds();
std::vector<Case> ggufSeeds();
std::vector<Case> safetensorsSeeds();
std::vector<Case> tokenizerSeeds();

/// Where the saved seeds say that their models were. They are then found beside the saved file.
constexpr const char* kAbsentFolder = "/absent/";

/// Float models with their quantized twins.
std::vector<Case> quantizedPairs();

/// By its path from the project's root.
std::string contentOf(const std::string& projectFile);
/// Of the entries of a project's folder that end so, in alphabetical order.
std::vector<std::string> filesIn(const std::string& projectFolder, std::string_view ending);
/// A model in ONNX's text syntax, as a file.
std::string onnxFromText(const std::string& text);
/// The files of a TensorFlow checkpoint of one shard, under the prefix `name`.
Case bundleFiles(const std::string& projectPrefix, const std::string& name);

}  // namespace ql::fuzz
