#include "core/analysis/model/open_model.h"

#include "core/analysis/checkpoint/freeze.h"
#include "core/analysis/diagnosis/model_checks.h"
#include "core/formats/read_model.h"
#include "core/lowering/lower_model.h"

namespace ql {
namespace {

/// The bits that its quantizers take away from float32, summed.
std::int64_t coarsenessOf(const OpenModel& model) {
  std::int64_t bits = 0;
  for (const Quantizer& quantizer : model.quantizers)
    bits += 33 - std::min(quantizer.quantization.grid.bits(), 32);
  return bits;
}

}  // namespace

ModelPtr openModel(const Path& path) { return openModel(readModel(path)); }

ModelPtr openModel(std::shared_ptr<const Model> file) {
  return inContext(file->path, [&] {
    std::shared_ptr<const Plan> plan = lowerModel(*file);
    std::vector<Quantizer> quantizers = findQuantizers(*plan);
    OpenModel model{file, std::move(plan), std::move(quantizers), ReadableNames(*file)};
    model.findings = checkModel(model);
    if (auto untrained = initialRangeFinding(*file)) model.findings.push_back(std::move(*untrained));
    return std::make_shared<const OpenModel>(std::move(model));
  });
}

std::map<std::string, std::int64_t> countOperators(const Graph& graph) {
  std::map<std::string, std::int64_t> counts;
  for (const Node& node : graph.nodes) ++counts[node.op];
  return counts;
}

bool isMoreQuantized(const OpenModel& first, const OpenModel& second) {
  const std::int64_t lead = coarsenessOf(first) - coarsenessOf(second);
  return lead != 0 ? lead > 0 : first.file->fileBytes < second.file->fileBytes;
}

}  // namespace ql
