#include "core/formats/samples/single_sample.h"

#include <algorithm>

#include "core/base/error.h"

namespace ql {
namespace {

class SampleRange : public Samples {
 public:
  SampleRange(std::shared_ptr<const Samples> all, std::int64_t first, std::int64_t count,
              std::string description)
      : all_(std::move(all)), first_(first), count_(count), description_(std::move(description)) {}

  std::int64_t size() const override { return count_; }
  Tensors read(std::int64_t index) const override { return all_->read(first_ + index); }
  std::string description() const override { return description_; }
  bool generated() const override { return all_->generated(); }
  std::string nameOf(std::int64_t index) const override { return all_->nameOf(first_ + index); }
  std::int64_t rowsPerSample() const override { return all_->rowsPerSample(); }
  std::vector<SampleRow> rowsOf(std::int64_t index) const override { return all_->rowsOf(first_ + index); }
  NamesOfClasses classNames() const override { return all_->classNames(); }
  InputNotices notices() const override { return all_->notices(); }
  std::vector<LeftOutFile> leftOut() const override { return all_->leftOut(); }
  std::optional<ImagePreparation> imagePreparation() const override { return all_->imagePreparation(); }
  std::optional<TextWindow> textOf(std::int64_t index) const override { return all_->textOf(first_ + index); }

 private:
  std::shared_ptr<const Samples> all_;
  std::int64_t first_;
  std::int64_t count_;
  std::string description_;
};

}  // namespace

std::shared_ptr<const Samples> singleSample(std::shared_ptr<const Samples> samples, std::int64_t index) {
  std::string description = tr("sample {} of {}", samples->nameOf(index), samples->description());
  return std::make_shared<SampleRange>(std::move(samples), index, 1, std::move(description));
}

std::shared_ptr<const Samples> firstSamples(std::shared_ptr<const Samples> samples, std::int64_t count) {
  std::string description = tr("{} of {}", count, samples->description());
  return std::make_shared<SampleRange>(std::move(samples), 0, count, std::move(description));
}

std::int64_t findSample(const Samples& samples, const std::string& name) {
  for (std::int64_t index = 0; index < samples.size(); ++index) {
    if (samples.nameOf(index) == name ||
        std::ranges::count(samples.rowsOf(index), name, &SampleRow::name) > 0)
      return index;
  }
  fail("there is no sample '{}'. The names run from '{}' to '{}'", name, samples.nameOf(0),
       samples.nameOf(samples.size() - 1));
}

}  // namespace ql
