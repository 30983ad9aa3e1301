#include "core/layout/overlay.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ql::layout {
namespace {

struct Class {
  const char* label;
  Ink ink;
};

// In the order of Change.
constexpr std::array<Class, 5> kChanges{{{trLater("changed"), Ink::of(0xf6c453, 0xe0b040)},
                                         {trLater("removed"), Ink::of(0xb93a32, 0xa83a34)},
                                         {trLater("added"), Ink::of(0x1c6fc4, 0x6db3f8)},
                                         {trLater("fused"), Ink::of(0xcdb7ee, 0x6d55a3)},
                                         {trLater("same"), Ink::of(0xeceef1, 0x30343c)}}};

constexpr std::array<Class, 4> kPrecisions{{{trLater("4 bits or fewer"), Ink::of(0x253494, 0xc7e3ff)},
                                            {trLater("up to 8 bits"), Ink::of(0x5ba7d6, 0x5a9fd4)},
                                            {trLater("up to 16 bits"), Ink::of(0xb5e0d8, 0x2d6470)},
                                            {trLater("32 bits"), Ink::of(0xeceef1, 0x30343c)}}};

// A hue of their own: a large share says where the loss is, not that it is large.
constexpr std::array<Class, 5> kShares{{{trLater("30% or more"), Ink::of(0x4a1d96, 0xc77dff)},
                                        {trLater("from 10%"), Ink::of(0x7e4fd6, 0x9d4edd)},
                                        {trLater("from 3%"), Ink::of(0xb79cf0, 0x6f3bb0)},
                                        {trLater("from 1%"), Ink::of(0xdfd3fa, 0x47336f)},
                                        {trLater("under 1%"), Ink::of(0xeceef1, 0x30343c)}}};
constexpr std::array kLeastShares{0.3, 0.1, 0.03, 0.01};

Mark shareMark(double share) {
  const auto level = std::ranges::count_if(kLeastShares, [&](double least) { return share < least; });
  return {kShares[level].ink, formatShare(share), -share};
}

class Overlayer {
 public:
  Overlayer(const Drawing& drawing, ColorMode mode, const Measured& measured)
      : drawing_(drawing),
        graph_(*drawing.graph),
        comparison_(drawing.isMainGraph() ? measured.comparison : nullptr),
        difference_(comparison_ ? measured.difference : nullptr),
        side_(measured.side) {
    overlay_.mode = mode;
    overlay_.ofNode.assign(graph_.nodes.size(), kNone);
    overlay_.ofCard.assign(drawing.cards.size(), kNone);
    overlay_.layerOfCard.assign(drawing.cards.size(), kNone);
  }

  Overlay run() {
    labelResults();
    if (comparison_) findLayers();
    if (overlay_.mode == ColorMode::Precision) {
      markPrecision();
    } else if (overlay_.mode == ColorMode::Difference) {
      if (difference_) markChanges();
    } else if (comparison_) {
      markErrors();
    }
    findWorst();
    return std::move(overlay_);
  }

 private:
  std::optional<DType> typeOf(ValueId value) const {
    if (value == kNone) return std::nullopt;
    if (graph_.values[value].type || !comparison_ || !comparison_->types[side_].has(value))
      return graph_.values[value].type;
    return comparison_->types[side_][value];
  }

  std::string shapeOf(ValueId value) const {
    if (value == kNone) return {};
    if (comparison_ && comparison_->shapes[side_].has(value) && comparison_->shapes[side_][value])
      return formatShape(*comparison_->shapes[side_][value]);
    return graph_.values[value].shape ? formatShape(*graph_.values[value].shape) : "";
  }

  void labelResults() {
    for (const Card& card : drawing_.cards) {
      const std::optional<DType> type = typeOf(card.value);
      overlay_.types.emplace_back(type ? nameOf(*type) : "");
      overlay_.shapes.push_back(shapeOf(card.value));
      overlay_.names.push_back(card.name);
    }
  }

  /// False for a card that only moves or rounds the layer's values.
  bool doesWorkOf(const Card& card, const LayerResult& layer) const {
    const NodeId main = layer.mainNode[side_];
    return main != kNone && &drawing_.cards[std::max(drawing_.cardOfNode[main], 0)] == &card;
  }

  void findLayers() {
    std::map<ValueId, int> ofInput;
    for (int index = 0; index < comparison_->layers.size(); ++index) {
      const LayerResult& layer = comparison_->layers[index];
      if (layer.mainNode[side_] != kNone) continue;
      ValueId value = layer.values[side_];
      while (value != kNone && graph_.values[value].producer != kNone &&
             !graph_.nodes[graph_.values[value].producer].inputs.empty())
        value = graph_.nodes[graph_.values[value].producer].inputs[0];
      ofInput.emplace(value, index);
    }
    std::map<ValueId, int> ofOutput;
    for (const OutputResult& output : comparison_->outputs)
      ofOutput.emplace(output.values[side_], output.layer);

    for (int index = 0; index < drawing_.cards.size(); ++index) {
      const Card& card = drawing_.cards[index];
      const auto& ends = card.kind == Card::Kind::Input ? ofInput : ofOutput;
      if (card.kind == Card::Kind::Operator) {
        int& layer = overlay_.layerOfCard[index] = comparison_->layerOfNode[side_][card.node];
        for (const Segment& segment : card.segments) {
          if (layer == kNone) layer = comparison_->layerOfNode[side_][segment.node];
        }
        if (layer != kNone && doesWorkOf(card, comparison_->layers[layer]))
          overlay_.names[index] = comparison_->shortNameOf(comparison_->layers[layer]);
      } else if (const auto found = ends.find(card.value); found != ends.end()) {
        overlay_.layerOfCard[index] = found->second;
      }
    }
  }

  int addMark(Mark mark) {
    overlay_.marks.push_back(std::move(mark));
    return static_cast<int>(overlay_.marks.size()) - 1;
  }

  // A group shows "not measured" only when nothing in it has an error.
  int addErrorMark(double rank, std::string text) {
    return addMark(
        {errorInk(rank), std::move(text), std::isnan(rank) ? std::numeric_limits<double>::max() : rank});
  }

  // Each layer's mark has the layer's number.
  void markErrors() {
    const bool ofDevice = overlay_.mode == ColorMode::OnDevice || overlay_.mode == ColorMode::DeviceToFile;
    const bool own = overlay_.mode != ColorMode::AccumulatedError && overlay_.mode != ColorMode::OnDevice;
    // A node that only passes a layer's values on carries its accumulated error, but adds none of its own.
    if (!own) overlay_.ofNode = comparison_->layerOfNode[side_];
    for (const LayerResult& layer : comparison_->layers) {
      const ErrorFigures& error = own ? layer.own : layer.accumulated;
      const bool showsShare = overlay_.mode == ColorMode::Share && error.outcome != Outcome::NotMeasured;
      const double deviceDb = own ? layer.deviceOwnSqnrDb : layer.deviceSqnrDb;
      const int mark = showsShare ? addMark(shareMark(std::fmax(layer.share, 0)))
                                  : addErrorMark(ofDevice ? deviceDb : error.rank(),
                                                 ofDevice ? formatDecibels(deviceDb) : error.text());
      for (const NodeId node : layer.nodes[side_]) overlay_.ofNode[node] = mark;
    }
    const int noPartner = addErrorMark(kUndefined, tr("no partner"));
    for (const Unmatched& entry : comparison_->unmatched[side_]) overlay_.ofNode[entry.node] = noPartner;
    const int cannotRun = addErrorMark(kUndefined, tr("cannot run"));
    for (const Refusal& refusal : comparison_->refusals[side_]) {
      if (refusal.node != kNone) overlay_.ofNode[refusal.node] = cannotRun;
    }

    std::map<ValueId, int> ofOutput;
    for (std::size_t index = 0; index < comparison_->outputs.size(); ++index) {
      const OutputResult& output = comparison_->outputs[index];
      ErrorFigures error = ofDevice ? ErrorFigures() : output.error;
      if (ofDevice && comparison_->device && index < comparison_->device->outputs.size())
        error = comparison_->device->outputs[index].error;
      ofOutput.emplace(output.values[side_], addErrorMark(error.rank(), error.text()));
    }
    for (int index = 0; index < drawing_.cards.size(); ++index) {
      const Card& card = drawing_.cards[index];
      if (card.kind == Card::Kind::Input) overlay_.ofCard[index] = overlay_.layerOfCard[index];
      if (card.kind == Card::Kind::Output && !own && ofOutput.contains(card.value))
        overlay_.ofCard[index] = ofOutput[card.value];
    }
  }

  void markChanges() {
    for (const Class& change : kChanges)
      addMark({change.ink, tr(change.label), static_cast<double>(overlay_.marks.size())});
    for (const NodeId node : graph_.nodes.ids())
      overlay_.ofNode[node] = static_cast<int>(difference_->changes[side_][node]);
  }

  /// The fewest bits among the weights and among the activations that a node reads; 0 where none is rounded.
  struct Bits {
    int weights = 0;
    int activations = 0;
  };

  ById<NodeId, Bits> roundedBits() const {
    ById<NodeId, Bits> bits(graph_.nodes.size());
    if (!drawing_.isMainGraph()) return bits;
    for (const Quantizer& quantizer : drawing_.model->quantizers) {
      if (quantizer.subject == Quantized::Bias) continue;
      const int width = quantizer.quantization.grid.bits();
      for (const auto* nodes : {&quantizer.readers, &quantizer.nodes}) {
        for (const NodeId node : *nodes) {
          int& fewest = quantizer.subject == Quantized::Weight ? bits[node].weights : bits[node].activations;
          fewest = fewest == 0 ? width : std::min(fewest, width);
        }
      }
    }
    return bits;
  }

  void markPrecision() {
    ById<NodeId, Bits> bits = roundedBits();
    std::map<std::string, int> markByText;
    for (const NodeId id : graph_.nodes.ids()) {
      const Node& node = graph_.nodes[id];
      const Family family = familyOf(node.op);
      auto& [weights, activations] = bits[id];
      if (family == Family::Shape && activations == 0 && !node.inputs.empty() && node.inputs[0] != kNone) {
        const NodeId source = graph_.values[node.inputs[0]].producer;
        const Family sourceFamily = source == kNone ? Family::Other : familyOf(graph_.nodes[source].op);
        if (sourceFamily == Family::Quantization || sourceFamily == Family::Shape)
          activations = bits[source].activations;
      }
      const std::optional<DType> type = typeOf(node.outputs.empty() ? kNone : node.outputs[0]);
      const int plain = type ? infoOf(*type).bits : 32;
      const int read = activations > 0 ? activations : plain;
      std::string text;
      if (weights > 0) {
        text = fmt::format("W{} A{}", weights, read);
      } else if (activations > 0) {
        text = fmt::format("A{}", activations);
      } else if (type == DType::Bool || type == DType::Int32 || type == DType::Int64) {
        continue;  // Indices and masks are exact.
      } else {
        text = type ? nameOf(*type) : tr("not rounded");
      }
      const int fewest = weights > 0 ? std::min(weights, read) : read;
      const auto [entry, added] = markByText.try_emplace(text, overlay_.marks.size());
      if (added) addMark({kPrecisions[(fewest > 4) + (fewest > 8) + (fewest > 16)].ink, text, 1.0 * fewest});
      overlay_.ofNode[id] = entry->second;
    }
  }

  void keepWorse(int& worst, int candidate) const {
    if (candidate != kNone && (worst == kNone || overlay_.marks[candidate].rank < overlay_.marks[worst].rank))
      worst = candidate;
  }

  void findWorst() {
    overlay_.worstOfScope.assign(drawing_.scopes.size(), kNone);
    for (int index = 0; index < drawing_.cards.size(); ++index) {
      const Card& card = drawing_.cards[index];
      if (card.kind == Card::Kind::Operator) overlay_.ofCard[index] = overlay_.ofNode[card.node];
      // An integer product becomes a layer only in the segment that scales it.
      for (const Segment& segment : card.segments) {
        if (overlay_.ofCard[index] == kNone) overlay_.ofCard[index] = overlay_.ofNode[segment.node];
      }
      int& worst = overlay_.worstOfCard.emplace_back(overlay_.ofCard[index]);
      for (const Segment& segment : card.segments) keepWorse(worst, overlay_.ofNode[segment.node]);
      if (card.scope != kNone) keepWorse(overlay_.worstOfScope[card.scope], worst);
    }
    for (int scope = static_cast<int>(drawing_.scopes.size()) - 1; scope >= 0; --scope) {
      if (const int parent = drawing_.scopes[scope].parent; parent != kNone)
        keepWorse(overlay_.worstOfScope[parent], overlay_.worstOfScope[scope]);
    }
  }

  const Drawing& drawing_;
  const Graph& graph_;
  const Comparison* comparison_;
  const Difference* difference_;
  Side side_;
  Overlay overlay_;
};

std::vector<LegendStop> stopsOf(std::span<const Class> classes, Scheme scheme) {
  std::vector<LegendStop> stops;
  for (const Class& entry : classes) stops.push_back({tr(entry.label), entry.ink.in(scheme)});
  return stops;
}

}  // namespace

Ink errorInk(double sqnrDb) { return {errorColor(sqnrDb, Scheme::Light), errorColor(sqnrDb, Scheme::Dark)}; }

bool hasDeviceFigures(const Comparison& comparison) {
  return comparison.device && comparison.device->failure.empty() && !comparison.isOfDump();
}

Overlay makeOverlay(const Drawing& drawing, ColorMode mode, const Measured& measured) {
  return Overlayer(drawing, mode, measured).run();
}

std::vector<LegendStop> legendOf(ColorMode mode, Scheme scheme) {
  if (mode == ColorMode::Share) return stopsOf(kShares, scheme);
  if (mode == ColorMode::Precision) return stopsOf(kPrecisions, scheme);
  return mode == ColorMode::Difference ? stopsOf(kChanges, scheme) : errorSpecialStops(scheme);
}

}  // namespace ql::layout
