#include "views/widgets/checkpoint_card.h"

#include <QApplication>
#include <QClipboard>
#include <QPushButton>

#include <algorithm>

#include "core/report/report.h"
#include "core/report/tables/tables.h"
#include "views/theme/figures.h"
#include "views/widgets/facts.h"
#include "views/widgets/file_dialogs.h"

namespace ql {
namespace {

QHBoxLayout* keyFigures(const CheckpointCheck& check) {
  QHBoxLayout* tiles = row({}, 24);
  const auto add = [&](const QString& name, const QString& figure, const QString& remark) {
    tiles->addWidget(figureTile(name, figure, remark), 1);
  };
  std::int64_t serious = 0;
  std::int64_t seriousLeft = 0;
  for (const ProblemGroup& group : check.groups) {
    if (group.harm != Harm::Serious) continue;
    serious += group.count;
    seriousLeft += group.count - group.recovered;
  }
  if (check.shareLoaded) {
    add(qtr("Parameters that load"), qs(formatShareLoaded(*check.shareLoaded)),
        qtr("{} of {} variables", check.loaded, check.wanted));
  }
  if (check.shareLoaded && !check.renames.empty()) {
    std::int64_t recovered = 0;
    for (const Rename& rename : check.renames) recovered += rename.total();
    add(qtr("After renaming"), qs(formatShareLoaded(*check.shareLoadedAfterRenames)),
        qtr("{} of {} variables", check.loaded + recovered, check.wanted));
  }
  add(qtr("Serious problems"), qs(formatCount(serious)),
      check.renames.empty() ? qtr("among {} variables", check.wanted)
                            : qtr("{} after renaming", seriousLeft));
  return tiles;
}

QVBoxLayout* advice(const CheckpointCheck& check) {
  QVBoxLayout* words =
      column({shortLabel(qtr("What to do"), TextRole::Heading), plainLabel(qs(check.advice))}, 6);
  if (!check.fix.empty()) {
    QLabel* fix = plainLabel(qs(check.fix), TextRole::Code);
    fix->setObjectName("checkpointFix");
    words->addWidget(fix);
    words->addLayout(
        row({linkButton(qtr("Copy"), [text = fix->text()] { QApplication::clipboard()->setText(text); }),
             nullptr}));
  }
  words->addStretch(1);
  return words;
}

QVBoxLayout* renames(Workspace& workspace, QWidget* card,
                     const std::shared_ptr<const CheckpointCheck>& check) {
  QVBoxLayout* words = column({shortLabel(qtr("How the names differ"), TextRole::Heading)}, 6);
  const auto example = std::ranges::find_if(check->problems, [](const VariableProblem& each) {
    return each.problem == Problem::Missing && !each.partner.empty();
  });
  auto* facts = new Facts;
  facts->add(qtr("Model"), new ElidedLabel(qs(example->name), TextRole::Strong));
  facts->add(qtr("Checkpoint"), new ElidedLabel(qs(example->partner), TextRole::Strong));
  words->addWidget(facts);
  for (const Rename& rename : check->renames)
    words->addWidget(plainLabel(qs(rename.sentence()), TextRole::Muted));
  QPushButton* save = linkButton(qtr("Export the map…"), [&workspace, card, check] {
    askToSave(workspace, card->window(), qtr("Export the map of names"), "renames.json",
              [check] { return renameMapOf(check); });
  });
  words->addLayout(row({save, nullptr}));
  words->addStretch(1);
  return words;
}

}  // namespace

QWidget* checkpointCard(Workspace& workspace, const std::shared_ptr<const CheckpointCheck>& check) {
  auto* card = new Card;
  QLabel* headline = plainLabel(qs(check->headline), TextRole::Title);
  headline->setObjectName("checkpointVerdict");
  QVBoxLayout* words = column({headline}, 4);
  if (!check->cause.empty()) words->addWidget(plainLabel(qs(check->cause)));
  words->addSpacing(kGap);
  words->addLayout(keyFigures(*check));
  if (!check->advice.empty()) {
    QHBoxLayout* remedy = row({}, 32);
    remedy->addLayout(advice(*check), 1);
    if (!check->renames.empty()) remedy->addLayout(renames(workspace, card, check), 1);
    words->addSpacing(kGap);
    words->addLayout(remedy);
  }
  for (const std::string& note : check->notes) words->addWidget(plainLabel(qs(note), TextRole::Muted));
  QHBoxLayout* content = row({}, 14);
  content->addWidget(iconLabel(iconOf(check->serious ? Tone::Danger : Tone::Good), 28), 0, Qt::AlignTop);
  content->addLayout(words, 1);
  card->body()->setContentsMargins(16, 16, 16, 14);
  card->body()->addLayout(content);
  return card;
}

}  // namespace ql
