#pragma once

#include "core/analysis/tasks/hidden_positions.h"
#include "core/analysis/tasks/task.h"
#include "core/match/layers.h"

namespace ql {

class PreparedPair;

/// Knows what a pair's outputs are for, and judges them by that. Any thread may call.
class Judge {
 public:
  /// `first` are the reference's inputs on some sample, and `known` what has been computed of them already.
  /// Throws if no output can be read as `wanted`.
  Judge(const PreparedPair& pair, const Tensors& first, std::map<SlotId, Tensor> known,
        std::optional<TaskKind> wanted);

  using Tallies = std::vector<TaskTally>;
  using Held = std::function<Tensor(Side, SlotId)>;

  /// Among the matching's outputs: those that add() needs.
  const std::vector<int>& outputs() const { return outputs_; }
  /// Those that only feed the model's next step, and are set aside.
  const std::vector<int>& cacheOutputs() const { return cacheOutputs_; }
  bool isJudgedAs(int output, TaskKind kind) const;

  /// Trials need no account of a text's single tokens.
  enum class Depth : std::uint8_t { Figures, EachToken };
  /// `held` gives what a model holds at a tap, and `inputs` are the reference's.
  void add(Tallies& tallies, std::int64_t sample, const Tensors& inputs, const Held& held,
           Depth depth = Depth::Figures) const;
  Judgement conclude(const Tallies& tallies) const;

  /// From one sample's tallies. It orders samples: a changed answer comes before any that only moved.
  double harmOf(const Tallies& tallies) const;
  /// Both models' results for the task that this sample harms most. Those of its inputs are left to fill in.
  Portrait portray(const Tallies& tallies, std::int64_t sample, const Tensors& inputs,
                   const Held& held) const;

 private:
  void recognise(TaskClues clues, std::optional<TaskKind> wanted);
  /// Nothing where the two models' outputs cannot be held against each other.
  std::optional<TaskSample> sampleFor(std::size_t task, std::int64_t sample, const Tensors& inputs,
                                      const Held& held) const;
  double harmOf(std::size_t task, const Tallies& tallies) const;

  const PreparedPair& pair_;
  std::vector<std::pair<TaskKind, std::shared_ptr<const Task>>> tasks_;
  std::map<int, TaskKind> kindOfOutput_;
  std::vector<int> outputs_;
  std::vector<int> cacheOutputs_;
  int tokenInput_ = kNone;
};

void merge(Judge::Tallies& total, const Judge::Tallies& part);

/// True for a kind of group whose result is a choice among its input's values, such as box suppression.
bool selects(const std::string& kind);

}  // namespace ql
