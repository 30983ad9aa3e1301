#include "core/layout/painting.h"

namespace ql::layout {
namespace {

using namespace metrics;

constexpr Ink kWhite = Ink::of(0xffffff, 0xffffff);
constexpr Ink kBadgeFill = Ink::of(0xe6e2f7, 0x3d3763);
constexpr Ink kBadgeText = Ink::of(0x43388a, 0xd9d3fb);
constexpr Ink kFrameFill = Ink::of(0xf1f3f6, 0x1d2026);
constexpr Ink kFrameLine = Ink::of(0xd5d9e0, 0x343943);
constexpr Ink kSegmentFill = Ink::of(0xe7eaef, 0x363b45);
constexpr Ink kGroupHeader = Ink::of(0xd9dee6, 0x414753);
constexpr double kBadgePadding = 5;
constexpr double kGap = 4;

Ink familyInk(Family family) {
  return {familyColor(family, Scheme::Light), familyColor(family, Scheme::Dark)};
}

Rect lineOf(const Rect& card, double top, double height) {
  return {card.x, card.y + top, card.width, height};
}
Rect padded(const Rect& line) { return line.grown(-kPadding, 0); }
Rect rowOf(const Rect& card, int row) {
  return padded(lineOf(card, kHeader + kBand + kRowPadding + kRow * row, kRow));
}
Rect segmentOf(const Card& card, const Rect& rect, int segment) {
  return lineOf(rect, topOfSegments(card) + kSegment * segment, kSegment);
}
Rect without(Rect rect, double rightPart) {
  rect.width -= rightPart;
  return rect;
}

}  // namespace

void ScenePainter::paint(const Rect& area) {
  const Rect near = area.grown(60, 2 * kLabel);
  for (const Scene::Frame& frame : scene_.frames) {
    if (frame.rect.intersects(area)) paintFrame(frame);
  }
  for (const Scene::Wire& wire : scene_.wires) {
    if (wire.bounds.intersects(area)) canvas_.stroke(wire.route, inks::kWire);
  }
  for (const Scene::Frame& frame : scene_.frames) {
    if (frame.rect.intersects(area)) paintFrameTitle(frame);
  }
  for (const Scene::Wire& wire : scene_.wires) {
    if (near.contains(wire.route.back())) paintInletBadges(wire);
  }
  for (const Scene::Item& item : scene_.items) {
    if (!item.rect.intersects(near)) continue;
    paintBody(item);
    paintMarks(item);
    paintBorder(item);
  }
}

void ScenePainter::paintFrame(const Scene::Frame& frame) {
  canvas_.fill(frame.rect, Rounded::All, kFrameFill);
  canvas_.outline(frame.rect, kFrameLine);
}

void ScenePainter::paintFrameTitle(const Scene::Frame& frame, bool closable) {
  const std::string title = (closable ? "− " : "") + drawing_.scopes[frame.scope].name;
  Rect line = padded(lineOf(frame.rect, 4, kBadge));
  line.width = std::min(line.width, canvas_.measure(title, Font::Badge));
  canvas_.fill(line, Rounded::None, kFrameFill);
  canvas_.write(line, title, Font::Badge, Align::Left, inks::kMuted);
}

double ScenePainter::widthOfBadges(const std::vector<Badge>& badges) {
  double width = 0;
  for (const Badge& badge : badges)
    width += canvas_.measure(badge.text, Font::Badge) + 2 * kBadgePadding + kGap;
  return width;
}

void ScenePainter::lineUp(const std::vector<Badge>& badges, Point start, std::vector<BadgeSpot>& spots) {
  for (const Badge& badge : badges) {
    spots.push_back(
        {{start.x, start.y, canvas_.measure(badge.text, Font::Badge) + 2 * kBadgePadding, kBadge}, &badge});
    start.x += spots.back().rect.width + kGap;
  }
}

// A badge says more than the type, so the type shows only without one.
std::string ScenePainter::outletText(const Scene::Item& item) const {
  const std::string& type = overlay_.types[item.outlet];
  const std::string& shape = overlay_.shapes[item.outlet];
  if (type.empty() || !drawing_.cards[item.outlet].badges.empty()) return shape;
  return shape.empty() ? type : type + " " + shape;
}

Rect ScenePainter::outletRect(const Scene::Item& item) {
  const std::string text = outletText(item);
  const double badges = widthOfBadges(drawing_.cards[item.outlet].badges);
  const double width = std::min(item.rect.width + 12,
                                text.empty() ? badges - kGap : badges + canvas_.measure(text, Font::Small));
  return {item.rect.center().x - width / 2, item.rect.bottom() + 6, width, kBadge};
}

std::vector<ScenePainter::BadgeSpot> ScenePainter::badgesOf(const Scene::Item& item) {
  std::vector<BadgeSpot> spots;
  if (item.outlet != kNone && !drawing_.cards[item.outlet].badges.empty()) {
    const Rect outlet = outletRect(item);
    lineUp(drawing_.cards[item.outlet].badges, {outlet.x, outlet.y}, spots);
  }
  if (item.card == kNone) return spots;
  const std::vector<Row>& rows = drawing_.cards[item.card].rows;
  for (int row = 0; row < rows.size(); ++row) {
    if (!rows[row].badge) continue;
    const Rect line = rowOf(item.rect, row);
    const double width = canvas_.measure(rows[row].badge->text, Font::Badge) + 2 * kBadgePadding;
    spots.push_back(
        {{line.right() - width + 2, line.center().y - kBadge / 2, width, kBadge}, &*rows[row].badge});
  }
  return spots;
}

std::vector<ScenePainter::BadgeSpot> ScenePainter::badgesOf(const Scene::Wire& wire) {
  std::vector<BadgeSpot> spots;
  const std::vector<Badge>& badges = drawing_.edges[wire.edge].badges;
  const Point end = wire.route.back();
  lineUp(badges, {end.x - (widthOfBadges(badges) - kGap) / 2, end.y - kLabel - 2}, spots);
  return spots;
}

void ScenePainter::paintBadge(const BadgeSpot& spot) {
  const std::vector<NodeId>& nodes = drawing_.model->quantizers[spot.badge->quantizer].nodes;
  // The nodes that a quantizer added are folded away, so their badge shows the change.
  const Mark* change = overlay_.mode == ColorMode::Difference && !nodes.empty()
                           ? overlay_.mark(overlay_.ofNode[nodes[0]])
                           : nullptr;
  canvas_.fill(spot.rect, Rounded::All, change ? change->ink : kBadgeFill);
  canvas_.write(spot.rect, spot.badge->text, Font::Badge, Align::Center,
                change ? change->ink.contrasting() : kBadgeText);
}

void ScenePainter::paintInletBadges(const Scene::Wire& wire) {
  for (const BadgeSpot& spot : badgesOf(wire)) paintBadge(spot);
}

void ScenePainter::paintRows(const Card& card, const Rect& rect) {
  for (int index = 0; index < card.rows.size(); ++index) {
    const Row& row = card.rows[index];
    Rect line = without(rowOf(rect, index), row.badge ? widthOfBadges({*row.badge}) - 2 : 0);
    const double text = canvas_.measure(row.text, Font::Body);
    const double label =
        std::clamp(canvas_.measure(row.label, Font::Body), 12.0, std::max(12.0, line.width - text - 6));
    canvas_.write({line.x, line.y, label, line.height}, row.label, Font::Body, Align::Left, inks::kMuted);
    line.x += label + 6;
    canvas_.write(without(line, label + 6), row.text, Font::Body, Align::Left, inks::kText);
  }
}

void ScenePainter::paintBody(const Scene::Item& item) {
  const Rect& rect = item.rect;
  const Rect header = lineOf(rect, 0, kHeader);
  if (item.card == kNone) {
    const Rect behind{rect.x + 5, rect.y + 4, rect.width - 10, rect.height};
    canvas_.fill(behind, Rounded::All, kGroupHeader);
    canvas_.fill(rect, Rounded::All, inks::kCard);
    canvas_.fill(header, Rounded::Top, kGroupHeader);
    canvas_.write(without(padded(header), 14), drawing_.scopes[item.scope].name, Font::Title, Align::Left,
                  inks::kText);
    canvas_.write(padded(header), "+", Font::Title, Align::Right, inks::kText);
  } else {
    const Card& card = drawing_.cards[item.card];
    canvas_.fill(rect, Rounded::All, inks::kCard);
    canvas_.fill(header, Rounded::Top, familyInk(card.family));
    canvas_.write(without(padded(header), card.hasSubgraphs ? 14 : 0), card.title, Font::Title, Align::Left,
                  kWhite);
    if (card.hasSubgraphs) canvas_.write(padded(header), "→", Font::Title, Align::Right, kWhite);
    paintRows(card, rect);
  }

  if (item.outlet != kNone) {
    if (const std::string text = outletText(item); !text.empty()) {
      Rect label = outletRect(item);
      const bool framed = std::ranges::binary_search(scene_.frames, drawing_.cards[item.outlet].scope, {},
                                                     &Scene::Frame::scope);
      canvas_.fill(label, Rounded::None, framed ? kFrameFill : inks::kPaper);
      const double badges = widthOfBadges(drawing_.cards[item.outlet].badges);
      label.x += badges;
      canvas_.write(without(label, badges), text, Font::Small, Align::Left, inks::kMuted);
    }
  }
  for (const BadgeSpot& spot : badgesOf(item)) paintBadge(spot);
}

void ScenePainter::paintMarks(const Scene::Item& item) {
  const auto paintLine = [&](const Rect& line, const std::string& text, const Mark* mark, Ink plainText) {
    const Ink ink = mark ? mark->ink.contrasting() : plainText;
    if (mark) {
      canvas_.fill(line, line.bottom() == item.rect.bottom() ? Rounded::Bottom : Rounded::None, mark->ink);
      canvas_.write(padded(line), mark->text, Font::Figure, Align::Right, ink);
    }
    const double figure = mark ? canvas_.measure(mark->text, Font::Figure) + 6 : 0;
    canvas_.write(without(padded(line), figure), text, Font::Body, Align::Left, ink);
  };
  const Rect band = lineOf(item.rect, kHeader, kBand);
  if (item.card == kNone) {
    return paintLine(band, tr("{} nodes", drawing_.scopes[item.scope].cardCount),
                     overlay_.mark(overlay_.worstOfScope[item.scope]), inks::kMuted);
  }
  const Card& card = drawing_.cards[item.card];
  paintLine(band, overlay_.names[item.card], overlay_.mark(overlay_.ofCard[item.card]), inks::kMuted);
  for (int index = 0; index < card.segments.size(); ++index) {
    const Rect line = segmentOf(card, item.rect, index);
    const int mark = overlay_.ofNode[card.segments[index].node];
    const bool differs =
        mark != kNone && mark != overlay_.ofCard[item.card] && overlay_.mode != ColorMode::Precision;
    if (!differs)
      canvas_.fill(line, index + 1 == card.segments.size() ? Rounded::Bottom : Rounded::None, kSegmentFill);
    paintLine(line, card.segments[index].op, differs ? overlay_.mark(mark) : nullptr, inks::kText);
    canvas_.fill({line.x, line.y, line.width, 1}, Rounded::None, inks::kCard);
  }
}

double paintLegend(Canvas& canvas, ColorMode mode, Point topLeft) {
  double x = topLeft.x;
  const auto write = [&](const std::string& text) {
    const double width = canvas.measure(text, Font::Body);
    canvas.write({x, topLeft.y, width, kLabel}, text, Font::Body, Align::Left, inks::kMuted);
    x += width;
  };
  if (mode != ColorMode::Precision && mode != ColorMode::Difference && mode != ColorMode::Share) {
    write(tr("SQNR, dB"));
    x += 2 * kGap;
    const std::vector<LegendStop> light = errorScaleStops(Scheme::Light);
    const std::vector<LegendStop> dark = errorScaleStops(Scheme::Dark);
    for (std::size_t stop = 0; stop < light.size(); ++stop) {
      const Ink ink{light[stop].color, dark[stop].color};
      const Rect step{x, topLeft.y + 2, 28, kLabel - 4};
      canvas.fill(step, Rounded::None, ink);
      canvas.write(step, light[stop].label, Font::Small, Align::Center, ink.contrasting());
      x = step.right();
    }
    x += 4 * kGap;
  }
  const std::vector<LegendStop> light = legendOf(mode, Scheme::Light);
  const std::vector<LegendStop> dark = legendOf(mode, Scheme::Dark);
  for (std::size_t stop = 0; stop < light.size(); ++stop) {
    const Rect swatch{x + 1, topLeft.y + (kLabel - 12) / 2, 12, 12};
    canvas.fill(swatch, Rounded::All, {light[stop].color, dark[stop].color});
    canvas.outline(swatch, inks::kBorder);
    x = swatch.right() + kGap + 1;
    write(light[stop].label);
    x += 3 * kGap;
  }
  return x - topLeft.x;
}

const Mark* worstMarkOf(const Overlay& overlay, const Scene::Item& item) {
  return overlay.mark(item.card == kNone ? overlay.worstOfScope[item.scope] : overlay.worstOfCard[item.card]);
}

Ink distantInkOf(const Scene& scene, const Overlay& overlay, const Scene::Item& item) {
  if (const Mark* mark = worstMarkOf(overlay, item)) return mark->ink;
  return item.card != kNone && overlay.marks.empty() ? familyInk(scene.drawing->cards[item.card].family)
                                                     : kGroupHeader;
}

}  // namespace ql::layout
