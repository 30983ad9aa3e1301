#include <algorithm>

#include "core/analysis/coverage/node_facts.h"
#include "core/analysis/coverage/verdicts.h"

namespace ql {
namespace {

std::string unitRule() { return tr("It is judged as one unit with an operator that is not supported."); }

bool isCounted(const Node& node) {
  static const std::set<std::string_view> kNoOperators{"Constant", "Const",      "Placeholder",
                                                       "Variable", "VariableV2", "VarHandleOp"};
  if (node.domain == kOwnDomain) return false;
  return !node.domain.empty() || !kNoOperators.contains(node.op);
}

class Judge {
 public:
  Judge(const ModelFacts& facts, TargetCoverage& result)
      : facts_(facts), graph_(facts.model->graph()), target_(*result.target), result_(result) {}

  void run() {
    for (const Node& node : graph_.nodes)
      result_.support.push_back(isCounted(node) ? Support::Supported : Support::NotCounted);
    for (const auto& [node, rule, found, advice] : facts_.breaches) {
      result_.support[node] = Support::Unsupported;
      result_.blockers.push_back({node, Support::Unsupported, rule, found, advice});
    }
    const std::size_t breaches = result_.blockers.size();
    if (target_.ownExecutor) {
      for (const Refusal& refusal : facts_.model->plan->refusals()) {
        block({refusal.node, Support::Unsupported,
               tr("QuantLens must be able to run the node as it is written."), refusal.reason,
               tr("Export the model without it. The layers before it are measured all the same.")});
      }
      return;
    }
    for (const NodeId node : graph_.nodes.ids()) {
      throwIfCancelled();
      if (result_.support[node] == Support::Supported) judge(node);
    }
    shareFates();
    // Constants come early in a graph, but are mostly refused only along with their operator.
    std::ranges::stable_sort(std::span(result_.blockers).subspan(breaches), {},
                             [followed = unitRule()](const Blocker& b) {
                               return std::tuple(b.support == Support::Unknown, b.rule == followed, b.node);
                             });
  }

 private:
  /// No rewriting or quantizing helps a node that is there only because a shape is left open.
  std::string fixForShapeWork(NodeId id) const {
    const std::vector<ValueId>& outputs = graph_.nodes[id].outputs;
    if (target_.ownExecutor || outputs.empty() || outputs[0] == kNone || !facts_.fromShape[outputs[0]])
      return {};
    if (facts_.freeInputAxes.empty())
      return tr("It only computes a shape. Fold the model's constants, and it is gone.");
    return facts_.freeInputAxes == Ints{0}
               ? tr("It only computes a shape, because the batch is free. Export with a batch of 1, and it "
                    "is gone.")
               : tr("It only computes a shape. Export with fixed input shapes, and it is gone.");
  }

  void block(Blocker blocker) {
    if (std::string fix = fixForShapeWork(blocker.node); !fix.empty()) blocker.fix = std::move(fix);
    result_.support[blocker.node] = std::max(result_.support[blocker.node], blocker.support);
    result_.blockers.push_back(std::move(blocker));
  }

  void blockUnlisted(NodeId id, const std::string& op) {
    const auto fix = target_.fixes.find(op);
    if (fix == target_.fixes.end() && op.find(':') != std::string::npos &&
        target_.openDomains.contains(op.substr(0, op.find(':')))) {
      block({id, Support::Unknown, tr("The target's list of this domain's operators is not complete."), op,
             tr("Try the model on the target itself.")});
      return;
    }
    block({id, Support::Unsupported, tr("The operator must be on the target's list."), op,
           fix == target_.fixes.end() ? target_.unlistedFix : fix->second});
  }

  const std::vector<const TargetRule*>& rulesFor(const std::string& op) {
    const auto [entry, isNew] = rules_.try_emplace(op);
    for (std::size_t index = 0; isNew && index < target_.rules.size(); ++index) {
      if (target_.rules[index].appliesTo(op)) entry->second.push_back(&target_.rules[index]);
    }
    return entry->second;
  }

  void judge(NodeId id) {
    const Node& node = graph_.nodes[id];
    const NodeFacts facts(facts_, id);
    if (target_.folded && truthOf(evaluate(*target_.folded, facts)) == Truth::True) return;
    const std::string op = operatorKeyOf(node);
    if (target_.operators.contains(op)) {
      for (const TargetRule* rule : rulesFor(op)) apply(*rule, facts, id);
    } else if (facts_.model->file->functionCalledBy(node) == nullptr) {
      blockUnlisted(id, op);
    }
    judgeInside(id);
  }

  void apply(const TargetRule& rule, const NodeFacts& facts, NodeId id) {
    const Truth applies = rule.when ? truthOf(evaluate(*rule.when, facts)) : Truth::True;
    if (applies == Truth::False) return;
    const Truth holds = truthOf(evaluate(rule.require, facts));
    if (holds == Truth::True) return;
    const bool broken = holds == Truth::False && applies == Truth::True;
    block({id, broken ? Support::Unsupported : Support::Unknown, rule.rule,
           describeOperands(applies == Truth::Unknown ? *rule.when : rule.require, facts), rule.fix});
  }

  /// The operators in a node's subgraphs or function, however deep.
  std::set<std::string> operatorsInside(const Node& node) {
    std::vector<const Graph*> bodies;
    if (const ModelFunction* function = facts_.model->file->functionCalledBy(node))
      bodies.push_back(function->body.get());
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* body = std::get_if<std::shared_ptr<const Graph>>(&attribute))
        bodies.push_back(body->get());
    }
    std::set<std::string> all;
    for (const Graph* body : bodies) {
      if (!inside_.contains(body)) {
        std::set<std::string> ops;
        for (const Node& inner : body->nodes) {
          if (isCounted(inner) && facts_.model->file->functionCalledBy(inner) == nullptr)
            ops.insert(operatorKeyOf(inner));
          ops.merge(operatorsInside(inner));
        }
        inside_[body] = std::move(ops);
      }
      all.insert(inside_[body].begin(), inside_[body].end());
    }
    return all;
  }

  void judgeInside(NodeId id) {
    std::vector<std::string> unchecked;
    for (const std::string& op : operatorsInside(graph_.nodes[id])) {
      if (!target_.operators.contains(op)) {
        blockUnlisted(id, op);
      } else if (!rulesFor(op).empty()) {
        unchecked.push_back(op);
      }
    }
    if (unchecked.empty()) return;
    block({id, Support::Unknown, tr("Inside subgraphs and functions, only the operators' names are checked."),
           join(unchecked, ", "), tr("Try the model on the target itself.")});
  }

  /// A quantizer or activation that the target fuses into an operator goes wherever that goes.
  void shareFates() {
    ById<NodeId, NodeId> cause(graph_.nodes.size(), kNone);
    for (const NodeId id : cause.ids()) {
      if (result_.support[id] == Support::Unsupported) cause[id] = id;
    }
    const auto isMember = [&](NodeId id) {
      const std::string op = operatorKeyOf(graph_.nodes[id]);
      return target_.groupBefore.contains(op) || target_.groupAfter.contains(op);
    };
    const auto follow = [&](NodeId id, NodeId neighbour) {
      if (cause[id] != kNone || neighbour == kNone || cause[neighbour] == kNone || isMember(cause[neighbour]))
        return;
      cause[id] = cause[neighbour];
      block({id, Support::Unsupported, unitRule(), facts_.model->names.ofNode(cause[id]),
             tr("Fix that operator.")});
    };
    for (const NodeId id : cause.ids()) {
      const Node& node = graph_.nodes[id];
      if (!target_.groupAfter.contains(operatorKeyOf(node)) || node.inputs.empty() || node.inputs[0] == kNone)
        continue;
      follow(id, graph_.values[node.inputs[0]].producer);
    }
    for (const NodeId id : cause.ids().reversed()) {
      const Node& node = graph_.nodes[id];
      if (!target_.groupBefore.contains(operatorKeyOf(node)) || node.outputs.empty() ||
          node.outputs[0] == kNone)
        continue;
      const std::vector<NodeId>& readers = graph_.values[node.outputs[0]].consumers;
      if (!readers.empty() &&
          std::ranges::all_of(readers, [&](NodeId reader) { return cause[reader] != kNone; }))
        follow(id, readers.front());
    }
  }

  const ModelFacts& facts_;
  const Graph& graph_;
  const Target& target_;
  TargetCoverage& result_;
  std::map<std::string, std::vector<const TargetRule*>> rules_;
  std::map<const Graph*, std::set<std::string>> inside_;
};

}  // namespace

void judgeNodes(const ModelFacts& facts, TargetCoverage& result) { Judge(facts, result).run(); }

}  // namespace ql
