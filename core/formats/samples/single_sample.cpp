#include "core/formats/samples/single_sample.h"

#include "core/base/error.h"

namespace ql {
namespace {

class SingleSample : public Samples {
 public:
  SingleSample(std::shared_ptr<const Samples> all, std::int64_t index)
      : all_(std::move(all)), index_(index) {}

  std::int64_t size() const override { return 1; }
  Tensors read(std::int64_t /*index*/) const override { return all_->read(index_); }
  std::string description() const override { return tr("sample {} of {}", nameOf(0), all_->description()); }
  bool generated() const override { return all_->generated(); }
  std::string nameOf(std::int64_t /*index*/) const override { return all_->nameOf(index_); }
  std::optional<std::int64_t> labelOf(std::int64_t /*index*/) const override { return all_->labelOf(index_); }

 private:
  std::shared_ptr<const Samples> all_;
  std::int64_t index_;
};

}  // namespace

std::shared_ptr<const Samples> singleSample(std::shared_ptr<const Samples> samples, std::int64_t index) {
  return std::make_shared<SingleSample>(std::move(samples), index);
}

std::int64_t findSample(const Samples& samples, const std::string& name) {
  for (std::int64_t index = 0; index < samples.size(); ++index) {
    if (samples.nameOf(index) == name) return index;
  }
  fail("there is no sample '{}'. The names run from '{}' to '{}'", name, samples.nameOf(0),
       samples.nameOf(samples.size() - 1));
}

}  // namespace ql
