#pragma once

#include <functional>

#include "core/layout/painting.h"

namespace ql {

/// Paints the scenes of one page as inline SVG. They share their colours and the cards that look alike.
class SvgGraphs : private layout::Canvas {
 public:
  /// The marks of each overlay go in a group of their own, for the style sheet to choose from.
  /// A card that belongs to a layer links to it.
  std::string paint(const layout::Scene& scene, const std::vector<layout::Overlay>& overlays);
  /// What all of those refer to. Call it last.
  std::string sharedMarkup() const;

 private:
  void fill(const layout::Rect& rect, layout::Rounded corners, layout::Ink ink) override;
  void outline(const layout::Rect& rect, layout::Ink ink) override;
  void write(const layout::Rect& rect, const std::string& text, layout::Font font, layout::Align align,
             layout::Ink ink) override;
  double measure(const std::string& text, layout::Font font) override;
  void stroke(const layout::Route& route, layout::Ink ink) override;

  void paintItem(const layout::Scene& scene, const std::vector<layout::Overlay>& overlays,
                 const layout::Scene::Item& item);
  /// A reference to what `paintPart` paints, which is stored once however often it recurs.
  std::string shared(const std::function<void()>& paintPart);
  std::string classOf(layout::Ink ink);

  std::string svg_;
  layout::Point origin_;
  std::map<std::string, int> parts_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, int> inks_;
};

}  // namespace ql
