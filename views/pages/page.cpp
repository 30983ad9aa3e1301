#include "views/pages/page.h"

#include "views/pages/checkpoint_page.h"
#include "views/pages/coverage_page.h"
#include "views/pages/graphs_page.h"
#include "views/pages/layers_page.h"
#include "views/pages/names_page.h"
#include "views/pages/quantizers_page.h"
#include "views/pages/repair_page.h"
#include "views/pages/samples_page.h"
#include "views/pages/sensitivity_page.h"
#include "views/pages/summary_page.h"
#include "views/pages/tensors_page.h"
#include "views/pages/text_page.h"
#include "views/pages/what_if_page.h"

namespace ql {
namespace {

template <class SomePage>
Page* make(Workspace& workspace) {
  return new SomePage(workspace);
}

bool withModel(const Documents& documents) { return documents.hasModel(); }
bool withPair(const Documents& documents) { return documents.hasPair(); }
bool withReference(const Documents& documents) {
  return documents.model(Side::Reference) && !documents.isOfDump();
}
bool withQuantizers(const Documents& documents) { return documents.hasPair() && !documents.isOfDump(); }

}  // namespace

const std::vector<PageEntry>& pageTable() {
  static const std::vector<PageEntry> kPages{
      {"summary", trLater("Summary"), make<SummaryPage>, withModel, false},
      {"repair", trLater("Repair"), make<RepairPage>, withReference, false},
      {"graphs", trLater("Graphs"), make<GraphsPage>, withModel},
      {"layers", trLater("Layers"), make<LayersPage>, withPair},
      {"text", trLater("Text"), make<TextPage>, TextPage::isAvailable, false},
      {"tensors", trLater("Tensors"), make<TensorsPage>, TensorsPage::isAvailable, false},
      {"names", trLater("Names"), make<NamesPage>, withModel, false},
      {"quantizers", trLater("Quantizers"), make<QuantizersPage>, withModel, false},
      {"samples", trLater("Samples"), make<SamplesPage>, withPair, false},
      {"sensitivity", trLater("Sensitivity"), make<SensitivityPage>, withQuantizers, false},
      {"what-if", trLater("What if"), make<WhatIfPage>, withQuantizers, false},
      {"coverage", trLater("Coverage"), make<CoveragePage>, withModel, false},
      {"checkpoint", trLater("Checkpoint"), make<CheckpointPage>, CheckpointPage::isAvailable, false},
  };
  return kPages;
}

}  // namespace ql
