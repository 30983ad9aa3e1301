#include "core/analysis/model/blocks.h"

#include <QRegularExpression>

namespace ql {

BlockPlace blockPlaceOf(const std::string& name) {
  static const QRegularExpression kInBlock(R"(\A.*?[./](\d{1,6})[./](.+)\z)");
  static const QRegularExpression kOperator(R"(([./](weight|output_\d+|(MatMul|Gemm|Gather|Add)\w*))+\z)");
  QString kind = QString::fromStdString(name);
  const QRegularExpressionMatch parts = kInBlock.match(kind);
  if (parts.hasMatch()) kind = parts.captured(2);
  kind.remove(kOperator).replace('/', '.');
  return {parts.hasMatch() ? parts.captured(1).toLongLong() : -1,
          kind.mid(kind.startsWith('.') ? 1 : 0).toStdString()};
}

}  // namespace ql
