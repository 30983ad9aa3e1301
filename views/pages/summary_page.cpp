#include "views/pages/summary_page.h"

#include <QComboBox>
#include <QPushButton>
#include <QScrollArea>
#include <QStackedWidget>

#include <algorithm>
#include <cmath>

#include "core/report/tables/tables.h"
#include "views/inspector/sections.h"
#include "views/theme/figures.h"
#include "views/widgets/comparison_gate.h"
#include "views/widgets/drop_target.h"
#include "views/widgets/finding_card.h"
#include "views/widgets/portrait_grid.h"
#include "views/widgets/table_view.h"

namespace ql {
namespace {

constexpr int kRankedRows = 5;
constexpr int kFindingsAtOnce = 6;
constexpr int kWidestText = 1280;

QScrollArea* centred(QVBoxLayout* content) {
  auto* holder = new QWidget;
  holder->setLayout(content);
  holder->setMaximumWidth(kWidestText);
  QHBoxLayout* layout = row();
  layout->addWidget(holder);
  layout->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  QScrollArea* area = scrolled(layout);
  area->setAccessibleName(qtr("Summary"));
  return area;
}

/// A click or Enter on a row leads to its place. Nothing for no rows.
void addTableCard(QBoxLayout* body, Workspace& workspace, const Table& content, Detail detail,
                  int stretch = 0) {
  if (content.items.empty()) return;
  auto* table = new TableView(qs(content.title));
  table->setContent(content, detail);
  table->fitHeightTo(kRankedRows);
  if (content.placeOf || content.layerOf) {
    const auto open = [&workspace, content](int row) {
      if (content.placeOf) return workspace.reveal(content.placeOf(row));
      if (content.layerOf(row) != kNone) workspace.revealLayer(content.layerOf(row));
    };
    table->viewport()->setCursor(Qt::PointingHandCursor);
    QObject::connect(table, &TableView::opened, table, open);
    QObject::connect(table, &TableView::clicked, table,
                     [table, open](const QModelIndex& index) { open(table->content().rowAt(index.row())); });
  }
  auto* card = new Card(qs(content.title));
  card->body()->addWidget(table);
  card->body()->addStretch(1);
  body->addWidget(card, stretch);
}

Table counted(Table table) {
  table.title = tr("{} ({})", table.title, table.items.size());
  return table;
}

/// Empty where it would have nothing to say.
Table worstSamples(const ComparisonPtr& all) {
  Table worst = sampleTable(all).where([&](int sample) { return all->samples[sample].sqnrDb < INFINITY; });
  if (worst.items.size() < 2 || all->inputsGenerated || !all->portraits.empty()) return {};
  worst.items.resize(std::min<std::size_t>(worst.items.size(), kRankedRows));
  return std::move(worst).titled(tr("Worst samples"));
}

Tone toneOf(const Verdict& verdict) {
  if (verdict.tone == Verdict::Tone::Sound) return Tone::Good;
  return verdict.tone == Verdict::Tone::Caution ? Tone::Warning : Tone::Danger;
}

QHBoxLayout* keyFigures(const Comparison& comparison) {
  QHBoxLayout* tiles = row({}, 24);
  const auto add = [&](const QString& name, const std::string& figure, const QString& remark) {
    tiles->addWidget(figureTile(name, qs(figure), remark), 1);
  };
  if (!comparison.judgement.tasks.empty()) {
    const TaskResult& task = comparison.judgement.tasks.front();
    const double least = task.figure("agreement_low");
    QString remark;
    if (!std::isnan(least))
      remark = qtr("95% interval: {:.0f}% to {:.0f}%", 100 * least, 100 * task.figure("agreement_high"));
    if (comparison.inputsGenerated) remark = qtr("on generated inputs");
    const bool isRatio = task.kind == TaskKind::Embedding || task.kind == TaskKind::Segments;
    if (task.kind != TaskKind::Values && !std::isnan(task.agreement))
      add(qs(agreementTitleOf(task.kind)),
          isRatio ? formatNumber(task.agreement) : formatShare(task.agreement), remark);
    if (task.kind == TaskKind::Tokens && !std::isnan(task.figure("kl")))
      add(qtr("KL divergence"), formatNumber(task.figure("kl")),
          qtr("standard error: {}", formatNumber(task.figure("kl_error"))));
    if (!std::isnan(task.figure("accuracy"))) {
      add(qtr("Accuracy"), formatShare(task.figure("accuracy")),
          qtr("reference: {}", formatShare(task.figure("reference_accuracy"))));
    }
  }
  if (!comparison.outputs.empty()) {
    const auto worst = std::ranges::min_element(comparison.outputs, {}, [](const OutputResult& output) {
      return std::isnan(output.error.rank()) ? std::pair(true, 0.0) : std::pair(false, output.error.rank());
    });
    add(comparison.outputs.size() == 1 ? qtr("Output SQNR") : qtr("Worst output's SQNR"), worst->error.text(),
        qs(comparison.inputsDescription));
    const std::size_t index = worst - comparison.outputs.begin();
    if (const auto& device = comparison.device;
        device && !device->standsAlone && index < device->outputs.size())
      add(qtr("On device"), device->outputs[index].error.text(), qtr("samples: {}", device->samples));
  }
  add(qtr("Layers matched"), formatCount(std::ssize(comparison.layers)),
      qtr("compared in {:.1f} s", comparison.seconds));
  if (comparison.isOfDump()) return tiles;
  add(qtr("File size"), formatBytes(comparison.models.quantized->file->fileBytes),
      qtr("reference: {}", formatBytes(comparison.models.reference->file->fileBytes)));
  return tiles;
}

QComboBox* taskChooser(Documents& documents) {
  auto* chooser = new QComboBox;
  chooser->setObjectName("task");
  chooser->setAccessibleName(qtr("Task"));
  chooser->setToolTip(plainTooltip(qtr("What the outputs are for")));
  chooser->addItem(qtr("Task: automatic"));
  for (const std::string& name : taskNames()) chooser->addItem(qtr("Task: {}", tr(name.c_str())), qs(name));
  if (const std::optional<TaskKind> task = documents.whole().request.task)
    chooser->setCurrentIndex(chooser->findData(qs(nameOf(*task))));
  QObject::connect(chooser, &QComboBox::activated, chooser, [chooser, &documents] {
    documents.setTask(taskNamed(chooser->currentData().toString().toStdString()));
  });
  return chooser;
}

Card* verdictCard(Workspace& workspace) {
  Documents& documents = workspace.documents;
  const Comparison& comparison = *documents.comparison();
  QLabel* headline = plainLabel(qs(comparison.verdict.headline), TextRole::Title);
  headline->setObjectName("verdict");
  QVBoxLayout* words = column({headline}, 4);
  if (!comparison.verdict.detail.empty())
    words->addWidget(plainLabel(qs(comparison.verdict.detail), TextRole::Muted));
  words->addSpacing(kGap);
  words->addLayout(keyFigures(comparison));
  QHBoxLayout* content = row({}, 14);
  content->addWidget(iconLabel(iconOf(toneOf(comparison.verdict)), 28), 0, Qt::AlignTop);
  content->addLayout(words, 1);
  QVBoxLayout* actions = column({taskChooser(documents), nullptr});
  const bool harmed = isHarmed(comparison.verdict.answers);
  if (harmed && !documents.isOfDump() && !documents.provisional()) {
    actions->insertWidget(0, primaryButton(qtr("Repair the model"), [&workspace] {
                            if (!workspace.repairing.running() &&
                                (!workspace.repairing.outcome() || workspace.repairing.applied()))
                              workspace.repairing.start({});
                            workspace.showPage("repair");
                          }));
  }
  content->addLayout(actions);
  auto* card = new Card;
  card->body()->setContentsMargins(16, 16, 16, 14);
  card->body()->addLayout(content);
  return card;
}

void addFindings(QVBoxLayout* body, Workspace& workspace, const std::vector<Finding>& findings) {
  const std::size_t shown = std::min<std::size_t>(findings.size(), kFindingsAtOnce);
  for (std::size_t index = 0; index < shown; ++index)
    body->addWidget(findingCard(workspace, findings[index]));
  if (shown == findings.size()) return;
  QVBoxLayout* more = column({}, kGap);
  body->addLayout(more);
  const std::vector<Finding> rest(findings.begin() + shown, findings.end());
  more->addWidget(linkButton(qtr("Show more findings ({})", rest.size()), [more, rest, &workspace] {
    clearLayout(more);
    addFindings(more, workspace, rest);
  }));
}

void addPortraits(QVBoxLayout* body, Workspace& workspace, const ComparisonPtr& comparison) {
  if (comparison->portraits.empty()) return;
  body->addLayout(
      row({shortLabel(qtr("Worst samples"), TextRole::Heading),
           linkButton(qtr("Show more"), [&workspace] { workspace.showPage("samples"); }), nullptr},
          kGap));
  body->addWidget(new PortraitGrid(workspace, comparison, PortraitGrid::Rows::One));
}

void addNotes(QVBoxLayout* body, const Documents& documents) {
  const std::vector<std::string> notes = notesOn(documents.models());
  if (notes.empty()) return;
  auto* banner = new Banner;
  body->addWidget(banner);
  banner->say(Tone::Note, qs(join(notes, " ")));
}

void addDevice(QVBoxLayout* body, Workspace& workspace, const ComparisonPtr& comparison) {
  if (!comparison->device || !comparison->device->failure.empty()) return;
  auto* card = new Card(qtr("Device"));
  card->body()->addWidget(plainLabel(qs(join(deviceSentences(*comparison->device), " "))));
  body->addWidget(card);
  addTableCard(body, workspace, deviceOutputTable(comparison), Detail::Usual);
  addTableCard(body, workspace, counted(deviceLayerTable(comparison)), Detail::Usual);
  addTableCard(body, workspace, counted(unplacedTable(comparison)), Detail::Usual);
}

}  // namespace

SummaryPage::SummaryPage(Workspace& workspace)
    : workspace_(workspace), stack_(new QStackedWidget), pair_(column({}, kGap)), alone_(column({}, kGap)) {
  stack_->addWidget(centred(alone_));
  stack_->addWidget(behindComparison(workspace, column({centred(pair_)})));
  setLayout(column({stack_}));
  connect(&workspace.documents, &Documents::comparisonChanged, this, &SummaryPage::refresh);
}

void SummaryPage::refresh() {
  const Documents& documents = workspace_.documents;
  clearLayout(pair_);
  clearLayout(alone_);
  stack_->setCurrentIndex(documents.hasPair() ? 1 : 0);
  if (documents.comparison()) describePair();
  if (documents.hasModel() && !documents.hasPair()) describeModel();
}

void SummaryPage::describePair() {
  const ComparisonPtr& comparison = workspace_.documents.comparison();
  pair_->addWidget(verdictCard(workspace_));
  addNotes(pair_, workspace_.documents);
  addFindings(pair_, workspace_, comparison->findings);
  addPortraits(pair_, workspace_, comparison);
  addDevice(pair_, workspace_, comparison);
  addTableCard(pair_, workspace_, counted(refusalTable(comparison->models, comparison->refusals)),
               Detail::Usual);
  if (settingsMatter(*comparison)) addTableCard(pair_, workspace_, settingTable(comparison), Detail::Usual);
  QHBoxLayout* ranked = row({}, kGap);
  addTableCard(ranked, workspace_, worstLayerTable(comparison, kRankedRows), Detail::Brief, 3);
  addTableCard(ranked, workspace_, worstSamples(comparison), Detail::Brief, 2);
  pair_->addLayout(ranked);
  addTableCard(pair_, workspace_, shareTable(comparison), Detail::Usual);
  addTableCard(pair_, workspace_, taskTable(comparison), Detail::Usual);
  addTableCard(pair_, workspace_, outputTable(comparison), Detail::Usual);
  addTableCard(pair_, workspace_, counted(unmatchedTable(comparison)), Detail::Usual);
  pair_->addStretch(1);
}

void SummaryPage::describeModel() {
  const Side side = workspace_.documents.mainSide();
  const OpenModel& model = *workspace_.documents.model(side);
  alone_->addWidget(plainLabel(qtr("One model is open"), TextRole::Title));
  alone_->addWidget(
      plainLabel(qtr("The other pages describe it. Add the second model to measure where accuracy went."),
                 TextRole::Muted));
  auto* card = new Card;
  card->body()->addWidget(new ElidedLabel(qs(fileNameOf(model.file->path)), TextRole::Heading));
  card->body()->addWidget(modelFacts(model));
  auto* target = new DropTarget(workspace_, opposite(side));
  QHBoxLayout* both = row({}, kGap);
  both->addWidget(card, 1);
  both->insertWidget(side == Side::Reference ? 1 : 0, target, 1);
  alone_->addLayout(both);
  addNotes(alone_, workspace_.documents);
  addFindings(alone_, workspace_, model.findings);
  Sided<std::vector<Refusal>> refusals;
  refusals[side] = model.plan->refusals();
  addTableCard(alone_, workspace_, counted(refusalTable(workspace_.documents.models(), refusals)),
               Detail::Usual);
  alone_->addStretch(1);
}

}  // namespace ql
