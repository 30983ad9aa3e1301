#pragma once

#include "core/layout/drawing.h"

/// The sizes of cards and their text, which layout, painting and hit testing share.
namespace ql::layout {

namespace metrics {
constexpr double kHeader = 22;
constexpr double kBand = 20;  ///< The card's name and its mark.
constexpr double kRow = 17;
constexpr double kRowPadding = 3;  ///< Above the first row and below the last.
constexpr double kSegment = 18;
constexpr double kPadding = 8;
constexpr double kRadius = 6;
constexpr double kBadge = 14;
constexpr double kLabel = 21;  ///< Room on an edge for a line of badges and text.
constexpr double kFrameTitle = 22;
constexpr double kFramePadding = 8;
constexpr double kGroupHeight = kHeader + kBand;
}  // namespace metrics

enum class Font : std::uint8_t { Title, Body, Figure, Small, Badge };
constexpr int kFontCount = 5;
struct FontInfo {
  int pixels;
  bool bold;
};
FontInfo infoOf(Font font);

/// A little generous for the usual interface fonts. It needs no font, so a report is the same on any machine.
double estimateTextWidth(std::string_view text, Font font);
/// Replaces the middle of a text by "…" until its estimated width fits.
std::string elideMiddle(std::string_view text, Font font, double width);

double widthOf(const Card& card);
double widthOf(const Scope& scope);
double heightOf(const Card& card);
/// From the card's top.
double topOfSegments(const Card& card);

}  // namespace ql::layout
