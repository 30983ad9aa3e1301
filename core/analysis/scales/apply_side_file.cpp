#include "core/analysis/scales/apply_side_file.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/analysis/scales/entry_names.h"
#include "core/analysis/scales/entry_scales.h"
#include "core/analysis/scales/fold_batch_norms.h"
#include "core/analysis/scales/graph_copy.h"
#include "core/analysis/scales/schemes.h"
#include "core/graph/onnx_types.h"
#include "core/kernels/rounding/quantize.h"
#include "core/lowering/lower_model.h"
#include "core/match/data_flow.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

/// A quantizer's metadata names the entries that state it, under this key and a number.
constexpr std::string_view kEntryKey = "entry ";

struct PlacedRounding {
  Quantization quantization;
  std::vector<std::string> entries;  ///< None where it follows from the scheme.
};
using PlacedRoundings = std::map<RoundingPlace, PlacedRounding>;

/// A file that was made for a model with its batch norms names them, or what they read and what they give.
FoldedGraph foldedFor(const Model& model, const SideFile& file) {
  std::set<std::string> listed;
  for (const ScaleEntry& entry : file.entries) listed.insert(entry.name);
  const auto isListed = [&](ValueId id) { return listed.contains(model.graph->values[id].name); };
  return foldBatchNorms(*lowerModel(model), [&](const Node& norm) {
    if (file.scheme == SideFile::Scheme::TensorRt) return true;
    return !isListed(norm.inputs[1]) && !(isListed(norm.inputs[0]) && isListed(norm.outputs[0]));
  });
}

class EntryPlacer {
 public:
  EntryPlacer(const Plan& plan, const SideFile& file) : plan_(plan), graph_(plan.graph()), file_(file) {}

  PlacedRoundings place(const std::map<std::string, std::string>& renamed) {
    const std::vector<RoundingPlace> places = findEntryPlaces(plan_, file_.entries, renamed);
    // Where a convolution and its batch norm have become one, the entry of the latter holds.
    for (const bool ofFolded : {false, true}) {
      for (std::size_t index = 0; index < places.size(); ++index) {
        if (renamed.contains(file_.entries[index].name) == ofFolded) add(file_.entries[index], places[index]);
      }
    }
    dropRoundingsThatClampsRepeat();
    if (file_.scheme != SideFile::Scheme::AsListed) addWeights();
    return roundings_;
  }

  const std::vector<std::string>& strangers() const { return strangers_; }
  const std::vector<std::string>& misfits() const { return misfits_; }

 private:
  void add(const ScaleEntry& entry, RoundingPlace place) {
    if (place.value == kNone) return strangers_.push_back(entry.name);
    if (!entry.quantization || !schemeRounds(file_.scheme, plan_, place.value)) return;
    const Value& value = graph_.values[place.value];
    if (value.type && !isFloat(*value.type)) return;
    if (value.consumers.size() == 1 && std::ranges::count(graph_.outputs, place.value) == 0)
      place.reader = kNone;
    if (const std::string lack = whatEntryLacks(plan_, place.value, entry); !lack.empty())
      return misfits_.push_back(fmt::format("{} ({})", entry.name, lack));
    inContext(tr("entry '{}'", entry.name), [&] {
      roundings_.try_emplace(place, PlacedRounding{fitEntry(plan_, place.value, entry), {entry.name}});
    });
  }

  /// A fused operator is often listed under both names. Rounding before the clamp would only look like
  /// clipping.
  void dropRoundingsThatClampsRepeat() {
    std::erase_if(roundings_, [&](const auto& item) {
      const Node* clamp = clampAfter(graph_, item.first.value);
      const auto later = clamp == nullptr ? roundings_.end() : roundings_.find({clamp->outputs[0]});
      if (later == roundings_.end() || !sameRounding(item.second.quantization, later->second.quantization))
        return false;
      std::ranges::copy(item.second.entries, std::back_inserter(later->second.entries));
      return true;
    });
  }

  void addWeights() {
    const bool perChannel = file_.scheme == SideFile::Scheme::TensorRt;
    for (const Node& node : graph_.nodes) {
      if (hasFloatWeights(plan_, node) && roundings_.contains({node.inputs[0]}))
        roundings_.try_emplace({node.inputs[1]},
                               PlacedRounding{symmetricWeights(plan_, node.inputs[1], perChannel)});
    }
  }

  const Plan& plan_;
  const Graph& graph_;
  const SideFile& file_;
  PlacedRoundings roundings_;
  std::vector<std::string> strangers_;
  std::vector<std::string> misfits_;
};

class QuantizerInserter {
 public:
  QuantizerInserter(const Graph& graph, const PlacedRoundings& roundings, const SideFile& file)
      : graph_(graph), roundings_(roundings), file_(file), copy_(graph) {}

  /// A computed tensor hands its name to the rounded one, so that outputs and subgraphs read that.
  std::shared_ptr<const Graph> insert() {
    for (const NodeId id : graph_.nodes.ids()) {
      const Node& original = graph_.nodes[id];
      Node node = copy_.node(original);
      for (std::size_t index = 0; index < node.inputs.size(); ++index) {
        if (node.inputs[index] != kNone) node.inputs[index] = asReadBy(original.inputs[index], id);
      }
      std::vector<Node> after;
      for (std::size_t index = 0; index < node.outputs.size(); ++index) {
        const auto found = roundings_.find({original.outputs[index]});
        if (found == roundings_.end()) continue;
        const ValueId rounded =
            std::exchange(node.outputs[index], twinOf(original.outputs[index], "_unrounded"));
        after.push_back(quantizer(found->second, node.outputs[index], rounded));
      }
      copy_.builder().addNode(std::move(node));
      for (Node& each : after) copy_.builder().addNode(std::move(each));
    }
    return copy_.finish();
  }

 private:
  ValueId twinOf(ValueId original, const char* suffix) {
    const Value& like = graph_.values[original];
    const ValueId id = copy_.builder().valueNamed(copy_.freshName(like.name + suffix));
    copy_.builder().value(id).type = like.type;
    copy_.builder().value(id).shape = like.shape;
    return id;
  }

  ValueId roundedAt(RoundingPlace place, ValueId given) {
    const auto found = roundings_.find(place);
    if (found == roundings_.end()) return given;
    const auto [entry, isNew] = rounded_.try_emplace(place);
    if (isNew) {
      entry->second = twinOf(place.value, "_quantized");
      copy_.builder().addNode(quantizer(found->second, given, entry->second));
    }
    return entry->second;
  }

  ValueId asReadBy(ValueId original, NodeId reader) {
    const bool isComputed = graph_.values[original].producer != kNone;
    const ValueId value = copy_.value(original);
    return roundedAt({original, reader}, isComputed ? value : roundedAt({original}, value));
  }

  Node quantizer(const PlacedRounding& rounding, ValueId from, ValueId to) {
    constexpr std::array kTies{"to even", "away from zero", "up"};
    const auto& [grid, scale, zeroPoint] = rounding.quantization;
    // float32 cannot hold the sum on wider grids.
    const bool unsignedCodes = file_.roundsUnsignedCodes && isInteger(grid.codeType) && grid.bits() <= 16;
    GraphBuilder& builder = copy_.builder();
    const std::string name = builder.value(to).name;
    Node node{.name = name + "_Quantizer",
              .op = "Quantizer",
              .domain = kOwnDomain,
              .inputs = {from, builder.addConstant(copy_.freshName(name + "_scale"), scale)},
              .outputs = {to},
              .attributes = {{"to", onnxCodeOf(grid.codeType)},
                             {"lowest", grid.lowest},
                             {"highest", grid.highest},
                             {"ties", kTies.at(static_cast<int>(unsignedCodes ? Tie::Up : grid.tie))},
                             {"unsigned_codes", std::int64_t{unsignedCodes ? 1 : 0}},
                             {"axis", std::int64_t{grid.axis}},
                             {"block_size", grid.blockSize},
                             {"source", file_.title}}};
    if (zeroPoint)
      node.inputs.push_back(builder.addConstant(copy_.freshName(name + "_zero_point"), zeroPoint));
    for (const std::string& entry : rounding.entries)
      node.metadata[fmt::format("{}{}", kEntryKey, node.metadata.size() + 1)] = entry;
    return node;
  }

  const Graph& graph_;
  const PlacedRoundings& roundings_;
  const SideFile& file_;
  GraphCopy copy_;
  std::map<RoundingPlace, ValueId> rounded_;
};

std::string someOf(std::vector<std::string> names) {
  constexpr std::size_t kShown = 8;
  if (names.size() <= kShown) return join(names, ", ");
  names.resize(kShown);
  return join(names, ", ") + ", …";
}

void noteWeights(const Plan& plan, const PlacedRoundings& roundings, std::vector<std::string>& notes) {
  std::int64_t all = 0;
  std::vector<std::string> unlisted;
  bool anyChanges = false;
  for (const NodeId id : plan.graph().nodes.ids()) {
    const Node& node = plan.graph().nodes[id];
    if (!hasFloatWeights(plan, node)) continue;
    ++all;
    auto found = roundings.find({node.inputs[1]});
    if (found == roundings.end()) found = roundings.find({node.inputs[1], id});
    if (found == roundings.end()) {
      unlisted.push_back(plan.graph().labelOf(id));
    } else if (!anyChanges) {
      const Tensor weights = toFloat(plan.constant(node.inputs[1]));
      const Tensor rounded = fakeQuantize(weights, found->second.quantization);
      anyChanges = !std::ranges::equal(
          weights.values<float>(), rounded.values<float>(),
          [](float given, float other) { return std::abs(given - other) <= 1e-5F * std::abs(given); });
    }
  }
  if (!unlisted.empty()) {
    notes.push_back(
        tr("{} of the {} operators with weights get no quantizer for them, and stay float here, whatever a "
           "converter would do: {}",
           unlisted.size(), all, someOf(unlisted)));
  }
  if (unlisted.size() < all && !anyChanges) {
    notes.push_back(
        tr("The model's weights are on these grids already. Against it, the figures leave out what "
           "rounding them lost: take the original float model as the reference."));
  }
}

}  // namespace

Model applySideFile(const Model& model, const Path& sideFile) {
  const SideFile file = readSideFile(sideFile);
  return inContext(sideFile, [&] {
    if (model.format != Format::Onnx) refuse("a file of scales can be applied only to an ONNX model");
    Model result = model;
    const FoldedGraph folded = foldedFor(model, file);
    result.graph = folded.graph;
    const std::shared_ptr<const Plan> plan = lowerModel(result);
    EntryPlacer placer(*plan, file);
    const PlacedRoundings roundings = placer.place(folded.renamed);
    std::vector<std::string> unused = placer.misfits();
    std::ranges::copy(placer.strangers(), std::back_inserter(unused));
    // Any two models may share the names of their inputs and outputs.
    const std::size_t total = file.entries.size();
    require(!roundings.empty() && 4 * (total - unused.size()) >= total,
            "{} of its {} entries do not fit {}, so it belongs to another model: {}", unused.size(), total,
            fileNameOf(model.path), someOf(unused));

    result.graph = QuantizerInserter(plan->graph(), roundings, file).insert();
    result.sideFile = sideFile;
    result.unplacedNames = unused;
    std::vector<std::string>& notes = result.notes;
    notes.push_back(tr("{} has its {} quantizers from {} ({}).", fileNameOf(model.path), roundings.size(),
                       fileNameOf(sideFile), file.title));
    for (const std::string& sentence : {assumptionsOf(file.scheme), file.caveat}) {
      if (!sentence.empty()) notes.push_back(sentence);
    }
    if (!folded.renamed.empty())
      notes.push_back(tr("Batch norms folded into their convolutions first: {}.", folded.renamed.size()));
    if (!unused.empty())
      notes.push_back(tr("{} of the {} entries fit no tensor, and were left out: {}", unused.size(), total,
                         someOf(unused)));
    noteWeights(*plan, roundings, notes);
    return result;
  });
}

std::string sideFileWithChanges(const OpenModel& model,
                                const std::map<int, std::optional<Quantization>>& changes) {
  require(!model.file->sideFile.empty(), "{}: this model has no side file", model.file->path);
  std::vector<ScaleEntry> entries;
  for (const auto& [index, quantization] : changes) {
    const Quantizer& quantizer = model.quantizers.at(index);
    const std::size_t before = entries.size();
    if (quantizer.step != kNone) {
      for (const auto& [key, name] : model.graph().nodes[model.plan->step(quantizer.step).node].metadata) {
        if (key.starts_with(kEntryKey)) entries.push_back({.name = name, .quantization = quantization});
      }
    }
    if (entries.size() == before)
      refuse("{}: there is no entry for '{}', whose rounding the tool chooses by itself",
             model.file->sideFile, model.graph().values[quantizer.tensor].name);
  }
  return rewriteSideFile(model.file->sideFile, entries);
}

}  // namespace ql
