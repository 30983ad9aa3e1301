#include "core/analysis/saved/pair_settings.h"

#include "core/formats/samples/single_sample.h"

namespace ql {
namespace {

class FirstSamples : public Samples {
 public:
  FirstSamples(std::shared_ptr<const Samples> all, std::int64_t count)
      : all_(std::move(all)), count_(count) {}

  std::int64_t size() const override { return count_; }
  Tensors read(std::int64_t index) const override { return all_->read(index); }
  std::string description() const override { return tr("{} of {}", count_, all_->description()); }
  bool generated() const override { return all_->generated(); }
  std::string nameOf(std::int64_t index) const override { return all_->nameOf(index); }
  std::optional<std::int64_t> labelOf(std::int64_t index) const override { return all_->labelOf(index); }

 private:
  std::shared_ptr<const Samples> all_;
  std::int64_t count_;
};

}  // namespace

std::shared_ptr<const Samples> subsetOf(std::shared_ptr<const Samples> samples, const SampleSubset& subset) {
  if (!subset.only.empty()) return singleSample(samples, findSample(*samples, subset.only));
  if (subset.first <= 0 || subset.first >= samples->size()) return samples;
  return std::make_shared<FirstSamples>(std::move(samples), subset.first);
}

}  // namespace ql
