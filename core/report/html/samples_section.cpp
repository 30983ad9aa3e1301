#include "core/report/html/section.h"
#include "core/report/portrait_drawing.h"

namespace ql {

void writeSamplesSection(HtmlSection& section, const Results& results) {
  if (!results.comparison || results.comparison->portraits.empty() || results.request.hidesSamples) return;
  section.open("samples", tr("Worst samples"));
  section.markup(R"(<div class="portraits">)");
  for (const Portrait& portrait : results.comparison->portraits) {
    constexpr std::array kTones{"sound", "warning", "error", "note"};
    section.markup(fmt::format(R"(<figure class="{}"><figcaption>{} <span>{}</span></figcaption>{}</figure>)",
                               kTones.at(static_cast<std::size_t>(portrait.answers)),
                               escapeForHtml(titleOf(portrait)), escapeForHtml(portrait.sentence),
                               drawPortrait(portrait, {})));
  }
  section.markup("</div>\n");
  section.paragraph(tr(
      "This part shows your inputs. To leave it out, use --hide-samples, or File > Export in the window."));
}

}  // namespace ql
