#include "core/request/saved/pair_settings.h"

#include "core/formats/samples/single_sample.h"

namespace ql {

std::shared_ptr<const Samples> subsetOf(std::shared_ptr<const Samples> samples, const SampleSubset& subset) {
  if (!subset.only.empty()) return singleSample(samples, findSample(*samples, subset.only));
  if (subset.first <= 0 || subset.first >= samples->size()) return samples;
  return firstSamples(std::move(samples), subset.first);
}

}  // namespace ql
