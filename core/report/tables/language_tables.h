#pragma once

#include "core/analysis/tasks/text_scores.h"
#include "core/report/tables/tables.h"

/// Where a language model's loss lies: in its text, and in its blocks. A table that does not apply has no
/// rows.
namespace ql {

/// Null unless tokens of a text were scored.
TextScoresPtr textScoresOf(const Comparison& comparison);

/// "“ the” 41%, “ a” 12%".
std::string describeCandidates(const std::vector<TokenScore::Candidate>& candidates);

/// The figures of the task, with their standard errors.
Table tokenFigureTable(const Comparison& comparison);
Table tokenTable(const TextScoresPtr& scores);
/// Among those that are scored.
Table worstTokenTable(const TextScoresPtr& scores, std::size_t count);
Table positionTable(const TextScoresPtr& scores);

/// The weights' shares of the loss, summed over the blocks.
Table kindShareTable(const ComparisonPtr& comparison);
/// The same with a row for each block, and a column for each kind.
Table blockMapTable(const ComparisonPtr& comparison);
/// Says how much of that map was measured.
std::string blockMapCaption();

}  // namespace ql
