#include "views/pages/page.h"

#include <algorithm>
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

bool hasOwnSamples(const Documents& documents) {
  return documents.wholeComparison() ? !documents.wholeComparison()->inputsGenerated
                                     : !documents.inputs().path.empty();
}

bool hasQuantizers(const Documents& documents) {
  return !documents.model(documents.mainSide())->quantizers.empty();
}

/// Blocks that hold their own scales take no other scheme, and the Tensors page lists them.
bool hasPlainQuantizers(const Documents& documents) {
  return !std::ranges::all_of(documents.model(documents.mainSide())->quantizers, &Quantizer::packed);
}

/// A file of weights has no graph of its own, and so no names that a tool changed.
bool hasOwnGraph(const Documents& documents) {
  return !documents.model(documents.mainSide())->file->weightFile;
}

/// A TensorFlow graph is often opened for its checkpoint's sake.
bool hasCheckpoint(const Documents& documents) {
  return !documents.checkpoint().empty() || !documents.log().empty() ||
         documents.model(documents.mainSide())->file->format == Format::TensorFlow;
}

constexpr const char* kKept = trLater("Is it good?");
constexpr const char* kWhere = trLater("Where is the loss?");
constexpr const char* kFix = trLater("What fixes it?");
constexpr const char* kRuns = trLater("Will it run?");
constexpr const char* kInside = trLater("What is inside?");

}  // namespace

const std::vector<PageEntry>& pageTable() {
  static const std::vector<PageEntry> kPages{
      {"summary", trLater("Summary"), kKept, make<SummaryPage>, withModel, false},
      {"samples", trLater("Samples"), kKept, make<SamplesPage>, withPair, false, hasOwnSamples},
      {"text", trLater("Text"), kKept, make<TextPage>, TextPage::isAvailable, false},
      {"graphs", trLater("Graphs"), kWhere, make<GraphsPage>, withModel},
      {"layers", trLater("Layers"), kWhere, make<LayersPage>, withPair},
      {"tensors", trLater("Tensors"), kWhere, make<TensorsPage>, TensorsPage::isAvailable, false},
      {"repair", trLater("Repair"), kFix, make<RepairPage>, withReference, false},
      {"what-if", trLater("What if"), kFix, make<WhatIfPage>, withQuantizers, false, hasPlainQuantizers},
      {"sensitivity", trLater("Sensitivity"), kFix, make<SensitivityPage>, withQuantizers, false,
       hasQuantizers},
      {"coverage", trLater("Coverage"), kRuns, make<CoveragePage>, withModel, false, hasOwnGraph},
      {"checkpoint", trLater("Checkpoint"), kRuns, make<CheckpointPage>, CheckpointPage::isAvailable, false,
       hasCheckpoint},
      {"quantizers", trLater("Quantizers"), kInside, make<QuantizersPage>, withModel, false,
       hasPlainQuantizers},
      {"names", trLater("Names"), kInside, make<NamesPage>, withModel, false, hasOwnGraph},
  };
  return kPages;
}

}  // namespace ql
