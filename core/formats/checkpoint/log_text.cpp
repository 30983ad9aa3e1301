#include "core/formats/checkpoint/log_text.h"

#include <algorithm>

namespace ql {
namespace {

constexpr qsizetype kLongestLoggedName = 2000;

bool isNameLetter(QChar letter) {
  return letter.isLetterOrNumber() || QStringView(u"._/-:").contains(letter);
}

class NameList {
 public:
  NameList(const QString& text, qsizetype at) : text_(text), at_(at) {}

  QStringList read() {
    skip(u"[");
    const bool isQuoted = QStringView(u"\"'\\").contains(peek());
    do {
      skip(u"");
      const QString name = isQuoted ? takeQuoted() : takeBare();
      if (name.isEmpty()) break;
      names_ << name;
    } while (takeComma());
    return names_;
  }

 private:
  QChar peek() const { return at_ < text_.size() ? text_[at_] : QChar(); }

  void skip(QStringView alsoThese) {
    while (peek().isSpace() || (at_ < text_.size() && alsoThese.contains(peek()))) ++at_;
  }

  bool takeComma() {
    skip(u"");
    return peek() == ',' && ++at_ > 0;
  }

  /// A log inside JSON has a backslash before each quotation mark.
  QString takeQuoted() {
    skip(u"\\");
    const QChar quote = peek();
    if (quote != '"' && quote != '\'') return {};
    const qsizetype length = QStringView(text_).mid(at_ + 1, kLongestLoggedName).indexOf(quote);
    if (length < 0) return {};
    const QString name = text_.mid(at_ + 1, length).remove('\n').remove('\\');
    at_ += length + 2;
    return name.contains(',') ? QString() : name;
  }

  qsizetype endOfWordAt(qsizetype at) const {
    while (at < text_.size() && isNameLetter(text_[at])) ++at;
    return at;
  }

  /// Of the line that ends at `end`, up to more than any terminal has.
  qsizetype widthOfLineTo(qsizetype end) const {
    constexpr qsizetype kWidestTerminal = 500;
    const QStringView before = QStringView(text_).first(end).right(kWidestTerminal);
    return before.size() - before.lastIndexOf('\n') - 1;
  }

  /// Only a line's end ends a list without quotation marks. So a name goes on in the next line if a comma
  /// follows it there, or if it stands there alone after a line that a terminal filled.
  bool goesOnAfter(qsizetype lineEnd) const {
    const qsizetype end = endOfWordAt(lineEnd + 1);
    if (end == lineEnd + 1) return false;
    const QStringView after = QStringView(text_).mid(end, 2);
    if (after == u", " || after == u",\n" || after == u"\n,") return true;
    if (!after.isEmpty() && !after.startsWith('\n')) return false;
    const qsizetype width = widthOfLineTo(lineEnd);
    const qsizetype start = lineEnd - width;
    return width == 80 || width == 100 || width == 120 || width == 132 || width == end - lineEnd - 1 ||
           (start > 0 && text_[start - 1] == '\n' && widthOfLineTo(start - 1) == width);
  }

  QString takeBare() {
    const qsizetype start = at_;
    at_ = endOfWordAt(at_);
    while (at_ > start && at_ - start < kLongestLoggedName && peek() == '\n' && goesOnAfter(at_))
      at_ = endOfWordAt(at_ + 1);
    QString name = unwrapped(text_.mid(start, at_ - start));
    if (name.endsWith(":0")) name.chop(2);
    return at_ < text_.size() || endsAsOthersDo(name) ? name : QString();
  }

  /// The text may have been cut off in its last name, or only lack the end of its line.
  bool endsAsOthersDo(const QString& name) const {
    static const QRegularExpression kLastPart("[./][^./]+$");
    const QString last = kLastPart.match(name).captured();
    return last == ".weight" || last == ".bias" ||
           (!last.isEmpty() &&
            std::ranges::any_of(names_, [&](const QString& other) { return other.endsWith(last); }));
  }

  const QString& text_;
  qsizetype at_;
  QStringList names_;
};

}  // namespace

QString plainLogText(QString text) {
  // A browser or an editor shows the escape character in its own way, or drops it.
  static const QRegularExpression kColour(
      R"((?:\x1B|\^\[|\\u001[bB]|\\x1[bB]|\\033|\x{241B}|\x{FFFD})\n?\[[\d;\n]*[mK]|\[\d[\d;]*m)");
  static const QRegularExpression kLineStart(R"(^(?:> ?|\[rank\d+\]: ?)+)",
                                             QRegularExpression::MultilineOption);
  return text.replace("\r\n", "\n")
      .replace('\r', '\n')
      .replace(QChar::Nbsp, ' ')
      .remove(kColour)
      .remove(kLineStart);
}

QRegularExpression wrappablePattern(const QString& pattern) {
  QString whole;
  bool isLiteral = false;
  for (const QChar letter : pattern) {
    if (letter == '`') {
      isLiteral = !isLiteral;
    } else if (!isLiteral) {
      whole += letter;
    } else {
      whole += letter == ' ' ? QString(R"(\s*+)") : QRegularExpression::escape(QString(letter)) + R"(\n?+)";
    }
  }
  return QRegularExpression(whole);
}

QString unwrapped(const QString& text) { return QString(text).remove('\n').trimmed(); }

QStringList namesListedAt(const QString& text, qsizetype at) { return NameList(text, at).read(); }

}  // namespace ql
