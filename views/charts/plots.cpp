#include "views/charts/plots.h"

#include <algorithm>
#include <cmath>

#include "views/theme/figures.h"
#include "views/theme/text.h"

namespace ql {
namespace {

/// Exact, since bin widths are powers of two.
Series inBinsOf(double width, const Histogram& histogram) {
  Series series{.width = width};
  for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
    const double centre = (std::floor(histogram.edge(bin) / width) + 0.5) * width;
    if (series.x.empty() || series.x.back() != centre) {
      series.x.push_back(centre);
      series.y.push_back(0);
    }
    series.y.back() += static_cast<double>(histogram.counts[bin]);
  }
  return series;
}

}  // namespace

Plot histogramPlot(const QString& title, const std::vector<NamedHistogram>& histograms) {
  double width = 0;
  for (const NamedHistogram& entry : histograms) {
    if (!entry.histogram.counts.empty()) width = std::max(width, entry.histogram.binWidth());
  }
  // Half a count, so that rare values show.
  Plot plot{.title = title, .xLabel = qtr("value"), .yLabel = qtr("count"), .logarithmicFrom = 0.5};
  for (const NamedHistogram& entry : histograms) {
    Series series = inBinsOf(width, entry.histogram);
    series.kind = plot.series.empty() ? Series::Kind::Bars : Series::Kind::Outline;
    series.name = entry.name;
    series.color = entry.color;
    plot.series.push_back(std::move(series));
  }
  plot.describe = [bars = plot.series.front()](int bin) {
    return qtr("From {} to {}: {}", qs(formatNumber(bars.x[bin] - bars.width / 2)),
               qs(formatNumber(bars.x[bin] + bars.width / 2)), qs(formatCount(std::llround(bars.y[bin]))));
  };
  return plot;
}

Plot decibelPlot(const QString& title, const QString& xLabel, const std::vector<NamedDecibels>& figures,
                 int firstX) {
  Plot plot{.title = title, .xLabel = xLabel, .yLabel = qtr("SQNR, dB"), .wholeX = true};
  Series exact{.kind = Series::Kind::Triangles, .name = qtr("exact"), .color = &Colors::good};
  Series broken{.kind = Series::Kind::Crosses, .name = qtr("no ratio"), .color = &Colors::danger};
  for (const NamedDecibels& figure : figures) {
    Series line{.kind = Series::Kind::Line, .name = figure.name, .color = figure.color, .y = figure.values};
    // A few figures that tell only of float32's rounding would flatten all the others.
    constexpr double kFloatNoiseDb = 100;
    const auto isNoise = [](double value) { return value > kFloatNoiseDb; };
    const bool fewAreNoise = 2 * std::ranges::count_if(figure.values, isNoise) < std::ssize(figure.values);
    for (double& value : line.y) {
      line.x.push_back(firstX + static_cast<double>(line.x.size()));
      if (fewAreNoise && isNoise(value) && std::isfinite(value)) {
        exact.name = qtr("over {} dB", kFloatNoiseDb);
        value = INFINITY;
      }
      if (!std::isinf(value)) continue;
      Series& marks = value > 0 ? exact : broken;
      marks.x.push_back(line.x.back());
      marks.y.push_back(value);
    }
    plot.series.push_back(std::move(line));
  }
  plot.series.push_back(std::move(exact));
  plot.series.push_back(std::move(broken));
  plot.describe = [figures, xLabel, firstX](int point) {
    QStringList lines{xLabel + ' ' + QString::number(firstX + point)};
    for (const NamedDecibels& figure : figures) {
      if (point >= figure.values.size()) continue;
      const QString value = qs(formatDecibels(figure.values[point]));
      lines << (figure.name.isEmpty() ? value : qtr("{}: {}", figure.name, value));
    }
    return lines.join('\n');
  };
  return plot;
}

Plot plotOf(const Picture& picture) {
  Plot plot;
  const bool isHistogram = !picture.histogram.counts.empty();
  if (isHistogram) {
    plot = histogramPlot({}, {{.histogram = picture.histogram, .color = &Colors::reference}});
  } else {
    Series bars{.color = &Colors::reference, .y = picture.bars};
    while (bars.x.size() < bars.y.size()) bars.x.push_back(static_cast<double>(bars.x.size()));
    plot.series = {bars};
    plot.wholeX = true;
    if (picture.logarithmic) plot.logarithmicFrom = logarithmicFloorOf(picture.bars, picture.band);
    plot.describe = [values = picture.bars](int bar) {
      return qtr("{}: {}", bar, qs(formatNumber(values[bar])));
    };
  }
  plot.title = qs(picture.title);
  plot.xLabel = qs(picture.xLabel);
  plot.yLabel = qs(picture.yLabel);
  if (picture.band) {
    plot.band = Band{isHistogram ? Qt::Horizontal : Qt::Vertical, picture.band->first, picture.band->second,
                     isHistogram && picture.bandLabel.empty() ? qtr("range") : qs(picture.bandLabel)};
  }
  return plot;
}

}  // namespace ql
