#include "views/pages/samples_page.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QPushButton>

#include <algorithm>
#include <cmath>

#include "views/inputs/inputs_dialog.h"
#include "views/theme/figures.h"
#include "views/widgets/comparison_gate.h"
#include "views/widgets/facts.h"
#include "views/widgets/table.h"

namespace ql {
namespace {

bool hasAnswer(const SampleResult& sample) { return sample.answer.reference >= 0; }
bool hasLabel(const SampleResult& sample) { return hasAnswer(sample) && sample.label >= 0; }
bool changed(const SampleResult& sample) { return sample.answer.reference != sample.answer.quantized; }
bool isRight(const SampleResult& sample, Side side) {
  return hasLabel(sample) && sample.answer[side] == sample.label;
}

Cell classCell(std::int64_t number) {
  return number >= 0 ? numberCell(static_cast<double>(number), QString::number(number))
                     : numberCell(kUndefined, "–");
}

Cell outcomeCell(const SampleResult& sample) {
  if (!changed(sample)) {
    return {.text = hasLabel(sample) && !isRight(sample, Side::Reference) ? qtr("Both wrong") : qtr("Same"),
            .tone = Tone::Plain};
  }
  if (isRight(sample, Side::Reference)) return {.text = qtr("Now wrong"), .tone = Tone::Danger};
  if (isRight(sample, Side::Quantized)) return {.text = qtr("Now right"), .tone = Tone::Good};
  return {.text = qtr("Changed"), .tone = Tone::Warning};
}

std::vector<Column> sampleColumns(const std::shared_ptr<const Comparison>& comparison,
                                  const std::vector<int>& rows) {
  const auto samples = std::make_shared<const std::vector<int>>(rows);
  std::vector<Column> columns;
  const auto add = [&](const QString& title, Column::Kind kind, Cell (*cell)(const SampleResult&),
                       const QString& help = {}) {
    columns.push_back(
        {title, [comparison, samples, cell](int row) { return cell(comparison->samples[(*samples)[row]]); },
         kind, help});
  };
  using enum Column::Kind;
  const bool classifies = std::ranges::any_of(comparison->samples, hasAnswer);
  add(qtr("Sample"), classifies ? Text : Wide,
      [](const SampleResult& sample) { return Cell{.text = qs(sample.name)}; });
  add(
      qtr("Output SQNR"), Number, [](const SampleResult& sample) { return sqnrCell(sample.sqnrDb); },
      qtr("Of the first output, on this sample alone"));
  if (!classifies) return columns;
  if (std::ranges::any_of(comparison->samples, hasLabel)) {
    add(qtr("Label"), Number, [](const SampleResult& sample) { return classCell(sample.label); });
  }
  add(
      qtr("Reference"), Number, [](const SampleResult& sample) { return classCell(sample.answer.reference); },
      qtr("The class with the highest score"));
  add(
      qtr("Quantized"), Number, [](const SampleResult& sample) { return classCell(sample.answer.quantized); },
      qtr("The class with the highest score"));
  add(qtr("Answer"), Wide, outcomeCell);
  return columns;
}

}  // namespace

SamplesPage::SamplesPage(Workspace& workspace)
    : workspace_(workspace),
      figures_(row({}, kGap)),
      table_(new Table(qtr("Samples"))),
      onlyChanged_(new QCheckBox(qtr("Only changed answers"))),
      examine_(button(qtr("Examine alone"), [this] { examinePicked(); })) {
  table_->setObjectName("sampleTable");
  examine_->setToolTip(qtr("Show every layer's error on the selected sample only"));
  QLineEdit* filter = searchField(qtr("Filter samples"));
  filter->setFixedWidth(200);
  auto* tableCard = new Card;
  tableCard->body()->setContentsMargins(4, 4, 4, 4);
  tableCard->body()->addWidget(table_);

  QVBoxLayout* content = column({}, kGap);
  content->addLayout(
      row({shortLabel(qtr("Samples"), TextRole::Title),
           linkButton(qtr("Change inputs…"), [this] { InputsDialog::openFor(workspace_, this); }), nullptr,
           onlyChanged_, filter, examine_},
          kGap));
  content->addLayout(figures_);
  content->addWidget(tableCard, 1);
  content->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  setLayout(column({behindComparison(workspace, content)}));

  connect(filter, &QLineEdit::textChanged, table_, &Table::setFilter);
  connect(onlyChanged_, &QCheckBox::toggled, this, &SamplesPage::showRows);
  connect(table_, &Table::picked, this, &SamplesPage::pick);
  connect(table_, &Table::opened, this, [this](int row) {
    pick(row);
    examinePicked();
  });
  connect(&workspace.documents, &Documents::comparisonChanged, this, &SamplesPage::refresh);
}

void SamplesPage::refresh() {
  const auto& whole = workspace_.documents.wholeComparison();
  if (std::exchange(shown_, whole) == whole) return;
  showFigures();
  showRows();
}

void SamplesPage::showFigures() {
  clearLayout(figures_);
  if (!shown_) return;
  const std::vector<SampleResult>& samples = shown_->samples;
  double worst = kUndefined;
  for (const SampleResult& sample : samples) worst = std::fmin(worst, sample.sqnrDb);
  figures_->addWidget(
      figureTile(qtr("Worst sample"), qs(formatDecibels(worst)), qtr("of {}", shown_->inputsDescription)), 1);
  const bool classifies = std::ranges::any_of(samples, hasAnswer);
  onlyChanged_->setVisible(classifies);
  if (!classifies) {
    onlyChanged_->setChecked(false);
    return;
  }
  figures_->addWidget(figureTile(qtr("Changed answers"), formatCount(std::ranges::count_if(samples, changed)),
                                 qtr("samples with another top class")),
                      1);
  const auto scored = std::ranges::find_if(
      shown_->outputs, [](const OutputResult& output) { return !std::isnan(output.accuracy.reference); });
  if (scored == shown_->outputs.end()) return;
  figures_->addWidget(figureTile(qtr("Accuracy"), formatShare(scored->accuracy.quantized),
                                 qtr("the reference reaches {}", formatShare(scored->accuracy.reference))),
                      1);
}

void SamplesPage::showRows() {
  samples_.clear();
  for (int sample = 0; shown_ && sample < shown_->samples.size(); ++sample) {
    if (!onlyChanged_->isChecked() || changed(shown_->samples[sample])) samples_.push_back(sample);
  }
  std::ranges::stable_sort(samples_, {}, [this](int sample) {
    const double sqnrDb = shown_->samples[sample].sqnrDb;
    return std::isnan(sqnrDb) ? std::pair(1, 0.0) : std::pair(0, sqnrDb);
  });
  table_->setContent(static_cast<int>(samples_.size()),
                     shown_ ? sampleColumns(shown_, samples_) : std::vector<Column>());
  pick(kNone);
}

void SamplesPage::pick(int row) {
  picked_ = row >= 0 ? samples_[row] : kNone;
  examine_->setEnabled(picked_ != kNone);
}

void SamplesPage::examinePicked() {
  workspace_.documents.examine(picked_);
  workspace_.showPage("layers");
}

}  // namespace ql
