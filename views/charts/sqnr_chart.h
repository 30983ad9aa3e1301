#pragma once

#include <QWidget>

namespace ql {

class Workspace;

/// SQNR along the network, accumulated and own. It follows the workspace by itself, and a click selects a
/// layer.
QWidget* makeSqnrChart(Workspace& workspace);

}  // namespace ql
