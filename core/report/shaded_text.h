#pragma once

#include <string>
#include <vector>

#include "core/analysis/tasks/text_scores.h"

namespace ql {

/// One window of a text, as markup that a browser and Qt both show: each token on a ground that deepens with
/// its KL divergence, and with both models' candidates as its tooltip. White space must be kept by its frame.
std::string shadedMarkupOf(const std::vector<TokenScore>& window);

std::string shadingCaption();

}  // namespace ql
