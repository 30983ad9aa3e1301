#pragma once

#include <cstdint>

/// Every file is untrusted. Past one of these comes a quick refusal that names it.
namespace ql::limits {

constexpr std::int64_t kNodes = 1'000'000;
constexpr std::int64_t kCheckpointVariables = 1'000'000;
constexpr std::int64_t kSamples = 10'000'000;
constexpr std::int64_t kCheckpointIndexBytes = 100 << 20;
constexpr std::int64_t kPickleObjects = 8'000'000;
constexpr std::int64_t kPickleSteps = 4 * kPickleObjects;
/// Of a GGUF's metadata, a config.json or a tokenizer.
constexpr std::int64_t kMetadataBytes = 256 << 20;
constexpr std::int64_t kTextBytes = 256 << 20;
constexpr std::int64_t kVocabulary = 16'000'000;
constexpr std::int64_t kModelParts = 512;
constexpr int kNesting = 64;
constexpr int kRank = 32;
constexpr std::int64_t kLoopTrips = 1'000'000;
/// What a graph may grow by beyond its file: inlined functions, or constants that repeat one value.
constexpr std::int64_t kExpandedBytes = std::int64_t{512} << 20;
constexpr double kShareOfMachineMemory = 0.8;

}  // namespace ql::limits
