#pragma once

#include "core/request/opening.h"

namespace ql {

struct Reopened;

/// What a user adds to the window, by a drop, a dialog or the command line. Whatever is left empty stays as
/// it is.
struct OpenRequest {
  Sided<Path> models;
  /// Told apart by content: models, inputs, labels, a checkpoint, a saved comparison.
  std::vector<Path> unsorted;
  std::optional<Side> side;  ///< Where the model among those goes, if there is just one.
  std::optional<InputOptions> inputs;
  Path checkpoint;
  Path log;                 ///< Or a second checkpoint: what wants the variables, in the model's place.
  bool replaceAll = false;  ///< Keep nothing of what is open.
  SampleSubset subset;      ///< Of `inputs`.
  std::optional<Choices> choices;
  std::optional<TaskKind> task;  ///< Of new models.
  std::optional<DeviceChoice> device;
  /// A side file or a tool's dump, from among `unsorted`. Where it goes depends on the models.
  Path graphless;
};

/// The example that is compiled into the program.
OpenRequest exampleRequest();
/// Compares a saved comparison's files as they are now, with its settings.
OpenRequest rerunRequest(const Reopened& reopened);

/// Other inputs, prepared the same way. Labels belong to the inputs they were given with, and are left
/// behind.
InputOptions withPath(InputOptions options, const Path& path);

/// What the window has open.
struct OpenFiles {
  Opened opened;
  /// Where they come from, if that is a saved comparison. Without its models, nothing else is open.
  std::shared_ptr<const Reopened> reopened;
  std::string notice;  ///< Something was done otherwise than the user may expect.
  bool newInputs = false;
};

/// The request with these models, and with the purpose that its files suggest.
Request requestOn(const Sided<ModelSource>& sources, Request request);

/// Makes a Request of what is open and what is added, and opens it. Reads files, so it runs as a job.
/// Throws an Error that names the file and the cause.
OpenFiles carryOut(OpenRequest added, const OpenFiles& current, Progress& progress);

}  // namespace ql
