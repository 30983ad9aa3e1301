#pragma once

#include "core/analysis/diagnosis/finding.h"
#include "views/charts/chart.h"

/// The results of core, arranged for a Chart.
namespace ql {

struct NamedHistogram {
  QString name;
  const Histogram& histogram;
  QColor Colors::* color = &Colors::accent;
};

/// The first as bars and the others as outlines, all in bins of one width.
Plot histogramPlot(const QString& title, const std::vector<NamedHistogram>& histograms);

struct NamedDecibels {
  QString name;
  std::vector<double> values;
  QColor Colors::* color = &Colors::accent;
};

/// Figures counted from `firstX`. Exact and non-finite ones, which have no height, become marks at the edges.
Plot decibelPlot(const QString& title, const QString& xLabel, const std::vector<NamedDecibels>& figures,
                 int firstX = 0);

Plot plotOf(const Picture& picture);

}  // namespace ql
