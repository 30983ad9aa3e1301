#include "core/report/checkpoint_sections.h"
#include "core/report/escape.h"
#include "core/report/text_sections.h"

namespace ql {

std::string shareSentence(const CheckpointCheck& check) {
  if (!check.shareLoaded) return {};
  const std::string now = formatShareLoaded(*check.shareLoaded);
  if (check.renames.empty()) return tr("Parameters that load: {}.", now);
  return tr("Parameters that load: {}, or {} after renaming.", now,
            formatShareLoaded(*check.shareLoadedAfterRenames));
}

std::string renameSentence(const Rename& rename) {
  std::string text = rename.shapesChecked
                         ? tr("{}: recovers {}, with the right shapes.", rename.text(), rename.total())
                         : tr("{}: recovers {}, by name alone.", rename.text(), rename.total());
  if (rename.recoversMidName > 0)
    text += ' ' + tr("{} of them repeat the scope mid-name, and need the change there too.",
                     rename.recoversMidName);
  return text;
}

std::string textOf(const CheckpointCheck& check) {
  std::string text;
  for (const std::string& line : {check.headline, check.cause, check.advice}) {
    if (!line.empty()) text += line + '\n';
  }
  if (!check.fix.empty()) text += '\n' + check.fix + '\n';
  if (!check.fromLog || !check.notes.empty()) text += '\n';
  if (!check.fromLog) text += tr("Variables that load: {} of {}.", check.loaded, check.wanted) + '\n';
  if (check.shareLoaded) text += shareSentence(check) + '\n';
  for (const std::string& note : check.notes) text += note + '\n';

  std::vector<std::vector<std::string>> rows;
  rows.reserve(check.renames.size());
  for (const Rename& rename : check.renames) rows.push_back({renameSentence(rename)});
  text += textTable(tr("Renames, from the model's names to the checkpoint's"), rows);
  rows.clear();
  std::size_t first = 0;
  for (const ProblemGroup& group : check.groups) {
    rows.push_back({titleOf(group.harm), titleOf(group.problem), std::to_string(group.count),
                    titleOf(group.kind), check.problems[first].name});
    first += group.count;
  }
  return text + textTable(tr("Variables, with one example of each group"), rows, rows.size());
}

std::string csvOf(const CheckpointCheck& check) {
  const auto shape = [](const std::optional<Shape>& known) {
    return known ? csvText(formatShape(*known)) : "";
  };
  std::string table =
      csvRow({"name", "problem", "harm", "kind", "model_shape", "checkpoint_shape", "after_rename"});
  for (const VariableProblem& each : check.problems) {
    table += csvRow({csvText(each.name), keyOf(each.problem), keyOf(each.harm), keyOf(each.kind),
                     shape(each.wantedShape), shape(each.storedShape), csvText(each.partner)});
  }
  return table;
}

}  // namespace ql
