#pragma once

#include <unordered_map>

#include "core/match/name_marks.h"

namespace ql {

/// What one part of a fused name was, in the order in which such operators run.
enum class PartKind : std::uint8_t { Padding, Layer, Other, Bias, BatchNorm, Activation, Constant };

struct NamePart {
  std::string name;
  PartKind kind = PartKind::Other;
  bool foreign = false;  ///< It belongs to another layer, and came in through a shared constant.
};

/// The names of one model's nodes, taken apart. The model must outlive this.
class FusedNames {
 public:
  explicit FusedNames(const Model& model);

  const NameSplitter& splitter() const { return splitter_; }
  const SplitName& ofNode(NodeId node) const { return nodes_[node]; }
  /// The distinct parts of a stem, in running order, with the foreign ones last.
  std::vector<NamePart> partsOf(const std::string& stem) const;
  /// The part that names the layer; the stem itself if it is not fused.
  std::string mainPartOf(const std::string& stem) const;

 private:
  NameSplitter splitter_;
  ById<NodeId, SplitName> nodes_;
  std::unordered_map<std::string, int> mentions_;  ///< Of each layer, by distinct stems.
};

/// The module that torch.export noted for a node: "layers.0.query". Empty if there is none.
std::string torchModuleOf(const Node& node);

/// True for an operator that does nothing but round, or undo a rounding, in ONNX and TensorFlow Lite.
bool isQuantizeOp(std::string_view op);
bool isDequantizeOp(std::string_view op);

}  // namespace ql
