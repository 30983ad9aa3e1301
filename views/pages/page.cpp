#include "views/pages/page.h"

namespace ql {
namespace {

template <class SomePage>
Page* make(Workspace& workspace) {
  return new SomePage(workspace);
}

[[maybe_unused]] bool withModel(const Documents& documents) { return documents.hasModel(); }
[[maybe_unused]] bool withPair(const Documents& documents) { return documents.hasPair(); }

}  // namespace

const std::vector<PageEntry>& pageTable() {
  // Order: summary, graphs, layers, names, quantizers, sensitivity, coverage, checkpoint. A row reads
  // {"graphs", trLater("Graphs"), make<GraphsPage>, withModel},
  static const std::vector<PageEntry> kPages{};
  return kPages;
}

}  // namespace ql
