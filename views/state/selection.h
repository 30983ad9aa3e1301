#pragma once

#include "core/report/tables/table.h"
#include "views/state/documents.h"

namespace ql {

/// The one selection that all pages share. It is cleared when the models change, and is on the first finding
/// until the user chooses something.
class Selection : public QObject {
  Q_OBJECT

 public:
  explicit Selection(const Documents& documents);

  const Place& place() const { return place_; }
  /// The layer that the place belongs to, in the current comparison; or kNone.
  int layer() const { return layer_; }
  /// That layer's operator and tensor on the other side. Tests false where there is none.
  Place partner() const;

  /// Fills in whichever of node and value is kNone.
  void select(Place place);
  void selectNode(Side side, NodeId node) { select({.side = side, .node = node}); }
  void selectValue(Side side, ValueId value) { select({.side = side, .value = value}); }
  void selectLayer(int layer, Side side = Side::Quantized);
  /// By the file's own or the readable name of a tensor or node, the reference's first. False if none has it.
  bool selectByName(const std::string& name);
  void clear() { select({}); }

 signals:
  /// Also when a new comparison gives the place another layer.
  void changed();

 private:
  Place placeOf(int layer, Side side) const;
  int findLayer() const;
  void followComparison();
  void moveTo(Place place);

  const Documents& documents_;
  Place place_;
  int layer_ = kNone;
  bool chosen_ = false;  ///< By the user.
};

}  // namespace ql
