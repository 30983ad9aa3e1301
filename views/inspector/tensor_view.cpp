#include <QComboBox>
#include <QPushButton>

#include <algorithm>
#include <numeric>

#include "core/formats/samples/npy.h"
#include "core/stats/tensor_summary.h"
#include "core/tensor/convert.h"
#include "views/charts/plots.h"
#include "views/inspector/sections.h"
#include "views/theme/figures.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/table_view.h"

namespace ql {
namespace {

constexpr std::int64_t kMostValuesListed = 20000;
constexpr std::size_t kMostConstants = 32;

QString exactText(const Tensor& tensor, std::int64_t offset) {
  if (tensor.type() == DType::Int64) return QString::number(tensor.values<std::int64_t>()[offset]);
  if (tensor.type() == DType::UInt64) return QString::number(tensor.values<std::uint64_t>()[offset]);
  const bool wide = !isFloat(tensor.type()) || tensor.type() == DType::Float64;
  return QString::number(tensor.at(offset), 'g', wide ? 16 : 7);
}

TableView* valuesOf(const Tensor& tensor) {
  const auto index = [tensor](int row) {
    Cell cell(formatIndex(indexAt(row, tensor.shape())).toStdString());
    cell.order = row;
    return cell;
  };
  const auto value = [tensor](int row) {
    return Cell(tensor.at(row)).shownAs(exactText(tensor, row).toStdString());
  };
  Table values{.items = std::vector<int>(std::min(tensor.size(), kMostValuesListed)),
               .columns = {{"index", tr("Index"), Unit::Name, Detail::Brief, index},
                           {"value", tr("Value"), Unit::Number, Detail::Brief, value}}};
  std::iota(values.items.begin(), values.items.end(), 0);
  auto* table = new TableView(qtr("Values"));
  table->setObjectName("tensorValues");
  table->setContent(std::move(values));
  table->fitHeightTo(10);
  return table;
}

class TensorView : public QWidget {
 public:
  TensorView(Workspace& workspace, ModelPtr model, std::vector<ValueId> constants)
      : workspace_(workspace),
        model_(std::move(model)),
        constants_(std::move(constants)),
        choice_(new QComboBox),
        body_(column()) {
    choice_->setAccessibleName(qtr("Tensor"));
    choice_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    for (const ValueId value : constants_) {
      choice_->addItem(fontMetrics().elidedText(qs(model_->names.ofValue(value)), Qt::ElideMiddle, 240));
    }
    connect(choice_, &QComboBox::currentIndexChanged, this, [this] { read(); });
    QVBoxLayout* layout = column({choice_});
    layout->addLayout(body_);
    setLayout(layout);
  }

 private:
  void showEvent(QShowEvent* /*event*/) override {
    if (body_->count() == 0) read();
  }

  void read() {
    clearLayout(body_);
    const ValueId value = constants_[choice_->currentIndex()];
    const auto work = [model = model_, value](Job& /*job*/) {
      const Value& stored = model->graph().values[value];
      require(stored.unusable.empty(), "{}", stored.unusable);
      Tensor tensor = stored.constant ? stored.constant : model->plan->constant(value);
      if (tensor.packedRows() != nullptr) tensor = cast(tensor, tensor.type());
      return std::pair(tensor, summarize(tensor));
    };
    workspace_.jobs.start(
        this, "read", qtr("Reading a tensor"), work,
        [this, value](const auto& result) {
          present(model_->graph().values[value], result.first, result.second);
        },
        [this](const QString& message) { body_->addWidget(plainLabel(message, TextRole::Muted)); });
  }

  void present(const Value& value, const Tensor& tensor, const TensorSummary& summary) {
    auto* facts = new Facts;
    facts->setObjectName("tensorFacts");
    facts->add(qtr("Type"), qs(nameOf(tensor.type())));
    facts->add(qtr("Shape"), qs(formatShape(tensor.shape())));
    if (!value.constant && value.producer != kNone)
      facts->add(qtr("Computed by"), qs(model_->graph().nodes[value.producer].op));
    facts->add(qtr("Range"),
               qtr("{} to {}", qs(formatNumber(summary.lowest)), qs(formatNumber(summary.highest))));
    facts->add(qtr("Mean"), qs(formatNumber(summary.mean)));
    facts->add(qtr("Deviation"), qs(formatNumber(summary.deviation)));
    facts->add(qtr("Zeros"), qtr("{} of {}", qs(formatCount(summary.zeros)), qs(formatCount(tensor.size()))));
    if (summary.nonFinite > 0) facts->add(qtr("Not finite"), qs(formatCount(summary.nonFinite)));
    body_->addWidget(facts);
    for (const Quantizer& quantizer : model_->quantizers) {
      if (quantizer.tensor == constants_[choice_->currentIndex()])
        body_->addWidget(plainLabel(qs(quantizer.formula()), TextRole::Code));
    }
    if (summary.lowest < summary.highest) {
      auto* chart = new Chart(histogramPlot(qtr("Histogram"), {{.histogram = summary.histogram}}));
      chart->setObjectName("tensorHistogram");
      body_->addWidget(chart);
    }
    const auto save = [this, tensor, name = qs(value.name).right(80)] {
      askToSave(workspace_, this, qtr("Save the tensor"), name + ".npy",
                [tensor] { return encodeNpy(tensor); });
    };
    body_->addLayout(
        row({shortLabel(qtr("Values"), TextRole::Strong), nullptr, linkButton(qtr("Save as .npy…"), save)}));
    if (tensor.size() > kMostValuesListed) {
      body_->addWidget(plainLabel(
          qtr("The first {} are listed. Save the tensor to get all.", qs(formatCount(kMostValuesListed))),
          TextRole::Caption));
    }
    body_->addWidget(valuesOf(tensor));
  }

  Workspace& workspace_;
  ModelPtr model_;
  std::vector<ValueId> constants_;
  QComboBox* choice_;
  QVBoxLayout* body_;
};

}  // namespace

std::vector<ValueId> selectedConstants(const Workspace& workspace) {
  const Place& place = workspace.selection.place();
  const OpenModel& model = *workspace.documents.model(place.side);
  const Graph& graph = model.graph();
  std::vector<ValueId> found;
  const auto add = [&](ValueId value) {
    if (value == kNone || found.size() == kMostConstants || std::ranges::count(found, value) > 0) return;
    if (graph.values[value].constant || model.plan->isConstant(value)) found.push_back(value);
  };
  add(place.value);
  if (place.node != kNone) std::ranges::for_each(graph.nodes[place.node].inputs, add);
  if (const int layer = workspace.selection.layer(); layer != kNone) {
    const NodeId main = workspace.documents.comparison()->layers[layer].mainNode[place.side];
    if (main != kNone) std::ranges::for_each(graph.nodes[main].inputs, add);
  }
  // Lists of scales and zero points would otherwise come before the weights, in operators that take them.
  std::ranges::stable_sort(found, std::greater(), [&](ValueId value) {
    const Tensor& stored = graph.values[value].constant;
    return !stored || stored.rank() > 1;
  });
  for (const ValueId value : std::vector(found)) {
    const NodeId producer = graph.values[value].producer;
    if (producer != kNone) std::ranges::for_each(graph.nodes[producer].inputs, add);
  }
  return found;
}

QWidget* makeTensorView(Workspace& workspace, const ModelPtr& model, const std::vector<ValueId>& constants) {
  return new TensorView(workspace, model, constants);
}

}  // namespace ql
