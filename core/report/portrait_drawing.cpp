#include "core/report/portrait_drawing.h"

#include <QBuffer>
#include <QImage>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/layout/geometry.h"
#include "core/layout/metrics.h"
#include "core/report/html/section.h"

namespace ql {
namespace {

using layout::Rect;

constexpr Sided<const char*> kSideColors{"#3f7fe8", "#e07b1a"};
constexpr const char* kLostColor = "#e5383b";
constexpr const char* kGroundColor = "#808892";
constexpr double kLine = 18;
constexpr double kSpace = 10;
constexpr Rect kWhole{0, 0, kPortraitWidth, kPortraitHeight};

QImage imageOf(const Tensor& picture) {
  return QImage(picture.values<std::uint8_t>().data(), static_cast<int>(picture.dim(1)),
                static_cast<int>(picture.dim(0)), 3 * picture.dim(1), QImage::Format_RGB888)
      .copy();
}

/// `colorAt` is given each pixel's place in the mask.
QImage imageOfMask(const Tensor& mask, const std::function<QRgb(std::int64_t)>& colorAt) {
  QImage image(static_cast<int>(mask.dim(1)), static_cast<int>(mask.dim(0)), QImage::Format_ARGB32);
  for (int place = 0; place < mask.size(); ++place)
    image.setPixel(place % image.width(), place / image.width(), colorAt(place));
  return image;
}

QRgb colorOfClass(std::int32_t number) {
  // The golden angle keeps neighbouring numbers far apart in hue. Class 0 is the background.
  return number <= 0 ? qRgba(0, 0, 0, 110) : QColor::fromHsv((number * 137 + 75) % 360, 200, 255, 185).rgba();
}

std::string formatProbability(double probability) {
  if (std::isnan(probability)) return "–";
  return probability < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * probability);
}

class PortraitDrawer {
 public:
  PortraitDrawer(const Portrait& portrait, const PortraitStyle& style) : portrait_(portrait), style_(style) {}

  std::string draw() {
    if (portrait_.task == TaskKind::Boxes) {
      drawBoxes();
    } else if (portrait_.masks.reference) {
      drawMasks();
    } else {
      const Rect rest = drawInput();
      drawKey(rest);
      const Rect below{rest.x, rest.y + kLine, rest.width, rest.height - kLine};
      portrait_.scores.empty() ? drawCurves(below) : drawScores(below);
    }
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" )"
        R"(viewBox="0 0 {} {}" font-size="12" font-family="{}">{}</svg>)",
        kPortraitWidth, kPortraitHeight, escapeForHtml(style_.fontFamily), svg_);
  }

 private:
  void fill(const Rect& rect, const char* color, double opacity = 1) {
    svg_ += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}" fill-opacity="{}"/>)", rect.x,
        rect.y, rect.width, rect.height, color, opacity);
  }

  /// In one line that starts at the top of `room`.
  void write(const Rect& room, const std::string& text, const std::string& color, bool atRight = false,
             int size = 12) {
    const std::string line = QString::fromStdString(text).replace('\n', "↵").replace('\t', ' ').toStdString();
    svg_ += fmt::format(
        R"(<text x="{:.1f}" y="{:.1f}" fill="{}" font-size="{}"{}>{}</text>)",
        atRight ? room.right() : room.x, room.y + size, color, size, atRight ? R"( text-anchor="end")" : "",
        escapeForHtml(layout::elideMiddle(line, layout::Font::Body, room.width * 11.5 / size)));
  }

  void place(const Rect& rect, const QImage& given) {
    // Few pixels stay sharp: they are what the model gets.
    constexpr int kSharpSide = 192;
    const bool isSmall = std::max(given.width(), given.height()) < kSharpSide;
    const QImage image = isSmall ? given.scaled(kSharpSide, kSharpSide, Qt::KeepAspectRatio) : given;
    const char* format = isSmall || image.hasAlphaChannel() ? "png" : "jpeg";
    QBuffer file;
    constexpr int kJpegQuality = 85;
    require(image.save(&file, format, format[0] == 'j' ? kJpegQuality : -1),
            "a picture cannot be written as {}", format);
    svg_ += fmt::format(
        R"(<image x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" preserveAspectRatio="none" xlink:href="data:image/{};base64,{}"/>)",
        rect.x, rect.y, rect.width, rect.height, format, file.data().toBase64().toStdString());
  }

  /// Gives the place that the picture took, or a plain ground with the proportions of `like`.
  Rect drawPicture(const Rect& room, const Tensor& like = {}) {
    const Tensor& sized = portrait_.picture ? portrait_.picture : like;
    const double aspect = sized ? static_cast<double>(sized.dim(1)) / static_cast<double>(sized.dim(0)) : 1;
    const double width = std::min(room.width, room.height * aspect);
    const Rect rect{room.x, room.y, width, width / aspect};
    portrait_.picture ? place(rect, imageOf(portrait_.picture)) : fill(rect, kGroundColor, 0.2);
    return rect;
  }

  /// Gives the room that is left for the results.
  Rect drawInput() {
    if (portrait_.picture) {
      const double left = drawPicture({0, 0, kPortraitHeight, kPortraitHeight}).right() + kSpace;
      return {left, 0, kPortraitWidth - left, kPortraitHeight};
    }
    if (!portrait_.waveform.empty()) {
      drawWaveform({0, 0, kPortraitWidth, 2 * kLine});
    } else if (!portrait_.text.empty()) {
      drawText();
    } else {
      return kWhole;
    }
    return {0, 2 * kLine + 4, kPortraitWidth, kPortraitHeight - 2 * kLine - 4};
  }

  /// A decoder's results follow the text's end, and an encoder's are of all of it.
  void drawText() {
    constexpr qsizetype kLetters = 56;
    const QString whole = QString::fromStdString(portrait_.text).trimmed();
    QString text = whole;
    if (whole.size() > 2 * kLetters)
      text = portrait_.task == TaskKind::Tokens ? "…" + whole.right(2 * kLetters - 12)
                                                : whole.left(2 * kLetters - 12) + "…";
    const qsizetype space = text.lastIndexOf(' ', kLetters);
    const qsizetype cut = text.size() <= kLetters ? text.size() : (space > kLetters - 12 ? space : kLetters);
    fill({0, 0, kPortraitWidth, 2 * kLine}, kGroundColor, 0.14);
    write({6, 2, kPortraitWidth - 12, kLine}, text.left(cut).toStdString(), style_.textColor);
    write({6, kLine - 1, kPortraitWidth - 12, kLine}, text.mid(cut).trimmed().toStdString(),
          style_.textColor);
  }

  void drawWaveform(const Rect& room) {
    double peak = 0;
    for (const auto& [lowest, highest] : portrait_.waveform)
      peak = std::max<double>({peak, -lowest, highest});
    const double step = room.width / static_cast<double>(portrait_.waveform.size());
    const double scale = std::isnormal(peak) ? room.height / 2 / peak : 0;
    for (std::size_t index = 0; index < portrait_.waveform.size() && scale > 0; ++index) {
      const auto [lowest, highest] = portrait_.waveform[index];
      fill({room.x + step * index, room.center().y - scale * highest, step * 0.7,
            std::max(1.0, scale * (highest - lowest))},
           kGroundColor);
    }
  }

  void drawKey(const Rect& room) {
    constexpr double kEntry = 100;
    for (const Side side : kSides) {
      const double left = room.x + (side == Side::Reference ? 0 : kEntry);
      fill({left, room.y + 3, 8, 8}, kSideColors[side]);
      write({left + 12, room.y, kEntry - 14, kLine}, titleOf(side), kGroundColor, false, 11);
    }
  }

  void drawScores(const Rect& room) {
    constexpr double kFigure = 44;
    constexpr double kBar = 4;
    constexpr double kRow = 30;
    const auto rows = std::min(portrait_.scores.size(), static_cast<std::size_t>((room.height + 4) / kRow));
    for (std::size_t index = 0; index < rows; ++index) {
      const Portrait::Score& score = portrait_.scores[index];
      const double top = room.y + kRow * index;
      write({room.x, top, room.width - 2 * kFigure, kLine}, score.isLabel ? "✓ " + score.name : score.name,
            style_.textColor);
      for (const Side side : kSides) {
        const bool first = side == Side::Reference;
        const double probability = score.probability[side];
        write({room.right() - (first ? 2 : 1) * kFigure, top, kFigure, kLine}, formatProbability(probability),
              kSideColors[side], true, 11);
        const double y = top + 16 + (first ? 0 : kBar + 1);
        fill({room.x, y, room.width, kBar}, kGroundColor, 0.14);
        if (probability > 0)
          fill({room.x, y, std::max(1.0, room.width * std::min(probability, 1.0)), kBar}, kSideColors[side]);
      }
    }
  }

  void drawCurves(const Rect& room) {
    constexpr std::size_t kFewValues = 24;
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    for (const Side side : kSides) {
      for (const double value : portrait_.curves[side]) {
        if (std::isfinite(value))
          std::tie(lowest, highest) = std::pair(std::min(lowest, value), std::max(highest, value));
      }
    }
    if (lowest > highest) return;
    fill(room, kGroundColor, 0.1);
    for (const Side side : kSides) {
      const std::vector<float>& values = portrait_.curves[side];
      std::string path;
      for (std::size_t index = 0; index < values.size(); ++index) {
        if (!std::isfinite(values[index])) continue;
        const double x = room.x + room.width * (index + 0.5) / static_cast<double>(values.size());
        const double y =
            room.bottom() - 4 -
            (room.height - 8) * (highest > lowest ? (values[index] - lowest) / (highest - lowest) : 0.5);
        path +=
            fmt::format("{}{:.1f} {:.1f}", index > 0 && std::isfinite(values[index - 1]) ? 'L' : 'M', x, y);
        if (values.size() <= kFewValues) fill({x - 2.5, y - 2.5, 5, 5}, kSideColors[side]);
      }
      svg_ += fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.2"/>)", path,
                          kSideColors[side]);
    }
    write({room.x + 4, room.y + 2, room.width, kLine}, formatNumber(highest), kGroundColor, false, 10);
    write({room.x + 4, room.bottom() - 14, room.width, kLine}, formatNumber(lowest), kGroundColor, false, 10);
  }

  /// One of `count` side by side, under its title.
  Rect panel(int index, int count, const std::string& title, const char* color) {
    const double width = (kPortraitWidth - (count - 1) * kSpace) / count;
    write({index * (width + kSpace), 0, width, kLine}, title, color, false, 11);
    return {index * (width + kSpace), kLine, width, kPortraitHeight - kLine};
  }

  void drawBox(const Rect& picture, const Portrait::Detection& box, const char* color, bool dashed,
               bool named) {
    const auto& [left, top, right, bottom] = box.corners;
    const Rect rect{picture.x + left * picture.width, picture.y + top * picture.height,
                    std::max(0.0, right - left) * picture.width,
                    std::max(0.0, bottom - top) * picture.height};
    svg_ += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="none" stroke="{}" stroke-width="1.6"{}/>)",
        rect.x, rect.y, rect.width, rect.height, color, dashed ? R"( stroke-dasharray="4,2")" : "");
    if (!named) return;
    const std::string text = fmt::format("{} {:.0f}%", box.name, 100 * box.score);
    const double width =
        std::min(picture.width, layout::estimateTextWidth(text, layout::Font::Small) * 0.9 + 4);
    const Rect label{std::min(rect.x, picture.right() - width), std::max(picture.y, rect.y - 11), width, 11};
    fill(label, color);
    write({label.x + 2, label.y - 0.5, picture.width - 4, label.height}, text, "#fff", false, 9);
  }

  void drawBoxes() {
    // More labels than this would hide the picture.
    constexpr std::size_t kMostNamed = 4;
    const auto countAlone = [&](Side side) {
      return std::ranges::count(portrait_.boxes[side], true, &Portrait::Detection::alone);
    };
    for (const Side side : kSides) {
      const bool first = side == Side::Reference;
      std::string title = titleOf(side);
      if (!first && countAlone(Side::Reference) > 0)
        title += ", " + tr("{} lost", countAlone(Side::Reference));
      if (!first && countAlone(Side::Quantized) > 0)
        title += ", " + tr("{} new", countAlone(Side::Quantized));
      const Rect picture = drawPicture(panel(first ? 0 : 1, 2, title, kSideColors[side]));
      std::vector<Portrait::Detection> boxes = portrait_.boxes[side];
      std::ranges::stable_partition(boxes, &Portrait::Detection::alone);
      for (std::size_t index = boxes.size(); index-- > 0;)
        drawBox(picture, boxes[index], boxes[index].alone ? kLostColor : kSideColors[side], false,
                index < kMostNamed);
      for (const Portrait::Detection& box : portrait_.boxes.reference) {
        if (!first && box.alone) drawBox(picture, box, kLostColor, true, false);
      }
    }
  }

  void drawMasks() {
    const Sided<std::span<const std::int32_t>> classes{portrait_.masks.reference.values<std::int32_t>(),
                                                       portrait_.masks.quantized.values<std::int32_t>()};
    const Tensor& like = portrait_.masks.reference;
    for (const Side side : kSides) {
      const Rect picture =
          drawPicture(panel(side == Side::Reference ? 0 : 1, 3, titleOf(side), kSideColors[side]), like);
      place(picture,
            imageOfMask(like, [&](std::int64_t pixel) { return colorOfClass(classes[side][pixel]); }));
    }
    const Rect picture = drawPicture(panel(2, 3, tr("Difference"), kLostColor), like);
    place(picture, imageOfMask(like, [&](std::int64_t pixel) {
            return classes.reference[pixel] == classes.quantized[pixel] ? qRgba(0, 0, 0, 170)
                                                                        : qRgb(255, 64, 64);
          }));
  }

  const Portrait& portrait_;
  const PortraitStyle& style_;
  std::string svg_;
};

}  // namespace

std::string titleOf(const Portrait& portrait) {
  const bool isNumber = portrait.name.find_first_not_of("0123456789") == std::string::npos;
  return isNumber ? tr("Sample {}", portrait.name) : portrait.name;
}

std::string drawPortrait(const Portrait& portrait, const PortraitStyle& style) {
  return PortraitDrawer(portrait, style).draw();
}

}  // namespace ql
