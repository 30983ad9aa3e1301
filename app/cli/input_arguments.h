#pragma once

#include "app/cli/command.h"
#include "core/formats/samples/image_options.h"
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
  OptionTexts imageTexts_;
};

}  // namespace ql
