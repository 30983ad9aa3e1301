#include <onnx/onnx_pb.h>

#include <set>

#include "core/lowering/onnx/lower_onnx.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/targets.h"

/// The fuzzer's entry points without the fuzzer. A fault shows as a crash, a timeout or an exception
/// that is no Error; some show only under ./dev sanitize address.
namespace ql::fuzz {
namespace {

std::string answerTo(const Target& target, const Case& files) {
  Progress progress;
  return runCase(target, files, progress);
}

class FuzzTarget : public testing::TestWithParam<Target> {};

/// Some seeds need inputs that cannot be generated, such as a shape, or are there for their refusal.
TEST_P(FuzzTarget, MostSeedsRunToTheEnd) {
  const std::vector<Case> seeds = GetParam().seeds();
  std::vector<std::string> refusals;
  for (const Case& seed : seeds) {
    const std::string answer = answerTo(GetParam(), unpack(pack(seed)));
    if (!answer.empty()) refusals.push_back(answer);
  }
  EXPECT_LT(refusals.size() * 10, seeds.size()) << join(refusals, "\n");
}

TEST_P(FuzzTarget, ChangedSeedsOftenRunAndOftenAreRefused) {
  constexpr int kCases = 200;
  const std::vector<Case> seeds = GetParam().seeds();
  const Mutator mutator(seeds);
  Dice dice(1);
  int refused = 0;
  for (int index = 0; index < kCases; ++index) {
    Case files = dice.oneOf(seeds);
    mutator.mutate(files, dice);
    refused += answerTo(GetParam(), files).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, kCases / 10);
  EXPECT_LT(refused, kCases - kCases / 10);
}

INSTANTIATE_TEST_SUITE_P(All, FuzzTarget, testing::ValuesIn(targets().begin(), targets().end()),
                         [](const auto& target) { return std::string(target.param.name); });

/// Each is named TARGET-FAULT.
TEST(FuzzFindings, EndInAResultOrAnError) {
  const std::vector<std::string> files = filesIn("tests/fuzz/found", "");
  ASSERT_FALSE(files.empty());
  for (const std::string& file : files) {
    const std::string name = fileNameOf(file);
    const auto target = std::ranges::find(targets(), name.substr(0, name.find('-')), &Target::name);
    const Case found = unpack(contentOf(file));
    ASSERT_TRUE(target != targets().end() && !found.empty()) << name;
    EXPECT_NO_THROW(answerTo(*target, found)) << name;
  }
}

TEST(FuzzSeeds, HoldEveryOnnxOperator) {
  std::set<std::string> seeded;
  for (const Case& seed : onnxSeeds()) {
    onnx::ModelProto model;
    model.ParseFromString(seed[0].content);
    for (const onnx::NodeProto& node : model.graph().node()) seeded.insert(node.op_type());
  }
  for (const OnnxOperator& known : onnxOperators())
    EXPECT_TRUE(seeded.contains(known.op)) << "add " << known.op << " to tests/fuzz/seeds/operators.onnxtxt";
}

}  // namespace
}  // namespace ql::fuzz
