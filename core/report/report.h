#pragma once

#include "core/analysis/pair/comparison.h"

namespace ql {

struct Coverage;
struct Sensitivity;
struct CheckpointCheck;
struct BaselineChanges;
struct Reopened;

/// The results that one report tells of. Each writer gives a section to each part that is present.
struct Report {
  ModelPtr model;  ///< A model that is described alone; a comparison brings its own two.
  std::shared_ptr<const Comparison> comparison;
  std::shared_ptr<const Sensitivity> sensitivity;  ///< Of the comparison.
  std::shared_ptr<const Coverage> coverage;
  std::shared_ptr<const CheckpointCheck> checkpoint;
  std::string command;                       ///< The command line that reproduces it.
  Path inputs;                               ///< Of the comparison, where they came from a file.
  std::shared_ptr<const Reopened> reopened;  ///< Where the comparison comes from, if it was saved.
  std::shared_ptr<const BaselineChanges> baseline;
  Path labels;
  std::string target;              ///< As it was given: a name, or a file.
  std::vector<Path> changedFiles;  ///< Those that are no longer what was read.
};

/// True for a saved comparison whose models changed or are gone: it has their names, and no more.
bool lacksModels(const Report& report);

std::string toJson(const Report& report);
/// One of csvTableNames() or, by default, the report's main table. Throws if it has no such table.
std::string toCsv(const Report& report, const std::string& table = {});
std::vector<std::string> csvTableNames();
/// Those that this report has.
std::vector<std::string> csvTablesOf(const Report& report);
/// A short answer for a terminal.
std::string toText(const Report& report);
/// One self-contained page. It tells of a model's coverage even where the report has none.
std::string toHtml(const Report& report);

}  // namespace ql
