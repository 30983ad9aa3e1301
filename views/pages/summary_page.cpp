#include "views/pages/summary_page.h"

#include <QPushButton>
#include <QScrollArea>
#include <QStackedWidget>

#include <algorithm>
#include <cmath>

#include "views/inspector/sections.h"
#include "views/models/layer_columns.h"
#include "views/theme/figures.h"
#include "views/widgets/comparison_gate.h"
#include "views/widgets/drop_target.h"
#include "views/widgets/finding_card.h"
#include "views/widgets/table.h"

namespace ql {
namespace {

using Kind = Column::Kind;
using ComparisonPtr = std::shared_ptr<const Comparison>;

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

/// A click or Enter on a row calls `open`.
Card* tableCard(const QString& title, int rows, std::vector<Column> columns,
                const std::function<void(int)>& open = {}) {
  auto* table = new Table(title);
  table->setContent(rows, std::move(columns));
  table->fitHeightTo(kRankedRows);
  if (open) {
    table->viewport()->setCursor(Qt::PointingHandCursor);
    QObject::connect(table, &Table::opened, table, open);
    QObject::connect(table, &Table::clicked, table,
                     [table, open](const QModelIndex& index) { open(table->content().rowAt(index.row())); });
  }
  auto* card = new Card(title);
  card->body()->addWidget(table);
  card->body()->addStretch(1);
  return card;
}

Tone toneOf(const Verdict& verdict) {
  if (verdict.tone == Verdict::Tone::Sound) return Tone::Good;
  return verdict.tone == Verdict::Tone::Caution ? Tone::Warning : Tone::Danger;
}

QHBoxLayout* keyFigures(const Comparison& comparison) {
  QHBoxLayout* tiles = row({}, 24);
  const auto add = [&](const QString& name, const QString& figure, const QString& remark) {
    tiles->addWidget(figureTile(name, figure, remark), 1);
  };
  if (!comparison.outputs.empty()) {
    const auto worst = std::ranges::min_element(comparison.outputs, {}, [](const OutputResult& output) {
      return std::isnan(output.error.rank()) ? std::pair(true, 0.0) : std::pair(false, output.error.rank());
    });
    add(comparison.outputs.size() == 1 ? qtr("Output SQNR") : qtr("Worst output's SQNR"),
        qs(worst->error.text()), qs(comparison.inputsDescription));
    const auto scored = std::ranges::find_if(
        comparison.outputs, [](const OutputResult& output) { return !std::isnan(output.top1Agreement); });
    const OutputResult& first = scored == comparison.outputs.end() ? *worst : *scored;
    if (!std::isnan(first.top1Agreement)) {
      add(qtr("Top-1 agreement"), formatShare(first.top1Agreement),
          comparison.inputsGenerated ? qtr("on generated inputs") : qtr("samples with the same answer"));
    }
    if (!std::isnan(first.accuracy.quantized)) {
      add(qtr("Accuracy"), formatShare(first.accuracy.quantized),
          qtr("reference: {}", formatShare(first.accuracy.reference)));
    }
  }
  add(qtr("Layers matched"), formatCount(std::ssize(comparison.layers)),
      qtr("compared in {:.1f} s", comparison.seconds));
  add(qtr("File size"), qs(formatBytes(comparison.models.quantized->file->fileBytes)),
      qtr("reference: {}", formatBytes(comparison.models.reference->file->fileBytes)));
  return tiles;
}

Card* verdictCard(const Comparison& comparison) {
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

Card* outputsCard(Workspace& workspace, const ComparisonPtr& all) {
  const auto name = [all](int row) {
    const OpenModel& model = *all->models.reference;
    const ValueId value = all->outputs[row].values.reference;
    return Cell{.text = qs(model.names.ofValue(value)), .tooltip = qs(model.graph().values[value].name)};
  };
  std::vector<Column> columns{
      {qtr("Output"), name, Kind::Wide},
      {qtr("SQNR"), [all](int row) { return sqnrCell(all->outputs[row].error); }, Kind::Number},
      {qtr("Cosine"),
       [all](int row) {
         return numberCell(all->outputs[row].error.cosine, formatCosine(all->outputs[row].error.cosine));
       },
       Kind::Number},
      {qtr("Largest error"),
       [all](int row) {
         return numberCell(all->outputs[row].error.largest.size,
                           formatNumber(all->outputs[row].error.largest.size));
       },
       Kind::Number}};
  if (std::ranges::any_of(all->outputs,
                          [](const OutputResult& output) { return !output.whyNotMeasured.empty(); })) {
    columns.push_back({qtr("Why not measured"),
                       [all](int row) { return Cell{.text = qs(all->outputs[row].whyNotMeasured)}; },
                       Kind::Wide});
  }
  return tableCard(qtr("Outputs"), static_cast<int>(all->outputs.size()), columns,
                   [all, &workspace](int row) {
                     workspace.reveal({.side = Side::Reference, .value = all->outputs[row].values.reference});
                   });
}

/// Null where it would have nothing to say.
Card* samplesCard(const ComparisonPtr& all) {
  std::vector<SampleResult> worst = all->samples;
  std::erase_if(worst, [](const SampleResult& sample) { return !(sample.sqnrDb < INFINITY); });
  if (worst.size() < 2 || all->inputsGenerated) return nullptr;
  std::ranges::stable_sort(worst, {}, &SampleResult::sqnrDb);
  worst.resize(std::min<std::size_t>(worst.size(), kRankedRows));
  std::vector<Column> columns{
      {qtr("Sample"), [worst](int row) { return Cell{.text = qs(worst[row].name)}; }, Kind::Wide},
      {qtr("Output SQNR"), [worst](int row) { return sqnrCell(worst[row].sqnrDb); }, Kind::Number}};
  if (worst.front().answer.reference >= 0) {
    columns.push_back({qtr("Top class"),
                       [worst](int row) {
                         const auto [before, after] = worst[row].answer;
                         if (before == after) return Cell{.text = QString::number(before)};
                         return Cell{.text = qtr("{} → {}", before, after), .tone = Tone::Danger};
                       },
                       Kind::Number});
  }
  if (worst.front().label >= 0) {
    columns.push_back({qtr("Label"),
                       [worst](int row) { return Cell{.text = QString::number(worst[row].label)}; },
                       Kind::Number});
  }
  return tableCard(qtr("Worst samples"), static_cast<int>(worst.size()), columns);
}

/// For Unmatched and Refusal alike.
template <class Entry>
void addNodeList(QVBoxLayout* body, Workspace& workspace, const QString& title,
                 const Sided<std::vector<Entry>>& lists) {
  auto entries = std::make_shared<std::vector<std::pair<Side, Entry>>>();
  for (const Side side : kSides) {
    for (const Entry& entry : lists[side]) entries->emplace_back(side, entry);
  }
  if (entries->empty()) return;
  const auto nodeCell = [entries, models = workspace.documents.models()](int row, bool asOperator) {
    const auto& [side, entry] = (*entries)[row];
    if (asOperator) return Cell{.text = qs(models[side]->graph().nodes[entry.node].op)};
    return Cell{.text = qs(models[side]->names.ofNode(entry.node)),
                .tooltip = qs(models[side]->graph().labelOf(entry.node))};
  };
  body->addWidget(
      tableCard(qtr("{} ({})", title, entries->size()), static_cast<int>(entries->size()),
                {{qtr("Model"), [entries](int row) { return Cell{.text = titleOf((*entries)[row].first)}; }},
                 {qtr("Node"), [nodeCell](int row) { return nodeCell(row, false); }, Kind::Wide},
                 {qtr("Operator"), [nodeCell](int row) { return nodeCell(row, true); }},
                 {qtr("Why"), [entries](int row) { return Cell{.text = qs((*entries)[row].second.reason)}; },
                  Kind::Wide}},
                [entries, &workspace](int row) {
                  workspace.reveal({.side = (*entries)[row].first, .node = (*entries)[row].second.node});
                }));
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
  pair_->addWidget(verdictCard(*comparison));
  addFindings(pair_, workspace_, comparison->findings);
  addNodeList(pair_, workspace_, qtr("Nodes that cannot run"), comparison->refusals);

  QHBoxLayout* ranked = row({}, kGap);
  const std::vector<int> worst = worstLayers(*comparison, kRankedRows);
  if (!worst.empty()) {
    ranked->addWidget(tableCard(qtr("Layers that add the most error"), static_cast<int>(worst.size()),
                                layerColumns(comparison, worst, LayerDetail::Brief),
                                [this, worst](int row) { workspace_.revealLayer(worst[row]); }),
                      3);
  }
  if (Card* samples = samplesCard(comparison)) ranked->addWidget(samples, 2);
  pair_->addLayout(ranked);
  pair_->addWidget(outputsCard(workspace_, comparison));
  addNodeList(pair_, workspace_, qtr("Nodes without a partner"), comparison->unmatched);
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
  addFindings(alone_, workspace_, model.findings);
  Sided<std::vector<Refusal>> refusals;
  refusals[side] = model.plan->refusals();
  addNodeList(alone_, workspace_, qtr("Nodes that cannot run"), refusals);
  alone_->addStretch(1);
}

}  // namespace ql
