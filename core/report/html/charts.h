#pragma once

#include "core/analysis/pair/comparison.h"

/// Small pictures as inline SVG, which need no script. Each is empty when there is nothing to show.
namespace ql {

using HtmlBand = std::optional<std::pair<double, double>>;

struct HistogramChart {
  std::string title;
  const Histogram* histogram = nullptr;
  const Histogram* behind = nullptr;  ///< The reference's, drawn as a line.
  HtmlBand band;                      ///< On the x axis.
  std::string xLabel;
  std::string id;  ///< Lets sparklineOf() show the same bars.
};
/// Counts are on a logarithmic scale, as the few values at the ends matter most.
std::string markupOf(const HistogramChart& chart);
std::string sparklineOf(const std::string& id);

struct BarChart {
  std::string title;
  std::vector<double> bars;
  HtmlBand band;  ///< On the y axis.
  std::string xLabel;
  std::string yLabel;
  std::size_t mostBars = 256;  ///< Beyond this, neighbours share a bar.
  bool lowIsBad = false;       ///< A shared bar then shows its lowest value, and otherwise its highest.
  std::string bandLabel;
  bool logarithmic = false;
};
std::string markupOf(const BarChart& chart);

/// Accumulated and own SQNR along the network.
std::string sqnrChartOf(const Comparison& comparison);

}  // namespace ql
