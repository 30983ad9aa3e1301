#pragma once

#include "core/formats/write_model.h"

namespace ql {

ModelFiles encodeOnnxModel(const DerivedModel& derived, const Path& path);

}  // namespace ql
