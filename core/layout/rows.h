#pragma once

#include "core/layout/drawing.h"

namespace ql::layout {

/// Describes the constants that nodes read, without computing any of them.
class RowMaker {
 public:
  RowMaker(const Drawing& drawing, Spelling spelling);

  /// For the node's constant inputs and the tensors among its attributes. Long lists are cut short.
  std::vector<Row> of(NodeId node, const std::vector<ValueId>& constants) const;
  /// Adds those of a segment's constants that have a quantizer, so that none is hidden.
  void addQuantized(Card& card, NodeId segment, const std::vector<ValueId>& constants) const;

 private:
  /// The largest tensor in the file that a value is computed from.
  struct Source {
    const Tensor* tensor = nullptr;
    ValueId value = kNone;
    int quantizer = kNone;
  };
  void locateQuantizers();
  void traceSources();
  Row rowOf(const Node& reader, const Source& source, const std::string& name, ValueId value) const;

  const Drawing& drawing_;
  const Graph& graph_;
  bool folded_;
  ById<ValueId, Source> sources_;
  ById<ValueId, bool> isParameter_;  ///< A scale or zero point, which a badge stands for.
  /// Quantizers of constants that are no input of their reader, by that reader.
  std::multimap<NodeId, int> readBy_;
};

}  // namespace ql::layout
