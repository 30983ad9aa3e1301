#pragma once

#include "app/cli/command.h"
#include "core/formats/samples/preparation_options.h"
#include "core/request/request.h"

namespace ql {

/// Fills in a Request from the command line. A command declares the groups of options that it takes.
class RequestArguments {
 public:
  explicit RequestArguments(Purpose purpose) { given.purpose = purpose; }

  /// Those that settle what a model's file leaves open.
  void declareChoices(Arguments& arguments);
  void declareInputs(Arguments& arguments);
  void declareDevice(Arguments& arguments);
  void declareTask(Arguments& arguments);
  void declareTuning(Arguments& arguments);
  void declareAnswerGates(Arguments& arguments);
  void declareRepair(Arguments& arguments);
  void declareBaseline(Arguments& arguments);
  void declareMemory(Arguments& arguments);

  /// Throws on a value that is not on offer, and on options that do not go together.
  Request request() const;

  Request given;  ///< For options that are stored as they are typed.

 private:
  Path textFile_;
  TextOptions text_;
  OptionTexts preparationTexts_;
  std::string task_;
  std::string whatIf_;
  std::vector<std::string> schemes_;
  std::vector<std::string> withoutFixes_;
  std::vector<std::string> onlyFixes_;
};

}  // namespace ql
