#include "views/pages/sensitivity_page.h"

#include <QPushButton>

#include <cmath>

#include <QCheckBox>
#include "core/analysis/tuning/sensitivity.h"
#include "core/report/report.h"
#include "views/charts/chart.h"
#include "views/theme/figures.h"
#include "views/widgets/comparison_gate.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/number_field.h"
#include "views/widgets/table_view.h"

namespace ql {
namespace {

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
          .band = std::isnan(plan.targetDb)
                      ? std::nullopt
                      : std::optional(Band{Qt::Vertical, plan.targetDb, plan.targetDb, qtr("target")}),
          .describe = describe};
}

}  // namespace

SensitivityPage::SensitivityPage(Workspace& workspace)
    : workspace_(workspace),
      target_(new NumberField),
      thorough_(new QCheckBox(qtr("Thorough"))),
      start_(primaryButton(qtr("Measure sensitivity"),
                           [this] {
                             workspace_.analyses.measureSensitivity(
                                 target_->value() > 0 ? std::optional(target_->value()) : std::nullopt,
                                 thorough_->isChecked());
                           })),
      sentence_(plainLabel()),
      table_(new TableView(qtr("Sensitivity of layers"))),
      curve_(new Chart) {
  target_->setAccessibleName(qtr("Target SQNR"));
  thorough_->setToolTip(qtr("Try every layer on all samples. On a large model that can take hours."));
  target_->setRange(0, 150);
  target_->setDecimals(1);
  target_->setSuffix(" dB");
  target_->setSpecialValueText(qtr("automatic"));
  target_->setMinimumWidth(120);
  export_ = button(qtr("Export overrides…"), [this] {
    askToSave(workspace_, this, qtr("Export overrides"), "overrides.json",
              [all = shown_] { return overridesJson(*all->plan); });
  });
  script_ = button(qtr("Export a script…"), [this] {
    Results results = workspace_.analyses.known();
    results.request = workspace_.analyses.request().request;
    askToSave(workspace_, this, qtr("Export a script for ONNX Runtime"), "quantize.py",
              [results] { return quantizerScript(results); });
  });
  auto* planCard = new Card;
  planCard->body()->addWidget(sentence_);
  planCard->body()->addWidget(curve_);
  curve_->setMinimumHeight(190);
  auto* tableCard = new Card;
  tableCard->body()->setContentsMargins(4, 4, 4, 4);
  tableCard->body()->addWidget(table_);
  QVBoxLayout* content = column({}, kGap);
  content->addLayout(
      row({shortLabel(qtr("Sensitivity"), TextRole::Title), nullptr,
           shortLabel(qtr("Target SQNR"), TextRole::Muted), target_, thorough_, start_, export_, script_}));
  content->addWidget(planCard);
  content->addWidget(tableCard, 1);
  content->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  setLayout(column({behindComparison(workspace, content)}));

  connect(table_, &TableView::picked, this, [this](int row) {
    if (!shown_ || row < shown_->layers.size()) workspace_.selection.selectLayer(layerAt(row));
  });
  connect(table_, &TableView::opened, this, [this](int row) { workspace_.revealLayer(layerAt(row)); });
  connect(&workspace.selection, &Selection::changed, this, &SensitivityPage::followSelection);
  connect(&workspace.jobs, &Jobs::changed, this, [this] {
    start_->setEnabled(!workspace_.analyses.measuringSensitivity() && !workspace_.documents.provisional());
  });
  connect(&workspace.analyses, &Analyses::sensitivityChanged, this, &SensitivityPage::present);
  present();
}

void SensitivityPage::present() {
  shown_ = workspace_.analyses.sensitivity();
  const auto& comparison = workspace_.documents.comparison();
  // Until it is measured, the comparison's shares are the best guess.
  table_->setContent(shown_ ? rankedSensitivityTable(shown_)
                            : (comparison ? shareTable(comparison) : Table()));
  followSelection();
  presentPlan();
}

int SensitivityPage::layerAt(int row) const {
  return shown_ ? shown_->entry(row).layers.front()
                : workspace_.documents.comparison()->shares.roundings[row].layer;
}

void SensitivityPage::presentPlan() {
  const bool planned = shown_ && shown_->plan;
  export_->setEnabled(planned && workspace_.analyses.sensitivityIsFinished() &&
                      !shown_->plan->layers.empty());
  const ModelPtr& quantized = workspace_.documents.model(Side::Quantized);
  script_->setEnabled(export_->isEnabled() && quantized && quantized->file->format == Format::Onnx);
  curve_->setVisible(planned);
  if (planned) curve_->setPlot(curveOf(*shown_->plan));
  if (!shown_) {
    sentence_->setText(
        qtr("Runs the model with each layer left in float, and with it alone quantized. Then finds a small "
            "set of layers to keep at higher precision that reaches the target. Until then, these are the "
            "comparison's estimates."));
    return;
  }
  QString baseline =
      qtr("As it is, the model gives {} on {} samples.", formatDecibels(shown_->baselineDb), shown_->samples);
  if (shown_->layerSamples > 0)
    baseline += ' ' + qtr("The layers were tried on {} samples, where it gives {}.", shown_->layerSamples,
                          formatDecibels(shown_->layerBaselineDb));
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
