#include "views/pages/what_if_page.h"

#include <QCheckBox>
#include <QComboBox>
#include <QPushButton>
#include <QSpinBox>

#include <cmath>
#include "core/analysis/tuning/what_if.h"
#include "views/charts/plots.h"
#include "views/inspector/sections.h"
#include "views/theme/figures.h"
#include "views/widgets/comparison_gate.h"
#include "views/widgets/table_view.h"

namespace ql {
namespace {

/// Row 0 is the present scheme.
const AlternativeResult& resultAt(const WhatIf& all, int row) {
  return row == 0 ? all.present : all.tried[row - 1];
}

QSpinBox* bitsField(const QString& name, const QString& prefix, int fewest, int most) {
  auto* field = new QSpinBox;
  field->setAccessibleName(name);
  field->setToolTip(plainTooltip(name));
  field->setPrefix(prefix + ' ');
  field->setRange(fewest, most);
  return field;
}

}  // namespace

WhatIfPage::WhatIfPage(Workspace& workspace)
    : workspace_(workspace),
      subject_(new QComboBox),
      reported_(new QCheckBox(qtr("Include in reports"))),
      status_(plainLabel({}, TextRole::Muted)),
      results_(new QWidget),
      table_(new TableView(qtr("Schemes"))),
      advice_(plainLabel({}, TextRole::Muted)),
      write_(button(qtr("Write this into the model"),
                    [this] { workspace_.tryFixes({resultAt(*shown_, row_).fix}); })),
      errors_(new Chart),
      values_(new Chart) {
  subject_->setAccessibleName(qtr("Quantizer"));
  subject_->setPlaceholderText(qtr("Choose a quantizer"));
  subject_->setFixedWidth(420);
  auto* tableCard = new Card;
  tableCard->body()->setContentsMargins(4, 4, 4, 4);
  tableCard->body()->addWidget(table_);
  auto* charts = new Card;
  charts->body()->addLayout(row({errors_, values_}, 24));
  QVBoxLayout* results = column({makeForm()}, kGap);
  results->addWidget(tableCard, 3);
  QHBoxLayout* use = row({write_, advice_}, kGap);
  use->setStretchFactor(advice_, 1);
  results->addLayout(use);
  results->addWidget(charts, 2);
  results_->setLayout(results);
  QVBoxLayout* content = column({}, kGap);
  content->addLayout(row({shortLabel(qtr("What if"), TextRole::Title), nullptr, reported_, subject_}, kGap));
  content->addWidget(status_);
  content->addWidget(results_, 1);
  content->addStretch(0);
  content->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  setLayout(column({behindComparison(workspace, content)}));

  connect(subject_, &QComboBox::activated, this, [this] {
    chosen_ = subject_->currentData().toInt();
    workspace_.selection.selectLayer(whatIfChoices(*comparison_, chosen_).layer);
    followSelection();
  });
  connect(reported_, &QCheckBox::clicked, &workspace.analyses, &Analyses::reportWhatIf);
  connect(&workspace.analyses, &Analyses::whatIfChanged, this, &WhatIfPage::present);
  connect(table_, &TableView::picked, this, &WhatIfPage::compareWith);
  connect(&workspace.selection, &Selection::changed, this, &WhatIfPage::followSelection);
  connect(&workspace.documents, &Documents::comparisonChanged, this, &WhatIfPage::followSelection);
  connect(&workspace.jobs, &Jobs::cancelled, this, [this] {
    if (!shown_ && quantizer_ != kNone)
      status_->setText(qtr("Cancelled. Choose the quantizer again to retry."));
  });
}

QWidget* WhatIfPage::makeForm() {
  bits_ = bitsField(qtr("Bit width"), qtr("Bits:"), 2, 16);
  symmetric_ = new QCheckBox(qtr("Symmetric"));
  powerOfTwo_ = new QCheckBox(qtr("Power of 2"));
  perChannel_ = new QCheckBox(qtr("Per channel"));
  range_ = new QComboBox;
  range_->setAccessibleName(qtr("Range"));
  // After the first, in the order of RangeMethod.
  range_->addItems({qtr("Present range"), qtr("Min-max"), qtr("Least L2 error"), qtr("KL divergence"),
                    qtr("Percentile {}", Alternative().percentile)});
  multiplierBits_ = bitsField(qtr("Bits of the requantization multiplier"), qtr("Multiplier:"), 2, 32);
  sharedGridBits_ =
      bitsField(qtr("Bits of the grid that the operands share; 0 for none"), qtr("Shared grid:"), 0, 24);
  auto* form = new QWidget;
  form->setLayout(
      row({bits_, symmetric_, powerOfTwo_, perChannel_, range_, multiplierBits_, sharedGridBits_,
           primaryButton(qtr("Try"), [this] { workspace_.analyses.tryScheme(fromForm()); }), nullptr},
          kGap));
  return form;
}

void WhatIfPage::fillForm(const WhatIfChoices& choices) {
  bits_->setValue(choices.present.bits);
  symmetric_->setChecked(choices.present.symmetric);
  powerOfTwo_->setChecked(choices.present.powerOfTwo);
  perChannel_->setChecked(choices.present.perChannel);
  perChannel_->setVisible(choices.perChannel);
  range_->setCurrentIndex(0);
  multiplierBits_->setValue(choices.present.multiplierBits);
  multiplierBits_->setVisible(choices.multiplier);
  sharedGridBits_->setValue(choices.present.sharedGridBits);
  sharedGridBits_->setVisible(choices.sharedGrid);
}

Alternative WhatIfPage::fromForm() const {
  Alternative chosen{.bits = bits_->value(),
                     .symmetric = symmetric_->isChecked(),
                     .powerOfTwo = powerOfTwo_->isChecked(),
                     .perChannel = perChannel_->isChecked(),
                     .multiplierBits = multiplierBits_->value(),
                     .sharedGridBits = sharedGridBits_->value()};
  if (range_->currentIndex() > 0) chosen.range = static_cast<RangeMethod>(range_->currentIndex() - 1);
  return chosen;
}

void WhatIfPage::showEvent(QShowEvent* /*event*/) { followSelection(); }

void WhatIfPage::listQuantizers() {
  subject_->clear();
  if (!comparison_) return;
  for (const auto& [quantizer, share] : rankedQuantizers(*comparison_)) {
    const QString name = qs(nameOfQuantizer(*comparison_, quantizer));
    subject_->addItem(std::isnan(share) ? name : qtr("{} · {} of the loss", name, formatShare(share)),
                      quantizer);
  }
}

int WhatIfPage::wantedQuantizer() const {
  if (!comparison_ || workspace_.documents.provisional()) return kNone;
  const auto [side, selected] = selectedQuantizer(workspace_);
  const Place& place = workspace_.selection.place();
  const int index = workspace_.selection.layer();
  if (index == kNone) return side == Side::Quantized ? selected : kNone;
  const LayerResult& layer = comparison_->layers[index];
  if (side == Side::Quantized && selected != layer.quantizer) return selected;
  const int ofWeights = layer.weights ? layer.weights->quantizer : kNone;
  if (chosen_ != kNone && (chosen_ == ofWeights || chosen_ == layer.quantizer)) return chosen_;
  // A click on the badge of the result means that rounding, and one on the card the whole layer.
  const bool meansResult =
      place.side == Side::Quantized && place.node != layer.mainNode.quantized && layer.quantizer != kNone;
  if (ofWeights == kNone || meansResult) return layer.quantizer;
  return layer.quantizer == kNone || 2 * layer.weightShare > layer.share ? ofWeights : layer.quantizer;
}

void WhatIfPage::followSelection() {
  const bool sameComparison = comparison_ == workspace_.documents.comparison();
  if (!sameComparison) {
    comparison_ = workspace_.documents.comparison();
    chosen_ = kNone;
    listQuantizers();
  }
  const int wanted = wantedQuantizer();
  Analyses& analyses = workspace_.analyses;
  if (sameComparison && wanted == quantizer_ && (shown_ || analyses.tryingSchemes())) return;
  // What goes into reports stays until the user chooses another on this page.
  if (analyses.reportsWhatIf() && !(isVisible() && subject_->currentData() == wanted)) return;
  quantizer_ = wanted;
  subject_->setCurrentIndex(subject_->findData(quantizer_));
  analyses.trySchemes(isVisible() ? quantizer_ : kNone);
}

void WhatIfPage::present() {
  const Analyses& analyses = workspace_.analyses;
  const auto before = std::exchange(shown_, analyses.whatIf());
  results_->setVisible(shown_ != nullptr);
  reported_->setEnabled(shown_ != nullptr);
  reported_->setChecked(analyses.reportsWhatIf());
  if (!analyses.whatIfFailure().isEmpty()) return status_->setText(analyses.whatIfFailure());
  if (!shown_) {
    return status_->setText(quantizer_ == kNone
                                ? qtr("Choose a quantizer here, or select one on another page.")
                                : qtr("Trying other schemes…"));
  }
  status_->setText(
      qtr("Each scheme was run on {} samples, with the rest of the model as it is. The files never change.",
          shown_->samples));
  if (!before) fillForm(whatIfChoices(*comparison_, shown_->quantizer));
  const int row = before ? static_cast<int>(shown_->tried.size()) : shown_->best + 1;
  table_->setContent(whatIfTable(shown_));
  table_->revealRow(row);
  compareWith(row);
}

void WhatIfPage::compareWith(int row) {
  const AlternativeResult& chosen = resultAt(*shown_, row);
  row_ = row;
  write_->setEnabled(row > 0 && workspace_.repairing.canApply({chosen.fix}));
  advice_->setText(qs(chosen.advice));
  errors_->setPlot(
      histogramPlot(qtr("Own error"), {{qtr("present"), shown_->present.errors, &Colors::reference},
                                       {qtr("chosen"), chosen.errors, &Colors::quantized}}));
  Plot values =
      histogramPlot(qtr("Rounded values"), {{qtr("present"), shown_->present.values, &Colors::reference},
                                            {qtr("chosen"), chosen.values, &Colors::quantized}});
  values.band = Band{Qt::Horizontal, chosen.range.lowest, chosen.range.highest, qtr("its range")};
  values_->setPlot(std::move(values));
}

}  // namespace ql
