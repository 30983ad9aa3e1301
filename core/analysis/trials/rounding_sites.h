#pragma once

#include "core/analysis/trials/activation_roundings.h"

namespace ql {

/// One rounding of the quantized model that can be taken away by itself.
struct RoundingSite {
  enum class Subject : std::uint8_t {
    Weights,     ///< Of one layer, with its bias.
    Constant,    ///< Any other stored operand.
    Activation,  ///< With a fixed range.
    RunTime,     ///< With a range that is taken as the model runs.
    Half,        ///< The steps of one layer that compute in a narrow float.
  };

  Subject subject = Subject::Activation;
  std::string name;
  int layer = kNone;  ///< The one that it counts in, or else the next one downstream.
  StepId step;        ///< The step that rounds, or the first that reads what was rounded. kNone at an input.
  int quantizer = kNone;
  int activation = kNone;  ///< Among RoundingSites::activations().
  Patch removal;
  std::int64_t extraBytes = 0;  ///< What it would add to the file as float32.
  /// Of a constant that is one number.
  Sided<double> number{kUndefined, kUndefined};

  bool isStored() const { return subject == Subject::Weights || subject == Subject::Constant; }
};

/// "weights", "constant", "activation", "run-time", "float16": the keys of JSON. Pass them through tr() for
/// showing.
const char* nameOf(RoundingSite::Subject subject);

/// Every rounding of a pair's quantized model, in the order of its graph. Without them all, a sound model
/// is its reference.
class RoundingSites {
 public:
  RoundingSites(const PreparedPair& pair, const Comparison& comparison);

  const std::vector<RoundingSite>& all() const { return sites_; }
  const RoundingSite& operator[](int index) const { return sites_[index]; }
  const std::vector<ActivationRounding>& activations() const { return activations_; }

  std::vector<int> where(const std::function<bool(const RoundingSite&)>& holds) const;
  std::vector<int> inLayer(int layer) const;
  /// With those that share their scale, which a quantizer can only change together.
  std::vector<int> withTied(const std::vector<int>& sites) const;

  Patch without(const std::vector<int>& sites) const;
  const Patch& withoutAny() const { return withoutAny_; }
  /// It shares with withoutAny() all that it can, so that a trial starts at the first of `sites`.
  Patch withOnly(const std::vector<int>& sites) const;

 private:
  std::vector<ActivationRounding> activations_;
  std::vector<RoundingSite> sites_;
  Patch withoutAny_;
  std::multimap<StepId, int> sitesOfStep_;
  std::multimap<int, int> sitesOfLayer_;
};

}  // namespace ql
