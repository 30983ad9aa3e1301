#pragma once

#include "core/formats/samples/samples.h"

namespace ql {

/// One of `samples` as a set of its own, whose description says so.
std::shared_ptr<const Samples> singleSample(std::shared_ptr<const Samples> samples, std::int64_t index);

/// The first `count` of them, likewise.
std::shared_ptr<const Samples> firstSamples(std::shared_ptr<const Samples> samples, std::int64_t count);

/// Throws when no sample, and no row of one, has that name.
std::int64_t findSample(const Samples& samples, const std::string& name);

}  // namespace ql
