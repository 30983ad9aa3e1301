#pragma once

#include "core/report/report.h"
#include "core/request/saved/baseline.h"
#include "core/request/saved/reopen.h"

/// What reports say of a comparison that was reopened, or held against a baseline.
namespace ql {

Report reportOf(const std::shared_ptr<const Reopened>& reopened);

std::string textOf(const Reopened& reopened);
std::string textOf(const BaselineChanges& changes);
std::string baselineTable(const BaselineChanges& changes);

/// "+1.2 dB"; empty where there is no such figure.
std::string gainText(const FigureChange& figure);
std::string titleOf(const BaselineChanges& changes);

}  // namespace ql
