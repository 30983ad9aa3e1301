#include "views/shell/page_stack.h"

#include <QListWidget>
#include <QSplitter>
#include <QStackedWidget>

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

  connect(navigation_, &QListWidget::currentRowChanged, this, [this](int index) {
    stack_->setCurrentIndex(index);
    placeInspector();
  });
  connect(splitter_, &QSplitter::splitterMoved, this, [this] { inspectorWidth_ = inspector_->width(); });
  connect(&workspace, &Workspace::pageRequested, this, &PageStack::showPage);
  for (const auto signal : {&Documents::comparisonChanged, &Documents::checkpointChanged}) {
    connect(&workspace.documents, signal, this, &PageStack::offerPages);
  }
  navigation_->setCurrentRow(0);
  offerPages();
}

bool PageStack::showPage(const QString& key) {
  for (int index = 0; index < pages_.size(); ++index) {
    if (key != pageTable()[index].key || !pageTable()[index].available(workspace_.documents)) continue;
    navigation_->setCurrentRow(index);
    return true;
  }
  return false;
}

QString PageStack::currentKey() const { return pageTable()[stack_->currentIndex()].key; }

QWidget* PageStack::currentPage() const { return stack_->currentWidget(); }

void PageStack::offerPages() {
  for (int index = 0; index < pages_.size(); ++index) {
    navigation_->setRowHidden(index, !pageTable()[index].available(workspace_.documents));
  }
  if (showPage(currentKey())) return;
  for (const PageEntry& entry : pageTable()) {
    if (showPage(entry.key)) return;
  }
  navigation_->setCurrentRow(0);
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
