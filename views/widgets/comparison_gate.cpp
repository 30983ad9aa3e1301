#include "views/widgets/comparison_gate.h"

#include <QPushButton>
#include <QStackedWidget>

namespace ql {

QWidget* behindComparison(Workspace& workspace, QLayout* content) {
  Documents& documents = workspace.documents;
  QLabel* headline = plainLabel({}, TextRole::Title);
  QLabel* detail = plainLabel({}, TextRole::Muted);
  QPushButton* start = primaryButton(qtr("Compare"), [&documents] { documents.compare(); });
  for (QLabel* label : {headline, detail}) label->setAlignment(Qt::AlignCenter);
  QVBoxLayout* waiting = column({nullptr, headline, detail});
  waiting->addWidget(start, 0, Qt::AlignHCenter);
  waiting->addStretch(1);
  waiting->setContentsMargins(60, 0, 60, 0);

  auto* stack = new QStackedWidget;
  for (QLayout* layout : {static_cast<QLayout*>(waiting), content}) {
    auto* holder = new QWidget;
    holder->setLayout(layout);
    stack->addWidget(holder);
  }
  QObject::connect(&documents, &Documents::comparisonChanged, stack, [=, &documents] {
    stack->setCurrentIndex(documents.comparison() ? 1 : 0);
    start->setVisible(!documents.comparing());
    if (documents.comparing()) {
      headline->setText(qtr("Comparing the models…"));
      detail->setText(qtr("The graphs can be explored in the meantime."));
    } else if (documents.failure().isEmpty()) {
      headline->setText(qtr("Not compared yet"));
      detail->setText(qtr("The comparison was cancelled."));
    } else {
      headline->setText(qtr("The models could not be compared"));
      detail->setText(documents.failure());
    }
  });
  return stack;
}

}  // namespace ql
