// The six tasks. Each pair here hands its samples' halves through, so a test writes down both models'
// outputs.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/network.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

using Floats = std::vector<float>;

class Tasks : public testing::Test {
 protected:
  void add(const Shape& shape, Floats reference, const Floats& quantized) {
    shape_ = shape;
    reference.insert(reference.end(), quantized.begin(), quantized.end());
    Shape both = shape;
    both[0] *= 2;
    samples.push_back(Tensor::list(reference).reshaped(both));
  }

  /// The output is `last` of the model's own half.
  TaskResult judge(const std::string& last, const std::string& name, std::optional<TaskKind> task = {},
                   const Attributes& attributes = {}) {
    Sided<ModelPtr> models;
    for (const Side side : kSides) {
      Network network{.input = samples[0].shape()};
      const auto number = [&](std::int64_t value) { return network.constant(Tensor::list(Ints{value})); };
      const std::int64_t first = side == Side::Reference ? 0 : shape_[0];
      network.add(last, {network.add("Slice", {"x", number(first), number(first + shape_[0])})}, attributes,
                  name);
      models[side] = network.open(std::string(keyOf(side)) + ".onnx");
    }
    Progress progress;
    comparison =
        compareModels(models, SamplesInMemory(samples), {.task = task, .diagnoses = false}, progress);
    return comparison->judgement.tasks.at(0);
  }

  Floats noise(std::size_t count, float size = 1) {
    Floats values(count);
    for (float& value : values) value = std::normal_distribution(0.0F, size)(random);
    return values;
  }

  /// The first `changed` of `count` samples get another top class.
  /// With a `rival`, that class has this score in the reference.
  void addClasses(int count, int changed, std::optional<float> rival = {}) {
    samples.clear();
    for (int index = 0; index < count; ++index) {
      Floats scores = noise(10);
      scores[index % 10] = 9;
      if (rival) scores[(index + 1) % 10] = *rival;
      Floats other = scores;
      if (index < changed) other[(index + 1) % 10] = 9.5;
      add({1, 10}, scores, other);
    }
  }

  std::mt19937 random{1};
  Tensors samples;
  std::shared_ptr<const Comparison> comparison;

 private:
  Shape shape_;
};

Floats plus(Floats values, const Floats& others) {
  std::ranges::transform(values, others, values.begin(), std::plus());
  return values;
}

double plainKl(std::span<const float> reference, std::span<const float> quantized) {
  const auto total = [](std::span<const float> scores) {
    return std::transform_reduce(scores.begin(), scores.end(), 0.0, std::plus(),
                                 [](double s) { return std::exp(s); });
  };
  double kl = 0;
  for (std::size_t index = 0; index < reference.size(); ++index) {
    const double p = std::exp(reference[index]) / total(reference);
    kl += p * std::log(p / (std::exp(quantized[index]) / total(quantized)));
  }
  return kl;
}

TEST_F(Tasks, ClassesGoByTheirAgreement) {
  for (const auto& [changed, answers] :
       {std::pair(1, Answers::Kept), {10, Answers::Degraded}, {31, Answers::Lost}}) {
    addClasses(100, changed);
    const TaskResult task = judge("Identity", "y");
    EXPECT_EQ(task.kind, TaskKind::Classes);
    EXPECT_DOUBLE_EQ(task.agreement, (100 - changed) / 100.0);
    EXPECT_EQ(comparison->verdict.answers, answers);
    EXPECT_EQ(comparison->verdict.tone == Verdict::Tone::Sound, answers == Answers::Kept);
  }
}

TEST_F(Tasks, AVerdictThatOneAnswerDecidesSaysSo) {
  // Of 100 answers, 93 are enough to be kept, and under 70 are lost.
  const std::map<int, std::string> otherwise{{7, "degraded"}, {8, "kept"}, {30, "lost"}, {31, "degraded"}};
  for (const int changed : {0, 6, 7, 8, 9, 29, 30, 31, 32}) {
    addClasses(100, changed, 7);
    judge("Identity", "y");
    const std::string& detail = comparison->verdict.detail;
    EXPECT_EQ(detail.find("close call") != std::string::npos, otherwise.contains(changed))
        << changed << detail;
    if (otherwise.contains(changed)) {
      EXPECT_NE(detail.find("would be “" + otherwise.at(changed)), std::string::npos) << detail;
    }
  }
}

TEST_F(Tasks, TheSamplesWhoseAnswerChangedAreShownFirst) {
  addClasses(40, 3);
  judge("Identity", "y");
  for (int place = 0; place < 4; ++place) {
    const Portrait& portrait = comparison->portraits.at(place);
    ASSERT_EQ(portrait.sample < 3, place < 3);
    EXPECT_EQ(portrait.sentence,
              place < 3 ? fmt::format("class {} becomes class {}", portrait.sample, portrait.sample + 1)
                        : fmt::format("class {} stays the answer", portrait.sample % 10));
  }
}

TEST_F(Tasks, ASamplesSentenceBreaksATieAsItsFiguresDo) {
  add({1, 4}, {0, 3, 6, 0}, {0, 5, 5, 0});
  add({1, 4}, {0, 6, 3, 0}, {0, 5, 5, 0});
  judge("Identity", "y");
  EXPECT_EQ(comparison->samples.at(0).answer.quantized, 1);
  EXPECT_EQ(comparison->portraits.at(0).sentence, "class 2 becomes class 1");
  EXPECT_EQ(comparison->portraits.at(1).sentence, "class 1 stays the answer");
}

TEST_F(Tasks, AShareOfSamplesHasWilsonsInterval) {
  addClasses(100, 10);
  const TaskResult task = judge("Identity", "y");
  EXPECT_NEAR(task.figure("agreement_low"), 0.8256, 1e-4);
  EXPECT_NEAR(task.figure("agreement_high"), 0.9448, 1e-4);
}

TEST_F(Tasks, AConstantOnAllScoresChangesNoAnswer) {
  for (int index = 0; index < 20; ++index) {
    const Floats scores = noise(10, 3);
    add({1, 10}, scores, plus(scores, Floats(10, 30)));
  }
  EXPECT_NEAR(judge("Identity", "y").figure("kl"), 0, 1e-5);
  EXPECT_LT(comparison->outputs[0].error.sqnrDb, 0);
  EXPECT_EQ(comparison->verdict.answers, Answers::Kept);
}

TEST_F(Tasks, NearTiesAreSetApart) {
  addClasses(20, 0);
  for (int index = 0; index < 10; ++index)
    add({1, 10}, {5, 4.99, 0, 0, 0, 0, 0, 0, 0, 0}, {4.99, 5, 0, 0, 0, 0, 0, 0, 0, 0});
  const TaskResult task = judge("Identity", "y");
  EXPECT_EQ(task.figure("near_ties"), 10);
  EXPECT_EQ(task.agreement, 1);
}

TEST_F(Tasks, FewSamplesAllowNoComfort) {
  addClasses(5, 0);
  judge("Identity", "y");
  EXPECT_EQ(comparison->verdict.answers, Answers::Unknown);
  EXPECT_NE(comparison->verdict.tone, Verdict::Tone::Sound);
}

TEST_F(Tasks, ASampleThatIsNotFiniteIsLeftOut) {
  addClasses(20, 0);
  add({1, 10}, Floats(10, NAN), Floats(10, NAN));
  EXPECT_EQ(judge("Identity", "y").figure("count"), 20);
  EXPECT_FALSE(comparison->samples.back().whyLeftOut.empty());
}

TEST_F(Tasks, TokensGoByTheirKl) {
  for (const auto& [size, answers] :
       {std::pair(0.1F, Answers::Kept), {1.0F, Answers::Degraded}, {4.0F, Answers::Lost}}) {
    samples.clear();
    double kl = 0;
    for (int index = 0; index < 8; ++index) {
      const Floats scores = noise(8 * 50, 2);
      const Floats other = plus(scores, noise(8 * 50, size));
      for (int position = 0; position < 8; ++position)
        kl += plainKl(std::span(scores).subspan(50 * position, 50),
                      std::span(other).subspan(50 * position, 50)) /
              64;
      add({1, 8, 50}, scores, other);
    }
    EXPECT_NEAR(judge("Identity", "y", TaskKind::Tokens).figure("kl"), kl, 1e-4 * kl);
    EXPECT_EQ(comparison->verdict.answers, answers);
  }
}

TEST_F(Tasks, EmbeddingsGoByTheirDirection) {
  for (const auto& [angle, answers] :
       {std::pair(0.1F, Answers::Kept), {0.3F, Answers::Degraded}, {0.6F, Answers::Lost}}) {
    samples.clear();
    for (int index = 0; index < 6; ++index) {
      const auto own = static_cast<float>(index);
      add({1, 2}, {std::cos(own), std::sin(own)}, {5 * std::cos(own + angle), 5 * std::sin(own + angle)});
    }
    const TaskResult task = judge("Identity", "sentence_embedding");
    EXPECT_EQ(task.kind, TaskKind::Embedding);
    EXPECT_NEAR(task.figure("cosine"), std::cos(angle), 1e-6);
    EXPECT_EQ(comparison->verdict.answers, answers);
  }
}

TEST_F(Tasks, BoxesCountTheDetectionsThatAreFoundAgain) {
  // YOLO's layout: centre, size and one score, for 40 candidates. The first 20 are objects of 10 by 10.
  constexpr int kCandidates = 40;
  Floats boxes(5 * kCandidates, 10);
  for (int box = 0; box < kCandidates; ++box) {
    boxes[box] = 100.0F * static_cast<float>(box + 1);
    boxes[4 * kCandidates + box] = box < 20 ? 0.9F : 0.01F;
  }
  Floats other = boxes;
  for (int box = 0; box < 3; ++box) other[box] += 2;                      // IoU 8/12.
  for (int box = 3; box < 8; ++box) other[4 * kCandidates + box] = 0.1F;  // No longer seen.
  add({1, 5, kCandidates}, boxes, other);
  const TaskResult task = judge("Concat", "y", {}, {{"axis", std::int64_t{1}}});
  EXPECT_EQ(task.kind, TaskKind::Boxes);
  EXPECT_EQ(comparison->verdict.headline,
            "The answers are degraded: 12 of 20 boxes are found again at IoU 0.75, and 15 at 0.5.");
  EXPECT_GT(comparison->outputs[0].error.sqnrDb, 60) << "which the decibels do not show";
  const auto& shown = comparison->portraits.at(0).boxes;
  EXPECT_EQ(std::pair(shown.reference.size(), shown.quantized.size()),
            std::pair(std::size_t{20}, std::size_t{15}));
  EXPECT_EQ(std::ranges::count(shown.reference, true, &Portrait::Detection::alone), 5);
}

TEST_F(Tasks, SegmentsGoByEachClassAlike) {
  // Two classes on 32 by 32 pixels. The second has the first two rows, and keeps one of them.
  const auto mask = [](int rows) {
    Floats scores(2 * 1024, 0);
    std::fill_n(scores.begin(), 1024, 1);
    std::fill_n(scores.begin() + 1024, 32 * rows, 5);
    return scores;
  };
  for (int index = 0; index < 4; ++index) add({1, 2, 32, 32}, mask(2), mask(1));
  const TaskResult task = judge("Softmax", "y", {}, {{"axis", std::int64_t{1}}});
  EXPECT_EQ(task.kind, TaskKind::Segments);
  EXPECT_DOUBLE_EQ(task.figure("pixel_agreement"), 31.0 / 32);
  EXPECT_DOUBLE_EQ(task.agreement, (30.0 / 31 + 0.5) / 2);
  const Sided<Tensor>& masks = comparison->portraits.at(0).masks;
  EXPECT_EQ(std::ranges::count(masks.reference.values<std::int32_t>(), 1), 64);
  EXPECT_EQ(std::ranges::count(masks.quantized.values<std::int32_t>(), 1), 32);
  EXPECT_EQ(comparison->verdict.answers, Answers::Degraded);
}

TEST_F(Tasks, ValuesGoByWhatVaries) {
  for (int index = 0; index < 8; ++index) {
    const Floats values = plus(noise(600), Floats(600, 1000));
    add({1, 20, 30}, values, plus(values, noise(600, 0.5)));
  }
  const TaskResult task = judge("Identity", "y");
  EXPECT_EQ(task.kind, TaskKind::Values);
  EXPECT_NEAR(task.figure("centred_sqnr_db"), 6, 0.3);
  EXPECT_GT(comparison->outputs[0].error.sqnrDb, 60);
  EXPECT_EQ(comparison->verdict.answers, Answers::Lost);
}

TEST_F(Tasks, ATaskThatNoOutputFitsIsRefused) {
  addClasses(20, 0);
  EXPECT_TRUE(failsWith([&] { judge("Identity", "y", TaskKind::Segments); }, "--task segments"));
}

}  // namespace
}  // namespace ql::test
