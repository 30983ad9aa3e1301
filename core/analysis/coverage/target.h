#pragma once

#include <set>

#include "core/analysis/coverage/expression.h"
#include "core/graph/model.h"

namespace ql {

constexpr int kTargetFormatVersion = 1;
constexpr const char* kOwnTarget = "quantlens";
/// The runtime that a model of its format is made for, where that is a target; or else our own.
const char* usualTargetOf(const Model& model);

struct TargetRule {
  std::set<std::string> ops;  ///< Empty: all operators, but for `except`.
  std::set<std::string> except;
  std::optional<Expression> when;
  Expression require;
  std::string rule;
  std::string fix;

  bool appliesTo(const std::string& op) const {
    return ops.empty() ? !except.contains(op) : ops.contains(op);
  }
};

/// What a runtime or chip accepts. docs/manual/targets.md describes the file.
struct Target {
  enum class OnMiss : std::uint8_t { Refuse, Fallback, FallbackRest };

  std::string name;
  std::string title;
  std::string source;
  std::string version;
  bool wasRun = false;  ///< Its verdicts were held against the real thing, not only read up.
  std::set<Format> formats;
  OnMiss onMiss = OnMiss::Refuse;

  bool ownExecutor = false;  ///< The plan's refusals decide, and nothing below.
  std::set<std::string> operators;
  std::string unlistedFix;
  std::map<std::string, std::string> fixes;  ///< For particular operators that are not listed.
  std::optional<Expression> folded;          ///< Nodes that are gone before the target sees them.
  std::set<std::string> groupBefore;         ///< These share the fate of the operator that reads them.
  std::set<std::string> groupAfter;          ///< These share the fate of the operator that they read.
  std::set<std::string> openDomains;         ///< Their operators are listed only in part.
  bool fusesRelu = false;  ///< A Relu costs nothing, whatever the range of the quantizer behind it.
  std::vector<TargetRule> rules;
  std::vector<TargetRule> speedRules;  ///< A node that breaks one runs, but slowly.

  /// Whether it was run or only read, and at which version, as a sentence.
  std::string provenance() const;
};
using TargetPtr = std::shared_ptr<const Target>;

/// Throws an Error that names the place of a mistake.
TargetPtr parseTarget(std::string_view json);

/// The default first.
const std::vector<TargetPtr>& shippedTargets();

/// The same, without reading them.
std::vector<std::string> shippedTargetNames();

/// A shipped target by its name, or a file. Empty gives the default.
TargetPtr openTarget(const std::string& nameOrPath);

}  // namespace ql
