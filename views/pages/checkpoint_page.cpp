#include "views/pages/checkpoint_page.h"

#include <QAction>
#include <QCheckBox>
#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QTreeView>

#include "views/widgets/checkpoint_card.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

constexpr const char* kListing = "list";
constexpr std::size_t kRowsOpenedAtOnce = 60;

class VariableTree : public QTreeView {
 public:
  VariableTree() {
    addAction(qtr("Copy the full names"), this, &VariableTree::copy);
    setContextMenuPolicy(Qt::ActionsContextMenu);
  }

 private:
  void keyPressEvent(QKeyEvent* event) override {
    event->matches(QKeySequence::Copy) ? copy() : QTreeView::keyPressEvent(event);
  }
  void copy() {
    if (!currentIndex().isValid()) return;
    const QStringList names = static_cast<ScopeTreeModel*>(model())->namesBelow(currentIndex());
    QGuiApplication::clipboard()->setText(names.join('\n'));
  }
};

}  // namespace

bool CheckpointPage::isAvailable(const Documents& documents) {
  const ModelPtr& model = documents.model(documents.mainSide());
  return !documents.checkpoint().empty() || !documents.log().empty() ||
         (model && infoOf(model->file->format).keepsWeightNames);
}

CheckpointPage::CheckpointPage(Workspace& workspace)
    : workspace_(workspace),
      files_(new ElidedLabel({}, TextRole::Muted)),
      verdict_(column()),
      filter_(searchField(qtr("Filter variables"))),
      preview_(new QCheckBox(qtr("Show what remains after renaming"))),
      tree_(new VariableTree),
      model_(new ScopeTreeModel(this)) {
  QHBoxLayout* heading = row({shortLabel(qtr("Checkpoint"), TextRole::Title)}, kGap);
  heading->addWidget(files_, 1);
  heading->addWidget(button(qtr("Paste a log"), [this] { pasteLog(workspace_); }));
  heading->addWidget(button(qtr("Open a checkpoint…"), [this] { askForCheckpoint(workspace_, this); }));
  QVBoxLayout* content = column({}, kGap);
  content->addLayout(heading);
  content->addLayout(verdict_);
  content->addWidget(list_ = makeList(), 1);
  content->addStretch(0);
  content->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  QScrollArea* area = scrolled(content);
  area->setAccessibleName(qtr("Checkpoint"));
  setLayout(column({area}));

  Documents& documents = workspace.documents;
  connect(&workspace.analyses, &Analyses::checkpointChanged, this, &CheckpointPage::showCheck);
  connect(&documents, &Documents::checkpointChanged, this, [this, &documents] {
    const bool given = !documents.log().empty() || (!documents.checkpoint().empty() && !documents.hasPair());
    if (given) workspace_.showPage("checkpoint");
  });
  showCheck();
}

QWidget* CheckpointPage::makeList() {
  filter_->setFixedWidth(240);
  preview_->setObjectName("previewRenames");
  tree_->setObjectName("variables");
  tree_->setAccessibleName(qtr("Variables that are missing, unused or of another shape"));
  tree_->setModel(model_);
  tree_->setUniformRowHeights(true);
  tree_->setTextElideMode(Qt::ElideMiddle);
  tree_->setMinimumHeight(240);
  tree_->setStyleSheet("QTreeView::item { padding: 4px 6px; }");
  tree_->header()->setStretchLastSection(false);
  tree_->header()->setSectionResizeMode(ScopeTreeModel::kName, QHeaderView::Stretch);
  tree_->header()->setSectionResizeMode(ScopeTreeModel::kAfterRenaming, QHeaderView::Stretch);
  tree_->setColumnWidth(ScopeTreeModel::kKind, 170);
  connect(filter_, &QLineEdit::textChanged, this, &CheckpointPage::fillTree);
  connect(preview_, &QCheckBox::toggled, this, &CheckpointPage::fillTree);
  connect(tree_->selectionModel(), &QItemSelectionModel::currentChanged, this,
          [this](const QModelIndex& index) {
            if (const Place place = placeOf(index)) workspace_.selection.select(place);
          });
  connect(tree_, &QTreeView::activated, this, [this](const QModelIndex& index) {
    const Place place = placeOf(index);
    if (place && !model_->hasChildren(index.siblingAtColumn(0))) workspace_.reveal(place);
  });
  auto* card = new Card;
  card->body()->addLayout(
      row({shortLabel(qtr("Variables, by harm"), TextRole::Heading), nullptr, preview_, filter_}, kGap));
  card->body()->addWidget(tree_, 1);
  return card;
}

void CheckpointPage::showCheck() {
  const Analyses& analyses = workspace_.analyses;
  check_ = analyses.checkpoint();
  clearLayout(verdict_);
  files_->clear();
  fillTree();
  if (analyses.checkingCheckpoint()) return;
  if (!check_) return askForWhatIsLacking(analyses.checkpointFailure());
  files_->setText(check_->checkpoint.empty()
                      ? qs(fileNameOf(check_->source))
                      : qtr("{} against {}", fileNameOf(check_->source), fileNameOf(check_->checkpoint)));
  verdict_->addWidget(checkpointCard(workspace_, check_));
}

void CheckpointPage::askForWhatIsLacking(const QString& failure) {
  const Path& checkpoint = workspace_.documents.checkpoint();
  if (!failure.isEmpty()) {
    auto* banner = new Banner;
    verdict_->addWidget(banner);
    banner->say(Tone::Danger, failure);
    return;
  }
  auto* card = new Card(checkpoint.empty() ? qtr("Will the checkpoint load?")
                                           : qtr("What should load from {}?", fileNameOf(checkpoint)));
  card->body()->addWidget(
      plainLabel(checkpoint.empty() ? qtr("Drop a TensorFlow, PyTorch or safetensors checkpoint to see which "
                                          "variables it lacks, and why. "
                                          "A training log with its warnings works too: drop or paste it.")
                                    : qtr("Drop a TensorFlow graph, an ONNX model or a training log. A "
                                          "checkpoint holds weights only: to "
                                          "compare the network itself, export it to ONNX."),
                 TextRole::Muted));
  verdict_->addWidget(card);
}

void CheckpointPage::fillTree() {
  list_->setVisible(check_ && !check_->problems.empty());
  workspace_.jobs.cancel(this, kListing);
  if (!check_) return model_->setTree(nullptr, nullptr);
  const bool renames = !check_->renames.empty();
  preview_->setVisible(renames);
  const auto work = [check = check_, filter = filter_->text().toStdString(),
                     after = preview_->isChecked()](Job& job) {
    const Progress::Scope scope(job);
    return std::make_shared<const ScopeTree>(buildScopeTree(*check, filter, after));
  };
  workspace_.jobs.start(this, kListing, qtr("Listing variables"), work, [this, renames](const auto& tree) {
    model_->setTree(check_, tree);
    tree_->setColumnHidden(ScopeTreeModel::kAfterRenaming, !renames || preview_->isChecked());
    const bool mismatches =
        std::ranges::count(check_->groups, Problem::Mismatched, &ProblemGroup::problem) > 0;
    tree_->setColumnWidth(ScopeTreeModel::kShape, mismatches ? 340 : 130);
    if (tree->nodes.size() <= kRowsOpenedAtOnce) return tree_->expandAll();
    // Down the most harmful branch to its first variables, so that the list starts with an example.
    for (QModelIndex index = model_->index(0, 0); index.isValid(); index = model_->index(0, 0, index))
      tree_->expand(index);
  });
}

Place CheckpointPage::placeOf(const QModelIndex& index) const {
  const Documents& documents = workspace_.documents;
  const ModelPtr& model = documents.model(documents.mainSide());
  if (!index.isValid() || !model) return {};
  return {.side = documents.mainSide(), .value = model->graph().findValue(model_->problemAt(index).tensor)};
}

}  // namespace ql
