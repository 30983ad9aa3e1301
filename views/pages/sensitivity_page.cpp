#include "views/pages/sensitivity_page.h"

#include <QDoubleSpinBox>
#include <QPushButton>

#include "core/report/report.h"
#include "core/report/sensitivity_report.h"
#include "views/charts/chart.h"
#include "views/theme/figures.h"
#include "views/widgets/comparison_gate.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/table.h"

namespace ql {
namespace {

constexpr const char* kSensitivityLane = "sensitivity";

/// The table lists the layers, then the groups.
const SensitivityEntry& entryAt(const Sensitivity& all, int row) {
  return row < all.layers.size() ? all.layers[row] : all.groups[row - all.layers.size()];
}

std::vector<Column> columnsOf(const SensitivityPtr& all) {
  const auto kind = [all](int row) {
    const std::vector<int>& layers = entryAt(*all, row).layers;
    if (row >= all->layers.size())
      return Cell{.text = qtr("group of {}", layers.size()), .tone = Tone::Plain};
    const bool kept = all->plan && std::ranges::count(all->plan->layers, layers.front()) > 0;
    return kept ? Cell{.text = qtr("keep precise"), .tone = Tone::Note} : Cell();
  };
  const auto inFloat = [all](int row) {
    const double figure = entryAt(*all, row).inFloatDb;
    return numberCell(figure, qs(formatDecibels(figure)));
  };
  const auto bytes = [all](int row) {
    const std::int64_t extra = entryAt(*all, row).extraBytes;
    return numberCell(static_cast<double>(extra), qs(formatBytes(extra)));
  };
  using enum Column::Kind;
  return {{qtr("Layer or group"), [all](int row) { return Cell{.text = qs(entryAt(*all, row).name)}; }, Wide},
          {qtr("Remark"), kind},
          {qtr("Only this in float"), inFloat, Number,
           qtr("The worst output's SQNR with only this left in float.")},
          {qtr("Only this quantized"), [all](int row) { return sqnrCell(entryAt(*all, row).aloneDb); },
           Number, qtr("The worst output's SQNR with only this quantized.")},
          {qtr("Added size"), bytes, Number, qtr("What its weights would add to the file as float32.")}};
}

Plot curveOf(const PrecisionPlan& plan) {
  Series line{.kind = Series::Kind::Line};
  Series exact{.kind = Series::Kind::Triangles, .name = qtr("exact"), .color = &Colors::good};
  for (const PrecisionPlan::Point& point : plan.curve) {
    for (Series* series : {&line, &exact}) {
      if (series == &exact && point.sqnrDb != INFINITY) continue;
      series->x.push_back(static_cast<double>(point.bytes) / 1024);
      series->y.push_back(point.sqnrDb);
    }
  }
  const auto describe = [curve = plan.curve](int index) {
    const PrecisionPlan::Point& point = curve[index];
    return qtr("{}: {} at {}", point.name.empty() ? qtr("As it is") : qs(point.name),
               formatDecibels(point.sqnrDb), formatBytes(point.bytes));
  };
  return {.title = qtr("Accuracy against size"),
          .xLabel = qtr("size, KiB"),
          .yLabel = qtr("Output SQNR, dB"),
          .series = {line, exact},
          .band = Band{Qt::Vertical, plan.targetDb, plan.targetDb, qtr("target")},
          .describe = describe};
}

}  // namespace

SensitivityPage::SensitivityPage(Workspace& workspace)
    : workspace_(workspace),
      target_(new QDoubleSpinBox),
      start_(primaryButton(qtr("Measure sensitivity"), [this] { start(); })),
      sentence_(plainLabel()),
      table_(new Table(qtr("Sensitivity of layers"))),
      curve_(new Chart) {
  target_->setAccessibleName(qtr("Target SQNR"));
  target_->setRange(0, 150);
  target_->setDecimals(1);
  target_->setSuffix(" dB");
  target_->setSpecialValueText(qtr("automatic"));
  target_->setMinimumWidth(120);
  export_ = button(qtr("Export overrides…"), [this] {
    askToSave(workspace_, this, qtr("Export overrides"), "overrides.json",
              [all = finished_] { return overridesJson(*all->plan); });
  });
  auto* planCard = new Card;
  planCard->body()->addWidget(sentence_);
  planCard->body()->addWidget(curve_);
  curve_->setMinimumHeight(190);
  auto* tableCard = new Card;
  tableCard->body()->setContentsMargins(4, 4, 4, 4);
  tableCard->body()->addWidget(table_);
  QVBoxLayout* content = column({}, kGap);
  content->addLayout(row({shortLabel(qtr("Sensitivity"), TextRole::Title), nullptr,
                          shortLabel(qtr("Target SQNR"), TextRole::Muted), target_, start_, export_}));
  content->addWidget(planCard);
  content->addWidget(tableCard, 1);
  content->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  setLayout(column({behindComparison(workspace, content)}));

  connect(table_, &Table::picked, this, [this](int row) {
    if (row < shown_->layers.size()) workspace_.selection.selectLayer(shown_->layers[row].layers.front());
  });
  connect(table_, &Table::opened, this,
          [this](int row) { workspace_.revealLayer(entryAt(*shown_, row).layers.front()); });
  connect(&workspace.selection, &Selection::changed, this, &SensitivityPage::followSelection);
  connect(&workspace.jobs, &Jobs::changed, this,
          [this] { start_->setEnabled(!workspace_.jobs.running(this, kSensitivityLane)); });
  connect(&workspace.documents, &Documents::comparisonChanged, this, [this] {
    if (comparison_ == workspace_.documents.comparison()) return;
    comparison_ = workspace_.documents.comparison();
    workspace_.jobs.cancel(this, kSensitivityLane);
    present(finished_ = workspace_.documents.savedSensitivity());
  });
  present(nullptr);
}

void SensitivityPage::addTo(Report& report) const { report.sensitivity = finished_; }

void SensitivityPage::start() {
  SensitivityOptions options{.known = finished_};
  if (target_->value() > 0) options.targetDb = target_->value();
  const auto work = [this, options, comparison = comparison_,
                     samples = workspace_.documents.samples()](Job& job) {
    return analyseSensitivity(
        *comparison, *samples, options, job,
        [this, &job](const SensitivityPtr& partial) { job.post([this, partial] { present(partial); }); });
  };
  workspace_.jobs.start(this, kSensitivityLane, qtr("Measuring sensitivity"), work,
                        [this](const SensitivityPtr& result) { present(finished_ = result); });
}

void SensitivityPage::present(SensitivityPtr result) {
  shown_ = std::move(result);
  if (shown_) {
    table_->setContent(static_cast<int>(shown_->layers.size() + shown_->groups.size()), columnsOf(shown_));
  } else {
    table_->setContent(0, columnsOf(std::make_shared<const Sensitivity>()));
  }
  followSelection();
  presentPlan();
}

void SensitivityPage::presentPlan() {
  const bool planned = shown_ && shown_->plan;
  export_->setEnabled(planned && shown_ == finished_ && !shown_->plan->layers.empty());
  curve_->setVisible(planned);
  if (planned) curve_->setPlot(curveOf(*shown_->plan));
  if (!shown_) {
    sentence_->setText(
        qtr("Runs the model with each layer left in float, and with it alone quantized. Then finds a small "
            "set of layers to keep at higher precision that reaches the target."));
    return;
  }
  const QString baseline =
      qtr("As it is, the model gives {} on {} samples.", formatDecibels(shown_->baselineDb), shown_->samples);
  sentence_->setText(planned && !shown_->plan->sentence.empty() ? qs(shown_->plan->sentence) + '\n' + baseline
                                                                : baseline);
}

void SensitivityPage::followSelection() {
  if (!shown_) return;
  const auto found =
      std::ranges::find(shown_->layers, std::vector{workspace_.selection.layer()}, &SensitivityEntry::layers);
  table_->revealRow(found == shown_->layers.end() ? -1 : static_cast<int>(found - shown_->layers.begin()));
}

}  // namespace ql
