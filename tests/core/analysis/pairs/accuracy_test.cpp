// Accuracy against labels. The reference hands its input through, and the quantized model negates it.
#include <algorithm>

#include "tests/support/network.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

constexpr std::int64_t kClasses = 10;

/// Row i has its highest score at i and its lowest at i + 1, modulo the classes.
class LabelledRows : public Samples {
 public:
  LabelledRows(Ints labels, std::int64_t batch) : labels_(std::move(labels)), batch_(batch) {}

  std::int64_t size() const override { return (std::ssize(labels_) + batch_ - 1) / batch_; }
  std::int64_t rowsPerSample() const override { return batch_; }
  std::string description() const override { return "rows"; }

  std::vector<SampleRow> rowsOf(std::int64_t index) const override {
    std::vector<SampleRow> rows;
    for (std::int64_t row = index * batch_; row < std::min((index + 1) * batch_, std::ssize(labels_)); ++row)
      rows.push_back({std::to_string(row), labels_[row]});
    return rows;
  }

  Tensors read(std::int64_t index) const override {
    std::vector<float> scores(batch_ * kClasses);
    for (std::int64_t at = 0; at < batch_; ++at) {
      const std::int64_t row = index * batch_ + at % std::ssize(rowsOf(index));
      scores[at * kClasses + row % kClasses] = 5;
      scores[at * kClasses + (row + 1) % kClasses] = -5;
    }
    return {Tensor::list(scores).reshaped({batch_, kClasses, 1})};
  }

 private:
  Ints labels_;
  std::int64_t batch_;
};

/// The first `right` labels are the reference's answers, and the others the quantized model's.
std::shared_ptr<const Comparison> compareRows(std::int64_t count, std::int64_t right, std::int64_t batch) {
  Sided<ModelPtr> models;
  for (const Side side : kSides) {
    Network network{.input = {batch, kClasses, 1}};
    const std::string scores = network.add(side == Side::Reference ? "Identity" : "Neg", {"x"});
    network.add("Softmax", {network.add("Flatten", {scores})});
    models[side] = network.open(std::string(keyOf(side)) + ".onnx");
  }
  Ints labels;
  for (std::int64_t row = 0; row < count; ++row) labels.push_back((row + (row < right ? 0 : 1)) % kClasses);
  Progress progress;
  return compareModels(models, LabelledRows(labels, batch), {.diagnoses = false}, progress);
}

TEST(Accuracy, CountsEachRowOfAFixedBatchOnce) {
  for (const std::int64_t batch : {1, 4, 5}) {
    const auto comparison = compareRows(22, 15, batch);
    EXPECT_DOUBLE_EQ(comparison->outputs.at(0).accuracy.reference, 15.0 / 22) << batch;
    EXPECT_DOUBLE_EQ(comparison->outputs.at(0).accuracy.quantized, 7.0 / 22) << batch;
    EXPECT_EQ(comparison->outputs.at(0).top1Agreement, 0);
    const TaskResult& task = comparison->judgement.tasks.at(0);
    EXPECT_EQ(task.figure("count"), 22);
    EXPECT_DOUBLE_EQ(task.figure("reference_accuracy"), 15.0 / 22);
  }
}

TEST(Accuracy, AReferenceAtChanceGetsAWarningOnceThereAreEnoughLabels) {
  const auto warns = [](std::int64_t count, std::int64_t right) {
    return std::ranges::any_of(compareRows(count, right, 1)->inputNotices, &InputNotice::warns);
  };
  EXPECT_TRUE(warns(40, 0));
  EXPECT_TRUE(warns(40, 6));
  EXPECT_FALSE(warns(40, 14));
  EXPECT_FALSE(warns(40, 40));
  EXPECT_FALSE(warns(2, 0));
}

}  // namespace
}  // namespace ql::test
