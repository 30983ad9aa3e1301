#pragma once

#include "views/state/open_files.h"

namespace ql {

/// Moves a text, a tokenizer and an imatrix from `added.unsorted` into its inputs.
void sortOutLanguageFiles(OpenRequest& added, const InputOptions& currentInputs);

}  // namespace ql
