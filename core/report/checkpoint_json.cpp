#include <nlohmann/json.hpp>

#include "core/report/checkpoint_sections.h"
#include "core/report/json_sections.h"

namespace ql {
namespace {

template <class T>
Json orNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json rulesOf(const CheckpointCheck& check) {
  Json rules = Json::array();
  for (const Rename& rename : check.renames) {
    rules.push_back({{"from", rename.from},
                     {"to", rename.to},
                     {"recovers", rename.recovers},
                     {"recovers_mid_name", rename.recoversMidName},
                     {"shapes_checked", rename.shapesChecked}});
  }
  return rules;
}

}  // namespace

void addCheckpoint(Json& root, const CheckpointCheck& check) {
  root["checkpoint"] = {{"source", check.source},
                        {"path", check.checkpoint},
                        {"format", check.checkpointFormat},
                        {"section", check.section},
                        {"serious", check.serious},
                        {"headline", check.headline},
                        {"cause", check.cause},
                        {"advice", check.advice},
                        {"fix", check.fix},
                        {"notes", check.notes},
                        {"variables", check.wanted},
                        {"variables_loaded", check.loaded},
                        {"share_loaded", orNull(check.shareLoaded)},
                        {"share_loaded_after_renames", orNull(check.shareLoadedAfterRenames)},
                        {"initial_ranges", check.initialRanges}};
  for (const Problem problem : {Problem::Missing, Problem::Unused, Problem::Mismatched})
    root[keyOf(problem)] = Json::array();
  for (const VariableProblem& each : check.problems) {
    root[keyOf(each.problem)].push_back(
        {{"name", each.name},
         {"kind", keyOf(each.kind)},
         {"harm", keyOf(each.harm)},
         {"model_shape", orNull(each.wantedShape)},
         {"checkpoint_shape", orNull(each.storedShape)},
         {"after_rename", each.partner.empty() ? Json() : Json(each.partner)}});
  }
  root["renames"] = rulesOf(check);
}

std::string renameMapOf(const CheckpointCheck& check) {
  std::map<std::string, std::string> names;
  for (const VariableProblem& each : check.problems) {
    if (each.problem == Problem::Missing && !each.partner.empty()) names[each.name] = each.partner;
  }
  // An ordered object looks through all its keys for each new one.
  const nlohmann::json map{{"schema", 1}, {"renames", rulesOf(check)}, {"names", names}};
  return map.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace ql
