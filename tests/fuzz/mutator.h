#pragma once

#include "tests/fuzz/case_files.h"
#include "tests/fuzz/dice.h"

namespace ql::fuzz {

/// Changes one file of a case, mostly as the structure that its name implies. Changed bytes alone
/// seldom get past a reader to the kernels.
class Mutator {
 public:
  explicit Mutator(const std::vector<Case>& seeds);
  ~Mutator();
  void mutate(Case& files, Dice& dice) const;

 private:
  bool mutateStructure(File& file, Dice& dice) const;

  struct Structures;
  std::unique_ptr<Structures> structures_;
};

}  // namespace ql::fuzz
