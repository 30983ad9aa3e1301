#include "core/layout/metrics.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ql::layout {
namespace {

constexpr double kNarrowest = 184;
constexpr double kWidest = 260;

bool continuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

// In ems, for the character that starts with this byte of UTF-8.
double advanceOf(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  if (continuesCharacter(byte)) return 0;
  if (code >= 0xe0) return 1;
  if (std::string_view("iljI.,:;'|! ").find(byte) != std::string_view::npos) return 0.29;
  if (std::string_view("ftr/()[]").find(byte) != std::string_view::npos) return 0.39;
  if (std::string_view("mwMW@%").find(byte) != std::string_view::npos) return 0.92;
  return code >= 'A' && code <= 'Z' ? 0.7 : 0.61;
}

double emOf(Font font) { return infoOf(font).pixels * (infoOf(font).bold ? 1.05 : 1); }

double fitted(double content) {
  return std::clamp(2 * std::ceil(content / 2) + 2 * metrics::kPadding, kNarrowest, kWidest);
}

}  // namespace

FontInfo infoOf(Font font) {
  constexpr std::array<FontInfo, kFontCount> kFonts{
      {{12, true}, {11, false}, {11, true}, {10, false}, {10, true}}};
  return kFonts[static_cast<int>(font)];
}

double estimateTextWidth(std::string_view text, Font font) {
  double ems = 0;
  for (const char byte : text) ems += advanceOf(byte);
  return ems * emOf(font);
}

std::string elideMiddle(std::string_view text, Font font, double width) {
  if (estimateTextWidth(text, font) <= width + 1e-6) return std::string(text);
  double room = width / emOf(font) - 1;
  std::size_t head = 0;
  std::size_t tail = text.size();
  for (bool atEnd = true; head < tail; atEnd = !atEnd) {
    std::size_t start = atEnd ? tail - 1 : head;
    while (atEnd && start > head && continuesCharacter(text[start])) --start;
    room -= advanceOf(text[start]);
    if (room < 0) break;
    if (atEnd) {
      tail = start;
    } else {
      for (++head; head < tail && continuesCharacter(text[head]);) ++head;
    }
  }
  return std::string(text.substr(0, head)) + "…" + std::string(text.substr(tail));
}

double widthOf(const Card& card) {
  double content = estimateTextWidth(card.title, Font::Title) + (card.hasSubgraphs ? 16 : 0);
  for (const Row& row : card.rows) {
    const double badge = row.badge ? estimateTextWidth(row.badge->text, Font::Badge) + 14 : 0;
    content = std::max(content, 20 + estimateTextWidth(row.text, Font::Body) + badge);
  }
  return fitted(content);
}

double widthOf(const Scope& scope) { return fitted(estimateTextWidth(scope.name, Font::Title) + 16); }

double topOfSegments(const Card& card) {
  const double rows =
      card.rows.empty() ? 0 : metrics::kRow * std::ssize(card.rows) + 2 * metrics::kRowPadding;
  return metrics::kHeader + metrics::kBand + rows;
}

double heightOf(const Card& card) {
  return topOfSegments(card) + metrics::kSegment * std::ssize(card.segments);
}

}  // namespace ql::layout
