#include "views/theme/figures.h"

#include <QLocale>

#include <algorithm>
#include <cmath>

#include "core/layout/colors.h"
#include "views/theme/text.h"

namespace ql {

QString formatNumber(double number) {
  return std::isnan(number) ? "–" : QString::number(number + 0.0, 'g', 4);
}

QString formatShare(double share) {
  if (std::isnan(share)) return "–";
  if (share > 0 && share < 1e-4) return "<0.01%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return QString::number(share * 100, 'g', share < 0.01 ? 2 : 3) + '%';
}

QString formatCount(std::int64_t count) {
  return QLocale(QLocale::English).toString(static_cast<qlonglong>(count));
}

QString formatIndex(const Ints& index) {
  QStringList parts;
  for (const std::int64_t position : index) parts << QString::number(position);
  return '[' + parts.join(", ") + ']';
}

QString formatCosine(double cosine) { return std::isnan(cosine) ? "–" : QString::number(cosine, 'f', 6); }

QColor sqnrColor(double sqnrDb) {
  return {errorColor(sqnrDb, colors().dark ? Scheme::Dark : Scheme::Light).packed()};
}

Tone toneOf(Severity severity) {
  if (severity == Severity::Error) return Tone::Danger;
  return severity == Severity::Warning ? Tone::Warning : Tone::Note;
}

Cell numberCell(double number, const QString& text) {
  Cell cell{.text = text, .number = number};
  if (std::isnan(number)) cell.tone = Tone::Plain;
  return cell;
}

Cell sqnrCell(double sqnrDb) {
  Cell cell = numberCell(sqnrDb, qs(formatDecibels(sqnrDb)));
  if (sqnrDb < INFINITY) {
    cell.bar = std::clamp((kBestScaleDb - sqnrDb) / (kBestScaleDb - kWorstScaleDb), 0.01, 1.0);
    cell.barColor = sqnrColor(sqnrDb);
  }
  return cell;
}

Cell sqnrCell(const ErrorFigures& error) {
  Cell cell = sqnrCell(error.rank());
  cell.text = qs(error.text());
  return cell;
}

}  // namespace ql
