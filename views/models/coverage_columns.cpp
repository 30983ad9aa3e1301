#include "views/models/coverage_columns.h"

#include <QPainter>
#include <QStyledItemDelegate>

#include "core/report/model_tables.h"
#include "views/theme/text.h"

namespace ql {
namespace {

using Kind = Column::Kind;

/// Zero stays quiet.
Cell countCell(double count, std::optional<Tone> tone = {}) {
  return {.text = QString::number(count, 'f', 0), .number = count, .tone = count > 0 ? tone : Tone::Plain};
}

Cell shareCell(const Tally& tally) {
  const double share = tally.total() > 0 ? tally.supported / tally.total() : 0;
  return {.text = qs(tally.percent()), .number = share, .bar = share, .barColor = colors().good};
}

Cell verdictCell(Support support) { return {.text = qtr(nameOf(support)), .tone = toneOf(support)}; }

/// A column over one of the lists in a Coverage.
template <class Row, class Show>
Column over(const CoveragePtr& coverage, const std::vector<Row>& rows, const QString& title, Kind kind,
            Show show) {
  return {title, [coverage, &rows, show](int row) { return show(rows[row]); }, kind};
}

class OperatorBars : public QStyledItemDelegate {
 public:
  OperatorBars(std::function<CoveragePtr()> current, QObject* parent)
      : QStyledItemDelegate(parent), current_(std::move(current)) {}

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    QStyledItemDelegate::paint(painter, option, index);
    const CoveragePtr coverage = current_();
    if (!coverage) return;
    const auto& operators = coverage->chosen().operators;
    double most = 1;
    for (const OperatorCoverage& row : operators) most = std::max(most, row.nodes.total());
    const Tally& nodes = operators[static_cast<const TableModel*>(index.model())->rowAt(index.row())].nodes;
    QRectF bar(option.rect.left() + 8, option.rect.center().y() - 5, 0, 12);
    for (const auto& [count, tone] : {std::pair(nodes.unsupported, Tone::Danger),
                                      {nodes.unknown, Tone::Warning},
                                      {nodes.supported, Tone::Good}}) {
      if (count == 0) continue;
      bar.setWidth(std::max(2.0, (option.rect.width() - 20) * count / most));
      painter->fillRect(bar, colors().of(tone));
      bar.moveLeft(bar.right() + 1);
    }
  }

 private:
  std::function<CoveragePtr()> current_;
};

}  // namespace

Tone toneOf(Support support) {
  if (support == Support::Unsupported) return Tone::Danger;
  return support == Support::Unknown ? Tone::Warning : Tone::Good;
}

std::vector<Column> blockerColumns(const CoveragePtr& coverage) {
  const auto& rows = coverage->chosen().blockers;
  const OpenModel* model = coverage->model.get();
  using B = const Blocker&;
  return {over(coverage, rows, qtr("Node"), Kind::Wide,
               [model](B b) {
                 return Cell{.text = qs(model->names.ofNode(b.node)),
                             .tooltip = qs(model->graph().labelOf(b.node))};
               }),
          over(coverage, rows, qtr("Operator"), Kind::Text,
               [model](B b) { return Cell{.text = qs(model->graph().nodes[b.node].op)}; }),
          over(coverage, rows, qtr("Verdict"), Kind::Text, [](B b) { return verdictCell(b.support); }),
          over(coverage, rows, qtr("Rule"), Kind::Wide, [](B b) { return Cell{.text = qs(b.rule)}; }),
          over(coverage, rows, qtr("Found"), Kind::Wide, [](B b) { return Cell{.text = qs(b.value)}; })};
}

std::vector<Column> targetColumns(const CoveragePtr& coverage) {
  const auto& rows = coverage->matrix;
  using T = const TargetCoverage&;
  return {over(coverage, rows, qtr("Target"), Kind::Wide,
               [](T t) { return Cell{.text = qs(t.target->title), .tooltip = qs(t.target->name)}; }),
          over(coverage, rows, qtr("Verdict"), Kind::Text, [](T t) { return verdictCell(t.verdict); }),
          over(coverage, rows, qtr("Unsupported"), Kind::Number,
               [](T t) { return countCell(t.nodes.unsupported, Tone::Danger); }),
          over(coverage, rows, qtr("Unknown"), Kind::Number,
               [](T t) { return countCell(t.nodes.unknown, Tone::Warning); }),
          over(coverage, rows, qtr("Nodes"), Kind::Number, [](T t) { return shareCell(t.nodes); }),
          over(coverage, rows, qtr("MACs"), Kind::Number, [](T t) { return shareCell(t.work); }),
          over(coverage, rows, qtr("Partitions"), Kind::Number,
               [](T t) { return countCell(static_cast<double>(t.partitions.size())); })};
}

std::vector<Column> slowdownColumns(const CoveragePtr& coverage) {
  const OpenModel* model = coverage->model.get();
  return {over(coverage, coverage->slowdowns, qtr("Nodes"), Kind::Wide,
               [model](const Slowdown& s) { return Cell{.text = qs(listNodes(*model, s.nodes))}; }),
          over(coverage, coverage->slowdowns, qtr("Cause"), Kind::Wide,
               [](const Slowdown& s) { return Cell{.text = qs(s.cause)}; })};
}

std::vector<Column> operatorColumns(const CoveragePtr& coverage) {
  const auto& rows = coverage->chosen().operators;
  using O = const OperatorCoverage&;
  return {over(coverage, rows, qtr("Operator"), Kind::Text,
               [](O o) { return Cell{.text = qs(o.op), .tooltip = qs(o.domain)}; }),
          over(coverage, rows, qtr("Nodes"), Kind::Number, [](O o) { return countCell(o.nodes.total()); }),
          over(coverage, rows, qtr("Unsupported"), Kind::Number,
               [](O o) { return countCell(o.nodes.unsupported, Tone::Danger); }),
          over(coverage, rows, qtr("Unknown"), Kind::Number,
               [](O o) { return countCell(o.nodes.unknown, Tone::Warning); }),
          over(coverage, rows, qtr("MACs"), Kind::Number,
               [](O o) { return Cell{.text = o.work > 0 ? qs(formatWork(o.work)) : "", .number = o.work}; }),
          over(coverage, rows, qtr("Nodes by verdict"), Kind::Wide,
               [](O o) { return Cell{.number = o.nodes.total()}; })};
}

QAbstractItemDelegate* operatorBars(std::function<CoveragePtr()> current, QObject* parent) {
  return new OperatorBars(std::move(current), parent);
}

}  // namespace ql
