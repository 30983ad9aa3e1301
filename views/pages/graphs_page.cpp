#include "views/pages/graphs_page.h"

#include <QComboBox>
#include <QMenu>
#include <QPushButton>
#include <QShortcut>
#include <QSplitter>
#include <QToolButton>

#include <cmath>

#include "views/charts/sqnr_chart.h"
#include "views/graph/graph_pane.h"
#include "views/graph/graph_search.h"
#include "views/graph/legend.h"
#include "views/graph/qt_canvas.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

using layout::ColorMode;

QSplitter* splitter(Qt::Orientation orientation, QWidget* first, QWidget* second) {
  auto* made = new QSplitter(orientation);
  made->setHandleWidth(1);
  made->addWidget(first);
  made->addWidget(second);
  made->setCollapsible(0, false);
  return made;
}

}  // namespace

GraphsPage::GraphsPage(Workspace& workspace)
    : workspace_(workspace),
      panes_{new GraphPane(workspace, Side::Reference), new GraphPane(workspace, Side::Quantized)},
      legend_(new GraphLegend),
      note_(plainLabel({}, TextRole::Muted)),
      chart_(new Card) {
  chart_->body()->setContentsMargins(12, 8, 8, 4);
  chart_->body()->addWidget(makeSqnrChart(workspace));
  note_->setObjectName("note");
  QSplitter* sideBySide = splitter(Qt::Horizontal, panes_.reference, panes_.quantized);
  sideBySide->setSizes({10000, 10000});
  auto* graphs = new Card;
  graphs->body()->setContentsMargins(1, 1, 1, 3);
  graphs->body()->setSpacing(3);
  graphs->body()->addWidget(sideBySide, 1);
  graphs->body()->addLayout(makeFooter());

  QSplitter* overChart = splitter(Qt::Vertical, graphs, chart_);
  overChart->setHandleWidth(8);
  overChart->setStyleSheet("QSplitter::handle:vertical { background: transparent; }");
  overChart->setSizes({7800, 2200});

  QVBoxLayout* all = column();
  all->setContentsMargins(kPageMargin, kGap, kPageMargin, kGap);
  all->addLayout(makeToolBar());
  all->addWidget(note_);
  all->addWidget(overChart, 1);
  setLayout(all);

  for (const Side side : kSides) linkPanes(side);
  connect(&workspace.documents, &Documents::modelsChanged, this, [this] {
    options_.folding = {};
    followDocuments();
  });
  connect(&workspace.documents, &Documents::comparisonChanged, this, &GraphsPage::followDocuments);
  followDocuments();
}

QLayout* GraphsPage::makeToolBar() {
  mode_ = new QComboBox;
  mode_->setObjectName("colorMode");
  mode_->setAccessibleName(qtr("Colour by"));
  mode_->setToolTip(plainTooltip(qtr("What the colours show")));
  for (const auto& [mode, title] : {std::pair(ColorMode::Share, qtr("Share of the loss")),
                                    std::pair(ColorMode::OwnError, qtr("Own error")),
                                    std::pair(ColorMode::AccumulatedError, qtr("Accumulated error")),
                                    std::pair(ColorMode::Precision, qtr("Precision")),
                                    std::pair(ColorMode::Difference, qtr("Differences"))})
    mode_->addItem(title, static_cast<int>(mode));
  connect(mode_, &QComboBox::activated, this, [this](int index) {
    options_.mode = static_cast<ColorMode>(mode_->itemData(index).toInt());
    applyOptions();
  });

  QPushButton* asWritten = button(qtr("As written"), {});
  asWritten->setCheckable(true);
  asWritten->setObjectName("asWritten");
  asWritten->setToolTip(plainTooltip(qtr("Show every node of the file, quantizers included")));
  connect(asWritten, &QPushButton::toggled, this, [this](bool on) {
    options_.spelling = on ? layout::Spelling::AsWritten : layout::Spelling::Folded;
    applyOptions();
  });

  QToolButton* previous = iconButton("up", qtr("Previous worst layer (P)"), [this] { stepThroughWorst(-1); });
  QToolButton* next = iconButton("down", qtr("Next worst layer (N)"), [this] { stepThroughWorst(1); });
  previous->setObjectName("previousWorst");
  next->setObjectName("nextWorst");
  // A text field keeps plain letters to itself.
  new QShortcut(Qt::Key_P, this, previous, &QToolButton::click);
  new QShortcut(Qt::Key_N, this, next, &QToolButton::click);
  needComparison_ = {shortLabel(qtr("Worst"), TextRole::Muted), previous, next};

  QPushButton* more = button(qtr("More"), {});
  more->setProperty("role", "menu");
  more->setMenu(makeMenu());

  QHBoxLayout* bar = row({}, 10);
  bar->addWidget(new GraphSearch(panes_), 1);
  bar->addLayout(row({needComparison_[0], previous, next}, 2));
  for (QWidget* widget : std::initializer_list<QWidget*>{mode_, asWritten, more}) bar->addWidget(widget);
  return bar;
}

QMenu* GraphsPage::makeMenu() {
  auto* menu = new QMenu(this);
  following_ = menu->addAction(qtr("Panes follow each other"));
  following_->setObjectName("follow");
  following_->setCheckable(true);
  following_->setChecked(true);
  const auto add = [&](const char* name, const QString& text, const std::function<void()>& action) {
    menu->addAction(text, this, action)->setObjectName(name);
  };
  const auto showAtMost = [this](int count) {
    options_.folding = {.mostShown = count};
    applyOptions();
  };
  menu->addSeparator();
  add("openGroups", qtr("Open all groups"), [showAtMost] { showAtMost(std::numeric_limits<int>::max()); });
  add("closeGroups", qtr("Close all groups"), [showAtMost] { showAtMost(0); });
  menu->addSeparator();
  add("exportSvg", qtr("Export as SVG…"), [this] { exportPicture(PictureFormat::Svg); });
  add("exportPng", qtr("Export as PNG…"), [this] { exportPicture(PictureFormat::Png); });
  return menu;
}

QLayout* GraphsPage::makeFooter() {
  QToolButton* out = iconButton("minus", qtr("Zoom out (−)"), [this] { activeView().zoomBy(0.8); });
  QToolButton* in =
      iconButton("plus", qtr("Zoom in (+, or Ctrl and the wheel)"), [this] { activeView().zoomBy(1.25); });
  QToolButton* fit = iconButton("fit", qtr("Show the whole graph (0)"), [this] { activeView().fitAll(); });
  out->setObjectName("zoomOut");
  in->setObjectName("zoomIn");
  fit->setObjectName("fit");
  QHBoxLayout* footer = row({legend_, out, in, fit}, 2);
  footer->setContentsMargins(12, 0, 4, 0);
  return footer;
}

void GraphsPage::linkPanes(Side side) {
  GraphPane* pane = panes_[side];
  GraphPane* other = panes_[opposite(side)];
  connect(&pane->view(), &GraphView::steered, this, [this, side](double across) { follow(side, across); });
  connect(pane, &GraphPane::choosing, this, [this, side, other](double y) {
    active_ = side;
    other->alignWith(y);
  });
  connect(pane, &GraphPane::chose, this, [other] { other->alignWith(std::nullopt); });
  connect(pane, &GraphPane::foldingChanged, this, [this](const layout::Folding& folding) {
    options_.folding = folding;
    applyOptions();
  });
  connect(pane, &GraphPane::sheetChanged, this, [this, pane, other] {
    showNote();
    // Both start at one size, so that they line up.
    if (!pane->sheet() || !other->sheet() || !pane->view().atHome() || !other->view().atHome()) return;
    const double width = std::max(pane->sheet()->scene->bounds.width, other->sheet()->scene->bounds.width);
    pane->view().goHome(width);
    other->view().goHome(width);
  });
}

void GraphsPage::followDocuments() {
  const Documents& documents = workspace_.documents;
  for (const Side side : kSides) panes_[side]->setVisible(documents.model(side) != nullptr);
  for (QWidget* widget : needComparison_) {
    widget->setVisible(documents.hasPair());
    widget->setEnabled(documents.comparison() != nullptr);
  }
  chart_->setVisible(documents.hasPair());
  mode_->setEnabled(documents.hasPair());
  applyOptions();
}

void GraphsPage::applyOptions() {
  GraphOptions options = options_;
  const auto& comparison = workspace_.documents.comparison();
  if (options.mode == ColorMode::Share && comparison && comparison->shares.samples == 0)
    options.mode = ColorMode::OwnError;
  const int usual = static_cast<int>(ColorMode::OnDevice);
  const bool ofDevice = comparison && layout::hasDeviceFigures(*comparison);
  if (ofDevice && mode_->count() == usual) {
    mode_->addItem(qtr("On device"), usual);
    mode_->addItem(qtr("Device to file"), static_cast<int>(ColorMode::DeviceToFile));
  }
  while (!ofDevice && mode_->count() > usual) mode_->removeItem(usual);
  if (!ofDevice && static_cast<int>(options.mode) >= usual) options.mode = ColorMode::OwnError;
  if (!workspace_.documents.hasPair()) options.mode = ColorMode::Precision;
  mode_->setCurrentIndex(mode_->findData(static_cast<int>(options.mode)));
  legend_->setMode(options.mode);
  for (const Side side : kSides) panes_[side]->setOptions(options);
  showNote();
}

void GraphsPage::showNote() {
  const auto& comparison = workspace_.documents.comparison();
  const SheetPtr& sheet = panes_.reference->sheet();
  QString note;
  if (comparison && options_.mode == ColorMode::Difference) {
    if (sheet && sheet->request.comparison == comparison) note = qs(sheet->difference->summary);
  } else if (comparison && comparison->inputsGenerated && options_.mode != ColorMode::Precision) {
    note = qtr("These figures come from generated inputs.");
  }
  note_->setText(note);
  note_->setVisible(!note.isEmpty());
}

void GraphsPage::follow(Side leader, double across) {
  active_ = leader;
  const GraphView& from = panes_[leader]->view();
  GraphView& to = panes_[opposite(leader)]->view();
  if (!following_->isChecked() || !from.sheet() || !to.sheet()) return;
  // Branches may lie on either side of the main path, so sideways only the movement carries over.
  if (const auto y = matchingHeight(*from.sheet(), from.center().y, *to.sheet()))
    to.lookAt({to.center().x + across, *y}, from.zoom());
}

GraphView& GraphsPage::activeView() const {
  return panes_[panes_[active_]->sheet() ? active_ : opposite(active_)]->view();
}

void GraphsPage::stepThroughWorst(int by) {
  const Comparison& comparison = *workspace_.documents.comparison();
  std::vector<int> order = worstLayers(comparison, comparison.layers.size());
  if (options_.mode == ColorMode::AccumulatedError) {
    const auto rankOf = [&](int layer) { return comparison.layers[layer].accumulated.rank(); };
    order.clear();
    for (int layer = 0; layer < comparison.layers.size(); ++layer) {
      if (rankOf(layer) < HUGE_VAL) order.push_back(layer);
    }
    std::ranges::stable_sort(order, {}, rankOf);
  }
  if (order.empty()) return;
  const auto current = std::ranges::find(order, workspace_.selection.layer());
  const auto next = current == order.end() ? 0 : current - order.begin() + by;
  workspace_.selection.selectLayer(order[std::clamp<std::ptrdiff_t>(next, 0, std::ssize(order) - 1)],
                                   active_);
}

void GraphsPage::exportPicture(PictureFormat format) {
  std::vector<SheetPtr> sheets;
  for (const Side side : kSides) {
    if (panes_[side]->sheet()) sheets.push_back(panes_[side]->sheet());
  }
  if (sheets.empty()) return;
  askToSave(workspace_, this, qtr("Export the graphs"),
            format == PictureFormat::Svg ? "graphs.svg" : "graphs.png",
            [sheets, format, scheme = currentScheme(), font = font()] {
              return pictureOf(sheets, format, scheme, font);
            });
}

}  // namespace ql
