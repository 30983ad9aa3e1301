#pragma once

#include "core/report/tables/table.h"
#include "core/request/results.h"

/// Every table of the product. An item is numbered as in the list that the table is made from.
namespace ql {

using ComparisonPtr = std::shared_ptr<const Comparison>;
using CoveragePtr = std::shared_ptr<const Coverage>;
using RepairPtr = std::shared_ptr<const repair::Outcome>;
enum class Support : std::uint8_t;

/// A table under the name that --table takes.
struct NamedTable {
  const char* name;
  bool (*available)(const Results&);
  Table (*make)(const Results&);
};
/// The first that some results have is their main table.
const std::vector<NamedTable>& allTables();

std::string titleOf(Side side);
Tone toneOf(Severity severity);
Tone toneOf(Support support);

// verdict_tables.cpp
Tone toneOf(Answers answers);
Table taskTable(const ComparisonPtr& comparison);
Table shareTable(const ComparisonPtr& comparison);
Table settingTable(const ComparisonPtr& comparison);
/// Summaries list the settings only where no fault accounts for the loss.
bool settingsMatter(const Comparison& comparison);
/// All layers, largest share first.
Table rankedLayerTable(const ComparisonPtr& comparison);
Table worstLayerTable(const ComparisonPtr& comparison, std::size_t count);

// pair_tables.cpp
/// In the reference's order.
Table layerTable(const ComparisonPtr& comparison);
Table outputTable(const ComparisonPtr& comparison);
/// Worst first.
Table sampleTable(const ComparisonPtr& comparison);
/// A table of the quantized model's nodes or quantizers, with the names of their layers shown in its "name"
/// column. `nameOf` gives nothing for an item that keeps its own.
Table withLayerNames(Table table, std::function<std::string(int item)> nameOf);
/// That of the layer whose operator the quantized model's node is; or nothing.
std::string layerNameOf(const Comparison& comparison, NodeId node);
Table findingTable(const std::vector<Finding>& findings);
Table unmatchedTable(const ComparisonPtr& comparison);
Table refusalTable(const Sided<ModelPtr>& models, const Sided<std::vector<Refusal>>& refusals);
/// The nodes that are not the same in both graphs.
Table differenceTable(const ComparisonPtr& comparison, const layout::Difference& difference);

// device_tables.cpp: each needs a comparison with a device.
/// What ran the model, how it does the task, its times, and what was worked out.
std::vector<std::string> deviceSentences(const DeviceResult& device);
Table deviceOutputTable(const ComparisonPtr& comparison);
/// The layers in which it is not exactly the file, the furthest first.
Table deviceLayerTable(const ComparisonPtr& comparison);
Table unplacedTable(const ComparisonPtr& comparison);

// model_tables.cpp
/// Its inputs, then its outputs.
Table interfaceTable(const ModelPtr& model);
Table operatorTable(const ModelPtr& model);
Table quantizerTable(const ModelPtr& model);
Table floatLayerTable(const ModelPtr& model, const std::shared_ptr<const QuantizationScheme>& scheme);
/// An item is a node's number.
Table nameTable(const std::shared_ptr<const NameOrigins>& names);
/// The same without quantizers and constants.
Table layerNameTable(const std::shared_ptr<const NameOrigins>& names);
/// One example of each thing that tools added to names.
Table markTable(const NameOrigins& names);
/// "-1.27 to 1.27", over all scales; a dash where the file fixes none.
std::string rangeText(const Quantizer& quantizer);
/// "activation", "weight" or "bias". Pass this and the next through tr() for showing.
const char* keyOf(Quantized subject);
/// "to even", "away from zero" or "up"; "stored" for codes, as the file does not say how they were rounded.
const char* tieOf(const Quantizer& quantizer);

// tuning_tables.cpp
/// The layers, then the groups.
Table sensitivityTable(const std::shared_ptr<const Sensitivity>& sensitivity);
/// The same, each worst first.
Table rankedSensitivityTable(const std::shared_ptr<const Sensitivity>& sensitivity);
/// The steps of its plan.
Table curveTable(const std::shared_ptr<const Sensitivity>& sensitivity);
/// The present scheme, then those that were tried.
Table whatIfTable(const std::shared_ptr<const WhatIf>& whatIf);

// repair_tables.cpp
Table fixTable(const RepairPtr& outcome);
Table beforeAndAfterTable(const RepairPtr& outcome);

// coverage_tables.cpp
Table coveredOperatorTable(const CoveragePtr& coverage);
Table blockerTable(const CoveragePtr& coverage);
Table partitionTable(const CoveragePtr& coverage);
Table targetTable(const CoveragePtr& coverage);
Table slowdownTable(const CoveragePtr& coverage);
/// The same with a row for each node.
Table slowNodeTable(const CoveragePtr& coverage);
/// "a, b, c and 4 more".
std::string listNodes(const OpenModel& model, const std::vector<NodeId>& nodes);

// checkpoint_tables.cpp
Table variableTable(const std::shared_ptr<const CheckpointCheck>& check);
Table variableGroupTable(const std::shared_ptr<const CheckpointCheck>& check);
Table renameTable(const std::shared_ptr<const CheckpointCheck>& check);

// saved_tables.cpp
enum class Changed : std::uint8_t { Anything, Outputs, Layers, Findings };
/// Outputs, layers and findings, or one of those, against the baseline.
Table baselineTable(const std::shared_ptr<const BaselineChanges>& changes,
                    Changed subject = Changed::Anything);
Table baselineTaskTable(const std::shared_ptr<const BaselineChanges>& changes);
/// The same for people: all tasks and outputs, and of the rest what changed, worst first.
std::vector<Table> baselineSummary(const std::shared_ptr<const BaselineChanges>& changes);
/// The files behind some results. It reads each for its SHA-256.
Table fileTable(const Results& results);

}  // namespace ql
