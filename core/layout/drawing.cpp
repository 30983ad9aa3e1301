#include "core/layout/drawing.h"

#include <algorithm>

#include "core/base/progress.h"
#include "core/layout/rows.h"
#include "core/layout/scopes.h"

namespace ql::layout {
namespace {

constexpr std::size_t kMostSegments = 5;
constexpr std::size_t kMostBadges = 3;

bool isAnyOf(std::string_view op, std::initializer_list<std::string_view> candidates) {
  return std::ranges::find(candidates, op) != candidates.end();
}

// What converters and quantizers merge into the operator before it, given that its other inputs are constant.
bool isAbsorbable(std::string_view op) {
  return isAnyOf(
      op, {"Relu", "Relu6", "Clip", "RELU", "RELU6", "RELU_N1_TO_1", "BiasAdd", "Add", "AddV2", "ADD", "Mul",
           "MUL", "Cast", "BatchNormalization", "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"});
}

std::vector<std::string> fusedOperationsOf(const Node& node) {
  for (const char* key : {"fused_activation_function", "activation", "fused_ops"}) {
    const auto found = node.attributes.find(key);
    if (found == node.attributes.end()) continue;
    if (const auto* one = std::get_if<std::string>(&found->second); one && !one->empty() && *one != "NONE")
      return {*one};
    if (const auto* several = std::get_if<std::vector<std::string>>(&found->second))
      return {several->begin(),
              several->begin() + std::min(std::ssize(*several), std::ptrdiff_t{kMostSegments})};
  }
  return {};
}

class Drawer {
 public:
  Drawer(Drawing& drawing, Spelling spelling)
      : drawing_(drawing),
        graph_(*drawing.graph),
        folded_(spelling == Spelling::Folded),
        rows_(drawing, spelling),
        origins_(graph_.values.size()),
        isOutput_(graph_.values.size()),
        attachedTo_(graph_.values.size(), kNone),
        spelledBy_(graph_.nodes.size(), kNone),
        roundsInputOf_(graph_.nodes.size(), kNone) {
    drawing.cardOfNode.assign(graph_.nodes.size(), kNone);
    for (const ValueId output : graph_.outputs) isOutput_[output] = true;
    if (drawing.isMainGraph()) locateQuantizers();
  }

  void run() {
    for (const ValueId value : graph_.values.ids()) {
      if (graph_.values[value].constant) origins_[value].flow = Flow::Constant;
    }
    for (const auto* ends : {&graph_.inputs, &graph_.captures}) {
      for (const ValueId input : *ends) {
        if (origins_[input].flow == Flow::Data) setOrigin(input, addEnd(Card::Kind::Input, input));
      }
    }
    for (const NodeId node : graph_.nodes.ids()) {
      if (node.index() % 4096 == 0) throwIfCancelled();
      drawNode(node);
    }
    for (const ValueId output : graph_.outputs) connect(output, addEnd(Card::Kind::Output, output));
    assignHiddenNodes();
    hoistSharedBadges();
  }

 private:
  enum class Flow : std::uint8_t {
    Data,
    Constant,
    Parameter,  ///< A scale or zero point that a folded quantizer chose at run time.
  };
  struct Origin {
    Flow flow = Flow::Data;
    int card = kNone;
    std::vector<Badge> badges;
  };

  void locateQuantizers() {
    const std::vector<Quantizer>& quantizers = drawing_.model->quantizers;
    for (int index = 0; index < quantizers.size(); ++index) {
      const Quantizer& quantizer = quantizers[index];
      // Weights too can be dequantized on an edge: after rows were looked up in them.
      if (folded_) {
        for (const NodeId node : quantizer.nodes) spelledBy_[node] = index;
      }
      if (quantizer.subject != Quantized::Activation) continue;
      if (quantizer.insideOperator && quantizer.nodes.empty()) {
        for (const NodeId reader : quantizer.readers) roundsInputOf_[reader] = index;
      } else if (quantizer.tensor != kNone && (folded_ || quantizer.nodes.empty())) {
        attachedTo_[quantizer.tensor] = index;
      }
    }
  }

  void addBadge(std::vector<Badge>& badges, int quantizer) const {
    if (quantizer == kNone || std::ranges::count(badges, quantizer, &Badge::quantizer) > 0) return;
    if (badges.size() == kMostBadges) badges.erase(badges.begin());
    badges.push_back({quantizer, drawing_.model->quantizers[quantizer].badge()});
  }

  void setOrigin(ValueId value, int card) {
    origins_[value].card = card;
    addBadge(origins_[value].badges, attachedTo_[value]);
  }

  int addCard(Card card) {
    drawing_.cards.push_back(std::move(card));
    return static_cast<int>(drawing_.cards.size()) - 1;
  }

  int addEnd(Card::Kind kind, ValueId value) {
    return addCard(
        {.kind = kind,
         .value = value,
         .title = kind == Card::Kind::Input ? tr("Input") : tr("Output"),
         .name = drawing_.isMainGraph() ? drawing_.model->names.ofValue(value) : graph_.values[value].name,
         .family = Family::Control});
  }

  void connect(ValueId value, int card, int furtherQuantizer = kNone) {
    const Origin& origin = origins_[value];
    if (origin.card == kNone || origin.card == card) return;
    drawing_.edges.push_back({origin.card, card, origin.badges});
    addBadge(drawing_.edges.back().badges, furtherQuantizer);
  }

  std::vector<ValueId> inputsThatAre(const Node& node, Flow flow) const {
    std::vector<ValueId> found;
    for (const auto* inputs : {&node.inputs, &node.implicitInputs}) {
      for (const ValueId input : *inputs) {
        if (input != kNone && origins_[input].flow == flow) found.push_back(input);
      }
    }
    return found;
  }

  void setFlow(const Node& node, Flow flow) {
    for (const ValueId output : node.outputs) {
      if (output != kNone) origins_[output].flow = flow;
    }
  }

  bool feedsOnlyNodes(const Node& node) const {
    bool feeds = false;
    for (const ValueId output : node.outputs) {
      if (output == kNone) continue;
      if (isOutput_[output]) return false;
      feeds = feeds || !graph_.values[output].consumers.empty();
    }
    return feeds;
  }

  void drawNode(NodeId id) {
    const Node& node = graph_.nodes[id];
    const ValueId result = node.outputs.empty() ? kNone : node.outputs[0];
    if (result != kNone && origins_[result].card != kNone) {  // A placeholder, which is drawn as an input.
      drawing_.cardOfNode[id] = origins_[result].card;
      return;
    }
    if (holdsConstant(graph_, node)) return setFlow(node, Flow::Constant);

    const std::vector<ValueId> data = inputsThatAre(node, Flow::Data);
    if (folded_ && data.empty() && !node.inputs.empty() && !node.op.starts_with("Random") &&
        feedsOnlyNodes(node) && subgraphsOf(*drawing_.model->file, node).empty())
      return setFlow(node, inputsThatAre(node, Flow::Parameter).empty() ? Flow::Constant : Flow::Parameter);
    if (spelledBy_[id] != kNone && !data.empty() && result != kNone) return foldIntoEdge(id, data[0]);

    const int card =
        data.size() == 1 && joinsCardOf(node, data[0]) ? addSegment(id, data[0]) : addOperator(id, data);
    drawing_.cardOfNode[id] = card;
    drawing_.cards[card].value = result;
    for (std::string& op : fusedOperationsOf(node))
      drawing_.cards[card].segments.push_back({id, std::move(op)});
    for (const ValueId output : node.outputs) {
      if (output != kNone) setOrigin(output, card);
    }
  }

  void foldIntoEdge(NodeId id, ValueId source) {
    const Node& node = graph_.nodes[id];
    setFlow(node, Flow::Parameter);
    Origin& origin = origins_[node.outputs[0]] = origins_[source];
    addBadge(origin.badges, spelledBy_[id]);
    drawing_.cardOfNode[id] = origin.card;
  }

  bool joinsCardOf(const Node& node, ValueId input) const {
    const Origin& origin = origins_[input];
    if (!folded_ || origin.card == kNone || !origin.badges.empty() || !isAbsorbable(node.op)) return false;
    const Card& card = drawing_.cards[origin.card];
    if (card.kind != Card::Kind::Operator || card.value != input || card.segments.size() >= kMostSegments ||
        isOutput_[input] || graph_.values[input].consumers.size() != 1)
      return false;
    return card.family == Family::Layer ||
           (familyOf(node.op) == Family::Activation &&
            (card.family == Family::Arithmetic || card.family == Family::Normalization));
  }

  int addSegment(NodeId id, ValueId input) {
    Card& card = drawing_.cards[origins_[input].card];
    card.segments.push_back({id, graph_.nodes[id].op});
    rows_.addQuantized(card, id, inputsThatAre(graph_.nodes[id], Flow::Constant));
    return origins_[input].card;
  }

  // Many names end in their operator, which the card's header already says.
  std::string nameOf(NodeId id) const {
    std::string name = drawing_.isMainGraph() ? drawing_.model->names.ofNode(id) : graph_.labelOf(id);
    const std::string ending = "/" + graph_.nodes[id].op;
    if (name.size() > ending.size() && name.ends_with(ending)) name.resize(name.size() - ending.size());
    return name;
  }

  int addOperator(NodeId id, const std::vector<ValueId>& data) {
    const Node& node = graph_.nodes[id];
    const int card = addCard({.node = id,
                              .title = node.op,
                              .name = nameOf(id),
                              .family = familyOf(node.op),
                              .rows = rows_.of(id, inputsThatAre(node, Flow::Constant)),
                              .hasSubgraphs = !subgraphsOf(*drawing_.model->file, node).empty()});
    for (const ValueId& input : data)
      connect(input, card, &input == data.data() ? roundsInputOf_[id] : kNone);
    return card;
  }

  // Nodes that became rows belong to the card of their first reader.
  void assignHiddenNodes() {
    for (const NodeId node : graph_.nodes.ids().reversed()) {
      int& card = drawing_.cardOfNode[node];
      for (const ValueId output : graph_.nodes[node].outputs) {
        if (output == kNone) continue;
        for (const NodeId reader : graph_.values[output].consumers) {
          if (card == kNone) card = drawing_.cardOfNode[reader];
        }
      }
    }
  }

  void hoistSharedBadges() {
    std::vector<bool> seen(drawing_.cards.size());
    for (const Edge& edge : drawing_.edges) {
      std::vector<Badge>& shared = drawing_.cards[edge.from].badges;
      if (!seen[edge.from]) shared = edge.badges;
      seen[edge.from] = true;
      shared.erase(std::ranges::mismatch(shared, edge.badges).in1, shared.end());
    }
    for (Edge& edge : drawing_.edges)
      edge.badges.erase(edge.badges.begin(),
                        edge.badges.begin() + std::ssize(drawing_.cards[edge.from].badges));
  }

  Drawing& drawing_;
  const Graph& graph_;
  bool folded_;
  RowMaker rows_;
  ById<ValueId, Origin> origins_;
  ById<ValueId, bool> isOutput_;
  ById<ValueId, int> attachedTo_;
  // Quantizers.
  ById<NodeId, int> spelledBy_;
  ById<NodeId, int> roundsInputOf_;
};

}  // namespace

int Drawing::cardOfValue(ValueId value) const {
  if (const NodeId producer = graph->values[value].producer; producer != kNone) return cardOfNode[producer];
  const auto end = std::ranges::find(cards, value, &Card::value);
  if (end != cards.end()) return static_cast<int>(end - cards.begin());
  const std::vector<NodeId>& readers = graph->values[value].consumers;
  return readers.empty() ? kNone : cardOfNode[readers[0]];
}

bool Drawing::liesIn(int inner, int outer) const {
  while (inner > outer) inner = scopes[inner].parent;
  return inner == outer;
}

Drawing drawModel(ModelPtr model, Spelling spelling, std::shared_ptr<const Graph> subgraph) {
  Drawing drawing;
  drawing.graph = std::move(subgraph);
  if (!drawing.graph) drawing.graph = model->file->graph;
  drawing.model = std::move(model);
  Drawer(drawing, spelling).run();
  assignScopes(drawing);
  return drawing;
}

std::vector<Subgraph> subgraphsOf(const Model& model, const Node& node) {
  std::vector<Subgraph> subgraphs;
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<const Graph>>(&attribute); graph && *graph)
      subgraphs.push_back({name, *graph});
  }
  if (const ModelFunction* function = model.functionCalledBy(node))
    subgraphs.push_back({node.op, function->body});
  return subgraphs;
}

bool holdsConstant(const Graph& graph, const Node& node) {
  if (!node.inputs.empty() || node.outputs.empty() || node.outputs[0] == kNone) return false;
  return graph.values[node.outputs[0]].constant ||
         isAnyOf(node.op, {"Constant", "Const", "Variable", "VariableV2", "VarHandleOp"});
}

}  // namespace ql::layout
