#pragma once

#include "core/analysis/diagnosis/examination.h"

namespace ql {

/// What the trials of the suspects came to.
struct Convictions {
  std::vector<Finding> findings;     ///< Most harmful first.
  Patch repaired;                    ///< With all their fixes.
  std::set<int> explained;           ///< The layers that those touch.
  std::optional<Judgement> reached;  ///< With those, if there are any.
};

/// Takes one cause at a time, and tries the remaining suspects with that one repaired: its symptoms
/// then gain nothing, and a fault that it had masked comes out.
Convictions prosecute(const Examination& examination);

/// On how many samples a fix is proved.
std::int64_t samplesOfProof(const Trials& trials);
/// What a trial shows of harmed answers. They must be known after it.
std::string sentenceOnAnswers(const Gain& gain);
/// `remedy` begins its sentence.
Proof proofOf(const Examination& examination, const std::string& remedy, const Gain& gain, bool helps);

/// Where the answers are harmed and no conviction brings them back: the setting of the whole model that does.
void addSpread(const Examination& examination, std::vector<Setting> settings, Convictions& convictions);

}  // namespace ql
