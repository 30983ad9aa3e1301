#pragma once

#include "core/formats/scales/side_file.h"
#include "core/runtime/plan.h"

/// What a tool rounds, where its file only gives a range for every tensor.
namespace ql {

/// True for a Conv, Gemm or MatMul whose second input is a float constant.
bool hasFloatWeights(const Plan& plan, const Node& node);
/// The Relu or Clip that alone reads the value, or null.
const Node* clampAfter(const Graph& graph, ValueId value);

bool schemeRounds(SideFile::Scheme scheme, const Plan& plan, ValueId value);
/// A sentence that says what was assumed; empty where nothing is.
std::string assumptionsOf(SideFile::Scheme scheme);

}  // namespace ql
