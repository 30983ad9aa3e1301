#include "core/report/html/svg_graph.h"

#include <cmath>
#include <utility>

#include "core/report/html/section.h"

namespace ql {

using namespace layout;

constexpr int kStrip = 1000;

std::string SvgGraphs::classOf(Ink ink) {
  return fmt::format("i{}",
                     inks_.try_emplace({ink.light.packed(), ink.dark.packed()}, inks_.size()).first->second);
}

void SvgGraphs::fill(const Rect& rect, Rounded corners, Ink ink) {
  const long top = corners == Rounded::Top || corners == Rounded::All ? std::lround(metrics::kRadius) : 0;
  const long bottom =
      corners == Rounded::Bottom || corners == Rounded::All ? std::lround(metrics::kRadius) : 0;
  const long width = std::lround(rect.width);
  const long side = std::lround(rect.height) - top - bottom;
  svg_ += fmt::format("<path class={} d=\"M{} {}", classOf(ink), std::lround(rect.x - origin_.x),
                      std::lround(rect.y - origin_.y) + top);
  svg_ += top > 0 ? fmt::format("q0-{0} {0}-{0}h{1}q{0} 0 {0} {0}", top, width - 2 * top)
                  : fmt::format("h{}", width);
  svg_ += fmt::format("v{}", side);
  svg_ += bottom > 0 ? fmt::format("q0 {0}-{0} {0}h{1}q-{0} 0-{0}-{0}", bottom, 2 * bottom - width)
                     : fmt::format("h{}", -width);
  svg_ += "\"/>";
}

void SvgGraphs::outline(const Rect& rect, Ink ink) {
  svg_ += fmt::format(R"(<rect class={} x="{:.0f}" y="{:.0f}" width="{:.0f}" height="{:.0f}" rx="{:.0f}"/>)",
                      classOf(ink), rect.x - origin_.x, rect.y - origin_.y, rect.width, rect.height,
                      metrics::kRadius);
}

void SvgGraphs::write(const Rect& rect, const std::string& text, Font font, Align align, Ink ink) {
  if (text.empty()) return;
  const double x = align == Align::Left ? rect.x : align == Align::Right ? rect.right() : rect.center().x;
  constexpr double kBaselineBelowMiddle = 0.36;
  svg_ += fmt::format(R"(<text class="{} f{}{}" x={} y={}>{}</text>)", classOf(ink), static_cast<int>(font),
                      align == Align::Left    ? ""
                      : align == Align::Right ? " r"
                                              : " c",
                      std::lround(x - origin_.x),
                      std::lround(rect.center().y - origin_.y + kBaselineBelowMiddle * infoOf(font).pixels),
                      escapeForHtml(elideMiddle(text, font, rect.width)));
}

double SvgGraphs::measure(const std::string& text, Font font) { return estimateTextWidth(text, font); }

void SvgGraphs::stroke(const Route& route, Ink /*ink*/) {
  svg_ += fmt::format("M{:.0f} {:.0f}", route[0].x, route[0].y);
  long straight = 0;
  for (std::size_t step = 1; step < route.size(); ++step) {
    const long across = std::lround(route[step].x) - std::lround(route[step - 1].x);
    const long down = std::lround(route[step].y) - std::lround(route[step - 1].y);
    if (across == 0) {
      straight += down;
    } else {
      svg_ += fmt::format("v{}c0 {} {} {} {} {}", std::exchange(straight, 0), down / 2, across, down / 2,
                          across, down);
    }
  }
  svg_ += fmt::format("v{}m-3-5l3 4 3-4", straight);
}

std::string SvgGraphs::shared(const std::function<void()>& paintPart) {
  std::string outer = std::exchange(svg_, {});
  paintPart();
  const int part = parts_.try_emplace(std::exchange(svg_, std::move(outer)), parts_.size()).first->second;
  return fmt::format(R"(<use href="#p{}"/>)", part);
}

void SvgGraphs::paintItem(const Scene& scene, const std::vector<Overlay>& overlays, const Scene::Item& item) {
  const Drawing& drawing = *scene.drawing;
  const int layer = item.card == kNone ? kNone : overlays[0].layerOfCard[item.card];
  origin_ = {item.rect.x, item.rect.y};
  svg_ += fmt::format(R"svg(<a transform="translate({:.0f} {:.0f})")svg", origin_.x, origin_.y);
  if (layer != kNone) svg_ += fmt::format(R"( href="#layer-{}" tabindex=-1)", layer);
  svg_ += '>';
  std::string fullName;
  if (item.card == kNone) {
    fullName = drawing.scopes[item.scope].path;
  } else {
    const Card& card = drawing.cards[item.card];
    fullName =
        card.node == kNone ? drawing.graph->values[card.value].name : drawing.graph->labelOf(card.node);
  }
  svg_ += "<title>" + escapeForHtml(fullName) + "</title>";

  ScenePainter painter(scene, overlays[0], *this);
  svg_ += shared([&] { painter.paintBody(item); });
  for (std::size_t overlay = 0; overlay < overlays.size(); ++overlay) {
    svg_ += fmt::format("<g class=m{}>", overlay);
    ScenePainter(scene, overlays[overlay], *this).paintMarks(item);
    svg_ += "</g>";
  }
  painter.paintBorder(item);
  svg_ += "</a>\n";
  origin_ = {};
}

std::string SvgGraphs::paint(const Scene& scene, const std::vector<Overlay>& overlays) {
  const Rect& bounds = scene.bounds;
  svg_ = fmt::format(
      R"(<svg class="graph" width="{2:.0f}" height="{3:.0f}" viewBox="{0:.0f} {1:.0f} {2:.0f} {3:.0f}">)",
      bounds.x, bounds.y, bounds.width, bounds.height);
  ScenePainter painter(scene, overlays[0], *this);
  for (const Scene::Frame& frame : scene.frames) painter.paintFrame(frame);
  // Short paths, so that a browser can skip those out of sight.
  constexpr std::size_t kWiresToAPath = 32;
  for (std::size_t wire = 0; wire < scene.wires.size(); ++wire) {
    if (wire % kWiresToAPath == 0) svg_ += fmt::format("<path class=\"wire {}\" d=\"", classOf(inks::kWire));
    stroke(scene.wires[wire].route, inks::kWire);
    if ((wire + 1) % kWiresToAPath == 0 || wire + 1 == scene.wires.size()) svg_ += "\"/>\n";
  }
  for (const Scene::Frame& frame : scene.frames) painter.paintFrameTitle(frame, /*closable=*/false);
  for (const Scene::Wire& wire : scene.wires) painter.paintInletBadges(wire);
  // Setting text in SVG is slow, so the page's script shows only the strips that are near the view.
  std::map<int, std::vector<const Scene::Item*>> strips;
  for (const Scene::Item& item : scene.items) strips[static_cast<int>(item.rect.y / kStrip)].push_back(&item);
  for (const auto& [strip, items] : strips) {
    svg_ += fmt::format("<g data-top={} data-bottom={}>\n", strip * kStrip, (strip + 1) * kStrip);
    for (const Scene::Item* item : items) paintItem(scene, overlays, *item);
    svg_ += "</g>";
  }
  return std::exchange(svg_, {}) + "</svg>";
}

std::string SvgGraphs::sharedMarkup() const {
  std::string light;
  std::string dark;
  for (const auto& [colors, index] : inks_) {
    light += fmt::format(".i{}{{color:{}}}", index, Rgb::of(colors.first).hex());
    dark += fmt::format(".i{}{{color:{}}}", index, Rgb::of(colors.second).hex());
  }
  for (int font = 0; font < kFontCount; ++font) {
    const auto [pixels, bold] = infoOf(static_cast<Font>(font));
    light += fmt::format(".f{}{{font-size:{}px;font-weight:{}}}", font, pixels, bold ? 600 : 400);
  }
  std::string html = fmt::format(
      R"(<svg class="graph parts"><style>{}@media screen and (prefers-color-scheme:dark){{{}}}</style><defs>)",
      light, dark);
  for (const auto& [part, index] : parts_) html += fmt::format("<g id=p{}>{}</g>\n", index, part);
  return html + "</defs></svg>";
}

}  // namespace ql
