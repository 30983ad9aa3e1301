#pragma once

#include "core/analysis/coverage/coverage.h"
#include "views/models/table_model.h"

class QAbstractItemDelegate;

namespace ql {

using CoveragePtr = std::shared_ptr<const Coverage>;

Tone toneOf(Support support);

std::vector<Column> blockerColumns(const CoveragePtr& coverage);
std::vector<Column> targetColumns(const CoveragePtr& coverage);
std::vector<Column> slowdownColumns(const CoveragePtr& coverage);
/// The last one is left empty, for operatorBars().
std::vector<Column> operatorColumns(const CoveragePtr& coverage);
/// Paints each operator's nodes as one bar, stacked by verdict. It asks `current` what is on show.
QAbstractItemDelegate* operatorBars(std::function<CoveragePtr()> current, QObject* parent);

}  // namespace ql
