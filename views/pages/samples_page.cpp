#include "views/pages/samples_page.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QPushButton>

#include <algorithm>
#include <cmath>

#include <QScrollArea>
#include <QStackedWidget>
#include <QTabBar>
#include "views/inputs/inputs_dialog.h"
#include "views/theme/figures.h"
#include "views/widgets/comparison_gate.h"
#include "views/widgets/facts.h"
#include "views/widgets/portrait_grid.h"
#include "views/widgets/table_view.h"

namespace ql {
namespace {

bool hasAnswer(const SampleResult& sample) { return sample.answer.reference >= 0; }

bool changed(const SampleResult& sample) { return sample.answer.reference != sample.answer.quantized; }

}  // namespace

SamplesPage::SamplesPage(Workspace& workspace)
    : workspace_(workspace),
      figures_(row({}, kGap)),
      tabs_(new QTabBar),
      portraits_(column({}, 0)),
      table_(new TableView(qtr("Samples"))),
      onlyChanged_(new QCheckBox(qtr("Only changed answers"))),
      examine_(button(qtr("Examine alone"), [this] { examinePicked(); })) {
  table_->setObjectName("sampleTable");
  examine_->setToolTip(qtr("Show every layer's error on the selected sample only"));
  QLineEdit* filter = searchField(qtr("Filter samples"));
  filter->setFixedWidth(200);
  auto* tableCard = new Card;
  tableCard->body()->setContentsMargins(4, 4, 4, 4);
  tableCard->body()->addWidget(table_);

  QScrollArea* gallery = scrolled(portraits_);
  gallery->setAccessibleName(qtr("Worst samples"));
  auto* list = new QWidget;
  QVBoxLayout* listed = column({tableCard}, kGap);
  listed->insertLayout(0, row({filter, onlyChanged_, nullptr, examine_}, kGap));
  list->setLayout(listed);
  auto* views = new QStackedWidget;
  views->addWidget(gallery);
  views->addWidget(list);
  tabs_->setObjectName("sampleViews");
  tabs_->setAccessibleName(qtr("List"));
  tabs_->setDrawBase(false);
  tabs_->setExpanding(false);
  tabs_->addTab(qtr("Worst samples"));
  tabs_->addTab(qtr("All samples"));
  connect(tabs_, &QTabBar::currentChanged, views, &QStackedWidget::setCurrentIndex);

  QVBoxLayout* content = column({}, kGap);
  QHBoxLayout* heading =
      row({shortLabel(qtr("Samples"), TextRole::Title),
           linkButton(qtr("Change inputs…"), [this] { InputsDialog::openFor(workspace_, this); }), nullptr},
          kGap);
  content->addLayout(heading);
  content->addLayout(figures_);
  content->addWidget(tabs_);
  content->addWidget(views, 1);
  content->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  setLayout(column({behindComparison(workspace, content)}));

  connect(filter, &QLineEdit::textChanged, table_, &TableView::setFilter);
  connect(onlyChanged_, &QCheckBox::toggled, this, &SamplesPage::showRows);
  connect(table_, &TableView::picked, this, &SamplesPage::pick);
  connect(table_, &TableView::opened, this, [this](int row) {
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
  showPortraits();
}

void SamplesPage::showPortraits() {
  clearLayout(portraits_);
  if (!shown_) return;
  // A saved comparison holds nothing of the user's data.
  const bool any = !shown_->portraits.empty();
  if (tabs_->isHidden() == any) tabs_->setCurrentIndex(any ? 0 : 1);
  tabs_->setVisible(any);
  portraits_->addWidget(new PortraitGrid(workspace_, shown_, PortraitGrid::Rows::All));
  portraits_->addStretch(1);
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
  figures_->addWidget(
      figureTile(qtr("Changed answers"), qs(formatCount(std::ranges::count_if(samples, changed))),
                 qtr("samples with another top class")),
      1);
  const auto scored = std::ranges::find_if(
      shown_->outputs, [](const OutputResult& output) { return !std::isnan(output.accuracy.reference); });
  if (scored == shown_->outputs.end()) return;
  figures_->addWidget(figureTile(qtr("Accuracy"), qs(formatShare(scored->accuracy.quantized)),
                                 qtr("the reference reaches {}", formatShare(scored->accuracy.reference))),
                      1);
}

void SamplesPage::showRows() {
  const auto isListed = [this](int sample) {
    return !onlyChanged_->isChecked() || changed(shown_->samples[sample]);
  };
  table_->setContent(shown_ ? sampleTable(shown_).where(isListed) : Table());
  pick(kNone);
}

void SamplesPage::pick(int row) {
  picked_ = row;
  examine_->setEnabled(picked_ != kNone);
}

void SamplesPage::examinePicked() {
  workspace_.documents.examine(picked_);
  workspace_.showPage("graphs");
}

}  // namespace ql
