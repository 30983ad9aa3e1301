#include "core/report/tables/tables.h"

#include "core/analysis/coverage/coverage.h"
#include "core/analysis/tuning/sensitivity.h"
#include "core/report/tables/language_tables.h"
#include "core/report/tables/tensor_tables.h"

namespace ql {
namespace {

template <auto Part>
bool has(const Results& results) {
  return results.*Part != nullptr;
}

/// The row of a table that shows one part of the results.
template <auto Part, auto Make>
NamedTable of(const char* name) {
  return {name, has<Part>, [](const Results& results) { return Make(results.*Part); }};
}

bool hasDevice(const Results& results) { return results.comparison && results.comparison->device; }
bool hasModel(const Results& results) { return results.mainModel() != nullptr; }
bool hasText(const Results& results) { return results.comparison && textScoresOf(*results.comparison); }
bool hasBlocks(const Results& results) {
  return results.comparison && !kindShareTable(results.comparison).items.empty();
}

}  // namespace

const std::vector<NamedTable>& allTables() {
  using R = Results;
  static const std::vector<NamedTable> tables{
      {"baseline", has<&R::baseline>, [](const R& r) { return baselineTable(r.baseline); }},
      of<&R::repair, fixTable>("fixes"),
      of<&R::repair, beforeAndAfterTable>("before-and-after"),
      of<&R::comparison, layerTable>("layers"),
      of<&R::checkpoint, variableTable>("variables"),
      {"operators", hasModel, [](const R& r) { return operatorTable(r.mainModel()); }},
      of<&R::coverage, coveredOperatorTable>("coverage"),
      of<&R::comparison, taskTable>("tasks"),
      of<&R::comparison, shareTable>("shares"),
      of<&R::comparison, settingTable>("settings"),
      of<&R::baseline, baselineTaskTable>("baseline-tasks"),
      of<&R::comparison, outputTable>("outputs"),
      of<&R::comparison, sampleTable>("samples"),
      {"device", hasDevice, [](const R& r) { return deviceOutputTable(r.comparison); }},
      {"unplaced", hasDevice, [](const R& r) { return unplacedTable(r.comparison); }},
      {"findings", [](const R& r) { return r.comparison || r.model; },
       [](const R& r) { return findingTable(r.comparison ? r.comparison->findings : r.model->findings); }},
      of<&R::comparison, unmatchedTable>("unmatched"),
      {"unsupported", [](const R& r) { return r.comparison || r.model; },
       [](const R& r) {
         return r.comparison ? refusalTable(r.comparison->models, r.comparison->refusals)
                             : refusalTable({.quantized = r.model}, {.quantized = r.model->plan->refusals()});
       }},
      {"difference", [](const R& r) { return r.comparison && hasModel(r); },
       [](const R& r) { return differenceTable(r.comparison, *r.difference); }},
      of<&R::sensitivity, sensitivityTable>("sensitivity"),
      {"curve", [](const R& r) { return r.sensitivity && r.sensitivity->plan; },
       [](const R& r) { return curveTable(r.sensitivity); }},
      of<&R::whatIf, whatIfTable>("what-if"),
      {"tokens", hasText, [](const R& r) { return tokenTable(textScoresOf(*r.comparison)); }},
      {"positions", hasText, [](const R& r) { return positionTable(textScoresOf(*r.comparison)); }},
      {"kinds", hasBlocks, [](const R& r) { return kindShareTable(r.comparison); }},
      {"blocks", hasBlocks, [](const R& r) { return blockMapTable(r.comparison); }},
      of<&R::tensors, tensorTable>("tensors"),
      {"metadata", [](const R& r) { return r.tensors && r.comparison; },
       [](const R& r) { return metadataTable(r.tensors); }},
      {"interface", hasModel, [](const R& r) { return interfaceTable(r.mainModel()); }},
      {"quantizers", hasModel, [](const R& r) { return quantizerTable(r.mainModel()); }},
      {"float-layers", hasModel, [](const R& r) { return floatLayerTable(r.mainModel(), r.scheme); }},
      {"names", hasModel, [](const R& r) { return nameTable(r.names); }},
      {"marks", hasModel, [](const R& r) { return markTable(*r.names); }},
      of<&R::coverage, blockerTable>("blockers"),
      of<&R::coverage, partitionTable>("partitions"),
      of<&R::coverage, slowNodeTable>("slowdowns"),
      of<&R::coverage, targetTable>("targets"),
      of<&R::checkpoint, variableGroupTable>("variable-groups"),
      of<&R::checkpoint, renameTable>("renames"),
      {"files", [](const R& /*results*/) { return true; }, fileTable},
  };
  return tables;
}

std::string titleOf(Side side) { return side == Side::Reference ? tr("Reference") : tr("Quantized"); }

Tone toneOf(Severity severity) {
  if (severity == Severity::Error) return Tone::Danger;
  return severity == Severity::Warning ? Tone::Warning : Tone::Note;
}

Tone toneOf(Support support) {
  if (support == Support::Unsupported) return Tone::Danger;
  return support == Support::Unknown ? Tone::Warning : Tone::Good;
}

}  // namespace ql
