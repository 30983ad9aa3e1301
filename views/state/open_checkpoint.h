#pragma once

#include "views/state/documents.h"

namespace ql {

/// Moves checkpoints and training logs out of `request.unsorted`.
void sortOutCheckpoints(OpenRequest& request);

/// Takes the request's checkpoint and log into `files`, whose models are in place, and freezes those of
/// a pair that need it. Gives the reason if one cannot be frozen.
std::string takeCheckpoint(const OpenRequest& request, const OpenFiles& before, OpenFiles& files);

}  // namespace ql
