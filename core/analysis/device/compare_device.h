#pragma once

#include "core/analysis/pair/compare.h"
#include "core/analysis/runtimes/device_choice.h"
#include "core/formats/dumps/dump.h"

/// `firstSample` is the place of the first of `samples` among those that a dump was made from.
namespace ql {

/// The comparison with a third side. Throws an Error that names the dump if it does not belong to the pair.
std::shared_ptr<const Comparison> withDump(const Comparison& comparison, const Samples& samples,
                                           const Dump& dump, std::int64_t firstSample,
                                           const CompareOptions& options, Progress& progress);

/// The same for a runtime, which is started. If that fails, the comparison says so and keeps its figures.
std::shared_ptr<const Comparison> withRuntime(const Comparison& comparison, const Samples& samples,
                                              const DeviceChoice& choice, const CompareOptions& options,
                                              Progress& progress);

/// A dump in the place of the quantized model. `models.quantized` is the reference again, under the dump's
/// path.
std::shared_ptr<const Comparison> compareWithDump(const Sided<ModelPtr>& models, const Samples& samples,
                                                  const Dump& dump, std::int64_t firstSample,
                                                  const CompareOptions& options, Progress& progress);

/// "output (QNN, SNPE)".
std::string titleOf(const Dump& dump);

}  // namespace ql
