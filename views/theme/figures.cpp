#include "views/theme/figures.h"

#include <QStringList>

#include "core/layout/colors.h"
#include "views/theme/theme.h"

namespace ql {

QString formatIndex(const Ints& index) {
  QStringList parts;
  for (const std::int64_t position : index) parts << QString::number(position);
  return '[' + parts.join(", ") + ']';
}

QColor sqnrColor(double sqnrDb) {
  return {errorColor(sqnrDb, colors().dark ? Scheme::Dark : Scheme::Light).packed()};
}

}  // namespace ql
