// boxes: a detector's detections.

#include <algorithm>
#include <cmath>

#include "core/analysis/tasks/box_layout.h"
#include "core/base/text.h"

namespace ql {
namespace {

constexpr double kTightOverlap = 0.75;
constexpr double kLooseOverlap = 0.5;
constexpr double kKeptShare = 0.9;
constexpr double kLostShare = 0.5;
/// What counts as a detection of the reference.
constexpr float kConfident = 0.5;
/// The quantized model may find it again with less, or a score near the bar would count as lost by chance.
constexpr float kStillFound = 0.35;
/// The usual bar of suppression.
constexpr double kSameObject = 0.5;
/// Bounds the quadratic work on a model that sees objects everywhere.
constexpr std::size_t kMostCandidates = 1000;
constexpr double kEnoughBoxes = 10;
/// The mean squared miss in overlap and score, at about kKeptShare.
constexpr double kKeptMiss = 0.03;

class BoxesTask : public Task {
 public:
  explicit BoxesTask(BoxLayout layout) : layout_(std::move(layout)) { outputs = layout_.outputs; }

  bool takesAnySize() const override { return true; }

  void add(TaskTally& tally, const TaskSample& sample) const override {
    const Sided<std::vector<Box>> all{layout_.candidatesIn(sample.outputs.reference),
                                      layout_.candidatesIn(sample.outputs.quantized)};
    const std::vector<Box> wanted = detectionsIn(all.reference, kConfident);
    const std::vector<Box> found = detectionsIn(all.quantized, kStillFound);
    std::vector<bool> taken(found.size());
    for (const Box& box : wanted) {
      const auto [partner, overlap] = nearestTo(box, found, taken);
      if (overlap >= kLooseOverlap) taken[partner] = true;
      tally[kWanted] += 1;
      tally[kTight] += overlap >= kTightOverlap ? 1 : 0;
      tally[kLoose] += overlap >= kLooseOverlap ? 1 : 0;
      if (layout_.suppressed) addMiss(tally, box, overlap > 0 ? found[partner] : Box());
    }
    const std::vector<Box> faint = detectionsIn(all.reference, kStillFound);
    for (std::size_t index = 0; index < found.size(); ++index) {
      if (!taken[index] && found[index].score >= kConfident &&
          nearestTo(found[index], faint, {}).second < kLooseOverlap)
        tally[kNew] += 1;
    }
    // Candidate by candidate, the miss moves smoothly where suppression would jump.
    for (std::size_t index = 0; !layout_.suppressed && index < all.reference.size(); ++index) {
      const Box other = index < all.quantized.size() ? all.quantized[index] : Box();
      if (std::max(all.reference[index].score, other.score) >= kStillFound)
        addMiss(tally, all.reference[index], other);
    }
  }

  TaskResult conclude(const TaskTally& tally) const override {
    const double wanted = tally.at(kWanted);
    TaskResult result{.sentence = tr("the reference detects nothing"),
                      .figures = {{"new_boxes", tally.at(kNew)}},
                      .loss = tally.at(kMiss) / std::max(1.0, tally.at(kCompared)) / kKeptMiss};
    setAgreement(result, tally.at(kTight), wanted);
    if (wanted == 0) return result;
    const double loose = result.figures["found_at_half"] = tally.at(kLoose) / wanted;
    result.sentence = tr("{:.0f} of {:.0f} boxes are found again at IoU 0.75, and {:.0f} at 0.5",
                         tally.at(kTight), wanted, tally.at(kLoose));
    // A model that keeps every box and adds as many of its own has not kept its answers.
    const bool invents = tally.at(kNew) > std::max(1.0, 2 * (1 - kKeptShare) * wanted);
    if (invents)
      result.sentence =
          tr("{}, beside {:.0f} that the reference does not see", result.sentence, tally.at(kNew));
    result.answers = loose < kLostShare ? Answers::Lost : Answers::Degraded;
    if (result.agreement >= kKeptShare && !invents) result.answers = Answers::Kept;
    result.enough = wanted >= kEnoughBoxes;
    return result;
  }

  /// The corners are still as the model gives them.
  void portray(const TaskSample& sample, const TaskTally& /*tally*/, Portrait& portrait) const override {
    constexpr std::size_t kMostShown = 40;
    const std::vector<Box> candidates = layout_.candidatesIn(sample.outputs.reference);
    const std::vector<Box> found = detectionsIn(layout_.candidatesIn(sample.outputs.quantized), kStillFound);
    const auto show = [&](Side side, const Box& box, bool alone) {
      if (box.picture != 0 || portrait.boxes[side].size() == kMostShown) return;
      const auto& [left, top, right, bottom] = box.corners;
      portrait.boxes[side].push_back(
          {.corners = {left, top, right, bottom}, .label = box.label, .score = box.score, .alone = alone});
    };
    std::vector<bool> taken(found.size());
    for (const Box& box : detectionsIn(candidates, kConfident)) {
      const auto [partner, overlap] = nearestTo(box, found, taken);
      if (overlap >= kLooseOverlap) taken[partner] = true;
      show(Side::Reference, box, overlap < kLooseOverlap);
    }
    const std::vector<Box> faint = detectionsIn(candidates, kStillFound);
    for (std::size_t index = 0; index < found.size(); ++index) {
      if (taken[index] || found[index].score >= kConfident)
        show(Side::Quantized, found[index],
             !taken[index] && nearestTo(found[index], faint, {}).second < kLooseOverlap);
    }
    portrait.cornersAsGiven = !layout_.centred;
  }

 private:
  enum : std::uint8_t { kWanted, kTight, kLoose, kNew, kCompared, kMiss };

  static bool rivals(const Box& first, const Box& second) {
    return first.label == second.label && first.picture == second.picture;
  }

  /// The index and the overlap of the best among those not taken.
  static std::pair<std::size_t, double> nearestTo(const Box& box, const std::vector<Box>& others,
                                                  const std::vector<bool>& taken) {
    std::pair<std::size_t, double> best{0, 0};
    for (std::size_t index = 0; index < others.size(); ++index) {
      if ((!taken.empty() && taken[index]) || !rivals(box, others[index])) continue;
      if (const double overlap = overlapOf(box, others[index]); overlap > best.second)
        best = {index, overlap};
    }
    return best;
  }

  static void addMiss(TaskTally& tally, const Box& reference, const Box& quantized) {
    tally[kCompared] += 1;
    tally[kMiss] +=
        std::pow(1 - overlapOf(reference, quantized), 2) + std::pow(reference.score - quantized.score, 2);
  }

  /// Best first.
  std::vector<Box> detectionsIn(std::vector<Box> boxes, float leastScore) const {
    std::erase_if(boxes, [&](const Box& box) { return box.score < leastScore; });
    std::ranges::stable_sort(boxes, std::greater(), &Box::score);
    boxes.resize(std::min(boxes.size(), kMostCandidates));
    if (layout_.suppressed) return boxes;
    std::vector<Box> kept;
    for (const Box& box : boxes) {
      if (nearestTo(box, kept, {}).second <= kSameObject) kept.push_back(box);
    }
    return kept;
  }

  BoxLayout layout_;
};

}  // namespace

std::unique_ptr<Task> recogniseBoxes(const TaskClues& clues) {
  const std::optional<BoxLayout> layout = findBoxLayout(clues);
  if (!layout) return nullptr;
  auto task = std::make_unique<BoxesTask>(*layout);
  task->reason =
      layout->suppressed ? tr("it comes out of box suppression") : tr("it holds boxes, with their scores");
  return task;
}

}  // namespace ql
