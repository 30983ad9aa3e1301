#pragma once

#include "core/analysis/tasks/task_result.h"
#include "core/formats/samples/input_notice.h"

namespace ql {

/// A warning where the reference is right no more often than a guess, so that its inputs or labels are wrong.
std::optional<InputNotice> noticeOfGuessing(const Judgement& judgement);

}  // namespace ql
