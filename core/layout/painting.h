#pragma once

#include "core/layout/metrics.h"
#include "core/layout/overlay.h"
#include "core/layout/scene.h"

/// How a scene looks. The window, its exports and the HTML report all paint through these routines.
namespace ql::layout {

/// Which corners of a box are rounded.
enum class Rounded : std::uint8_t { None, Top, Bottom, All };
enum class Align : std::uint8_t { Left, Right, Center };

class Canvas {
 public:
  virtual ~Canvas() = default;
  virtual void fill(const Rect& rect, Rounded corners, Ink ink) = 0;
  /// A thin line round a box with rounded corners.
  virtual void outline(const Rect& rect, Ink ink) = 0;
  /// One line, centred vertically. What does not fit loses its middle.
  virtual void write(const Rect& rect, const std::string& text, Font font, Align align, Ink ink) = 0;
  virtual double measure(const std::string& text, Font font) = 0;
  /// With an arrowhead that points down at its end.
  virtual void stroke(const Route& route, Ink ink) = 0;
};

namespace inks {
constexpr Ink kPaper = Ink::of(0xfafbfc, 0x17191e);
constexpr Ink kCard = Ink::of(0xffffff, 0x262a31);
constexpr Ink kBorder = Ink::of(0xb4bac4, 0x4a505b);
constexpr Ink kWire = Ink::of(0x8b93a0, 0x747c8a);
constexpr Ink kText = Ink::of(0x1d2129, 0xe4e7ec);
constexpr Ink kMuted = Ink::of(0x5c6470, 0xa0a7b3);
}  // namespace inks

class ScenePainter {
 public:
  ScenePainter(const Scene& scene, const Overlay& overlay, Canvas& canvas)
      : scene_(scene), drawing_(*scene.drawing), overlay_(overlay), canvas_(canvas) {}

  /// All that may show within `area`.
  void paint(const Rect& area);

  // The same in parts, from back to front.
  void paintFrame(const Scene::Frame& frame);
  void paintFrameTitle(const Scene::Frame& frame, bool closable = true);
  void paintInletBadges(const Scene::Wire& wire);
  /// The part of an item, and of the label below it, that is the same in every colour mode.
  void paintBody(const Scene::Item& item);
  void paintMarks(const Scene::Item& item);
  void paintBorder(const Scene::Item& item) { canvas_.outline(item.rect, inks::kBorder); }

  struct BadgeSpot {
    Rect rect;
    const Badge* badge;
  };
  /// In the item's rows and below it.
  std::vector<BadgeSpot> badgesOf(const Scene::Item& item);
  std::vector<BadgeSpot> badgesOf(const Scene::Wire& wire);

 private:
  double widthOfBadges(const std::vector<Badge>& badges);
  void lineUp(const std::vector<Badge>& badges, Point start, std::vector<BadgeSpot>& spots);
  std::string outletText(const Scene::Item& item) const;
  Rect outletRect(const Scene::Item& item);
  void paintBadge(const BadgeSpot& spot);
  void paintRows(const Card& card, const Rect& rect);

  const Scene& scene_;
  const Drawing& drawing_;
  const Overlay& overlay_;
  Canvas& canvas_;
};

/// The key to a mode's colours, on one line that is metrics::kLabel high. Returns its width.
double paintLegend(Canvas& canvas, ColorMode mode, Point topLeft);

/// Null where nothing in the item has a mark.
const Mark* worstMarkOf(const Overlay& overlay, const Scene::Item& item);
/// The one colour that stands for an item from afar.
Ink distantInkOf(const Scene& scene, const Overlay& overlay, const Scene::Item& item);

}  // namespace ql::layout
