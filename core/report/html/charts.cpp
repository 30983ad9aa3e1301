#include "core/report/html/charts.h"

#include <algorithm>
#include <cmath>

#include "core/report/html/section.h"

// Plots are drawn in units of this size, and stretched by the style sheet. Their labels are HTML, which is
// not.
namespace ql {
namespace {

constexpr int kHeight = 50;
constexpr std::size_t kMostBins = 64;

// The outline of bars that are one unit wide, from `base` and back to it.
std::string outlineOf(const std::vector<int>& heights, int base = 0) {
  std::string path = fmt::format("M0 {}", kHeight - base);
  int level = base;
  for (std::size_t start = 0, end = 0; start < heights.size(); start = end) {
    while (end < heights.size() && heights[end] == heights[start]) ++end;
    if (heights[start] != level) path += fmt::format("V{}", kHeight - heights[start]);
    path += fmt::format("H{}", end);
    level = heights[start];
  }
  return path + fmt::format("V{}", kHeight - base);
}

std::string figureOf(const std::string& title, std::size_t units, const std::string& plot,
                     const std::string& left, const std::string& middle, const std::string& right) {
  return fmt::format(
      R"(<figure><figcaption>{}</figcaption><svg viewBox="0 0 {} {}" preserveAspectRatio="none">{}</svg>)"
      "<p><i>{}</i><i>{}</i><i>{}</i></figure>",
      escapeForHtml(title), units, kHeight, plot, escapeForHtml(left), escapeForHtml(middle),
      escapeForHtml(right));
}

/// Bins that two histograms share: a power of two wide, so that each of their own falls into just one.
struct Axis {
  double start = 0;
  double width = 0;
  std::size_t bins = 0;

  std::vector<double> countsOf(const Histogram& histogram) const {
    std::vector<double> counts(bins);
    for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
      const double place =
          std::clamp((histogram.edge(bin) - start) / width, 0.0, static_cast<double>(bins - 1));
      counts[static_cast<std::size_t>(place)] += static_cast<double>(histogram.counts[bin]);
    }
    return counts;
  }
};

Axis axisFor(const std::vector<const Histogram*>& histograms, const HtmlBand& band) {
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  double width = 0;
  for (const Histogram* histogram : histograms) {
    lowest = std::min(lowest, histogram->edge(0));
    highest = std::max(highest, histogram->edge(histogram->counts.size()));
    width = std::max(width, histogram->binWidth());
  }
  if (band && std::isfinite(band->second - band->first)) {
    lowest = std::min(lowest, band->first);
    highest = std::max(highest, band->second);
  }
  while ((highest - lowest) / width > kMostBins) width *= 2;
  const double start = std::floor(lowest / width) * width;
  return {start, width,
          std::max<std::size_t>(1, static_cast<std::size_t>(std::ceil((highest - start) / width)))};
}

/// About its width on the page: Chromium blurs lines that are stretched a hundredfold.
constexpr double kSqnrChartWidth = 1200;

std::string sqnrLineOf(const Comparison& comparison, ErrorFigures LayerResult::* figures, double lowest,
                       double highest, bool joined) {
  std::string path;
  bool drawing = false;
  for (std::size_t layer = 0; layer < comparison.layers.size(); ++layer) {
    const double value = (comparison.layers[layer].*figures).rank();
    const bool continues = drawing && joined;
    drawing = std::isfinite(value);
    if (!drawing) continue;
    const double y = 200 * (highest - std::clamp(value, lowest, highest)) / (highest - lowest);
    const double x = (layer + 0.5) * kSqnrChartWidth / comparison.layers.size();
    path += fmt::format("{}{:.1f} {:.0f}{}", continues ? 'L' : 'M', x, y, continues ? "" : "h0");
  }
  return path;
}

}  // namespace

std::string markupOf(const HistogramChart& chart) {
  if (chart.histogram->counts.empty()) return {};
  std::vector<const Histogram*> histograms{chart.histogram};
  if (chart.behind && !chart.behind->counts.empty()) histograms.push_back(chart.behind);
  const Axis axis = axisFor(histograms, chart.band);
  double most = 1;
  for (const Histogram* histogram : histograms)
    most = std::max(most, std::ranges::max(axis.countsOf(*histogram)));
  const auto pathOf = [&](const Histogram& histogram) {
    std::vector<int> heights;
    for (const double count : axis.countsOf(histogram))
      heights.push_back(static_cast<int>(std::ceil((kHeight - 2) * std::log1p(count) / std::log1p(most))));
    return outlineOf(heights);
  };

  std::string plot;
  if (chart.band && std::isfinite(chart.band->second - chart.band->first)) {
    plot += fmt::format(R"(<rect x="{:.2f}" width="{:.2f}" height="{}"/>)",
                        (chart.band->first - axis.start) / axis.width,
                        std::abs(chart.band->second - chart.band->first) / axis.width, kHeight);
  }
  const std::string bars = fmt::format(R"(<path d="{}"/>)", pathOf(*chart.histogram));
  plot += chart.id.empty()
              ? bars
              : fmt::format(R"(<svg id="{}" viewBox="0 0 {} {}" preserveAspectRatio="none">{}</svg>)",
                            chart.id, axis.bins, kHeight, bars);
  if (histograms.size() > 1) plot += fmt::format(R"(<path class="line" d="{}"/>)", pathOf(*chart.behind));
  return figureOf(chart.title, axis.bins, plot, fmt::format("{:.3g}", axis.start), chart.xLabel,
                  fmt::format("{:.3g}", axis.start + axis.width * static_cast<double>(axis.bins)));
}

std::string sparklineOf(const std::string& id) { return fmt::format(R"(<svg><use href="#{}"/></svg>)", id); }

std::string markupOf(const BarChart& chart) {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (const double value : chart.bars) {
    if (!std::isfinite(value)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  if (least > most) return {};
  const bool banded = chart.band && std::isfinite(chart.band->second - chart.band->first);
  const double highest = std::max({0.0, most, banded ? chart.band->second : 0});
  const std::optional<double> floor =
      chart.logarithmic ? logarithmicFloorOf(chart.bars, chart.band) : std::nullopt;
  const auto scaled = [&](double value) { return floor ? std::log(std::max(value, *floor)) : value; };
  const double bottom = floor ? scaled(0) : std::min({0.0, least, banded ? chart.band->first : 0});
  const double top = std::max(bottom + 1e-30, scaled(highest));
  const auto heightOf = [&](double value) {
    const double share =
        (std::clamp(scaled(std::isnan(value) ? 0 : value), bottom, top) - bottom) / (top - bottom);
    return static_cast<int>(std::ceil(share * (kHeight - 2)));
  };

  const std::size_t shared = (chart.bars.size() + chart.mostBars - 1) / chart.mostBars;
  std::vector<int> heights;
  for (std::size_t bar = 0; bar < chart.bars.size(); ++bar) {
    const int height = heightOf(chart.bars[bar]);
    if (bar % shared == 0) heights.push_back(height);
    heights.back() = chart.lowIsBad ? std::min(heights.back(), height) : std::max(heights.back(), height);
  }
  std::string plot;
  if (banded) {
    plot += fmt::format(R"(<rect y="{}" width="{}" height="{}"/>)", kHeight - heightOf(chart.band->second),
                        heights.size(), std::abs(heightOf(chart.band->second) - heightOf(chart.band->first)));
  }
  plot += fmt::format(R"(<path d="{}"/>)", outlineOf(heights, heightOf(0)));
  return figureOf(chart.title, heights.size(), plot,
                  fmt::format("{} 0–{}", chart.xLabel, chart.bars.size() - 1),
                  banded && !chart.bandLabel.empty() ? tr("green: {}", chart.bandLabel) : "",
                  floor ? tr("{}: {:.3g} to {:.3g}, log scale", chart.yLabel, least, most)
                        : tr("{}: {:.3g} to {:.3g}", chart.yLabel, least, most));
}

std::string sqnrChartOf(const Comparison& comparison) {
  constexpr double kCeilingDb = 100;
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (const LayerResult& layer : comparison.layers) {
    for (const double value : {layer.accumulated.rank(), layer.own.rank()}) {
      if (!std::isfinite(value)) continue;
      least = std::min(least, std::clamp(value, -kCeilingDb, kCeilingDb));
      most = std::max(most, std::clamp(value, -kCeilingDb, kCeilingDb));
    }
  }
  if (least > most || comparison.layers.size() < 2) return {};
  const double step = most - least > 60 ? 20 : 10;
  const double lowest = step * std::floor(least / step);
  const int steps = static_cast<int>((most - lowest) / step) + 1;
  const double highest = lowest + step * steps;

  std::string ticks;
  std::string grid;
  for (int tick = 0; tick <= steps; ++tick) {
    ticks += fmt::format("<i>{:.0f} dB</i>", highest - step * tick);
    grid += fmt::format("M0 {}H{}", 200 * tick / steps, kSqnrChartWidth);
  }
  return fmt::format(
      R"(<figure class="along"><figcaption>{} <b class="own">{}</b> <b class="accumulated">{}</b></figcaption>)"
      R"(<div><span>{}</span><svg viewBox="0 0 {} 200" preserveAspectRatio="none" data-layers="{}">)"
      R"(<path class="grid" d="{}"/>)"
      R"svg(<rect width="0" height="200" transform="scale({:.5g} 1)"/>)svg"
      R"(<path class="accumulated" d="{}"/><path class="own" d="{}"/></svg></div></figure>)",
      escapeForHtml(tr("SQNR along the network; higher is better")), escapeForHtml(tr("own")),
      escapeForHtml(tr("accumulated")), ticks, kSqnrChartWidth, comparison.layers.size(), grid,
      kSqnrChartWidth / comparison.layers.size(),
      sqnrLineOf(comparison, &LayerResult::accumulated, lowest, highest, true),
      sqnrLineOf(comparison, &LayerResult::own, lowest, highest, false));
}

}  // namespace ql
