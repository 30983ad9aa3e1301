#pragma once

#include "views/state/workspace.h"
#include "views/widgets/facts.h"

/// The parts of the inspector. Each adds to `body` what it has to say about the selection.
namespace ql {

void addHeading(QVBoxLayout* body, const QString& title);

/// A file's format, size, inputs and outputs.
QWidget* modelFacts(const OpenModel& model);

/// The quantizer that the selection names, does, or ends in; or kNone.
struct SelectedQuantizer {
  Side side = Side::Quantized;
  int index = kNone;
};
SelectedQuantizer selectedQuantizer(const Workspace& workspace);

void addQuantizer(QVBoxLayout* body, Workspace& workspace);
/// Needs a selected layer.
void addErrors(QVBoxLayout* body, Workspace& workspace);
/// Where in its feature map, or along its sequence, the error lies. Nothing for a layer that has neither.
void addErrorMap(QVBoxLayout* body, const Comparison& comparison, const LayerResult& layer);
void addNode(QVBoxLayout* body, Workspace& workspace);

/// The stored tensors behind the selection: the constant inputs of the node and of its layer's operator, and
/// what those are computed from.
std::vector<ValueId> selectedConstants(const Workspace& workspace);
/// Statistics, histogram and values of one of `constants` at a time. They are read only once it is shown.
QWidget* makeTensorView(Workspace& workspace, const ModelPtr& model, const std::vector<ValueId>& constants);

}  // namespace ql
