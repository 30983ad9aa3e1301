#pragma once

#include "core/analysis/model/open_model.h"

namespace ql::repair {

/// The same model as a quantizer wants it: what is constant is stored, batch norms are folded into the
/// convolutions before them, and nodes that no output needs are gone. Tensors keep their names.
ModelPtr folded(const OpenModel& model);

/// With other values for some of its constants. Ids stay as they are.
ModelPtr withConstants(const OpenModel& model, const std::map<ValueId, Tensor>& constants);

}  // namespace ql::repair
