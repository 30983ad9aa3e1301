#pragma once

#include <algorithm>

#include "core/analysis/coverage/target.h"
#include "core/analysis/model/open_model.h"
#include "core/base/progress.h"

namespace ql {

struct ModelFacts;

/// From best to worst. Constants, and a graph's placeholders, are not counted.
enum class Support : std::uint8_t { NotCounted, Supported, Unknown, Unsupported };

/// "supported", "unknown", "unsupported": the keys of JSON. Pass them through tr() for showing.
const char* nameOf(Support support);

/// One rule that one node breaks, or that cannot be checked for it.
struct Blocker {
  NodeId node = kNone;
  Support support = Support::Unsupported;
  std::string rule;
  std::string value;  ///< What the node has instead.
  std::string fix;
};

/// Operator types, nodes or multiply-accumulates, by verdict.
struct Tally {
  double supported = 0;
  double unknown = 0;
  double unsupported = 0;

  void add(Support support, double amount = 1);
  double total() const { return supported + unknown + unsupported; }
  /// The supported share. Only all of them make "100%", and none at all make "–".
  std::string percent() const;
};

struct OperatorCoverage {
  std::string op;
  std::string domain;
  Tally nodes;
  double work = 0;
};

struct Partition {
  bool onTarget = true;
  std::vector<NodeId> nodes;
};

/// One model against one target.
struct TargetCoverage {
  TargetPtr target;
  Support verdict = Support::Supported;  ///< The worst of any node.
  std::string headline;
  std::string detail;
  Tally types;  ///< A type is as good as its worst node.
  Tally nodes;
  Tally work;
  std::vector<OperatorCoverage> operators;  ///< Those with the most unsupported nodes first.
  std::vector<Blocker> blockers;  ///< Unsupported before unknown, causes before effects, then by node.
  ById<NodeId, Support> support;
  /// What a fallback would cut the graph into, in running order. Unknown nodes stay on the target.
  std::vector<Partition> partitions;
  ById<NodeId, int> partitionOfNode;  ///< kNone for a node that is not counted.
};

/// Something that makes a quantized model slower than it need be, and maybe than its float twin.
struct Slowdown {
  const char* kind = "";  ///< "float-island", "unfused-qdq", "dynamic-convolution" or "slow-kernel".
  std::vector<NodeId> nodes;
  std::string cause;
  std::string fix;
};

struct Coverage {
  ModelPtr model;
  std::shared_ptr<const ModelFacts> facts;
  /// The model against every target for its format; a user's own target comes last.
  std::vector<TargetCoverage> matrix;
  int chosenIndex = 0;
  std::vector<Slowdown> slowdowns;
  std::vector<std::string> notes;  ///< What the figures rest on.

  const TargetCoverage& chosen() const { return matrix[chosenIndex]; }
};

/// Throws an Error if the target is not for the model's format, and Cancelled.
/// With an `earlier` result for the same model, that is not run again.
std::shared_ptr<const Coverage> checkCoverage(const ModelPtr& model, const TargetPtr& target,
                                              Progress& progress, const Coverage* earlier = nullptr);

/// The chosen target's blockers that share a rule and a way out.
struct BlockerGroup {
  Support support = Support::Unsupported;
  std::string rule;
  std::string fix;
  std::vector<std::string> ops;
  std::vector<std::string> values;  ///< The first few distinct ones.
  std::vector<NodeId> nodes;
};
std::vector<BlockerGroup> groupBlockers(const Coverage& coverage);

/// Counts are whole numbers, and a hostile file's may not fit.
inline std::int64_t wholeCount(double count) { return static_cast<std::int64_t>(std::min(count, 9e18)); }

/// "12.5 M".
std::string formatWork(double multiplyAccumulates);

}  // namespace ql
