#include "core/repair/gguf/gguf_repair.h"

#include <algorithm>

#include "core/analysis/weights/tensor_report.h"
#include "core/base/native_path.h"
#include "core/formats/gguf/gguf_file.h"
#include "core/repair/gguf/bit_allocation.h"
#include "core/repair/repair.h"
#include "core/report/report.h"
#include "tests/core/language/language_files.h"

namespace ql::test {
namespace {

struct Raising {
  explicit Raising(const Request& request)
      : opened(openRequest(request, progress)), before(comparisonFor(opened, progress)) {}

  GgufRepair within(std::int64_t maxBytes) {
    return repairGguf(*before, *opened.samples, {output, maxBytes}, progress);
  }
  std::int64_t bytesBefore() const { return before->models.quantized->file->fileBytes; }

  Scratch scratch;
  Path output = scratch.path("repaired.gguf");
  Progress progress;
  Opened opened;
  std::shared_ptr<const Comparison> before;
};

double klOf(const Comparison& comparison) { return comparison.judgement.tasks.at(0).figure("kl"); }

TEST(BitAllocation, BuysTheMostForEachByte) {
  const std::vector<std::vector<StorageChoice>> tensors{
      {{100, 0.5}, {150, 0.1}, {200, 0}}, {{10, 0.3}, {15, 0.1}, {20, 0}}, {{10, 0}, {20, 0}}};
  using Chosen = std::vector<std::size_t>;
  EXPECT_EQ(allocateBytes(tensors, 4, 1), (Chosen{0, 0, 0}));
  EXPECT_EQ(allocateBytes(tensors, 59, 1), (Chosen{0, 2, 0}));
  EXPECT_EQ(allocateBytes(tensors, 60, 1), (Chosen{1, 2, 0}));
  EXPECT_EQ(allocateBytes(tensors, 1000, 0.15), (Chosen{0, 1, 0}));
  EXPECT_EQ(allocateBytes(tensors, 1000, 1), (Chosen{2, 2, 0}));
}

TEST(GgufRepair, StaysWithinItsSizeAndGainsWhatItEstimates) {
  for (const char* reference : {"llama.gguf", "llama"}) {
    Raising raising(onText(reference, "llama-Q4_0.gguf"));
    const std::int64_t bound = raising.bytesBefore() + 3000;
    const GgufRepair repair = raising.within(bound);
    double gain = 0;
    std::int64_t bytes = raising.bytesBefore();
    const std::string types(readFile(repair.tensorTypeFile).text());
    for (const RaisedTensor& tensor : repair.raised) {
      gain += tensor.gain;
      bytes += tensor.extraBytes;
      const TensorResult& written =
          *std::ranges::find(repair.after->tensors->tensors, tensor.name, &TensorResult::name);
      EXPECT_EQ(written.types.quantized, tensor.to);
      EXPECT_GT(
          written.sqnrDb,
          std::ranges::find(raising.before->tensors->tensors, tensor.name, &TensorResult::name)->sqnrDb);
    }
    EXPECT_EQ(std::filesystem::file_size(nativePathOf(raising.output)), bytes);
    EXPECT_LE(bytes, bound);
    EXPECT_GT(bytes, bound - 300);
    EXPECT_LT(klOf(*repair.after), 0.5 * klOf(*raising.before));
    EXPECT_NEAR(klOf(*raising.before) - gain, klOf(*repair.after), 0.2 * klOf(*raising.before));
    EXPECT_EQ(std::ranges::count(types, '\n'), 14);
    EXPECT_NE(types.find("^blk\\.1\\.ffn_up\\.weight$=q"), std::string::npos);
  }
}

TEST(GgufRepair, WithoutASizeStopsOnceTheAnswersAreKept) {
  Raising raising(onText("llama.gguf", "llama-Q4_0.gguf"));
  const GgufRepair repair = raising.within(0);
  EXPECT_EQ(repair.after->verdict.answers, Answers::Kept);
  EXPECT_LT(std::ranges::count(repair.raised, "Q8_0", &RaisedTensor::to), 14);
}

TEST(GgufRepair, CopiesASplitModelIntoTheFileThatItWasSplitFrom) {
  Raising raising(onText("llama.gguf", "parts-00001-of-00002.gguf"));
  const Bytes whole = readFile(languageFile("llama-Q4_0.gguf"));
  const GgufRepair repair = raising.within(whole.size);
  EXPECT_TRUE(repair.raised.empty());
  EXPECT_NE(repair.whyNothing.find("fits the size"), std::string::npos);
  EXPECT_TRUE(readFile(raising.output).text() == whole.text());
}

TEST(GgufRepair, RoundsATensorWithANanScaleAnew) {
  const Scratch scratch;
  const GgufFile file(languageFile("llama-Q4_0.gguf"));
  const auto tensor = std::ranges::find(file.tensors(), "blk.0.attn_q.weight", &GgufFile::TensorInfo::name);
  const std::string sound(readFile(languageFile("llama-Q4_0.gguf")).text());
  Request request = onText("llama.gguf", "");
  request.models.quantized =
      scratch.write("broken.gguf", std::string(sound).replace(tensor->bytes.offset, 2, "\xFF\x7F"));
  Raising raising(request);
  EXPECT_EQ(raising.within(std::ssize(sound)).raised.size(), 1);
  // Its rows are back in the file's order, with the bytes that the gguf package gave them.
  EXPECT_TRUE(readFile(raising.output).text() == sound);
}

TEST(GgufRepair, IsWhatARequestToRepairDoes) {
  Request request = onText("llama.gguf", "llama-Q4_0.gguf");
  Raising raising(request);
  request.purpose = Purpose::Repair;
  request.repair.output = raising.scratch.path("asked.gguf");
  request.repair.maxBytes = raising.bytesBefore() + 3000;
  const Results results = resultsFor(request);
  const GgufRepair direct = raising.within(request.repair.maxBytes);
  EXPECT_TRUE(repair::fileFor(*results.repair, request.repair.output, {}) == readFile(raising.output).text());
  EXPECT_EQ(readFile(raising.scratch.path("asked.tensor-types.txt")).text(),
            readFile(direct.tensorTypeFile).text());
  const auto json = nlohmann::json::parse(toJson(results));
  EXPECT_EQ(json["fixes"].size(), direct.raised.size());
  EXPECT_EQ(json["fixes"][0]["types"], nlohmann::json::array({"Q4_0", direct.raised.at(0).to}));
  EXPECT_EQ(json["after"]["task"]["kl"], klOf(*direct.after));
  EXPECT_NE(toHtml(results).find("Q4_0 → "), std::string::npos);
}

TEST(GgufRepair, NamesWhatItCannotDo) {
  Raising raising(onText("llama.gguf", "llama-Q4_0.gguf"));
  EXPECT_TRUE(failsWith([&] { raising.within(1000); }, "past the bound"));
  EXPECT_FALSE(std::filesystem::exists(nativePathOf(raising.output)));
  EXPECT_TRUE(failsWith([] { Raising(onText("llama", "gptq")).within(0); }, "raised in a GGUF"));
  Request request = onText("llama.gguf", "");
  request.models.quantized =
      raising.scratch.write("own.gguf", readFile(languageFile("llama-Q4_0.gguf")).text());
  Raising inPlace(request);
  inPlace.output = request.models.quantized;
  EXPECT_TRUE(failsWith([&] { inPlace.within(0); }, "an input's place"));
}

}  // namespace
}  // namespace ql::test
