#include "core/layout/dot.h"

#include <gvc.h>

#include <array>
#include <cmath>
#include <memory>
#include <mutex>
#include <numeric>

#include "core/base/error.h"

#ifdef QUANTLENS_LINKS_DOT
extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;
#endif

namespace ql::layout {
namespace {

GVC_t* makeContext() {
#ifdef QUANTLENS_LINKS_DOT
  // Graphviz would look for its plugins where the machine that built it had them.
  static const std::array<lt_symlist_t, 2> kPlugins{
      {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library}, {}}};
  return gvContextPlugins(kPlugins.data(), 0);
#else
  return gvContext();
#endif
}

// Graphviz does not change its strings, but declares them without const.
char* text(const char* literal) { return const_cast<char*>(literal); }

// Without a decimal point, so that it reads the same in every locale.
std::string inches(double points) { return fmt::format("{}e-4", std::lround(points / 72 * 1e4)); }

// One member of the highest rank from each part that no tie joins to another.
std::vector<int> topsOfComponents(const RankedGraph& graph) {
  std::vector<int> leader(graph.members.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](int member) {
    while (leader[member] != member) member = leader[member] = leader[leader[member]];
    return member;
  };
  for (const RankedGraph::Tie& tie : graph.ties) {
    int top = find(tie.upper);
    int other = find(tie.lower);
    if (graph.members[other].rank < graph.members[top].rank) std::swap(top, other);
    leader[other] = top;
  }
  std::vector<int> tops;
  for (int member = 0; member < leader.size(); ++member) {
    if (leader[member] == member) tops.push_back(member);
  }
  return tops;
}

}  // namespace

std::vector<double> placeWithDot(const RankedGraph& graph, double gap) {
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  static GVC_t* const context = makeContext();

  const std::unique_ptr<Agraph_t, decltype(&agclose)> owner(agopen(text("g"), Agdirected, nullptr), agclose);
  Agraph_t* const dot = owner.get();
  agattr(dot, AGRAPH, text("splines"), text("none"));
  agattr(dot, AGRAPH, text("nodesep"), inches(gap).data());
  agattr(dot, AGNODE, text("shape"), text("box"));
  agattr(dot, AGNODE, text("label"), text(""));
  agattr(dot, AGNODE, text("fixedsize"), text("true"));
  Agsym_t* const width = agattr(dot, AGNODE, text("width"), inches(1).data());
  Agsym_t* const weight = agattr(dot, AGEDGE, text("weight"), text("1"));
  Agsym_t* const length = agattr(dot, AGEDGE, text("minlen"), text("1"));

  std::vector<Agnode_t*> nodes;
  for (const RankedGraph::Member& member : graph.members) {
    nodes.push_back(agnode(dot, std::to_string(nodes.size()).data(), 1));
    agxset(nodes.back(), width, inches(member.width).data());
  }
  for (const RankedGraph::Tie& tie : graph.ties)
    agxset(agedge(dot, nodes[tie.upper], nodes[tie.lower], nullptr, 1), weight,
           std::to_string(tie.weight).data());
  // dot starts each separate part at the top, so hang them all from one root at their own depths.
  if (const std::vector<int> tops = topsOfComponents(graph); tops.size() > 1) {
    Agnode_t* const root = agnode(dot, text("root"), 1);
    for (const int top : tops)
      agxset(agedge(dot, root, nodes[top], nullptr, 1), length,
             std::to_string(graph.members[top].rank + 1).data());
  }

  require(gvLayout(context, dot, "dot") == 0,
          "Graphviz could not lay the graph out. Is its dot plugin missing?");
  std::vector<double> centers;
  centers.reserve(nodes.size());
  for (Agnode_t* const node : nodes) centers.push_back(ND_coord(node).x);
  gvFreeLayout(context, dot);
  return centers;
}

}  // namespace ql::layout
