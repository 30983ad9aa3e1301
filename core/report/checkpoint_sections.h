#pragma once

#include "core/analysis/checkpoint/checkpoint_check.h"

namespace ql {

std::string textOf(const CheckpointCheck& check);
/// One row for each variable that is missing, mismatched or unused.
std::string csvOf(const CheckpointCheck& check);
/// The rename map: the rules, and the checkpoint's key for each variable that they find.
std::string renameMapOf(const CheckpointCheck& check);

/// "Parameters that load: 0%, or 99.4% after renaming." Empty where that is not known.
std::string shareSentence(const CheckpointCheck& check);
/// "Add “module.” in front: recovers 17 variables, shapes checked."
std::string renameSentence(const Rename& rename);

}  // namespace ql
