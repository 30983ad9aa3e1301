#pragma once

#include "core/layout/drawing.h"

namespace ql::layout {

/// Fills in the scopes of the drawing and of its cards. A scope that holds a card or two, nearly all, or
/// nothing but one other scope would group nothing, and is left out.
void assignScopes(Drawing& drawing);

/// Which scopes are open. It goes by their paths, so it serves both models of a pair in either spelling.
struct Folding {
  /// Scopes without a choice open level by level, for as long as no more than this many things are shown.
  int mostShown = 300;
  std::map<std::string, bool> chosen;

  /// By scope. One inside a closed scope is closed.
  std::vector<bool> openScopesOf(const Drawing& drawing) const;
  /// Opens the scopes around a card.
  void reveal(const Drawing& drawing, int card);
  bool operator==(const Folding&) const = default;
};

}  // namespace ql::layout
