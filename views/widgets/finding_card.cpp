#include "views/widgets/finding_card.h"

#include <QPushButton>

#include "views/charts/plots.h"
#include "views/theme/figures.h"
#include "views/widgets/facts.h"

namespace ql {

QWidget* findingCard(Workspace& workspace, const Finding& finding) {
  QVBoxLayout* words = column();
  words->addLayout(row(
      {pill(qtr(nameOf(finding.severity)), toneOf(finding.severity)),
       shortLabel(qs(titleOf(finding.kind) + " · " + nameOf(finding.kind)), TextRole::Caption), nullptr}));
  words->addWidget(plainLabel(qs(finding.title), TextRole::Heading));
  auto* facts = new Facts;
  facts->add(qtr("Evidence"), plainLabel(qs(finding.evidence)));
  if (finding.proof) facts->add(qtr("Proof"), plainLabel(qs(finding.proof->sentence), TextRole::Strong));
  if (!finding.advice.empty()) facts->add(qtr("Advice"), plainLabel(qs(finding.advice)));
  words->addWidget(facts);
  QHBoxLayout* actions = row({}, 16);
  words->addLayout(actions);
  if (workspace.repairing.canApply(finding.fixes))
    actions->addWidget(
        button(qtr("Try this fix"), [&workspace, fixes = finding.fixes] { workspace.tryFixes(fixes); }));
  if (finding.layer != kNone) {
    actions->addWidget(linkButton(qtr("Show the layer"),
                                  [&workspace, layer = finding.layer] { workspace.revealLayer(layer); }));
  } else if (finding.node != kNone) {
    actions->addWidget(linkButton(qtr("Show the node"), [&workspace, node = finding.node] {
      workspace.reveal({.side = workspace.documents.mainSide(), .node = node});
    }));
  }
  actions->addStretch(1);
  words->addStretch(1);

  QHBoxLayout* content = row({}, 24);
  content->addLayout(words, 3);
  if (finding.picture) {
    auto* chart = new Chart(plotOf(*finding.picture));
    chart->setMinimumHeight(185);
    content->addWidget(chart, 2);
  }
  auto* card = new Card;
  card->setObjectName("finding");
  card->setAccessibleName(qs(finding.title));
  card->body()->addLayout(content);
  return card;
}

}  // namespace ql
