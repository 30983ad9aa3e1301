#pragma once

#include "core/match/data_flow.h"
#include "core/match/probe.h"

namespace ql {

/// A slot that holds a stage's values, rounded or rearranged at most.
struct View {
  SlotId slot = kNone;
  int parent = kNone;       ///< The view that it was made from.
  StepId rounding = kNone;  ///< The last rounding on the way here, leaving out those inside operators.
  bool rounded = false;     ///< Also true where the stage's result is codes from the start.
  std::string moves;        ///< The changes of shape on the way here.
};

/// One computing step's result, and everything made from it by transparent steps.
struct Stage {
  StepId step = kNone;         ///< kNone for a graph input.
  std::vector<View> views;     ///< The result itself comes first, and each view after its parent.
  bool alwaysRounded = false;  ///< Nothing computes with the unrounded values.
};

/// An operator with the steps after it that a quantizer may absorb: batch norm, arithmetic with a
/// constant, and clamps. The two models of a pair have the same groups, whatever was absorbed.
struct Group {
  std::string kind;
  int port = 0;  ///< Which output of the operator.
  std::vector<Stage> stages;
  std::vector<int> inputs;  ///< Groups, in the order of the operator's inputs.
  std::vector<int> consumers;
  std::int64_t size = -1;  ///< Elements of the result; negative when the probe did not reach it.
};

/// All that matching knows about one model.
class Anatomy {
 public:
  Anatomy(DataFlow flow, Probe probe);

  const DataFlow& flow() const { return flow_; }
  const Plan& plan() const { return flow_.plan(); }
  const Probe& probe() const { return probe_; }
  const Sighting* sighting(SlotId slot) const { return probe_.sightings[slot].get(); }

  /// Frees what only pairing tensors needs. None may be paired afterwards.
  void forgetGlimpses();

  /// Each comes after its inputs. The graph's inputs are the first, in order.
  const std::vector<Group>& groups() const { return groups_; }
  /// The group and stage that the slot is a view of, or kNone twice.
  std::pair<int, int> placeOf(SlotId slot) const { return places_[slot]; }
  /// Null for a graph input.
  const Step* headOf(const Group& group) const;
  /// The first view of the stage that the probe saw, or null.
  const Sighting* sightingOf(const Stage& stage) const;
  /// The axis that holds the slot's channels; kNone below rank 2 and where the probe did not reach.
  int channelAxisOf(SlotId slot) const;

 private:
  Stage makeStage(StepId step, SlotId result) const;
  std::size_t countReaders(const Stage& stage) const;
  bool addAsDilation(StepId id, int convolution);
  void addStep(StepId id);
  void addStage(int group, Stage stage);
  void traceChannelAxis(const Step& step);

  DataFlow flow_;
  Probe probe_;
  std::vector<Group> groups_;
  ById<SlotId, std::pair<int, int>> places_;
  ById<SlotId, std::optional<int>> channelAxes_;
};

}  // namespace ql
