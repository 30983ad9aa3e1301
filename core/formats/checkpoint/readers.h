#pragma once

#include "core/formats/checkpoint/checkpoint.h"

/// One reader for each format. Their messages do not name the file.
namespace ql {

bool isSafetensorsFile(const Path& file);
Checkpoint readSafetensors(const Path& file);

/// The zipped form, or the older run of pickles.
bool isPyTorchFile(const Path& file);
Checkpoint readPyTorch(const Path& file);

/// Throws past the limit of variables.
void addVariable(Checkpoint& checkpoint, Variable variable);

}  // namespace ql
