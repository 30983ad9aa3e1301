#include "core/analysis/checkpoint/explain.h"

#include <algorithm>

#include "core/analysis/checkpoint/quantized_forms.h"
#include "core/analysis/checkpoint/variable_kinds.h"
#include "core/base/text.h"

namespace ql {
namespace {

constexpr std::string_view kDetectionScope = "FeatureExtractor/";

/// A name from a file as a Python string, which nothing in it can end.
std::string pythonString(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const bool plain = letter != '"' && letter != '\\' && static_cast<unsigned char>(letter) >= ' ';
    literal += plain ? std::string(1, letter) : fmt::format("\\x{:02x}", static_cast<int>(letter));
  }
  return literal + '"';
}

/// The longest scope that all of them lie in.
std::string commonScope(const std::vector<const VariableProblem*>& variables) {
  std::string scope = variables.front()->name;
  for (const VariableProblem* each : variables)
    scope.erase(std::ranges::mismatch(scope, each->name).in1, scope.end());
  const std::size_t end = scope.find_last_of("/.");
  return end == std::string::npos ? "" : scope.substr(0, end);
}

class Explainer {
 public:
  Explainer(const Demand& demand, const Checkpoint& stored, CheckpointCheck& check)
      : demand_(demand), stored_(stored), check_(check) {
    for (const VariableProblem& each : check.problems) {
      if (each.harm != Harm::Serious) continue;
      (each.problem == Problem::Mismatched ? mismatched_
       : isParameter(each.kind)            ? missing_
                                           : ranges_)
          .push_back(&each);
    }
    usesTensorFlow_ = check.checkpoint.empty() ? demand.log != LogDialect::PyTorch
                                               : stored.format == CheckpointFormat::TensorFlow;
  }

  void explain() {
    check_.serious = !missing_.empty() || !mismatched_.empty() || !ranges_.empty();
    check_.headline = headline();
    const Rename* rename = check_.renames.empty() ? nullptr : &check_.renames.front();
    if (const auto layers = findQuantizedLayers(check_.problems, rename)) {
      explainQuantized(*layers);
    } else if (rename != nullptr) {
      explainRename(*rename);
    } else if (!missing_.empty()) {
      explainMissing();
    } else if (!mismatched_.empty()) {
      explainMismatch();
    } else if (!ranges_.empty()) {
      explainRanges();
    } else {
      explainHarmless();
    }
    addNotes();
  }

 private:
  std::string headline() const {
    const std::size_t lost = missing_.size() + mismatched_.size();
    if (lost == 0 && !ranges_.empty())
      return demand_.log ? tr("Quantizer ranges did not load.")
                         : tr("The weights load, but quantizer ranges do not.");
    if (demand_.log) {
      return lost == 0 ? tr("The log names no weight that fails to load.")
                       : tr("Weights and batch-norm statistics that did not load: {}.", lost);
    }
    if (lost == 0)
      return check_.loaded == check_.wanted ? tr("Every variable loads.") : tr("Every weight loads.");
    if (!check_.shareLoaded) return tr("Weights and batch-norm statistics that will not load: {}.", lost);
    if (*check_.shareLoaded == 0) return tr("No weight will load from this checkpoint.");
    return tr("{} of the parameters will not load.", formatShareLoaded(1 - *check_.shareLoaded));
  }

  void explainQuantized(const QuantizedLayers& layers) {
    if (layers.inModel) {
      check_.cause =
          tr("The model is quantized ({}), and the checkpoint is float. Layers that want codes: {}, such as "
             "“{}”.",
             layers.form, layers.count, layers.example);
      check_.advice =
          tr("Load this checkpoint into the float model and quantize that, or take the checkpoint "
             "that the quantizer saved.");
    } else {
      check_.cause =
          tr("The checkpoint is quantized ({}), and the model is float. Layers that it holds as codes: {}, "
             "such as “{}”.",
             layers.form, layers.count, layers.example);
      check_.advice =
          tr("Prepare and convert the model as it was for this checkpoint before you load it, or take the "
             "float checkpoint.");
    }
  }

  void explainRename(const Rename& rule) {
    const bool added = !rule.inside && rule.to.ends_with(rule.from);
    const bool removed = !rule.inside && rule.from.ends_with(rule.to);
    const std::string scope = added ? rule.to.substr(0, rule.to.size() - rule.from.size())
                                    : rule.from.substr(0, removed ? rule.from.size() - rule.to.size() : 0);
    if (added) {
      check_.cause = tr("The checkpoint has them under “{}”, a scope that the model's names lack.", scope);
    } else if (removed) {
      check_.cause = tr("The model's names start with “{}”, a scope that the checkpoint's lack.", scope);
    } else {
      check_.cause = tr("What the model calls “{}” is “{}” in the checkpoint.", rule.from, rule.to);
    }
    if (scope == kDetectionScope) {
      adviseCheckpointType(added);
    } else if (usesTensorFlow_) {
      check_.advice = tr("Restore through the exported map of names.");
      check_.fix =
          "renames = json.load(open(\"renames.json\"))[\"names\"]\n"
          "tf.compat.v1.train.init_from_checkpoint(path, {key: name for name, key in renames.items()})";
    } else {
      adviseRenamingKeys(scope, added);
    }
  }

  void adviseRenamingKeys(const std::string& scope, bool added) {
    if (scope == "module.") {
      check_.advice =
          added ? tr("It was saved from inside DataParallel. Save model.module.state_dict(), or rename its "
                     "keys.")
                : tr("The model is wrapped in DataParallel. Load into model.module, or rename the keys.");
    } else if (scope.find("_orig_mod.") != std::string::npos) {
      check_.advice =
          added ? tr("It was saved after torch.compile. Save the model from before that, or rename its keys.")
                : tr("The model went through torch.compile. Load before compiling, or rename the keys.");
    } else {
      check_.advice = tr("Rename the keys before loading them.");
    }
    if (std::ranges::any_of(check_.renames, &Rename::inside)) {
      // Backwards, such a rule could also change keys that are right as they are.
      check_.advice = tr("Rename the keys by the exported map of names before loading them.");
      check_.fix =
          "for name, key in json.load(open(\"renames.json\"))[\"names\"].items():\n    state[name] = "
          "state.pop(key)";
      return;
    }
    std::vector<std::string> lines;
    for (const Rename& rule : check_.renames) {
      const std::string front = rule.from.empty() ? "" : pythonString(rule.from) + " + ";
      lines.push_back(rule.to.empty()
                          ? fmt::format("state = {{{}k: v for k, v in state.items()}}", front)
                          : fmt::format("state = {{({0}k.removeprefix({1}) if k.startswith({1}) else k): v "
                                        "for k, v in state.items()}}",
                                        front, pythonString(rule.to)));
    }
    check_.fix = join(lines, "\n");
  }

  void adviseCheckpointType(bool isDetection) {
    check_.advice =
        isDetection
            ? tr("With the Object Detection API, say in train_config that this is a detection checkpoint.")
            : tr("With the Object Detection API, say in train_config that this is a classification "
                 "checkpoint.");
    check_.fix =
        fmt::format("fine_tune_checkpoint_type: \"{}\"", isDetection ? "detection" : "classification");
  }

  void explainMissing() {
    const auto isFirstLayer = [](const VariableProblem* each) {
      return each->name.find("/Conv2d_0/") != std::string::npos ||
             each->name.find("/conv1/weights") != std::string::npos ||
             each->name.find("/Conv/weights") != std::string::npos ||
             each->name.find("/Conv2d_1a_") != std::string::npos;
    };
    // Where even a backbone's first layer failed, all of it did.
    if (demand_.log == LogDialect::ObjectDetectionApi && check_.checkpoint.empty() &&
        std::ranges::any_of(missing_, isFirstLayer)) {
      const bool stripped = std::ranges::none_of(
          missing_, [](const VariableProblem* each) { return each->name.starts_with(kDetectionScope); });
      check_.cause =
          stripped ? tr("Most likely the checkpoint has them under “FeatureExtractor/”, which was stripped "
                        "from the names that were looked for.")
                   : tr("Most likely the checkpoint is a classifier's, or that of another backbone.");
      return adviseCheckpointType(stripped);
    }
    const std::string scope = commonScope(missing_);
    if (check_.shareLoaded == 0.0 && mismatched_.empty()) {
      check_.cause =
          tr("No name matches, and no change of scope helps: the checkpoint is of another network.");
    } else if (!scope.empty()) {
      check_.cause = tr("The checkpoint lacks weights under “{}”.", scope);
    } else {
      check_.cause = tr("The checkpoint lacks weights such as “{}”.", missing_.front()->name);
    }
    check_.advice =
        check_.checkpoint.empty()
            ? tr("Give the checkpoint too, to see whether it has them under other names.")
            : tr("They keep their initial values. That is right for new layers that you will train; "
                 "otherwise, take the checkpoint of this very model.");
  }

  void explainMismatch() {
    const VariableProblem& first = *mismatched_.front();
    if (first.otherType) {
      check_.cause = tr("“{}” is {} in the model, but {} in the checkpoint.", first.name, first.wantedType,
                        first.storedType);
      check_.advice = tr("Build the model with the checkpoint's types, or convert the checkpoint.");
      return;
    }
    const std::string scope = commonScope(mismatched_);
    check_.cause = first.wantedShape && first.storedShape
                       ? tr("“{}” is {} in the model, but {} in the checkpoint.", first.name,
                            formatShape(*first.wantedShape), formatShape(*first.storedShape))
                       : tr("“{}” has another shape in the checkpoint.", first.name);
    constexpr std::size_t kVariablesOfOneLayer = 2;
    if (mismatched_.size() > kVariablesOfOneLayer || scope.empty()) {
      check_.advice =
          tr("Build the model with the checkpoint's sizes, or leave these variables out when restoring.");
      return;
    }
    check_.advice =
        tr("If only the number of classes changed, leave this layer out when restoring, and train it.");
    check_.fix =
        usesTensorFlow_
            ? fmt::format("slim.get_variables_to_restore(exclude=[{}])", pythonString(scope))
            : fmt::format(
                  "model.load_state_dict({{k: v for k, v in state.items() if not k.startswith({})}}, "
                  "strict=False)",
                  pythonString(scope + "."));
  }

  void explainRanges() {
    check_.cause =
        demand_.evaluates
            ? tr("This graph does not train, so its quantizers would keep their initial ranges.")
            : tr("The checkpoint holds trained ranges, but under other names, so they would be lost.");
    check_.advice = tr("Take a checkpoint from quantization-aware training of a graph with the same scopes.");
  }

  void explainHarmless() {
    const auto lacks = [&](Harm harm) {
      return std::ranges::any_of(check_.groups, [&](const ProblemGroup& group) {
        return group.problem != Problem::Unused && group.harm == harm;
      });
    };
    if (lacks(Harm::Normal)) {
      check_.cause =
          tr("Quantizer ranges are missing, which is normal when training starts from a float checkpoint.");
    } else if (lacks(Harm::Harmless)) {
      check_.cause = tr("Only the state of training is missing, and it starts afresh.");
    }
  }

  void addNotes() {
    std::vector<std::string>& notes = check_.notes;
    const auto left =
        std::ranges::count_if(missing_, [](const VariableProblem* each) { return each->partner.empty(); });
    if (!check_.renames.empty() && left > 0) {
      const auto example =
          std::ranges::find_if(missing_, [](const auto* each) { return each->partner.empty(); });
      notes.push_back(
          tr("Weights that are missing even after renaming: {}, such as “{}”.", left, (*example)->name));
    }
    if (!mismatched_.empty() && (!missing_.empty() || !check_.renames.empty()))
      notes.push_back(tr("Variables of another shape or type: {}, such as “{}”.", mismatched_.size(),
                         mismatched_.front()->name));
    if (!check_.initialRanges.empty()) {
      notes.push_back(tr("Quantizer ranges that still hold their initial values: {}, such as “{}”.",
                         check_.initialRanges.size(), check_.initialRanges.front()));
    }
    for (const Path& file : stored_.damagedFiles)
      notes.push_back(tr("{} is absent or cut short. Its variables are listed, but will not load without it.",
                         fileNameOf(file)));
    if (demand_.log && !check_.checkpoint.empty()) {
      notes.push_back(
          check_.loaded > 0
              ? tr("This checkpoint has {} of the variables that the log names: training may have read "
                   "another.",
                   check_.loaded)
              : tr("A log names only what failed, so variables that did load are listed as unused."));
    }
    if (demand_.unnamedWeights > 0)
      notes.push_back(tr("Weights that lost their names in the export, and were not checked: {}.",
                         demand_.unnamedWeights));
    if (!check_.section.empty())
      notes.push_back(tr("The checkpoint's tensors were taken from “{}”.", check_.section));
  }

  const Demand& demand_;
  const Checkpoint& stored_;
  CheckpointCheck& check_;
  std::vector<const VariableProblem*> missing_;
  std::vector<const VariableProblem*> mismatched_;
  std::vector<const VariableProblem*> ranges_;
  bool usesTensorFlow_ = false;
};

}  // namespace

void explain(const Demand& demand, const Checkpoint& stored, CheckpointCheck& check) {
  Explainer(demand, stored, check).explain();
}

}  // namespace ql
