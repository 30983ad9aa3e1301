#pragma once

#include "core/analysis/tuning/sensitivity.h"
#include "core/request/request.h"
#include "core/request/saved/outline.h"
#include "core/request/saved/saved_file.h"

namespace ql {

constexpr std::string_view kSavedSuffix = ".quantlens";

/// A comparison with all that it takes to show it again. See docs/manual/saved-comparisons.md.
struct SavedComparison {
  std::string release;  ///< Of QuantLens.
  std::string time;     ///< Of saving: ISO 8601, in UTC.
  std::string command;

  Sided<SavedFile> models;
  Sided<SavedFile> variables;  ///< The checkpoint that a model was frozen with.
  SavedFile inputs;
  SavedFile labels;
  SavedFile classes;
  SavedFile tokenizer;  ///< If it was named.
  SavedFile imatrix;
  /// Of these two the place alone is kept: no stored figure depends on them.
  SavedFile checkpoint;
  SavedFile targetFile;
  Request request;  ///< As far as it is saved. Its paths are those above.

  OutlinedComparison results;
  SensitivityPtr sensitivity;

  /// "2026-03-01 14:05 UTC".
  std::string timeText() const;
  void setTarget(const std::string& nameOrFile);
  /// Brings the paths in `request` in line with the files.
  void takePathsFromFiles();
};

/// Reads every file for its SHA-256. One that has changed since it was stamped gets none, so that it is never
/// taken for the file that the figures came from.
SavedComparison recordComparison(const Comparison& comparison, SensitivityPtr sensitivity,
                                 const Request& request, const Stamps& stamps, std::string command);

/// The content of a file that is to lie at `path`.
std::string encodeSavedComparison(SavedComparison saved, const Path& path);

/// Opens no other file. Throws an Error on anything that is damaged, or from a newer format.
SavedComparison parseSavedComparison(std::string_view bytes);
/// Messages name the file.
SavedComparison readSavedComparison(const Path& path);
/// By its first bytes, or else its suffix.
bool looksLikeSavedComparison(const Path& path);

}  // namespace ql
