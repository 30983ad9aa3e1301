#pragma once

#include <list>

#include "app/cli/command.h"
#include "core/base/piecewise_file.h"
#include "core/request/results.h"

namespace ql {

/// The files that a command writes from its results.
class ReportFiles {
 public:
  using Content = std::function<PiecewiseContent(const Results&, const Path& to, Progress&)>;

  /// --json, --html and --csv, which every reporting command takes.
  void declare(Arguments& arguments);
  /// One more. The reference holds its path once the arguments are parsed.
  const Path& declare(Arguments& arguments, const std::string& option, const std::string& help,
                      Content content);

  /// Call before the work, so that a mistyped path is refused at once and no input is overwritten.
  void checkAgainst(const std::vector<Path>& inputs) const;

  /// Prints the short answer, writes the files that were asked for, and says which gates failed.
  ExitStatus deliver(const Results& results, Progress& progress) const;

 private:
  struct File {
    std::string option;
    Path path;
    Content content;
  };

  std::list<File> files_;
  const Path* csv_ = nullptr;
  std::string table_;
};

/// For a command that cannot go on without any part of its request.
Opened openWhole(const Request& request, Progress& progress);

}  // namespace ql
