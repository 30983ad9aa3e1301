#include "views/pages/repair_page.h"

#include <QCheckBox>
#include <QGridLayout>
#include <QProgressBar>
#include <QPushButton>
#include <QScrollArea>

#include "core/analysis/fixes/places.h"
#include "core/repair/repair.h"
#include "core/report/report.h"
#include "core/report/tables/tables.h"
#include "views/charts/chart.h"
#include "views/theme/figures.h"
#include "views/theme/text.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/number_field.h"
#include "views/widgets/parts.h"
#include "views/widgets/table_view.h"

namespace ql {
namespace {

constexpr double kMebibyte = 1 << 20;
constexpr int kSwitchesInRow = 3;

TableView* wholeTable(const Table& content) {
  auto* table = new TableView(qs(content.title));
  table->setContent(content);
  table->fitHeightTo(static_cast<int>(content.items.size()));
  return table;
}

Plot gainAgainstSize(const repair::Outcome& outcome) {
  // No line joins them, as a fix may also make the file smaller.
  Series points{.kind = Series::Kind::Points};
  QStringList tips;
  const bool isLarge = static_cast<double>(outcome.after->models.quantized->file->fileBytes) > 2 * kMebibyte;
  QString figure;
  for (const repair::Entry& entry : outcome.fixes) {
    if (!entry.reached || entry.reached->judgement.tasks.empty()) continue;
    const TaskResult& task = entry.reached->judgement.tasks.front();
    points.x.push_back(static_cast<double>(entry.reached->bytes) / (isLarge ? kMebibyte : 1024));
    points.y.push_back(100 * task.agreement);
    figure = qs(agreementTitleOf(task.kind));
    tips.append(qs(titleOf(entry.fix.kind) + ": " + task.sentence));
  }
  Series last{.kind = Series::Kind::Points, .name = qtr("with all fixes"), .color = &Colors::good};
  if (!tips.isEmpty())
    std::tie(last.x, last.y) = std::pair(std::vector{points.x.back()}, std::vector{points.y.back()});
  return {.title = qtr("After each fix, on samples set aside"),
          .xLabel = isLarge ? qtr("size, MiB") : qtr("size, KiB"),
          .yLabel = figure + " (%)",
          .series = {points, last},
          .describe = [tips](int index) { return tips[index]; }};
}

QWidget* searchCard(Workspace& workspace) {
  auto* card = new Card;
  QLabel* stage = plainLabel(qtr("Repairing"), TextRole::Heading);
  auto* bar = new QProgressBar;
  bar->setAccessibleName(qtr("Progress"));
  bar->setTextVisible(false);
  bar->setRange(0, 0);
  card->body()->addWidget(stage);
  card->body()->addWidget(bar);
  QObject::connect(&workspace.jobs, &Jobs::changed, card, [&workspace, stage, bar] {
    const std::optional<JobStatus> status = workspace.jobs.status();
    if (!status || status->report.stage.empty()) return;
    constexpr int kSteps = 1000;
    stage->setText(qs(status->report.stage));
    bar->setMaximum(status->report.total > 0 ? kSteps : 0);
    if (status->report.total > 0)
      bar->setValue(static_cast<int>(kSteps * status->report.done / status->report.total));
  });
  return card;
}

QWidget* introductionCard(const Documents& documents) {
  auto* card = new Card(documents.hasPair() ? qtr("Write a model that keeps the answers")
                                            : qtr("Quantize this model to 8 bits"));
  const bool isGguf = documents.hasPair() && documents.model(Side::Quantized)->file->format == Format::Gguf;
  card->body()->addWidget(plainLabel(
      isGguf
          ? qtr("QuantLens gives more bits to the tensors that buy the most for each byte, on your text. "
                "Your files do not change.")
          : qtr("QuantLens fits new ranges and weights to your samples, and spends size and speed only where "
                "the "
                "answers need it. Each fix is judged on samples that it was not fitted to. Your files do not "
                "change.")));
  if (documents.inputs().path.empty())
    card->body()->addWidget(plainLabel(
        qtr("Drop some real inputs on the window first: ranges cannot be fitted to generated ones."),
        TextRole::Strong));
  return card;
}

/// Null where no finding has a fix that the file can hold.
QWidget* namedFixesCard(Workspace& workspace) {
  constexpr int kMostListed = 6;
  const auto& comparison = workspace.documents.comparison();
  if (!comparison) return nullptr;
  Card* card = nullptr;
  for (const Finding& finding : comparison->findings) {
    if (!workspace.repairing.canApply(finding.fixes)) continue;
    if (card == nullptr) card = new Card(qtr("Or apply one finding's fix alone"));
    if (card->body()->count() > kMostListed) break;
    const Fix& fix = finding.fixes.front();
    const std::string places = placesOf(fix, *comparison);
    QHBoxLayout* line =
        row({button(qtr("Try this fix"), [&workspace, fixes = finding.fixes] { workspace.tryFixes(fixes); })},
            kGap);
    line->addLayout(
        column({plainLabel(places.empty() ? qs(titleOf(fix.kind)) : qtr("{}: {}", titleOf(fix.kind), places),
                           TextRole::Strong),
                plainLabel(qs(finding.title), TextRole::Muted)},
               0),
        1);
    card->body()->addLayout(line);
  }
  return card;
}

}  // namespace

RepairPage::RepairPage(Workspace& workspace)
    : workspace_(workspace),
      maxSize_(new NumberField),
      start_(primaryButton(qtr("Find the best repair"), [this] { workspace_.repairing.start({}); })),
      stop_(button(qtr("Stop, and keep the best so far"), [this] { workspace_.repairing.stop(); })),
      body_(column({}, kGap)) {
  constexpr double kLargestSize = 1e6;
  maxSize_->setAccessibleName(qtr("Largest size"));
  maxSize_->setRange(0, kLargestSize);
  maxSize_->setSuffix(" MiB");
  maxSize_->setSpecialValueText(qtr("automatic"));
  QVBoxLayout* content = column({}, kGap);
  content->addLayout(row({shortLabel(qtr("Repair"), TextRole::Title), nullptr,
                          shortLabel(qtr("Largest size"), TextRole::Muted), maxSize_, stop_, start_}));
  content->addLayout(body_);
  content->addStretch(1);
  content->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  QScrollArea* area = scrolled(content);
  area->setAccessibleName(qtr("Repair"));
  setLayout(column({area}));

  connect(maxSize_, &QDoubleSpinBox::valueChanged, this,
          [this](double size) { workspace_.repairing.setMaxBytes(std::llround(size * kMebibyte)); });
  connect(&workspace.repairing, &Repairing::changed, this, &RepairPage::present);
  connect(&workspace.documents, &Documents::comparisonChanged, this, &RepairPage::present);
  connect(&workspace.jobs, &Jobs::changed, this, &RepairPage::followJob);
  present();
}

void RepairPage::followJob() {
  if (showsSearch_ != workspace_.repairing.running()) present();
}

void RepairPage::present() {
  const Repairing& repairing = workspace_.repairing;
  showsSearch_ = repairing.running();
  start_->setVisible(!showsSearch_);
  start_->setEnabled(!workspace_.documents.provisional());
  stop_->setVisible(showsSearch_);
  stop_->setEnabled(!repairing.stopping());
  maxSize_->setEnabled(!showsSearch_);
  clearLayout(body_);
  if (showsSearch_) {
    body_->addWidget(searchCard(workspace_));
    return;
  }
  if (!repairing.failure().isEmpty()) {
    auto* banner = new Banner;
    body_->addWidget(banner);
    banner->say(Tone::Danger, repairing.failure());
  }
  const ModelPtr& model = workspace_.documents.model(workspace_.documents.mainSide());
  const bool hasSwitches = model && !model->file->weightFile;
  if (!repairing.outcome()) {
    body_->addWidget(introductionCard(workspace_.documents));
    if (QWidget* named = namedFixesCard(workspace_)) body_->addWidget(named);
    if (hasSwitches) body_->addWidget(switchesCard());
    return;
  }
  body_->addWidget(outcomeCard());
  if (!repairing.outcome()->foundNothing()) {
    auto* fixes = new Card(qtr("Fixes"));
    fixes->body()->addWidget(wholeTable(fixTable(repairing.outcome())));
    body_->addWidget(fixes);
  }
  if (hasSwitches) body_->addWidget(switchesCard());
}

QWidget* RepairPage::outcomeCard() {
  const Results results = workspace_.repairing.results();
  const repair::Outcome& outcome = *results.repair;
  QLabel* headline = plainLabel(qs(outcome.headline), TextRole::Title);
  headline->setObjectName("repaired");
  QVBoxLayout* words = column({headline}, 6);
  for (const std::string& bound : outcome.brokenBounds)
    words->addWidget(plainLabel(qtr("A bound is not met: {}", bound), TextRole::Strong));
  if (!outcome.notes.empty()) words->addWidget(plainLabel(qs(join(outcome.notes, " ")), TextRole::Muted));
  if (workspace_.repairing.applied() && outcome.after->verdict.answers != Answers::Kept)
    words->addWidget(
        plainLabel(qtr("That is with this fix alone. “Find the best repair” combines it with others."),
                   TextRole::Strong));
  words->addWidget(wholeTable(beforeAndAfterTable(results.repair)));
  QPushButton* save = primaryButton(qtr("Save the model…"), [this] { askToSaveRepair(workspace_, this); });
  save->setEnabled(!outcome.foundNothing());
  QPushButton* report = button(qtr("Export the report…"), [this, results] {
    askToSave(workspace_, this, qtr("Export the report"), "repair.html",
              [results] { return toHtml(results); });
  });
  words->addLayout(row({save, report, nullptr}));
  words->addStretch(1);

  QHBoxLayout* content = row({}, 14);
  const Tone tone = outcome.brokenBounds.empty() ? toneOf(outcome.after->verdict.answers) : Tone::Danger;
  content->addWidget(iconLabel(iconOf(tone), 28), 0, Qt::AlignTop);
  content->addLayout(words, 3);
  if (std::ranges::any_of(outcome.fixes,
                          [](const repair::Entry& entry) { return entry.reached.has_value(); }))
    content->addWidget(new Chart(gainAgainstSize(outcome)), 2);
  auto* card = new Card;
  card->body()->setContentsMargins(16, 16, 16, 14);
  card->body()->addLayout(content);
  return card;
}

QWidget* RepairPage::switchesCard() {
  auto* card = new Card(qtr("Fixes that the search may use"));
  auto* grid = new QGridLayout;
  for (const FixKind kind : searchedFixes()) {
    auto* box = new QCheckBox(qs(titleOf(kind)));
    box->setObjectName(nameOf(kind));
    box->setChecked(!workspace_.repairing.without().contains(kind));
    grid->addWidget(box, grid->count() / kSwitchesInRow, grid->count() % kSwitchesInRow);
  }
  grid->setHorizontalSpacing(2 * kGap);
  grid->setColumnStretch(kSwitchesInRow, 1);
  card->body()->addLayout(grid);
  card->body()->addLayout(row({button(qtr("Repair with these"),
                                      [this, card] {
                                        std::set<FixKind> without;
                                        for (const QCheckBox* box : card->findChildren<QCheckBox*>()) {
                                          if (!box->isChecked())
                                            without.insert(*fixNamed(box->objectName().toStdString()));
                                        }
                                        workspace_.repairing.start(std::move(without));
                                      }),
                               nullptr}));
  return card;
}

}  // namespace ql
