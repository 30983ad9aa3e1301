#pragma once

#include "core/analysis/tasks/portrait.h"

namespace ql {

constexpr int kPortraitWidth = 420;
constexpr int kPortraitHeight = 168;

/// What a page would otherwise hand down.
struct PortraitStyle {
  std::string textColor = "currentColor";
  std::string fontFamily = "inherit";
};

/// As SVG that both a browser and Qt draw, in colours that suit a light and a dark ground.
std::string drawPortrait(const Portrait& portrait, const PortraitStyle& style);

/// Its name, and what that is where it is only a number.
std::string titleOf(const Portrait& portrait);

}  // namespace ql
