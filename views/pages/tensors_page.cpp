#include "views/pages/tensors_page.h"

#include <QLineEdit>

#include "core/report/tables/tables.h"
#include "core/report/tables/tensor_tables.h"
#include "views/widgets/comparison_gate.h"
#include "views/widgets/table_view.h"

namespace ql {

bool TensorsPage::isAvailable(const Documents& documents) {
  return documents.hasPair() && documents.model(Side::Quantized)->file->weightFile;
}

TensorsPage::TensorsPage(Workspace& workspace)
    : workspace_(workspace),
      remarks_(column()),
      filter_(searchField(qtr("Filter rows"))),
      tensors_(new TableView(qtr("Tensors"))) {
  filter_->setFixedWidth(240);
  auto* card = new Card;
  card->body()->setContentsMargins(4, 4, 4, 4);
  card->body()->addWidget(tensors_);
  QVBoxLayout* content = column({}, kGap);
  content->addLayout(row({shortLabel(qtr("Tensors"), TextRole::Title), nullptr, filter_}));
  content->addLayout(remarks_);
  content->addWidget(card, 1);
  content->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  setLayout(column({behindComparison(workspace, content)}));
  connect(filter_, &QLineEdit::textChanged, tensors_, &TableView::setFilter);
  connect(&workspace.documents, &Documents::comparisonChanged, this, &TensorsPage::refresh);
}

void TensorsPage::refresh() {
  constexpr int kMetadataRows = 4;
  const ComparisonPtr& comparison = workspace_.documents.comparison();
  const TensorReportPtr report = comparison ? comparison->tensors : nullptr;
  if (std::exchange(shown_, report) == report) return;
  clearLayout(remarks_);
  tensors_->setContent(tensorTable(report ? report : std::make_shared<const TensorReport>()));
  if (!report) return;
  for (const auto& [severity, text] : report->remarks) {
    auto* banner = new Banner;
    remarks_->addWidget(banner);
    banner->say(toneOf(severity), qs(text));
  }
  if (report->metadata.empty()) return;
  const Table metadata = metadataTable(report);
  auto* table = new TableView(qs(metadata.title));
  table->setContent(metadata);
  table->fitHeightTo(kMetadataRows);
  auto* card = new Card(qs(metadata.title));
  card->body()->addWidget(table);
  remarks_->addWidget(card);
}

}  // namespace ql
