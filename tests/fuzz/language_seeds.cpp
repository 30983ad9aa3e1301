#include "tests/fuzz/seeds.h"

namespace ql::fuzz {
namespace {

File languageSeed(const std::string& name, const std::string& fixture) {
  return {name, contentOf("tests/fixtures/language/" + fixture)};
}

}  // namespace

std::vector<Case> ggufSeeds() {
  const File reference = languageSeed("reference.gguf", "llama.gguf");
  const File quantized = languageSeed("model.gguf", "llama-Q4_0.gguf");
  std::vector<Case> seeds{{reference, quantized, languageSeed("imatrix.gguf", "imatrix.gguf")}};
  for (const char* name : {"llama-Q4_0.gguf", "qwen2.gguf", "qwen3.gguf", "gemma3.gguf"})
    seeds.push_back({languageSeed("model.gguf", name)});
  return seeds;
}

std::vector<Case> safetensorsSeeds() {
  std::vector<Case> seeds;
  for (const std::string name : {"qwen2", "qwen3", "gemma3", "gptq", "awq", "w4", "w8a8", "fp8"}) {
    seeds.push_back({languageSeed("model/model.safetensors", name + "/model.safetensors"),
                     languageSeed("model/config.json", name + "/config.json")});
  }
  return seeds;
}

std::vector<Case> tokenizerSeeds() {
  std::vector<Case> seeds;
  for (const std::string name : {"bytes.json", "split.json", "fallback.json", "word_pieces.json",
                                 "unigrams.json", "pieces.model", "qwen3.gguf"})
    seeds.push_back({languageSeed("text.txt", "text.txt"), languageSeed("tokenizer " + name, name)});
  return seeds;
}

}  // namespace ql::fuzz
