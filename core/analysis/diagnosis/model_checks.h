#pragma once

#include "core/analysis/diagnosis/finding.h"
#include "core/analysis/model/open_model.h"

namespace ql {

/// What can be found in one model, with no reference and no inputs. Nothing can be proved by a trial
/// then, so all but an invalid file are warnings.
std::vector<Finding> checkModel(const OpenModel& model);

}  // namespace ql
