#include "views/pages/coverage_page.h"

#include <QComboBox>
#include <QFileDialog>
#include <QPushButton>
#include <QTabBar>

#include "core/analysis/coverage/coverage.h"
#include "core/report/tables/tables.h"
#include "views/pages/partition_graph.h"
#include "views/widgets/parts.h"
#include "views/widgets/table_view.h"

namespace ql {
namespace {

QLayout* figure(const Tally& tally, const QString& caption) {
  const QString help = qtr("{} supported, {} unknown, {} unsupported", formatWork(tally.supported),
                           formatWork(tally.unknown), formatWork(tally.unsupported));
  QLabel* share = shortLabel(qs(tally.percent()), TextRole::Title);
  share->setToolTip(help);
  return column({nullptr, share, shortLabel(caption, TextRole::Muted), nullptr}, 0);
}

}  // namespace

CoveragePage::CoveragePage(Workspace& workspace)
    : workspace_(workspace),
      target_(new QComboBox),
      problem_(new Banner),
      verdict_(row({}, 2 * kGap)),
      lists_(new QTabBar),
      tables_{new TableView(qtr("Blockers")), new TableView(qtr("Operators")), new TableView(qtr("Targets")),
              new TableView(qtr("Slowdowns"))},
      advice_(column({}, 4)),
      graph_(new PartitionGraph(workspace)) {
  target_->setAccessibleName(qtr("Target"));
  target_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  problem_->setObjectName("targetProblem");
  auto* graphCard = new Card;
  graphCard->body()->setContentsMargins(4, 4, 4, 4);
  graphCard->body()->addWidget(graph_);
  QHBoxLayout* panes = row({}, kGap);
  panes->addWidget(makeListCard(), 13);
  panes->addWidget(graphCard, 7);
  QVBoxLayout* layout = column({}, kGap);
  layout->addLayout(
      row({shortLabel(qtr("Coverage"), TextRole::Title), nullptr, shortLabel(qtr("Target"), TextRole::Muted),
           target_, button(qtr("Open a target file…"), [this] { chooseFile(); })},
          kGap));
  layout->addWidget(problem_);
  layout->addWidget(makeVerdictCard());
  layout->addLayout(panes, 1);
  layout->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  setLayout(layout);

  connect(target_, &QComboBox::activated, this,
          [this] { workspace_.documents.setTarget(target_->currentData().toString().toStdString()); });
  connect(&workspace.analyses, &Analyses::coverageChanged, this, &CoveragePage::showCoverage);
  connect(&workspace.selection, &Selection::changed, this, &CoveragePage::followSelection);
}

QWidget* CoveragePage::makeVerdictCard() {
  auto* card = new Card;
  card->setObjectName("coverageVerdict");
  card->body()->addLayout(verdict_);
  return card;
}

QWidget* CoveragePage::makeListCard() {
  lists_->setAccessibleName(qtr("List"));
  lists_->setDrawBase(false);
  lists_->setExpanding(false);
  auto* card = new Card;
  card->setObjectName("coverageLists");
  card->body()->setContentsMargins(4, 4, 4, 4);
  QVBoxLayout* layout = column({lists_}, 0);
  for (TableView* table : tables_) {
    lists_->addTab(table->accessibleName());
    layout->addWidget(table, 1);
    table->hide();
    connect(table, &TableView::picked, this, &CoveragePage::explain);
  }
  auto* adviceCard = new Card;
  adviceCard->body()->addLayout(advice_);
  layout->addSpacing(4);
  layout->addWidget(adviceCard);
  card->body()->addLayout(layout);
  const auto place = [this](NodeId node) {
    return Place{.side = workspace_.documents.mainSide(), .node = node};
  };
  connect(tables_[kBlockers], &TableView::picked, this, [this, place](int row) {
    workspace_.selection.select(place(coverage_->chosen().blockers[row].node));
  });
  connect(tables_[kBlockers], &TableView::opened, this,
          [this, place](int row) { workspace_.reveal(place(coverage_->chosen().blockers[row].node)); });
  connect(tables_[kSlowdowns], &TableView::picked, this, [this, place](int row) {
    workspace_.selection.select(place(coverage_->slowdowns[row].nodes.front()));
  });
  connect(tables_[kTargets], &TableView::opened, this, [this](int row) {
    workspace_.documents.setTarget(target_->itemData(row).toString().toStdString());
  });
  connect(lists_, &QTabBar::currentChanged, this, &CoveragePage::showList);
  return card;
}

void CoveragePage::showEvent(QShowEvent* /*event*/) { workspace_.analyses.wantCoverage(true); }

void CoveragePage::hideEvent(QHideEvent* /*event*/) { workspace_.analyses.wantCoverage(false); }

void CoveragePage::chooseFile() {
  auto* dialog =
      new QFileDialog(this, qtr("Open a target file"), {}, qtr("Target files (*.json);;All files (*)"));
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setFileMode(QFileDialog::ExistingFile);
  connect(dialog, &QFileDialog::fileSelected, this, [this](const QString& path) {
    workspace_.documents.setTarget(path.toStdString());
    workspace_.analyses.checkCoverage();  // It may be the same file, edited.
  });
  dialog->open();
}

void CoveragePage::showCoverage() {
  for (TableView* table : tables_) table->setContent({});
  coverage_ = workspace_.analyses.coverage();
  problem_->hide();
  target_->clear();
  clearLayout(verdict_);
  clearLayout(advice_);
  graph_->setCoverage(coverage_);
  if (!coverage_) return;
  if (const std::string& problem = workspace_.analyses.coverageProblem(); !problem.empty())
    problem_->say(Tone::Danger, qs(problem));
  const TargetCoverage& result = coverage_->chosen();
  for (const TargetCoverage& each : coverage_->matrix) {
    const bool shipped = std::ranges::count(shippedTargets(), each.target) > 0;
    target_->addItem(iconOf(toneOf(each.verdict)), qs(each.target->title).left(60),
                     qs(shipped ? each.target->name : workspace_.documents.target()));
  }
  target_->setCurrentIndex(coverage_->chosenIndex);
  showVerdict();
  tables_[kBlockers]->setContent(
      withLayerNames(blockerTable(coverage_),
                     [coverage = coverage_, comparison = workspace_.documents.comparison()](int item) {
                       return comparison && comparison->models.quantized == coverage->model
                                  ? layerNameOf(*comparison, coverage->chosen().blockers[item].node)
                                  : "";
                     }));
  tables_[kOperators]->setContent(coveredOperatorTable(coverage_));
  tables_[kTargets]->setContent(targetTable(coverage_));
  tables_[kSlowdowns]->setContent(slowdownTable(coverage_));
  lists_->setTabText(kBlockers, qtr("Blockers ({})", result.blockers.size()));
  lists_->setTabText(kTargets, qtr("All targets"));
  lists_->setTabText(kSlowdowns, qtr("Slowdowns ({})", coverage_->slowdowns.size()));
  lists_->setTabEnabled(kBlockers, !result.blockers.empty());
  lists_->setTabEnabled(kSlowdowns, !coverage_->slowdowns.empty());
  lists_->setCurrentIndex(result.blockers.empty() ? kTargets : kBlockers);
  showList();
}

void CoveragePage::showVerdict() {
  const TargetCoverage& result = coverage_->chosen();
  QVBoxLayout* words = column({plainLabel(qs(result.headline), TextRole::Heading)}, 2);
  if (!result.detail.empty()) words->addWidget(plainLabel(qs(result.detail)));
  QLabel* provenance = plainLabel(qs(result.target->provenance()), TextRole::Muted);
  provenance->setToolTip(plainTooltip(qs(result.target->source)));
  words->addWidget(provenance);
  QHBoxLayout* message = row({iconLabel(iconOf(toneOf(result.verdict)), 28)}, kGap);
  message->addLayout(words, 1);
  verdict_->addLayout(message, 1);
  verdict_->addLayout(figure(result.types, qtr("of operator types")));
  verdict_->addLayout(figure(result.nodes, qtr("of nodes")));
  verdict_->addLayout(figure(result.work, qtr("of {} MACs", formatWork(result.work.total()))));
}

void CoveragePage::showList() {
  if (!coverage_) return;
  const int list = lists_->currentIndex();
  for (int index = 0; index < tables_.size(); ++index) tables_[index]->setVisible(index == list);
  const int first = list == kTargets ? coverage_->chosenIndex : 0;
  if (list != kOperators) tables_[list]->revealRow(first);
  explain(first);
  followSelection();
}

void CoveragePage::explain(int index) {
  clearLayout(advice_);
  const auto say = [this](const QString& text, TextRole role) { advice_->addWidget(plainLabel(text, role)); };
  const int list = lists_->currentIndex();
  if (list == kBlockers && index < coverage_->chosen().blockers.size()) {
    const Blocker& blocker = coverage_->chosen().blockers[index];
    say(qs(blocker.rule), TextRole::Strong);
    if (!blocker.value.empty()) say(qtr("Found: {}", blocker.value), TextRole::Body);
    if (!blocker.fix.empty()) say(qtr("Way out: {}", blocker.fix), TextRole::Body);
  } else if (list == kSlowdowns && index < coverage_->slowdowns.size()) {
    say(qs(coverage_->slowdowns[index].cause), TextRole::Strong);
    say(qtr("Way out: {}", coverage_->slowdowns[index].fix), TextRole::Body);
  } else if (list == kTargets) {
    const TargetCoverage& each = coverage_->matrix[index];
    say(qs(each.headline), TextRole::Strong);
    say(qs(each.target->source), TextRole::Body);
    say(qtr("Double-click a target to see its blockers."), TextRole::Muted);
  } else {
    say(qs(join(coverage_->notes, " ")), TextRole::Muted);
  }
}

void CoveragePage::followSelection() {
  if (!coverage_ || lists_->currentIndex() != kBlockers) return;
  const Place& place = workspace_.selection.place();
  const NodeId node =
      place.side == workspace_.documents.mainSide() ? place.node : workspace_.selection.partner().node;
  const auto& blockers = coverage_->chosen().blockers;
  TableView& table = *tables_[kBlockers];
  // A node may break several rules, and the user's own choice among those must stay.
  if (table.currentIndex().isValid() &&
      blockers[table.content().rowAt(table.currentIndex().row())].node == node)
    return;
  const auto found = std::ranges::find(blockers, node, &Blocker::node);
  if (found == blockers.end()) return;
  table.revealRow(static_cast<int>(found - blockers.begin()));
  explain(static_cast<int>(found - blockers.begin()));
}

}  // namespace ql
