#include "views/pages/names_page.h"

#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QGuiApplication>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QToolButton>

#include "core/analysis/names/name_origins.h"
#include "core/report/tables/tables.h"
#include "views/widgets/drop_target.h"
#include "views/widgets/parts.h"
#include "views/widgets/table_view.h"

namespace ql {
namespace {

constexpr std::size_t kMostEntries = 64;

using Names = std::shared_ptr<const NameOrigins>;

/// Lets a long name wrap at its separators, and a fused one show a part to a line.
QString wrappable(const std::string& name) {
  constexpr int kLongest = 4000;
  return qs(name).left(kLongest).replace(';', ";\n").replace('/', QString('/') + QChar(0x200B));
}

}  // namespace

NamesPage::NamesPage(Workspace& workspace)
    : workspace_(workspace),
      side_(new QComboBox),
      helpers_(new QCheckBox(qtr("Quantizers and constants too"))),
      query_(searchField(qtr("Where did an original name go?"))),
      answer_(new Banner),
      table_(new TableView(qtr("Names"))),
      details_(column({}, kGap)) {
  side_->setAccessibleName(qtr("Model"));
  for (const Side side : kSides) side_->addItem(qs(titleOf(side)));
  query_->setFixedWidth(280);
  answer_->setObjectName("nameAnswer");
  table_->setObjectName("nameTable");

  auto* tableCard = new Card;
  tableCard->body()->setContentsMargins(4, 4, 4, 4);
  tableCard->body()->addWidget(table_);
  auto* detailsCard = new Card;
  detailsCard->setObjectName("nameDetails");
  details_->setContentsMargins(kGap, kGap, kGap, kGap);
  detailsCard->body()->setContentsMargins(4, 4, 4, 4);
  QScrollArea* area = scrolled(details_);
  area->setAccessibleName(qtr("Parts of the name"));
  detailsCard->body()->addWidget(area);
  QHBoxLayout* panes = row({}, kGap);
  panes->addWidget(tableCard, 3);
  panes->addWidget(detailsCard, 2);
  QVBoxLayout* layout = column({}, kGap);
  layout->addLayout(row({shortLabel(qtr("Names"), TextRole::Title), nullptr, helpers_, side_, query_}, kGap));
  layout->addWidget(answer_);
  layout->addLayout(panes, 1);
  layout->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  setLayout(layout);

  connect(query_, &QLineEdit::textChanged, this, &NamesPage::search);
  connect(helpers_, &QCheckBox::toggled, this, &NamesPage::search);
  connect(side_, &QComboBox::activated, this, &NamesPage::trace);
  connect(table_, &TableView::picked, this,
          [this](int row) { workspace_.selection.selectNode(side(), NodeId(row)); });
  connect(table_, &TableView::opened, this,
          [this](int row) { workspace_.reveal({.side = side(), .node = NodeId(row)}); });
  connect(&workspace.selection, &Selection::changed, this, &NamesPage::followSelection);
  workspace.resumeWith(this, [this] { trace(); });
  connect(&workspace.documents, &Documents::modelsChanged, this, [this] {
    side_->setCurrentIndex(static_cast<int>(workspace_.documents.mainSide()));
    side_->setVisible(workspace_.documents.hasPair());
    trace();
  });
  connect(&workspace.documents, &Documents::comparisonChanged, this, [this] {
    if (workspace_.documents.comparison()) trace();
  });
}

Side NamesPage::side() const { return static_cast<Side>(side_->currentIndex()); }

void NamesPage::trace() {
  const Documents& documents = workspace_.documents;
  const ModelPtr model = documents.model(side());
  if (!names_ || names_->model != model || names_->reference != documents.model(Side::Reference)) {
    names_ = nullptr;
    workspace_.jobs.cancel(this, "search");
    answer_->hide();
    list({});
  }
  if (!model) return workspace_.jobs.cancel(this, "names");
  const bool quantized = side() == Side::Quantized;
  const auto work = [model, reference = quantized ? documents.model(Side::Reference) : nullptr,
                     comparison = quantized ? documents.comparison() : nullptr](Job& /*job*/) {
    return std::make_shared<const NameOrigins>(comparison ? traceNames(*comparison)
                                                          : traceNames(model, reference));
  };
  workspace_.jobs.start(this, "names", qtr("Reading the names"), work, [this](const Names& names) {
    names_ = names;
    search();
  });
}

void NamesPage::search() {
  if (!names_) return;
  const auto work = [names = names_, query = query_->text().trimmed().toStdString(),
                     all = helpers_->isChecked()](Job& /*job*/) {
    NameSearch found = findOriginalName(*names, query);
    const auto helper = [&](NodeId node) { return isHelperNode(*names, node); };
    if (!all && !std::ranges::all_of(found.nodes, helper)) std::erase_if(found.nodes, helper);
    return found;
  };
  workspace_.jobs.start(this, "search", qtr("Searching the names"), work, [this](const NameSearch& found) {
    answer_->hide();
    if (!found.answer.empty())
      answer_->say(found.nodes.empty() ? Tone::Warning : Tone::Note, qs(found.answer));
    list(found.nodes);
  });
}

void NamesPage::list(const std::vector<NodeId>& nodes) {
  std::vector<int> rows(nodes.size());
  std::ranges::transform(nodes, rows.begin(), &NodeId::index);
  const auto nameOfLayer = [comparison = workspace_.documents.comparison(), names = names_](int item) {
    return comparison && comparison->models.quantized == names->model ? layerNameOf(*comparison, NodeId(item))
                                                                      : "";
  };
  table_->setContent(names_ ? withLayerNames(nameTable(names_), nameOfLayer).only(std::move(rows)) : Table());
  firstListed_ = nodes.empty() ? kNone : nodes.front();
  // The answer to a search is its best match, whatever was selected before.
  if (nodes.empty() || query_->text().trimmed().isEmpty()) return followSelection();
  table_->revealRow(firstListed_.index());
  explain(firstListed_);
}

void NamesPage::followSelection() {
  if (!names_) return explain(kNone);
  const Place& place = workspace_.selection.place();
  NodeId node = place.side == side() ? place.node : workspace_.selection.partner().node;
  if (node == kNone) node = firstListed_;
  table_->revealRow(node.index());
  explain(node);
}

QLayout* NamesPage::entryFor(const Origin& origin) {
  QHBoxLayout* title = row();
  title->addWidget(new ElidedLabel(qs(origin.name), TextRole::Strong), 1);
  if (origin.elsewhere != kNone) {
    title->addWidget(linkButton(
        qtr("Its node"), [this, node = origin.elsewhere] { workspace_.selection.selectNode(side(), node); }));
  }
  if (origin.referenceNode != kNone) {
    QPushButton* link = linkButton(qtr("In the reference"), [this, node = origin.referenceNode] {
      workspace_.reveal({.side = Side::Reference, .node = node});
    });
    link->setToolTip(plainTooltip(qs(names_->reference->names.ofNode(origin.referenceNode))));
    title->addWidget(link);
  }
  QVBoxLayout* entry = column({}, 0);
  entry->addLayout(title);
  entry->addWidget(plainLabel(qs(origin.note), TextRole::Muted));
  return entry;
}

void NamesPage::explain(NodeId node) {
  clearLayout(details_);
  if (node == kNone) return;
  const std::string& label = names_->model->graph().labelOf(node);
  const NodeOrigins& traced = names_->nodes[node];
  QHBoxLayout* title = row();
  const auto& comparison = workspace_.documents.comparison();
  const std::string layer =
      comparison && comparison->models.quantized == names_->model ? layerNameOf(*comparison, node) : "";
  title->addWidget(
      new ElidedLabel(qs(layer.empty() ? names_->model->names.ofNode(node) : layer), TextRole::Heading), 1);
  title->addWidget(iconButton("copy", qtr("Copy the full name"),
                              [text = qs(label)] { QGuiApplication::clipboard()->setText(text); }));
  details_->addLayout(title);
  details_->addWidget(plainLabel(wrappable(label), TextRole::Code));

  constexpr std::array kHeadings{trLater("Original operators, in order"), trLater("Also named"),
                                 trLater("Split off"), trLater("Not part of this layer")};
  const std::span origins(traced.origins.data(), std::min(traced.origins.size(), kMostEntries));
  for (int kind = 0; kind < kHeadings.size(); ++kind) {
    bool first = true;
    for (const Origin& origin : origins) {
      if (static_cast<int>(origin.kind) != kind) continue;
      if (std::exchange(first, false))
        details_->addWidget(plainLabel(qtr(kHeadings[kind]), TextRole::Caption));
      details_->addLayout(entryFor(origin));
    }
  }
  if (!traced.marks.empty()) details_->addWidget(plainLabel(qtr("What tools added"), TextRole::Caption));
  for (const NameMark& mark : traced.marks) {
    QVBoxLayout* entry = column({}, 2);
    entry->addLayout(row({pill(qs(mark.text).left(40)), shortLabel(mark.tool, TextRole::Strong), nullptr}));
    entry->addWidget(plainLabel(qtr(mark.meaning), TextRole::Muted));
    details_->addLayout(entry);
  }
  details_->addStretch();
}

}  // namespace ql
