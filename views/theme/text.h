#pragma once

#include <fmt/format.h>

#include <QString>

#include "core/base/text.h"

namespace ql {

inline QString qs(std::string_view text) { return QString::fromUtf8(QByteArrayView(text)); }

/// tr() for views. Inside a QObject, a bare tr() would be Qt's, which our catalogue does not serve.
template <class... Args>
QString qtr(const char* message, const Args&... arguments) {
  return qs(ql::tr(message, arguments...));
}

/// A tooltip that shows `text` as it is. Qt would take anything that looks like HTML for HTML.
inline QString plainTooltip(const QString& text) {
  constexpr int kLongest = 2000;
  constexpr int kOneLine = 90;
  if (text.isEmpty()) return {};
  const QString wrapping = text.size() > kOneLine ? "pre-wrap" : "pre";
  return "<p style='white-space:" + wrapping + "'>" + text.left(kLongest).toHtmlEscaped() + "</p>";
}

/// For buttons, menus and tabs, where "&" would mark a shortcut and a tab would start one.
inline QString plainCaption(QString text) { return text.replace('&', "&&").replace('\t', ' '); }

}  // namespace ql

/// Lets a QString be an argument of tr() and qtr().
template <>
struct fmt::formatter<QString> : fmt::formatter<fmt::string_view> {
  auto format(const QString& text, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(text.toStdString(), context);
  }
};
