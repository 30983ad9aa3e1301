#include "views/graph/hit_text.h"

#include <QStringList>

#include "views/theme/text.h"

namespace ql {

QString fullNameOf(const Sheet& sheet, const GraphHit& hit) {
  const layout::Drawing& drawing = sheet.drawing();
  if (hit.quantizer != kNone) {
    const ValueId tensor = drawing.model->quantizers[hit.quantizer].tensor;
    return tensor == kNone ? QString() : qs(drawing.graph->values[tensor].name);
  }
  if (hit.scope != kNone) return qs(drawing.scopes[hit.scope].path);
  if (hit.node != kNone) return qs(drawing.graph->labelOf(hit.node));
  if (hit.item == kNone) return {};
  return qs(drawing.graph->values[drawing.cards[sheet.cardOfItem(hit.item)].value].name);
}

QString describe(const Sheet& sheet, const GraphHit& hit) {
  constexpr qsizetype kMostLines = 12;
  const layout::Drawing& drawing = sheet.drawing();
  const layout::Overlay& overlay = sheet.overlay;
  QStringList lines{fullNameOf(sheet, hit)};
  if (hit.quantizer != kNone) {
    const Quantizer& quantizer = drawing.model->quantizers[hit.quantizer];
    lines << qs(quantizer.badge() + " · " + quantizer.spelling) << qs(quantizer.formula());
  } else if (hit.scope != kNone) {
    lines << qtr("{} nodes", drawing.scopes[hit.scope].cardCount);
    if (const layout::Mark* worst = overlay.mark(overlay.worstOfScope[hit.scope]))
      lines << qtr("Worst: {}", worst->text);
  } else if (hit.node != kNone) {
    const Node& node = drawing.graph->nodes[hit.node];
    const layout::Mark* mark = overlay.mark(overlay.ofNode[hit.node]);
    lines << qs(mark ? node.op + " · " + mark->text : node.op);
    for (const auto& [name, attribute] : node.attributes)
      lines << qs(name + " = " + formatAttribute(attribute));
  }
  lines.removeAll(QString());
  return lines.mid(0, kMostLines).join('\n');
}

}  // namespace ql
