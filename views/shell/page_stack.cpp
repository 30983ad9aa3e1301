#include "views/shell/page_stack.h"

#include <QListWidget>
#include <QSplitter>
#include <QStackedWidget>

#include <algorithm>
#include "views/inspector/inspector.h"
#include "views/widgets/parts.h"

namespace ql {

PageStack::PageStack(Workspace& workspace)
    : workspace_(workspace),
      navigation_(new QListWidget),
      stack_(new QStackedWidget),
      inspector_(new Inspector(workspace)),
      splitter_(new QSplitter) {
  navigation_->setObjectName("navigation");
  navigation_->setAccessibleName(qtr("Pages"));
  navigation_->setIconSize({18, 18});
  navigation_->setFont(scaledFont(1, QFont::Medium));
  navigation_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  int widestTitle = 0;
  for (const PageEntry& entry : pageTable()) {
    Page* page = pages_.emplace_back(entry.make(workspace));
    page->setObjectName(entry.key);
    page->setAccessibleName(qtr(entry.title));
    stack_->addWidget(page);
    const bool isFirst = rows_.empty() || (&entry - 1)->question != entry.question;
    const int heading = isFirst ? navigation_->count() : rows_.back().second;
    if (isFirst) {
      auto* item = new QListWidgetItem(qtr(entry.question), navigation_);
      item->setFlags(Qt::NoItemFlags);
      item->setFont(scaledFont(0.85, QFont::DemiBold));
      widestTitle = std::max(widestTitle, QFontMetrics(item->font()).horizontalAdvance(item->text()) - 26);
    }
    rows_.emplace_back(navigation_->count(), heading);
    navigation_->addItem(new QListWidgetItem(icon(entry.key), qtr(entry.title)));
    widestTitle = std::max(widestTitle, navigation_->fontMetrics().horizontalAdvance(qtr(entry.title)));
  }
  navigation_->setFixedWidth(widestTitle + 70);
  // The widest page must not keep the window from shrinking, nor squeeze the inspector.
  stack_->setMinimumSize(480, 320);
  splitter_->setHandleWidth(1);
  splitter_->setChildrenCollapsible(false);
  splitter_->addWidget(stack_);
  splitter_->addWidget(inspector_);
  splitter_->setStretchFactor(0, 1);
  setLayout(row({navigation_, splitter_}, 0));

  connect(navigation_, &QListWidget::currentRowChanged, this, [this](int row) {
    const auto found = std::ranges::find(rows_, row, &std::pair<int, int>::first);
    if (found == rows_.end()) return;
    stack_->setCurrentIndex(static_cast<int>(found - rows_.begin()));
    listPages();
    placeInspector();
  });
  connect(splitter_, &QSplitter::splitterMoved, this, [this] { inspectorWidth_ = inspector_->width(); });
  connect(&workspace, &Workspace::pageRequested, this, &PageStack::showPage);
  for (const auto signal : {&Documents::comparisonChanged, &Documents::checkpointChanged}) {
    connect(&workspace.documents, signal, this, &PageStack::offerPages);
  }
  navigation_->setCurrentRow(rows_[0].first);
  offerPages();
}

bool PageStack::showPage(const QString& key) {
  for (int index = 0; index < pages_.size(); ++index) {
    if (key != pageTable()[index].key || !pageTable()[index].available(workspace_.documents)) continue;
    navigation_->setCurrentRow(rows_[index].first);
    return true;
  }
  return false;
}

QString PageStack::currentKey() const { return pageTable()[stack_->currentIndex()].key; }

QWidget* PageStack::currentPage() const { return stack_->currentWidget(); }

void PageStack::listPages() {
  const Documents& documents = workspace_.documents;
  std::vector<bool> listed(navigation_->count());
  for (int index = 0; index < pages_.size(); ++index) {
    const PageEntry& entry = pageTable()[index];
    if (entry.available(documents) &&
        (entry.hasNews == nullptr || index == stack_->currentIndex() || entry.hasNews(documents)))
      listed[rows_[index].first] = listed[rows_[index].second] = true;
  }
  for (int row = 0; row < navigation_->count(); ++row) navigation_->setRowHidden(row, !listed[row]);
}

void PageStack::offerPages() {
  listPages();
  if (showPage(currentKey())) return;
  for (const PageEntry& entry : pageTable()) {
    if (showPage(entry.key)) return;
  }
  navigation_->setCurrentRow(rows_[0].first);
}

void PageStack::setInspectorShown(bool shown) {
  inspectorShown_ = shown;
  placeInspector();
}

void PageStack::showEvent(QShowEvent* /*event*/) { placeInspector(); }

void PageStack::placeInspector() {
  inspector_->setVisible(inspectorShown_ && pageTable()[stack_->currentIndex()].withInspector);
  splitter_->setSizes({std::max(1, splitter_->width() - inspectorWidth_ - 1), inspectorWidth_});
}

}  // namespace ql
