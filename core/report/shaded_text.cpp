#include "core/report/shaded_text.h"

#include <algorithm>
#include <cmath>

#include "core/report/html/section.h"
#include "core/report/tables/language_tables.h"

namespace ql {
namespace {

/// The shade runs between these on a log scale, the same for every pair.
constexpr double kPlainKl = 0.02;
constexpr double kDeepestKl = 2;
/// Text of either scheme stays readable on it.
constexpr double kDeepestOpacity = 0.6;

double opacityFor(double kl) {
  if (!(kl > kPlainKl)) return 0;
  return kDeepestOpacity * std::min(1.0, std::log(kl / kPlainKl) / std::log(kDeepestKl / kPlainKl));
}

std::string tooltipOf(const TokenScore& token) {
  std::string text =
      escapeForHtml(token.scored ? tr("KL divergence: {}", formatNumber(token.kl))
                                 : tr("KL divergence: {}, not scored", formatNumber(token.kl)));
  for (const Side side : kSides) {
    // Qt takes a tooltip with a tag in its first line for markup, and that line is ours.
    text += "&#10;" + escapeForHtml(titleOf(side) + ": " + describeCandidates(token.candidates[side]));
  }
  return text;
}

}  // namespace

std::string shadedMarkupOf(const std::vector<TokenScore>& window) {
  std::string html;
  const TokenScore* worst = nullptr;
  for (const TokenScore& token : window) {
    // The tokens that spell one character are shown as the worst of them.
    if (worst == nullptr || !(token.kl <= worst->kl)) worst = &token;
    if (token.text.empty()) continue;
    std::string plain = token.text;
    std::ranges::replace_if(plain, [](char letter) { return letter == '\t' || letter == '\r'; }, ' ');
    const std::string text = escapeForHtml(plain);
    html +=
        std::isnan(worst->kl)
            ? text
            : fmt::format(
                  R"html(<span style="background-color:rgba(240,110,20,{:.2f})" title="{}">{}</span>)html",
                  opacityFor(worst->kl), tooltipOf(*worst), text);
    worst = nullptr;
  }
  return html;
}

std::string shadingCaption() {
  return tr(
      "The start of the text. A token is shaded by the KL divergence of the two models' guesses at it, from "
      "{} to {} and more. Point at one for their candidates.",
      kPlainKl, kDeepestKl);
}

}  // namespace ql
