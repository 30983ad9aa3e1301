#include "views/shell/start_page.h"

#include <QScrollArea>

#include "views/widgets/drop_target.h"
#include "views/widgets/facts.h"

namespace ql {

StartPage::StartPage(Workspace& workspace) : workspace_(workspace), recent_(column()) {
  setObjectName("start");
  QVBoxLayout* content = column({}, kGap);
  QLabel* title = plainLabel(qtr("Find where quantization lost accuracy"));
  title->setFont(scaledFont(2, QFont::DemiBold));
  QLabel* promise =
      plainLabel(qtr("QuantLens runs both models, compares them layer by layer, and says what to change."),
                 TextRole::Muted);
  QLabel* hint = plainLabel(
      qtr("ONNX, TensorFlow Lite or TensorFlow. Drop both models and their inputs at once, anywhere."),
      TextRole::Muted);
  for (QLabel* label : {title, promise, hint}) label->setAlignment(Qt::AlignCenter);
  content->addWidget(iconLabel(QIcon(":/icons/quantlens.svg"), 56), 0, Qt::AlignHCenter);
  content->addLayout(column({title, promise}, 4));
  content->addSpacing(kGap);
  content->addLayout(
      row({new DropTarget(workspace, Side::Reference), new DropTarget(workspace, Side::Quantized)}, 16));
  content->addWidget(hint);
  content->addWidget(
      primaryButton(qtr("Open the example"), [&workspace] { workspace.documents.open(exampleRequest()); }), 0,
      Qt::AlignHCenter);
  content->addSpacing(4);
  content->addLayout(recent_);

  auto* holder = new QWidget;
  holder->setLayout(column({nullptr}));
  static_cast<QVBoxLayout*>(holder->layout())->addLayout(content);
  static_cast<QVBoxLayout*>(holder->layout())->addStretch(1);
  holder->setMaximumWidth(780);
  QHBoxLayout* centred = row({holder});
  centred->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  QScrollArea* area = scrolled(centred);
  area->setAccessibleName(qtr("Start page"));
  setLayout(column({area}));
}

void StartPage::setRecentPairs(const std::vector<RecentPair>& pairs) {
  constexpr std::size_t kMostShown = 5;
  clearLayout(recent_);
  if (pairs.empty()) return;
  auto* card = new Card(qtr("Recent pairs"));
  for (const RecentPair& pair : std::span(pairs).first(std::min(pairs.size(), kMostShown))) {
    auto* folder = new ElidedLabel(qs(folderOf(pair.saved.empty() ? pair.models.quantized : pair.saved)),
                                   TextRole::Caption);
    folder->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    QHBoxLayout* line =
        row({iconLabel(icon("recent"), 16),
             nameLink(pair.title(), [this, pair] { workspace_.documents.open(pair.request()); })});
    line->addWidget(folder, 1);
    folder->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    card->body()->addLayout(line);
  }
  recent_->addWidget(card);
}

}  // namespace ql
