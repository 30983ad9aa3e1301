#pragma once

#include "core/analysis/tuning/sensitivity.h"
#include "core/request/saved/outline.h"
#include "core/request/spelling/archive.h"

/// How results are spelled, in the JSON report and in a saved comparison alike. Every key and word is part
/// of both formats, and stays whatever becomes of the names in the code. A key that is added later must be
/// optional: see Archive::present().
namespace ql {

template <class Enum>
using Words = const Archive::Word<Enum>[];

void spellShape(const Archive& io, Shape& shape);
void spellHistogram(const Archive& io, Histogram& histogram);

void spellTaskKind(const Archive& io, TaskKind& kind);
/// Unknown where the file has nothing.
void spellAnswers(const Archive& io, Answers& answers);
/// The tasks, what was set aside or failed, and the shares.
void spellJudgement(const Archive& root, Comparison& comparison, std::size_t layers);

void spellFix(const Archive& io, Fix& fix);
/// `layers` and `nodes` bound what a stored finding may point at.
void spellFinding(const Archive& io, Finding& finding, std::size_t layers, std::size_t nodes);

/// All but the models, which must be in place. `quantizers` is for storing: see OutlinedComparison.
/// A report empties each layer once it is written, so that a large graph's are not held twice.
void spellComparison(const Archive& root, Comparison& comparison, std::vector<LayerQuantizers>& quantizers);
/// Null where there is none.
void spellTensorReport(const Archive& io, std::shared_ptr<const TensorReport>& shared);
void spellTextScores(const Archive& io, std::shared_ptr<const TextScores>& shared);
void spellSensitivity(const Archive& io, Sensitivity& sensitivity, const Comparison& comparison);

/// ONNX Runtime's nodes_to_exclude and TensorQuantOverrides, and TensorFlow Lite's denylisted_nodes.
Json overridesOf(const PrecisionPlan& plan);

}  // namespace ql
