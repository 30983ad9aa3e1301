#pragma once

#include "core/formats/write_model.h"

namespace ql {

ModelFiles encodeTfLite(const DerivedModel& derived, const Path& path);
void requireWritableTfLite(const Model& source);

}  // namespace ql
