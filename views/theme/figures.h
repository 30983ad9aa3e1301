#pragma once

#include <QColor>

#include "core/report/tables/tables.h"

namespace ql {

/// "[0, 12, 3]".
QString formatIndex(const Ints& index);

/// On the error scale of the present theme.
QColor sqnrColor(double sqnrDb);

}  // namespace ql
