#pragma once

#include "core/analysis/diagnosis/finding.h"
#include "views/models/table_model.h"

/// How figures are written and coloured, the same on every page.
namespace ql {

/// Four significant digits; a dash for an undefined figure.
QString formatNumber(double number);
/// A share from 0 to 1. Only none at all is "0%", and only all is "100%".
QString formatShare(double share);
/// "12,288".
QString formatCount(std::int64_t count);
/// "[0, 3, 12]".
QString formatIndex(const Ints& index);
/// With enough digits to tell good from perfect.
QString formatCosine(double cosine);

/// The colour of the error scale in the current theme.
QColor sqnrColor(double sqnrDb);
Tone toneOf(Severity severity);

Cell numberCell(double number, const QString& text);
/// With a bar that is the longer, the worse the figure is.
Cell sqnrCell(double sqnrDb);
Cell sqnrCell(const ErrorFigures& error);

}  // namespace ql
