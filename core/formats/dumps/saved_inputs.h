#pragma once

#include "core/formats/dumps/dump.h"
#include "core/formats/samples/samples.h"

/// The inputs that a device was run on, as its own tool keeps them.
namespace ql {

/// True for Polygraphy's inputs, QNN's input list, trtexec's raw bindings and ST Edge AI's arrays.
bool holdsSavedInputs(const Path& path);
/// Throws an Error that names the file and the cause.
std::shared_ptr<const Samples> openSavedInputs(const InputOptions& options, const Model& model);

/// Null unless the dump has each input of the model, in its shape and as real values.
std::shared_ptr<const Samples> inputsWithin(const Dump& dump, const Model& model);

}  // namespace ql
