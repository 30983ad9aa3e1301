#include <algorithm>
#include <cmath>

#include "core/analysis/fixes/places.h"
#include "core/repair/repair.h"
#include "core/report/tables/tables.h"

namespace ql {
namespace {

const TaskResult* worstTaskOf(const Judgement& judgement) {
  return judgement.tasks.empty() ? nullptr : &judgement.tasks.front();
}

}  // namespace

Table fixTable(const RepairPtr& outcome) {
  using enum Unit;
  using enum Detail;
  using E = const repair::Entry&;
  const auto isPriced = [](E e) { return !std::isnan(e.gainDb); };
  TableOf table(tr("Fixes"), outcome->fixes, outcome);
  table.add("kind", tr("Fix"), Name, Brief, [](E e) {
    return Cell(nameOf(e.fix.kind))
        .shownAs(e.types.empty() ? titleOf(e.fix.kind) : join(e.types, " → "))
        .withHover(nameOf(e.fix.kind));
  });
  const bool ofSingleTensors = std::ranges::any_of(outcome->fixes, [](E e) { return !e.types.empty(); });
  table.add("tensors", tr("Where"), Name, ofSingleTensors ? Brief : Usual, [before = outcome->before](E e) {
    return Cell(e.fix.tensors).shownAs(placesOf(e.fix, *before));
  });
  table.add(
      "gain_db", tr("Gain"), Decibels, Brief, [=](E e) { return isPriced(e) ? Cell(e.gainDb) : Cell(); },
      tr("By how much the task's loss would grow without this fix, on the samples that were set aside."));
  table.add("extra_bytes", tr("Added size"), Size, Brief,
            [=](E e) { return isPriced(e) && e.extraBytes > 0 ? Cell(e.extraBytes) : Cell(); });
  table.add(
      "slow_share", tr("Products slowed"), Share, Brief,
      [=](E e) { return isPriced(e) && e.slowShare > 0 ? Cell(e.slowShare) : Cell(); },
      tr("The share of the multiplications that it takes off narrow integers."));
  table.add(
      "agreement", tr("Agreement then"), Share, Usual,
      [](E e) {
        return e.reached && worstTaskOf(e.reached->judgement) != nullptr
                   ? worstTaskOf(e.reached->judgement)->agreement
                   : kUndefined;
      },
      tr("The task's agreement with this fix and those above it, on the samples that were set aside."));
  table.data("types", [](E e) { return Cell(e.types); });
  table.data("bytes", [](E e) { return e.reached ? Cell(e.reached->bytes) : Cell(); });
  return table;
}

Table beforeAndAfterTable(const RepairPtr& outcome) {
  using enum Unit;
  using enum Detail;
  using C = const std::pair<std::string, ComparisonPtr>&;
  auto table = tableOfOwn(tr("On {}", outcome->after->inputsDescription),
                          std::vector<std::pair<std::string, ComparisonPtr>>{
                              {trLater("before"), outcome->before}, {trLater("after"), outcome->after}});
  const auto figure = [](const std::string& key) {
    return [key](C c) {
      return c.second->judgement.tasks.empty() ? kUndefined : c.second->judgement.tasks.front().figure(key);
    };
  };
  table.add("model", tr("Model"), Word, Brief, [](C c) { return c.first; });
  table.add("answers", tr("Answers"), Word, Brief, [](C c) {
    return Cell(nameOf(c.second->verdict.answers)).withTone(toneOf(c.second->verdict.answers));
  });
  const TaskResult* task = worstTaskOf(outcome->after->judgement);
  table.add(
      "agreement", task == nullptr ? tr("Agreement") : agreementTitleOf(task->kind), Share, Brief, [](C c) {
        return c.second->judgement.tasks.empty() ? kUndefined : c.second->judgement.tasks.front().agreement;
      });
  table.add("accuracy", tr("Accuracy"), Share, Brief, figure("accuracy"));
  table.add("kl", tr("KL divergence"), Number, Usual, figure("kl"));
  table.add("sqnr_db", tr("Worst output's SQNR"), Decibels, Brief, [](C c) {
    const auto worst = std::ranges::min_element(c.second->outputs, {}, [](const OutputResult& output) {
      return std::fmax(output.error.rank(), -HUGE_VAL);
    });
    return worst == c.second->outputs.end() ? Cell() : Cell(worst->error);
  });
  table.add("bytes", tr("Size"), Size, Brief,
            [](C c) { return c.second->models.quantized->file->fileBytes; });
  return table;
}

}  // namespace ql
