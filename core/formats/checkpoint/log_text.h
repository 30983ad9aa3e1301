#pragma once

#include <QRegularExpression>
#include <QStringList>

/// Finding sentences and lists in a log that a terminal coloured, and that it or an editor wrapped.
namespace ql {

/// Without colour codes, and without what stands before every line of a quotation or of one process.
QString plainLogText(QString text);

/// A pattern in which the words between backticks are found across line ends, which may fall anywhere.
QRegularExpression wrappablePattern(const QString& pattern);

/// A name or a shape as it was before it was wrapped.
QString unwrapped(const QString& text);

/// The names of a list that starts at `at`, with commas between them and with or without quotation marks.
/// One that is cut off is left out.
QStringList namesListedAt(const QString& text, qsizetype at);

}  // namespace ql
