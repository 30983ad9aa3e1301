#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/analysis/weights/tensor_report.h"
#include "core/base/native_path.h"
#include "core/formats/gguf/gguf_file.h"
#include "core/formats/read_model.h"
#include "core/formats/text/tokenizer.h"
#include "core/graph/weight_file.h"
#include "core/runtime/execution.h"
#include "core/stats/row_sums.h"
#include "core/tensor/convert.h"
#include "core/tensor/ggml_encoding.h"
#include "tests/core/language/language_files.h"

namespace ql::test {
namespace {

std::string fixtureBytes(const std::string& name) { return std::string(readFile(languageFile(name)).text()); }

std::string withReplaced(std::string bytes, const std::string& from, const std::string& to) {
  return bytes.replace(bytes.find(from), from.size(), to);
}

Tensor weightsNamed(const Model& model, const std::string& name) {
  return std::ranges::find(model.weightFile->weights, name, &StoredWeight::name)->values;
}

testing::AssertionResult givesTheLogitsOf(const std::string& name, const Path& path,
                                          double tolerance = 1e-4) {
  const ModelPtr model = openModel(path);
  const Tensors inputs = openSamples(fixtureText(), *model->file)->read(0);
  const Tensor logits = runPlan(*model->plan, inputs, slotsOf(model->graph().outputs))[0];
  const auto expected = expectedOfLanguage()["logits"][name].get<std::vector<float>>();
  const auto last = logits.values<float>().last(logits.dim(-1)).first(expected.size());
  return isClose(Tensor::list(std::vector(last.begin(), last.end())), Tensor::list(expected), tolerance);
}

TEST(Gguf, DecodesEachTypeExactly) {
  const auto model = readModel(languageFile("blocks.gguf"));
  for (const std::string name : {"F16", "BF16", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K",
                                 "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS", "MXFP4", "NVFP4"}) {
    const Tensor actual = toFloat(weightsNamed(*model, name));
    const Tensor expected = toFloat(weightsNamed(*model, name + ".values"));
    EXPECT_TRUE(std::ranges::equal(actual.values<float>(), expected.values<float>(), [](float a, float b) {
      return a == b || (std::isnan(a) && std::isnan(b));
    })) << name;
  }
  EXPECT_TRUE(failsWith([&] { toFloat(weightsNamed(*model, "IQ2_XXS")); }, "IQ2_XXS cannot be decoded"));
}

TEST(Gguf, RoundsBlocksOf32AsGgmlDoes) {
  const auto model = readModel(languageFile("blocks.gguf"));
  for (const std::string name : {"Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0"}) {
    EXPECT_EQ(toFloat(roundedAs(*ggmlTypeNamed(name), weightsNamed(*model, "source"))).toDoubles(),
              toFloat(weightsNamed(*model, "source." + name)).toDoubles())
        << name;
  }
}

TEST(Gguf, RoundsKTypesMoreFinelyThanTheirPlainSiblings) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 0.02F);
  std::vector<float> values(16 << 10);
  for (float& value : values) value = normal(random);
  std::fill_n(values.begin(), 300, 0.0F);
  const auto sqnrOf = [&](const char* name) {
    const GgmlType& type = *ggmlTypeNamed(name);
    std::vector<std::uint8_t> blocks(type.bytesOf(std::ssize(values)), 0xFF);
    std::vector<float> back(values.size());
    encodeBlocks(type, values, blocks.data());
    type.decode(blocks.data(), std::ssize(values) / type.blockValues, back.data());
    const RowSums sums = sumsOfRow(values.data(), back.data(), nullptr, std::ssize(values));
    return 10 * std::log10(sums.signal / sums.noise);
  };
  EXPECT_GT(sqnrOf("Q4_K"), sqnrOf("Q4_1") + 0.5);
  EXPECT_GT(sqnrOf("Q5_K"), sqnrOf("Q5_1") + 0.3);
  // One bit is 6 dB, and blocks of 16 gain one more.
  EXPECT_GT(sqnrOf("Q6_K"), sqnrOf("Q5_0") + 7);
}

TEST(Gguf, OpensASplitModelByAnyPart) {
  const auto whole = readModel(languageFile("llama-Q4_0.gguf"));
  const auto parts = readModel(languageFile("parts-00002-of-00002.gguf"));
  ASSERT_EQ(parts->weightFile->weights.size(), whole->weightFile->weights.size());
  for (const StoredWeight& weight : whole->weightFile->weights)
    EXPECT_EQ(toFloat(weightsNamed(*parts, weight.name)).toDoubles(), toFloat(weight.values).toDoubles());
  const Scratch scratch;
  const std::string first = "parts-00001-of-00002.gguf";
  EXPECT_TRUE(
      failsWith([&] { readModel(scratch.write(first, fixtureBytes(first))); }, "parts-00002-of-00002.gguf"));
}

TEST(Gguf, NamesWhatIsWrongWithAFile) {
  const Scratch scratch;
  const std::string whole = fixtureBytes("llama.gguf");
  const auto refuses = [&](const std::string& bytes, const std::string& cause) {
    return failsWith([&] { readModel(scratch.write("model.gguf", bytes)); }, cause);
  };
  EXPECT_TRUE(refuses(whole.substr(0, 500), "cut short"));
  EXPECT_TRUE(refuses(whole.substr(0, whole.size() - 100), "it ends before the values of"));
  EXPECT_TRUE(refuses(std::string(whole).replace(4, 1, "\7"), "version 7"));
  EXPECT_TRUE(refuses(std::string(whole).replace(8, 4, "\xFF\xFF\xFF\x7F"), "past the limit"));
  EXPECT_TRUE(refuses(fixtureBytes("imatrix.gguf"), "--imatrix"));
}

TEST(Gguf, NoticesAFileThatIsOverwrittenWhileOpen) {
  const Scratch scratch;
  const Path path = scratch.write("model.gguf", fixtureBytes("llama.gguf"));
  const auto model = readModel(path);
  std::filesystem::resize_file(nativePathOf(path), 100);
  EXPECT_TRUE(failsWith([&] { toFloat(weightsNamed(*model, "token_embd.weight")); }, "was changed"));
}

TEST(Decoders, GiveTheLogitsOfTransformers) {
  for (const std::string name : {"llama", "qwen2", "qwen3", "gemma3"}) {
    EXPECT_TRUE(givesTheLogitsOf(name, languageFile(name))) << name;
    EXPECT_TRUE(givesTheLogitsOf(name, languageFile(name + ".gguf"))) << name;
  }
}

TEST(Decoders, UnpackAsThePackersDo) {
  for (const std::string name : {"gptq", "awq", "w4", "fp8"})
    EXPECT_TRUE(givesTheLogitsOf(name, languageFile(name))) << name;
  // Each token's largest input lies at 127.5 steps, on a tie, so its code hangs on a float's last bit:
  // transformers' own logits move by 0.1 with that bit. So this checks the weights, and fp8 the inputs.
  EXPECT_TRUE(givesTheLogitsOf("w8a8", languageFile("w8a8"), 0.15));
}

TEST(Decoders, RefuseWhatTheyDoNotKnowByName) {
  const Scratch scratch;
  scratch.write("model.safetensors", fixtureBytes("gptq/model.safetensors"));
  for (const auto& [from, to] : {std::pair("gptq", "hqq"), {"silu", "relu2"}, {"llama3", "longrope"}}) {
    const Path config =
        scratch.write("config.json", withReplaced(fixtureBytes("gptq/config.json"), from, to));
    const ModelPtr model = openModel(folderOf(config));
    ASSERT_EQ(model->plan->refusals().size(), 1) << to;
    EXPECT_NE(model->plan->refusals()[0].reason.find(to), std::string::npos);
  }
}

TEST(Tokenizers, GiveTheTokensOfTheirLibraries) {
  const auto text = expectedOfLanguage()["text"].get<std::string>();
  ASSERT_EQ(expectedOfLanguage()["tokens"].size(), 7);
  for (const auto& [name, expected] : expectedOfLanguage()["tokens"].items()) {
    const auto tokenizer = readTokenizer(languageFile(name));
    Ints tokens = tokenizer->prefix();
    for (const Ints& part : {tokenizer->encode(text), tokenizer->suffix()})
      tokens.insert(tokens.end(), part.begin(), part.end());
    EXPECT_EQ(tokens, expected.get<Ints>()) << name;
  }
}

TEST(Tokenizers, AreRefusedByNameIfUnknown) {
  const Scratch scratch;
  const auto refuses = [&](const std::string& file, const std::string& from, const std::string& to) {
    return failsWith([&] { readTokenizer(scratch.write(file, withReplaced(fixtureBytes(file), from, to))); },
                     "'" + to + "' is not supported");
  };
  EXPECT_TRUE(refuses("llama.gguf", "smollm", "future"));
  EXPECT_TRUE(refuses("bytes.json", "Digits", "UnicodeScripts"));
}

TEST(TensorReport, MeasuresWeightsWithAndWithoutAnImatrix) {
  Progress progress;
  const TensorReportPtr report =
      reportTensors({openModel(languageFile("llama.gguf")), openModel(languageFile("llama-Q4_0.gguf"))},
                    languageFile("imatrix.gguf"), 1, progress);
  const TensorResult& up = *std::ranges::find(report->tensors, "blk.1.ffn_up.weight", &TensorResult::name);
  EXPECT_EQ(up.types.quantized, "Q4_0");
  EXPECT_NEAR(up.sqnrDb, expectedOfLanguage()["q4"]["ffn_up_db"][0].get<double>(), 1e-3);
  EXPECT_NEAR(up.weightedSqnrDb, expectedOfLanguage()["q4"]["ffn_up_db"][1].get<double>(), 1e-3);
  EXPECT_TRUE(report->metadata.empty());
  EXPECT_TRUE(findingsOf(*report).empty());
}

TEST(TensorReport, FindsANanScaleAndAFallback) {
  const Scratch scratch;
  const GgufFile file(languageFile("llama-Q4_0.gguf"));
  const auto tensor = std::ranges::find(file.tensors(), "blk.0.attn_v.weight", &GgufFile::TensorInfo::name);
  Request request = onText("llama.gguf", "");
  request.models.quantized = scratch.write(
      "model-Q4_K_M.gguf", fixtureBytes("llama-Q4_0.gguf").replace(tensor->bytes.offset, 2, "\xFF\x7F"));
  const Results results = resultsFor(request);
  EXPECT_EQ(results.comparison->verdict.answers, Answers::Lost);
  const Finding& first = results.comparison->findings.at(0);
  EXPECT_EQ(first.kind, FindingKind::NonFinite);
  EXPECT_EQ(first.reference, "blk.0.attn_v.weight");
  // No row of these matrices holds 256 values.
  EXPECT_TRUE(std::ranges::find(results.tensors->tensors, tensor->name, &TensorResult::name)->fellBack);
}

TEST(TensorReport, FindsASettingThatDiffers) {
  const Scratch scratch;
  const std::string key = "llama.rope.freq_base";
  std::string bytes = fixtureBytes("llama-Q4_0.gguf");
  const float other = 500000;
  std::memcpy(&bytes[bytes.find(key) + key.size() + sizeof(std::uint32_t)], &other, sizeof other);
  Request request = onText("llama.gguf", "");
  request.models.quantized = scratch.write("model.gguf", bytes);
  const Results results = resultsFor(request);
  ASSERT_EQ(results.tensors->metadata.size(), 1);
  EXPECT_EQ(results.tensors->metadata[0].key, key);
  EXPECT_GT(std::ranges::count(results.comparison->findings, FindingKind::GraphDiffers, &Finding::kind), 0);
}

TEST(TensorReport, ComparesAnArchitectureThatDoesNotRun) {
  const Scratch scratch;
  Request request;
  for (const auto& [side, name] :
       {std::pair(Side::Reference, "llama.gguf"), {Side::Quantized, "llama-Q4_0.gguf"}})
    request.models[side] = scratch.write(name, withReplaced(fixtureBytes(name), "llama", "mamba"));
  const Results results = resultsFor(request);
  EXPECT_EQ(results.comparison->verdict.answers, Answers::Unknown);
  EXPECT_NE(results.comparison->refusals.quantized.at(0).reason.find("'mamba'"), std::string::npos);
  EXPECT_NEAR(std::ranges::find(results.tensors->tensors, "blk.1.ffn_up.weight", &TensorResult::name)->sqnrDb,
              expectedOfLanguage()["q4"]["ffn_up_db"][0].get<double>(), 1e-3);
}

}  // namespace
}  // namespace ql::test
