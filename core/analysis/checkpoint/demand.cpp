#include "core/analysis/checkpoint/demand.h"

#include <QFileInfo>
#include <QRegularExpression>

#include <algorithm>
#include <unordered_set>

#include "core/base/error.h"
#include "core/formats/checkpoint/tensor_bundle.h"
#include "core/formats/mistaken_file.h"
#include "core/formats/read_model.h"
#include "core/formats/samples/array_file.h"

namespace ql {
namespace {

constexpr std::size_t kSectionsTried = 32;

Demand demandOfLog(const TrainingLog& log) {
  Demand demand{.variables = log.missing, .log = log.dialect, .storedByLog = log.unexpected};
  for (const auto& [wanted, stored] : log.mismatched) {
    demand.variables.push_back(wanted);
    demand.storedByLog.push_back(stored);
    demand.saidToMismatch.insert(wanted.name);
  }
  return demand;
}

/// Whether a constant was a variable before the model was frozen or exported.
bool wasVariable(const Model& model, const Value& value) {
  if (model.format == Format::TensorFlow) {
    const auto reads = [&](NodeId reader) { return model.graph->nodes[reader].name == value.name + "/read"; };
    return std::ranges::any_of(value.consumers, reads);
  }
  return isFloat(value.constant.type()) || infoOf(value.constant.type()).bits <= 8;
}

Demand demandOfConstants(const Model& model) {
  static const QRegularExpression kGeneratedName(
      R"(^(\d+$|/|onnx::|_v_\d|val_\d|const_fold_opt|ConvBnFusion_|scalar_tensor))");
  Demand demand{.inGraph = true, .evaluates = true};
  for (const Value& value : model.graph->values) {
    if (!value.constant || value.producer != kNone || !wasVariable(model, value)) continue;
    if (kGeneratedName.match(QString::fromStdString(value.name)).hasMatch()) {
      demand.unnamedWeights += value.constant.size() > 1 ? 1 : 0;
    } else {
      demand.variables.push_back(
          {value.name, value.constant.shape(), std::string(nameOf(value.constant.type())), value.name});
    }
  }
  return demand;
}

Demand demandOfVariables(GraphVariables graph) {
  Demand demand{.inGraph = true, .byAlias = true, .evaluates = !graph.trains};
  std::unordered_set<std::string> keys;
  for (const GraphVariable& variable : graph.variables) {
    if (keys.insert(variable.key).second)
      demand.variables.push_back({variable.key, variable.wholeShape, variable.type, variable.node});
  }
  demand.graphVariables = std::move(graph.variables);
  return demand;
}

Demand demandOfModel(const Path& source, Format format) {
  if (format == Format::TensorFlow) {
    Demand demand = demandOfVariables(inContext(source, [&] { return readGraphVariables(source); }));
    if (const auto own = TensorBundle::prefixesAt(source); own.size() == 1) demand.ownCheckpoint = own[0];
    if (isFolder(source)) demand.files = {source + "/saved_model.pb", source + "/saved_model.pbtxt"};
    if (!demand.variables.empty()) return demand;
  }
  Demand demand = infoOf(format).keepsWeightNames ? demandOfConstants(*readModel(source)) : Demand{};
  require(!demand.variables.empty(), "{}: this model has no variables, and no weights that kept their names",
          source);
  return demand;
}

Demand demandOf(const Path& source) {
  const bool exists = QFileInfo::exists(QString::fromStdString(source));
  const bool isStore =
      !(isFolder(source) && QFileInfo::exists(QString::fromStdString(source + "/saved_model.pb"))) &&
      (looksLikeCheckpoint(source) || (exists && !isFolder(source) && isArrayFile(source)));
  if (isStore) {
    Checkpoint checkpoint = readCheckpoint(source);
    narrowToSection(checkpoint, {});
    return {.variables = std::move(checkpoint.variables), .files = checkpoint.files};
  }
  if (const std::optional<Format> format = detectModelFormat(source)) return demandOfModel(source, *format);
  return inContext(source, [&] {
    rejectFailedDownload(source);
    const TrainingLog log = readTrainingLog(source);
    require(!log.empty(),
            "this is no model and no checkpoint, nor a log that names variables which failed to load");
    return demandOfLog(log);
  });
}

/// The last two parts of a dotted name, which no change of scope touches.
std::string_view tailOf(std::string_view name) {
  const std::size_t last = name.rfind('.');
  const std::size_t before =
      last == std::string::npos || last == 0 ? std::string::npos : name.rfind('.', last - 1);
  return before == std::string::npos ? name : name.substr(before + 1);
}

}  // namespace

Demand readDemand(const Path& source) {
  Demand demand = demandOf(source);
  demand.files.push_back(source);
  return demand;
}

std::string narrowToSection(Checkpoint& checkpoint, const std::vector<Variable>& wanted) {
  if (checkpoint.sections.empty()) return {};
  std::unordered_set<std::string_view> names;
  std::unordered_set<std::string_view> tails;
  for (const Variable& variable : wanted) {
    names.insert(variable.name);
    tails.insert(tailOf(variable.name));
  }
  // A section without tensors of its own may still be the model, saved in several dictionaries.
  std::vector<CheckpointSection> tried = checkpoint.sections;
  std::ranges::stable_sort(tried, std::greater(), &CheckpointSection::ownTensors);
  tried.resize(std::min(tried.size(), kSectionsTried));
  for (const CheckpointSection& section : checkpoint.sections) {
    if (section.ownTensors == 0 && tried.size() < 2 * kSectionsTried) tried.push_back(section);
  }
  const auto fit = [&](const CheckpointSection& section) {
    std::int64_t exact = 0;
    std::unordered_set<std::string_view> alike;
    for (const Variable& variable : checkpoint.variables) {
      if (!variable.name.starts_with(section.prefix)) continue;
      const std::string_view inner = std::string_view(variable.name).substr(section.prefix.size());
      exact += names.contains(inner) ? 1 : 0;
      if (tails.contains(tailOf(inner))) alike.insert(tailOf(inner));
    }
    const bool customary = section.prefix == "state_dict." || section.prefix == "model." ||
                           section.prefix == "model_state_dict.";
    return std::tuple(exact, alike.size(), customary, section.ownTensors);
  };
  const std::string prefix = std::ranges::max(tried, {}, fit).prefix;
  std::erase_if(checkpoint.variables,
                [&](const Variable& variable) { return !variable.name.starts_with(prefix); });
  for (Variable& variable : checkpoint.variables) variable.name.erase(0, prefix.size());
  return prefix.substr(0, prefix.empty() ? 0 : prefix.size() - 1);
}

}  // namespace ql
