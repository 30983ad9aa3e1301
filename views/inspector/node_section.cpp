#include <QPushButton>

#include <algorithm>

#include "core/report/tables/tables.h"
#include "views/inspector/sections.h"
#include "views/theme/figures.h"

namespace ql {
namespace {

/// A node may have thousands of inputs or attributes, and each line here is made of widgets.
constexpr int kMostLines = 40;

void addRest(Facts* facts, std::size_t count) {
  if (count > kMostLines) facts->add({}, qtr("and {} more", count - kMostLines));
}

QString typeAndShape(const Value& value, std::optional<DType> seenType = {},
                     const std::optional<Shape>& seenShape = {}) {
  if (value.constant)
    return qs(nameOf(value.constant.type())) + ' ' + qs(formatShape(value.constant.shape()));
  QStringList parts;
  if (const auto type = value.type ? value.type : seenType) parts << qs(nameOf(*type));
  if (seenShape || value.shape) parts << qs(seenShape ? formatShape(*seenShape) : formatShape(*value.shape));
  return parts.join(' ');
}

void addValues(QVBoxLayout* body, Workspace& workspace, const QString& title,
               const std::vector<ValueId>& values) {
  if (values.empty()) return;
  const Side side = workspace.selection.place().side;
  const OpenModel& model = *workspace.documents.model(side);
  const auto& comparison = workspace.documents.comparison();
  addHeading(body, title);
  for (const ValueId id : std::span(values).first(std::min<std::size_t>(values.size(), kMostLines))) {
    if (id == kNone) {
      body->addWidget(shortLabel(qtr("left out"), TextRole::Muted));
      continue;
    }
    const Value& value = model.graph().values[id];
    const QString type = comparison
                             ? typeAndShape(value, comparison->types[side][id], comparison->shapes[side][id])
                             : typeAndShape(value);
    QPushButton* link = nameLink(qs(model.names.ofValue(id)),
                                 [&workspace, side, id] { workspace.selection.selectValue(side, id); });
    link->setToolTip(plainTooltip(qs(value.name)));
    body->addLayout(column({link, new ElidedLabel(type, TextRole::Caption)}, 0));
  }
  if (values.size() > kMostLines)
    body->addWidget(shortLabel(qtr("and {} more", values.size() - kMostLines), TextRole::Muted));
}

template <class Map, class Format>
void addEntries(QVBoxLayout* body, const QString& title, const Map& entries, Format format) {
  if (entries.empty()) return;
  addHeading(body, title);
  auto* facts = new Facts;
  int lines = 0;
  for (const auto& [name, entry] : entries) {
    if (++lines <= kMostLines) facts->add(qs(name), QStringList{qs(format(entry)).left(400)});
  }
  addRest(facts, entries.size());
  body->addWidget(facts);
}

void addReaders(QVBoxLayout* body, Workspace& workspace, const OpenModel& model, const Place& place) {
  const std::vector<NodeId>& readers = model.graph().values[place.value].consumers;
  if (readers.empty()) return;
  addHeading(body, qtr("Read by"));
  auto* facts = new Facts;
  for (const NodeId reader : std::span(readers).first(std::min<std::size_t>(readers.size(), kMostLines))) {
    const auto select = [&workspace, side = place.side, reader] {
      workspace.selection.selectNode(side, reader);
    };
    facts->add(qs(model.graph().nodes[reader].op), nameLink(qs(model.names.ofNode(reader)), select));
  }
  addRest(facts, readers.size());
  body->addWidget(facts);
}

}  // namespace

void addHeading(QVBoxLayout* body, const QString& title) {
  if (body->count() > 0) body->addSpacing(6);
  body->addWidget(new ElidedLabel(title, TextRole::Strong));
}

QWidget* modelFacts(const OpenModel& model) {
  constexpr std::size_t kMostEnds = 4;
  const Graph& graph = model.graph();
  auto* facts = new Facts;
  facts->add(qtr("Format"), qs(nameOf(model.file->format)));
  facts->add(qtr("Written by"), qs(model.file->producer));
  facts->add(qtr("Size"), qs(formatBytes(model.file->fileBytes)));
  facts->add(qtr("Nodes"), qs(formatCount(std::ssize(graph.nodes))));
  facts->add(qtr("Quantizers"), qs(formatCount(std::ssize(model.quantizers))));
  for (const auto& [title, ends] :
       {std::pair(qtr("Input"), &graph.inputs), std::pair(qtr("Output"), &graph.outputs)}) {
    for (const ValueId end : std::span(*ends).first(std::min(ends->size(), kMostEnds))) {
      auto* both = new QWidget;
      both->setLayout(column({new ElidedLabel(qs(model.names.ofValue(end)))}, 0));
      const QString type = typeAndShape(graph.values[end]);
      if (!type.isEmpty()) both->layout()->addWidget(new ElidedLabel(type, TextRole::Caption));
      facts->add(title, both);
    }
    if (ends->size() > kMostEnds) facts->add({}, qtr("and {} more", ends->size() - kMostEnds));
  }
  return facts;
}

SelectedQuantizer selectedQuantizer(const Workspace& workspace) {
  const Place& place = workspace.selection.place();
  if (!place) return {};
  const std::vector<Quantizer>& all = workspace.documents.model(place.side)->quantizers;
  auto found = std::ranges::find(all, place.value, &Quantizer::tensor);
  if (found == all.end() || place.value == kNone) {
    found = std::ranges::find_if(
        all, [&](const Quantizer& quantizer) { return std::ranges::count(quantizer.nodes, place.node) > 0; });
  }
  if (found != all.end()) return {place.side, static_cast<int>(found - all.begin())};
  if (workspace.selection.layer() == kNone) return {};
  return {Side::Quantized, workspace.documents.comparison()->layers[workspace.selection.layer()].quantizer};
}

void addQuantizer(QVBoxLayout* body, Workspace& workspace) {
  const auto [side, index] = selectedQuantizer(workspace);
  if (index == kNone) return;
  const Quantizer& quantizer = workspace.documents.model(side)->quantizers[index];
  QHBoxLayout* heading =
      row({shortLabel(qtr("Quantizer"), TextRole::Strong), pill(qs(quantizer.badge())), nullptr});
  if (body->count() > 0) body->addSpacing(6);
  if (workspace.documents.comparison() && side == Side::Quantized && quantizer.subject != Quantized::Bias) {
    heading->addWidget(linkButton(qtr("What if…"), [&workspace] { workspace.showPage("what-if"); }));
  }
  body->addLayout(heading);
  QLabel* formula = plainLabel(qs(quantizer.formula()), TextRole::Code);
  formula->setObjectName("formula");
  body->addWidget(formula);
  auto* facts = new Facts;
  if (quantizer.quantization.scale) facts->add(qtr("Range"), qs(rangeText(quantizer)));
  if (workspace.selection.layer() != kNone) {
    const LayerResult& layer = workspace.documents.comparison()->layers[workspace.selection.layer()];
    const bool measured = side == Side::Quantized && layer.quantizer == index;
    if (measured && !std::isnan(layer.saturatedShare))
      facts->add(qtr("Saturated"), qs(formatShare(layer.saturatedShare)));
    if (measured && layer.levels > 0) {
      facts->add(qtr("Levels used"),
                 qtr("{} of {}", qs(formatCount(layer.levelsUsed)), qs(formatCount(layer.levels))));
    }
  }
  body->addWidget(facts);
}

void addNode(QVBoxLayout* body, Workspace& workspace) {
  const Place place = workspace.selection.place();
  const OpenModel& model = *workspace.documents.model(place.side);
  if (workspace.selection.layer() == kNone) addQuantizer(body, workspace);
  if (place.node == kNone) {
    addValues(body, workspace, qtr("Tensor"), {place.value});
  } else {
    const Node& node = model.graph().nodes[place.node];
    addHeading(body, qtr("Node"));
    auto* facts = new Facts;
    facts->add(qtr("Name"), qs(node.name));
    facts->add(qtr("Operator"), qs(node.op));
    facts->add(qtr("Domain"), qs(node.domain));
    body->addWidget(facts);
    addEntries(body, qtr("Attributes"), node.attributes, formatAttribute);
    addValues(body, workspace, qtr("Inputs"), node.inputs);
    addValues(body, workspace, qtr("Outputs"), node.outputs);
  }
  if (place.value != kNone) addReaders(body, workspace, model, place);
  if (place.node != kNone)
    addEntries(body, qtr("Metadata"), model.graph().nodes[place.node].metadata, std::identity());
}

}  // namespace ql
