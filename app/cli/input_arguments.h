#pragma once

#include "app/cli/command.h"
#include "core/formats/samples/samples.h"

namespace ql {

/// --inputs, --labels, --dim, and how images are prepared.
class InputArguments {
 public:
  void declare(Arguments& arguments);
  /// Throws on a value that is not one of those on offer.
  InputOptions options() const;

 private:
  InputOptions options_;
  std::string preset_;
  std::string fit_;
  std::string filter_;
  std::string channels_;
  std::string mean_;
  std::string deviation_;
  std::optional<double> cropShare_;
  std::optional<double> pixelRange_;
};

}  // namespace ql
