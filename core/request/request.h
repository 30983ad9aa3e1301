#pragma once

#include <set>

#include "core/analysis/fixes/fix.h"
#include "core/analysis/runtimes/device_choice.h"
#include "core/analysis/tasks/task_result.h"
#include "core/analysis/tuning/what_if.h"
#include "core/formats/samples/samples.h"
#include "core/graph/choices.h"

namespace ql {

/// What is asked, under the name of the command that asks it.
enum class Purpose : std::uint8_t { Compare, Inspect, Coverage, Checkpoint, Repair };

/// Which of the inputs are used.
struct SampleSubset {
  std::int64_t first = 0;  ///< So many from the start; 0 for all.
  std::string only;        ///< One alone, by its name.

  bool operator==(const SampleSubset&) const = default;
};

struct WhatIfRequest {
  std::string tensor;                ///< Names a quantizer: see findQuantizer().
  std::vector<Alternative> schemes;  ///< Tried besides the usual ones.

  bool operator==(const WhatIfRequest&) const = default;
};

struct RepairRequest {
  Path output;
  std::int64_t maxBytes = 0;  ///< 0 for no bound.
  std::set<FixKind> without;
  Fixes only;  ///< If there are any, they are applied in place of a search.
};

/// Conditions on the results. Each that does not hold makes a command exit with 1.
struct Gates {
  std::optional<double> minSqnrDb;
  std::optional<double> minAgreement;
  std::optional<double> maxKl;
  bool strict = false;
  std::string failIfWorse;  ///< "outputs" or "layers", against the baseline.
};

/// All that a user chose, as a plain value. The command line, the window and a saved comparison each make
/// one, and the same request on the same files gives the same Results.
struct Request {
  Purpose purpose = Purpose::Compare;
  Sided<Path> models;  ///< One model alone may stand on either side.
  Choices choices;
  Path checkpoint;
  /// What wants the checkpoint's variables in the model's place: a training log, a graph or a checkpoint.
  Path log;
  /// Where each model's variables come from, if that is already settled. Otherwise from `checkpoint`.
  std::optional<Sided<Path>> variables;

  InputOptions inputs;
  SampleSubset subset;
  /// It is never saved, so that no file can make QuantLens start a program.
  DeviceChoice device;

  std::optional<TaskKind> task;  ///< Otherwise it is recognised.
  std::string target;            ///< A target's name or file.
  bool figuresOnly = false;      ///< No search for causes.
  bool hidesSamples = false;     ///< The HTML report shows nothing of the inputs.
  bool sensitivity = false;
  std::optional<double> reachDb;
  bool thorough = false;  ///< See SensitivityOptions.
  std::optional<WhatIfRequest> whatIf;
  RepairRequest repair;
  Path baseline;
  std::optional<double> toleranceDb;
  Gates gates;

  std::int64_t threads = 0;    ///< 0: one for each core.
  std::int64_t maxMemory = 0;  ///< 0: a share of the machine's.

  bool hasPair() const { return !models.reference.empty() && !models.quantized.empty(); }
  /// The side for whatever tells of one model: the quantized one, if there is one.
  Side mainSide() const { return models.quantized.empty() ? Side::Reference : Side::Quantized; }
  /// Every file or folder that it names.
  std::vector<Path> paths() const;
};

/// The call of quantlens-cli that makes this request, quoted for a POSIX shell.
std::string commandFor(const Request& request);

/// As --scheme takes it: "bits=6,symmetric,range=kl".
std::string spellScheme(const Alternative& scheme);
/// Throws on a word that is not on offer.
Alternative parseScheme(const std::string& text);

/// As --fix takes it, and as a finding of the JSON report has it.
std::string spellFix(const Fix& fix);
/// That, or the name of a kind alone.
Fix parseFix(const std::string& text);

}  // namespace ql
