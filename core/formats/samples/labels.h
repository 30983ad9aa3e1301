#pragma once

#include "core/formats/samples/samples.h"

namespace ql {

/// The same samples with the labels of `options.labels`, which must fit, or else with those that the
/// inputs bring along, if they do.
std::shared_ptr<const Samples> withLabels(std::shared_ptr<const Samples> samples, const InputOptions& options,
                                          const Graph& graph);

}  // namespace ql
