#pragma once

#include <utility>
#include "core/analysis/model/open_model.h"
#include "core/base/progress.h"
#include "core/graph/branches.h"
#include "core/graph/joined_products.h"
#include "core/request/request.h"
#include "core/request/source_files.h"

namespace ql {

struct Dump;

/// One model's files, as they were read.
struct ModelSource {
  /// Before any choice, checkpoint or side file. That of a side file or a dump has no graph: the reference's
  /// serves.
  std::shared_ptr<const Model> file;
  std::shared_ptr<const Dump> dump;
  Stamp stamp;

  /// `file` under these two. Null until it was opened.
  ModelPtr model;
  Choices choices;
  Path variables;
  std::shared_ptr<const Model> base;  ///< The file that its graph is from.
  Stamps companions;                  ///< Of its external data, variables and side file.

  bool lacksGraph() const { return file && !file->graph; }

  /// As the file has it, where `model` was rewritten by the next two to suit its pair; else null.
  ModelPtr whole;
  BranchChoices branches;
  std::vector<JoinedProduct> joined;

  const ModelPtr& wholeModel() const { return whole ? whole : model; }
  void undoRewriting() {
    if (whole) model = std::exchange(whole, nullptr);
    branches.clear();
    joined.clear();
  }
};

/// A dump can stand only for the quantized model of a pair.
ModelSource readSource(const Path& path, Progress& progress, bool takesDump = false);

/// A part of a request that does not suit the models, and that they were opened without.
struct Misfit {
  enum class Part : std::uint8_t { Choices, Checkpoint, Inputs };
  Part part = Part::Inputs;
  std::string message;
};

/// A request with its files read.
struct Opened {
  Request request;
  Sided<ModelSource> sources;
  /// Those of the subset. Null without a reference, and for one model without inputs.
  std::shared_ptr<const Samples> samples;
  std::int64_t firstSample = 0;      ///< The place of the first of those among all inputs.
  std::shared_ptr<const Dump> dump;  ///< The device, if that is a dump.
  Stamps inputStamps;
  std::vector<Misfit> misfits;

  Sided<ModelPtr> models() const { return {sources.reference.model, sources.quantized.model}; }
  const ModelPtr& mainModel() const { return sources[request.mainSide()].model; }
  /// Of all that was read.
  Stamps stamps() const;
  /// The request's paths, and the other files that its models are made of.
  std::vector<Path> paths() const;

  /// Throws the first misfit, for a caller that cannot go on without any part.
  void requireWhole() const;
};

/// What was taken for granted or left out in opening them, each sentence once. Either may be null.
std::vector<std::string> notesOn(const Sided<ModelPtr>& models);

/// The one way in. A side of `known` whose file has the requested path is not read again, and keeps its
/// model if the choices are the same. Throws an Error that names the file and the cause.
Opened openRequest(Request request, Progress& progress, Sided<ModelSource> known = {});

}  // namespace ql
