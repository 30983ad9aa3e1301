#pragma once

#include <span>

#include "core/analysis/diagnosis/finding.h"

namespace ql {

struct Examination;

struct KindOfFinding {
  FindingKind kind;
  const char* name;
  const char* title;
  /// Adds suspects and remarks, and removes none. Null for a kind that is found elsewhere: in one model
  /// alone, or by the rule of a related kind.
  void (*rule)(Examination& examination);
};

/// In order of precedence: a suspect gives way to one of an earlier kind that covers its layer.
std::span<const KindOfFinding> kindsOfFinding();
int precedenceOf(FindingKind kind);

}  // namespace ql
