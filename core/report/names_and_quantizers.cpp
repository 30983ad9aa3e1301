#include <nlohmann/json.hpp>

#include "core/analysis/model/scheme.h"
#include "core/kernels/arithmetic/reduce.h"
#include "core/report/escape.h"
#include "core/report/json_sections.h"
#include "core/report/model_tables.h"
#include "core/report/text_sections.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

constexpr std::size_t kRowsInText = 40;

double extremeOf(ReduceOp op, const Tensor& values) {
  return values && values.size() > 0
             ? reduce(op, toFloat(values).reshaped({values.size()}), {0}, false).item()
             : kUndefined;
}

/// Its keys are the columns of the CSV table too.
Json jsonOf(const OpenModel& model, const Quantizer& quantizer) {
  const Quantization& quantization = quantizer.quantization;
  const Grid& grid = quantization.grid;
  const bool scaled = static_cast<bool>(quantization.scale);
  const bool single = scaled && quantization.perTensor();
  const auto [lowest, highest] = scaled ? quantization.range() : std::pair(kUndefined, kUndefined);
  const Tensor zeroPoints = scaled && !quantization.zeroPoint ? Tensor::scalar(0.0) : quantization.zeroPoint;
  return {
      {"name", shortNameOf(model, quantizer)},
      {"tensor", fullNameOf(model, quantizer)},
      {"subject", keyOf(quantizer.subject)},
      {"spelling", quantizer.spelling},
      {"type", grid.typeName()},
      {"bits", grid.bits()},
      {"scales", quantization.scale.size()},
      {"scale", single ? Json(quantization.scale.item()) : Json()},
      {"zero_point", single ? Json(quantization.zeroPointAt(0)) : Json()},
      {"least_scale", extremeOf(ReduceOp::Min, quantization.scale)},
      {"largest_scale", extremeOf(ReduceOp::Max, quantization.scale)},
      {"least_zero_point", extremeOf(ReduceOp::Min, zeroPoints)},
      {"largest_zero_point", extremeOf(ReduceOp::Max, zeroPoints)},
      {"position", single && quantizer.powerOfTwo() ? Json(-std::ilogb(quantization.scale.item())) : Json()},
      {"lowest", lowest},
      {"highest", highest},
      {"axis", scaled && !single ? Json(grid.axis) : Json()},
      {"block_size", grid.blockSize > 0 ? Json(grid.blockSize) : Json()},
      {"symmetric", scaled ? Json(quantizer.symmetric()) : Json()},
      {"power_of_two", scaled ? Json(quantizer.powerOfTwo()) : Json()},
      {"dynamic", quantizer.dynamic},
      {"tie", tieOf(quantizer)},
      {"does_nothing", quantizer.doesNothing()}};
}

Json jsonOf(const NameOrigins& names, NodeId node) {
  const Graph& graph = names.model->graph();
  Json origins = Json::array();
  for (const Origin& origin : names.nodes[node].origins) {
    Json entry{{"name", origin.name}, {"kind", nameOf(origin.kind)}};
    if (origin.elsewhere != kNone) entry["node"] = graph.labelOf(origin.elsewhere);
    if (origin.referenceNode != kNone)
      entry["reference"] = names.reference->graph().labelOf(origin.referenceNode);
    origins.push_back(std::move(entry));
  }
  Json marks = Json::array();
  for (const auto& [text, tool, meaning] : names.nodes[node].marks)
    marks.push_back({{"text", text}, {"tool", tool}, {"meaning", tr(meaning)}});
  return {{"node", graph.labelOf(node)},
          {"name", names.model->names.ofNode(node)},
          {"op", graph.nodes[node].op},
          {"origins", origins},
          {"marks", marks}};
}

std::string csvCell(const Json& value) {
  if (value.is_string()) return csvText(value.get<std::string>());
  if (value.is_number_float()) return csvNumber(value.get<double>());
  return value.is_null() ? "" : value.dump();
}

}  // namespace

ModelPtr mainModelOf(const Report& report) {
  if (lacksModels(report)) return nullptr;
  return report.comparison ? report.comparison->models.quantized : report.model;
}

const OpenModel* referenceOf(const Report& report) {
  return report.comparison ? report.comparison->models.reference.get() : nullptr;
}

NameOrigins nameOriginsOf(const Report& report) {
  return report.comparison ? traceNames(*report.comparison) : traceNames(report.model);
}

const char* keyOf(Quantized subject) {
  constexpr std::array kKeys{trLater("activation"), trLater("weight"), trLater("bias")};
  return kKeys[static_cast<int>(subject)];
}

const char* tieOf(const Quantizer& quantizer) {
  if (quantizer.step == kNone) return trLater("stored");
  constexpr std::array kKeys{trLater("to even"), trLater("away from zero"), trLater("up")};
  return kKeys[static_cast<int>(quantizer.quantization.grid.tie)];
}

std::string shortNameOf(const OpenModel& model, const Quantizer& quantizer) {
  return quantizer.tensor == kNone ? "" : model.names.ofValue(quantizer.tensor);
}

std::string fullNameOf(const OpenModel& model, const Quantizer& quantizer) {
  return quantizer.tensor == kNone ? "" : model.graph().values[quantizer.tensor].name;
}

std::vector<std::string> originNames(const NodeOrigins& node, Origin::Kind kind) {
  std::vector<std::string> names;
  for (const Origin& origin : node.origins) {
    if (origin.kind == kind) names.push_back(origin.name);
  }
  return names;
}

void addNamesAndQuantizers(Json& root, const Report& report) {
  const OpenModel& model = *mainModelOf(report);
  const QuantizationScheme scheme = describeScheme(model, referenceOf(report));
  Json floatLayers = Json::array();
  for (const auto& [node, reason] : scheme.floatLayers) {
    floatLayers.push_back(
        {{"node", model.graph().labelOf(node)}, {"op", model.graph().nodes[node].op}, {"reason", reason}});
  }
  root["scheme"] = {
      {"sentence", scheme.sentence},
      {"reference_bytes", scheme.referenceFileBytes ? Json(*scheme.referenceFileBytes) : Json()},
      {"bytes", scheme.fileBytes},
      {"weight_bytes_as_float", scheme.weightBytesAsFloat},
      {"weight_bytes", scheme.weightBytes},
      {"float_layers", floatLayers}};
  Json quantizers = Json::array();
  for (const Quantizer& quantizer : model.quantizers) quantizers.push_back(jsonOf(model, quantizer));
  root["quantizers"] = std::move(quantizers);
  const NameOrigins origins = nameOriginsOf(report);
  Json names = Json::array();
  for (const NodeId node : origins.nodes.ids()) names.push_back(jsonOf(origins, node));
  root["names"] = std::move(names);
}

std::string quantizersCsv(const Report& report) {
  const OpenModel& model = *mainModelOf(report);
  std::vector<std::string> cells;
  const Json blank = jsonOf(model, Quantizer{});
  for (const auto& entry : blank.items()) cells.push_back(entry.key());
  std::string table = csvRow(cells);
  for (const Quantizer& quantizer : model.quantizers) {
    cells.clear();
    for (const Json& value : jsonOf(model, quantizer)) cells.push_back(csvCell(value));
    table += csvRow(cells);
  }
  return table;
}

std::string namesCsv(const Report& report) {
  const NameOrigins names = nameOriginsOf(report);
  const Graph& graph = names.model->graph();
  std::string table = csvRow({"name", "node", "op", "operators", "other_layers", "marks"});
  for (const NodeId id : names.nodes.ids()) {
    const NodeOrigins& node = names.nodes[id];
    std::vector<std::string> marks;
    marks.reserve(node.marks.size());
    for (const NameMark& mark : node.marks) marks.push_back(fmt::format("{} ({})", mark.text, mark.tool));
    table +=
        csvRow({csvText(names.model->names.ofNode(id)), csvText(graph.labelOf(id)),
                csvText(graph.nodes[id].op), csvText(join(originNames(node, Origin::Kind::Operator), " | ")),
                csvText(join(originNames(node, Origin::Kind::Foreign), " | ")), csvText(join(marks, " | "))});
  }
  return table;
}

std::string namesAndQuantizersText(const ModelPtr& model) {
  const QuantizationScheme scheme = describeScheme(*model);
  const Graph& graph = model->graph();
  std::vector<std::vector<std::string>> quantizers;
  quantizers.reserve(model->quantizers.size());
  for (const Quantizer& quantizer : model->quantizers) {
    quantizers.push_back({shortNameOf(*model, quantizer), tr(keyOf(quantizer.subject)), quantizer.badge(),
                          quantizer.doesNothing() ? tr("does nothing") : quantizer.formula()});
  }
  std::vector<std::vector<std::string>> floatLayers;
  floatLayers.reserve(scheme.floatLayers.size());
  for (const auto& [node, reason] : scheme.floatLayers)
    floatLayers.push_back({model->names.ofNode(node), graph.nodes[node].op, reason});
  std::vector<std::vector<std::string>> names;
  const NameOrigins origins = traceNames(model);
  for (const NodeId id : graph.nodes.ids()) {
    const NodeOrigins& node = origins.nodes[id];
    if (isHelperNode(origins, id)) continue;
    const std::string foreign = join(originNames(node, Origin::Kind::Foreign), ", ");
    const std::string& from = node.fusion.empty() ? node.origins.front().name : node.fusion;
    names.push_back(
        {model->names.ofNode(id), graph.nodes[id].op,
         foreign.empty() ? from : tr("{} (its name also mentions {}, another layer)", from, foreign)});
  }
  return '\n' + scheme.sentence + '\n' + scheme.size + '\n' +
         textTable(tr("Quantizers"), quantizers, kRowsInText) +
         textTable(tr("Layers left in float"), floatLayers, kRowsInText) +
         textTable(tr("Names, and what they stand for"), names, kRowsInText);
}

}  // namespace ql
