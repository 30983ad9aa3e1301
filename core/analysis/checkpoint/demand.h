#pragma once

#include <set>

#include "core/formats/checkpoint/training_log.h"
#include "core/formats/tensorflow/graph_variables.h"

namespace ql {

/// The variables that a graph, a checkpoint or a log wants.
struct Demand {
  std::vector<Variable> variables;
  std::vector<Path> files;
  Path ownCheckpoint;               ///< That of a SavedModel, or the one beside a MetaGraph.
  bool inGraph = false;             ///< Each variable's alias is a tensor of a graph.
  bool byAlias = false;             ///< A stored variable's alias counts as a name too.
  bool evaluates = false;           ///< Nothing will train what does not load.
  std::int64_t unnamedWeights = 0;  ///< Those that an exporter gave names of its own, which are left out.
  std::vector<GraphVariable> graphVariables;

  std::optional<LogDialect> log;
  std::vector<Variable> storedByLog;  ///< What the log tells of the checkpoint.
  std::set<std::string> saidToMismatch;
};

/// Messages name the file.
Demand readDemand(const Path& source);

/// Keeps only that dictionary of a nested checkpoint which best fits `wanted`, under the names that it
/// has inside. Gives the keys that lead to it.
std::string narrowToSection(Checkpoint& checkpoint, const std::vector<Variable>& wanted);

}  // namespace ql
