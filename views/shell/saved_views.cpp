#include "views/shell/saved_views.h"

#include <QScrollArea>

#include <cmath>

#include "core/report/tables/tables.h"
#include "core/request/saved/reopen.h"
#include "views/theme/figures.h"
#include "views/widgets/facts.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/finding_card.h"
#include "views/widgets/table_view.h"

namespace ql {
namespace {

constexpr std::size_t kStoredFindingsShown = 20;
constexpr std::size_t kStoredOutputsShown = 12;
constexpr int kStoredRowsShown = 20;

void sayWhereItComesFrom(Banner& banner, Workspace& workspace,
                         const std::shared_ptr<const Reopened>& reopened) {
  QStringList lines;
  Tone tone = Tone::Note;
  for (const Notice& notice : reopened->notices) {
    lines << qs(notice.text);
    if (notice.severity != Severity::Note) tone = Tone::Warning;
  }
  lines << qs(reopened->origin());
  const QString text = lines.join('\n');
  const auto isGone = [&](Side side) { return reopened->models[side].state == Whereabouts::State::Missing; };
  if (reopened->withModels) {
    banner.say(tone, text);
  } else if (std::ranges::any_of(kSides, isGone)) {
    banner.say(tone, text, qtr("Locate the models…"), [&workspace, &banner] {
      askToOpen(
          &banner, qtr("Locate the models"), QFileDialog::ExistingFiles,
          [&workspace](const std::vector<Path>& paths) { workspace.documents.open({.unsorted = paths}); });
    });
  } else {
    banner.say(tone, text, qtr("Compare the files as they are now"),
               [&workspace, reopened] { workspace.documents.open(rerunRequest(*reopened)); });
  }
}

Card* storedVerdict(const Reopened& stored) {
  const Comparison& comparison = *stored.comparison;
  auto* card = new Card;
  card->body()->addWidget(shortLabel(qtr("As it was saved"), TextRole::Caption));
  QLabel* headline = plainLabel(qs(comparison.verdict.headline), TextRole::Title);
  headline->setObjectName("storedVerdict");
  card->body()->addWidget(headline);
  card->body()->addWidget(plainLabel(qs(comparison.verdict.detail), TextRole::Muted));
  auto* facts = new Facts;
  for (const Side side : kSides)
    facts->add(qs(titleOf(side)),
               qs(nameApartFrom(stored.saved.models[side].path, stored.saved.models[opposite(side)].path)));
  facts->add(qtr("Inputs"), qs(comparison.inputsDescription));
  for (const OutputResult& output :
       std::span(comparison.outputs).first(std::min(comparison.outputs.size(), kStoredOutputsShown))) {
    facts->add(qtr("Output SQNR"),
               qtr("{}: {}", comparison.models.reference->names.ofValue(output.values.reference),
                   output.error.text()));
  }
  if (const SensitivityPtr& sensitivity = stored.saved.sensitivity; sensitivity && sensitivity->plan)
    facts->add(qtr("Sensitivity"), plainLabel(qs(sensitivity->plan->sentence)));
  card->body()->addWidget(facts);
  return card;
}

Card* storedLayers(const std::shared_ptr<const Comparison>& comparison) {
  auto* table = new TableView(qtr("Saved layers"));
  table->setContent(layerTable(comparison));
  table->fitHeightTo(kStoredRowsShown);
  auto* card = new Card(qtr("Layers"));
  card->body()->addWidget(table);
  return card;
}

void fillStoredView(QVBoxLayout* body, Workspace& workspace, const Reopened& stored) {
  body->addWidget(storedVerdict(stored));
  const std::vector<Finding>& findings = stored.comparison->findings;
  for (Finding finding : std::span(findings).first(std::min(findings.size(), kStoredFindingsShown))) {
    // There is no graph to show them in.
    finding.layer = kNone;
    finding.node = kNone;
    body->addWidget(findingCard(workspace, finding));
  }
  if (findings.size() > kStoredFindingsShown)
    body->addWidget(
        plainLabel(qtr("An exported report has all {} findings.", findings.size()), TextRole::Muted));
  body->addWidget(storedLayers(stored.comparison));
  body->addStretch(1);
}

}  // namespace

QWidget* makeSavedNotice(Workspace& workspace) {
  auto* banner = new Banner(true);
  banner->setObjectName("savedNotice");
  banner->setProperty("spanning", true);
  banner->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
  QObject::connect(&workspace.documents, &Documents::comparisonChanged, banner,
                   [&workspace, banner, said = std::shared_ptr<const Reopened>()]() mutable {
                     const auto& reopened = workspace.documents.reopened();
                     if (std::exchange(said, reopened) == reopened) return;
                     banner->hide();
                     if (reopened) sayWhereItComesFrom(*banner, workspace, reopened);
                   });
  return banner;
}

QWidget* makeStoredView(Workspace& workspace) {
  QVBoxLayout* body = column({}, kGap);
  body->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  QScrollArea* area = scrolled(body);
  area->setAccessibleName(qtr("Saved comparison"));
  QObject::connect(&workspace.documents, &Documents::modelsChanged, area, [&workspace, body] {
    clearLayout(body);
    if (const auto& stored = workspace.documents.stored()) fillStoredView(body, workspace, *stored);
  });
  return area;
}

}  // namespace ql
