#pragma once

#include "core/formats/checkpoint/checkpoint.h"

/// One reader for each format. Their messages do not name the file.
namespace ql {

bool isSafetensorsFile(const Path& file);
Checkpoint readSafetensors(const Path& file);

/// The zipped form, or the older run of pickles.
bool isPyTorchFile(const Path& file);
Checkpoint readPyTorch(const Path& file);

/// A .pt2 file, which keeps its weights in archives of their own.
bool isExportedProgram(const Path& file);

/// The index of a folder of torch.distributed.checkpoint, by that folder or any of its files.
std::optional<Path> distributedIndexAt(const Path& path);
Checkpoint readDistributed(const Path& index);

/// Throws past the limit of variables.
void addVariable(Checkpoint& checkpoint, Variable variable);

}  // namespace ql
