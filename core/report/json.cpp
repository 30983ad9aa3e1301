#include <nlohmann/json.hpp>

#include "core/report/json_sections.h"

namespace ql {

std::string toJson(const Report& report) {
  Json root{{"schema", 1}, {"version", productVersion()}, {"command", report.command}};
  if (report.model) addModel(root, *report.model);
  if (report.model) addFindings(root, report.model->findings);
  if (report.comparison) addComparison(root, *report.comparison);
  if (lacksModels(report)) {
    root.erase("models");
  } else if (report.model || report.comparison) {
    addNamesAndQuantizers(root, report);
  }
  if (report.reopened) addReopened(root, *report.reopened);
  if (report.baseline) addBaseline(root, *report.baseline);
  if (report.sensitivity) addSensitivity(root, *report.sensitivity, *report.comparison);
  if (report.coverage) addCoverage(root, *report.coverage);
  if (report.checkpoint) addCheckpoint(root, *report.checkpoint);
  // A name in a model need not be valid UTF-8.
  return root.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json jsonOf(const Graph& graph, const std::vector<Refusal>& refusals) {
  Json list = Json::array();
  for (const auto& [node, reason] : refusals) {
    list.push_back({{"node", graph.labelOf(node)}, {"op", graph.nodes[node].op}, {"reason", reason}});
  }
  return list;
}

void addModel(Json& object, const OpenModel& model) {
  const Graph& graph = model.graph();
  const auto describeAll = [&](const std::vector<ValueId>& ids) {
    Json list = Json::array();
    for (const ValueId id : ids) {
      const Value& value = graph.values[id];
      Json shape = value.shape ? Json::array() : Json();
      for (const auto& [length, name] : value.shape.value_or(DeclaredShape())) {
        shape.push_back(length >= 0 ? Json(length) : Json(name.empty() ? "?" : name));
      }
      list.push_back({{"name", value.name},
                      {"type", value.type ? Json(nameOf(*value.type)) : Json()},
                      {"shape", shape}});
    }
    return list;
  };
  object["file"] = model.file->path;
  object["format"] = nameOf(model.file->format);
  object["producer"] = model.file->producer;
  object["bytes"] = model.file->fileBytes;
  object["opsets"] = model.file->opsets;
  object["inputs"] = describeAll(graph.inputs);
  object["outputs"] = describeAll(graph.outputs);
  object["nodes"] = graph.nodes.size();
  object["operator_counts"] = countOperators(graph);
  object["unsupported"] = jsonOf(graph, model.plan->refusals());
}

}  // namespace ql
