#pragma once

#include "core/formats/samples/samples.h"
#include "core/graph/model.h"

/// The files behind a comparison, and whether they are still as they were read.
namespace ql {

/// What a path stands for, which decides the files that belong to it.
enum class SourceKind : std::uint8_t { File, Model, Checkpoint, Inputs };

/// Empty when the path holds no such thing. A model's external data is not among them.
std::vector<Path> filesAt(const Path& path, SourceKind kind);

/// Where the variables of a model that was frozen here came from; otherwise empty.
Path variablesOf(const Model& model);
/// Every file that went into a model.
std::vector<Path> filesOf(const Model& model);

/// Sizes and times, which cost next to nothing to take.
struct Stamp {
  Path path;
  SourceKind kind = SourceKind::File;
  std::vector<std::int64_t> marks;
};
using Stamps = std::vector<Stamp>;

Stamp stampOf(const Path& path, SourceKind kind);
/// Of its external data and variables. Stamp the model's own file before it is read.
void stampCompanions(const Model& model, Stamps& stamps);
void stampInputs(const InputOptions& inputs, Stamps& stamps);
/// The paths that were rewritten or removed since they were stamped.
std::vector<Path> changedSince(const Stamps& stamps);

/// True if writing `output` would replace `source`, or a file in that folder that is no earlier report.
bool wouldOverwrite(const Path& output, const Path& source);

}  // namespace ql
