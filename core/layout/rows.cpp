#include "core/layout/rows.h"

#include <algorithm>

namespace ql::layout {
namespace {

constexpr std::size_t kMostRows = 5;

const Tensor* tensorIn(const Attribute& attribute) {
  const Tensor* tensor = std::get_if<Tensor>(&attribute);
  return tensor && *tensor ? tensor : nullptr;
}

// The end of a name, which tells "gamma" from "beta".
std::string lastPartOf(const std::string& name) {
  const std::size_t cut = name.find_last_of("/.");
  return cut == std::string::npos || cut + 1 == name.size() ? name : name.substr(cut + 1);
}

std::string contentOf(const Tensor& tensor) {
  if (tensor.size() == 1) return fmt::format("= {:.4g}", tensor.at(0));
  const bool isIndexList = tensor.rank() == 1 && tensor.size() <= 5 &&
                           (tensor.type() == DType::Int64 || tensor.type() == DType::Int32);
  return isIndexList ? formatAttribute(tensor.toInts()) : formatShape(tensor.shape());
}

}  // namespace

RowMaker::RowMaker(const Drawing& drawing, Spelling spelling)
    : drawing_(drawing),
      graph_(*drawing.graph),
      folded_(spelling == Spelling::Folded),
      sources_(graph_.values.size()),
      isParameter_(graph_.values.size()) {
  if (drawing.isMainGraph()) locateQuantizers();
  traceSources();
}

void RowMaker::locateQuantizers() {
  const OpenModel& model = *drawing_.model;
  for (int index = 0; index < model.quantizers.size(); ++index) {
    const Quantizer& quantizer = model.quantizers[index];
    if (quantizer.subject == Quantized::Activation || (!folded_ && !quantizer.nodes.empty())) continue;
    if (quantizer.tensor != kNone) sources_[quantizer.tensor].quantizer = index;
    for (const NodeId reader : quantizer.readers) readBy_.emplace(reader, index);
  }
  if (!folded_) return;
  for (const Step& step : model.plan->steps()) {
    if (!rounds(step.meaning.role) && step.meaning.role != Role::Dequantize) continue;
    for (std::size_t input = 1; input < step.inputs.size(); ++input) {
      const ValueId value = model.plan->valueAt(step.inputs[input]);
      if (value != kNone) isParameter_[value] = true;
    }
  }
}

void RowMaker::traceSources() {
  for (const ValueId value : graph_.values.ids()) {
    if (!graph_.values[value].constant) continue;
    sources_[value].tensor = &graph_.values[value].constant;
    sources_[value].value = value;
  }
  for (const Node& node : graph_.nodes) {
    Source largest;
    const auto consider = [&](const Source& source) {
      if (source.tensor && (!largest.tensor || source.tensor->size() > largest.tensor->size()))
        largest = source;
    };
    for (const ValueId input : node.inputs) {
      if (input != kNone) consider(sources_[input]);
    }
    for (const auto& [name, attribute] : node.attributes) consider({.tensor = tensorIn(attribute)});
    for (const ValueId output : node.outputs) {
      if (output == kNone || sources_[output].tensor) continue;
      const int own = sources_[output].quantizer;
      sources_[output] = largest;
      if (own != kNone) sources_[output].quantizer = own;
    }
  }
}

Row RowMaker::rowOf(const Node& reader, const Source& source, const std::string& name, ValueId value) const {
  const Value* const read = value == kNone ? nullptr : &graph_.values[value];
  const bool stored = !read || read->producer == kNone || holdsConstant(graph_, graph_.nodes[read->producer]);
  const bool weighs = familyOf(reader.op) == Family::Layer;
  Row row{.label = lastPartOf(name)};
  std::size_t rank = 0;
  if (source.tensor && stored && !weighs && source.quantizer == kNone) {
    row.text = contentOf(*source.tensor);
    row.showsNumber = source.tensor->size() == 1;
  } else if (read && read->shape) {
    row.text = formatShape(*read->shape);
    rank = read->shape->size();
  } else if (source.tensor) {
    row.text = formatShape(source.tensor->shape());
    rank = source.tensor->rank();
  }

  if (source.quantizer != kNone) {
    const Quantizer& quantizer = drawing_.model->quantizers[source.quantizer];
    row.badge = Badge{source.quantizer, quantizer.badge()};
    row.label = quantizer.subject == Quantized::Bias ? "B" : "W";
  } else if (weighs && folded_ && rank > 0 && source.tensor && isFloat(source.tensor->type())) {
    row.label = rank > 1 ? "W" : "B";
  }
  return row;
}

std::vector<Row> RowMaker::of(NodeId id, const std::vector<ValueId>& constants) const {
  const Node& node = graph_.nodes[id];
  std::vector<Row> rows;
  for (const ValueId value : constants) {
    if (isParameter_[value]) continue;
    const ValueId named = sources_[value].value == kNone ? value : sources_[value].value;
    rows.push_back(rowOf(node, sources_[value], graph_.values[named].name, value));
  }
  for (const auto& [name, attribute] : node.attributes) {
    if (tensorIn(attribute)) rows.push_back(rowOf(node, {.tensor = tensorIn(attribute)}, name, kNone));
  }
  std::ranges::stable_partition(rows, [](const Row& row) { return row.label == "W"; });

  for (auto [entry, end] = readBy_.equal_range(id); entry != end; ++entry) {
    const Quantizer& quantizer = drawing_.model->quantizers[entry->second];
    const auto row = std::ranges::find(rows, quantizer.subject == Quantized::Bias ? "B" : "W", &Row::label);
    if (row != rows.end() && !row->badge) row->badge = Badge{entry->second, quantizer.badge()};
  }
  if (rows.size() > kMostRows) {
    rows[kMostRows - 1] = {.label = tr("{} more", rows.size() - kMostRows + 1)};
    rows.resize(kMostRows);
  }
  return rows;
}

void RowMaker::addQuantized(Card& card, NodeId segment, const std::vector<ValueId>& constants) const {
  for (Row& row : of(segment, constants)) {
    if (row.badge) card.rows.push_back(std::move(row));
  }
}

}  // namespace ql::layout
