#pragma once

#include "core/analysis/pair/prepared_pair.h"
#include "core/repair/fitting/variation.h"

namespace ql::repair {

/// Samples that are alike lie in one fold. The last is held out: fixes are fitted without it, and judged by
/// it.
constexpr int kFolds = 3;
constexpr int kHeldOutFold = kFolds - 1;

/// A sample, or a variation of it.
struct Specimen {
  std::int64_t sample = 0;
  int variant = 0;  ///< 0: as it was given.
  int fold = 0;
};
using Specimens = std::vector<Specimen>;

/// The samples that a repair works with, and the judge of the reference's task.
class Bench {
 public:
  Bench(const ModelPtr& reference, const Samples& samples, const CompareOptions& options, Progress& progress);

  /// Given samples come first.
  const Specimens& specimens() const { return specimens_; }
  /// False where there are too few samples to set any aside.
  bool holdsOut() const { return holdsOut_; }
  /// Those that fixes are judged by.
  Specimens heldOut() const;
  /// From each fold in turn. Fewer are a subset of more.
  Specimens someOfEachFold(std::size_t count) const;
  std::int64_t samplesUsed() const { return std::ranges::count(specimens_, 0, &Specimen::variant); }

  Tensors inputsOf(const Specimen& specimen) const;
  void inParallel(std::int64_t items, const std::function<void(std::int64_t)>& work) const;
  Progress& progress() const { return progress_; }

  /// Takes one version's real values for each of the reference's outputs.
  using Deliver = std::function<void(std::size_t version, const Tensors& outputs)>;
  std::vector<Judgement> judge(const Specimens& specimens, std::size_t versions,
                               const std::function<void(const Tensors& inputs, const Deliver&)>& run) const;

 private:
  Tensors expectedOf(const Specimen& specimen, const Tensors& inputs) const;

  PreparedPair twins_;
  Progress& progress_;
  Variation variation_;
  Specimens specimens_;
  bool holdsOut_ = false;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::int64_t, int>, Tensors> expected_;
};

}  // namespace ql::repair
