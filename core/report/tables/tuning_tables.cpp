#include <algorithm>

#include <cmath>
#include "core/analysis/tuning/sensitivity.h"
#include "core/report/tables/tables.h"

namespace ql {

Table sensitivityTable(const SensitivityPtr& sensitivity) {
  using enum Unit;
  using enum Detail;
  using E = const SensitivityEntry&;
  std::vector<SensitivityEntry> entries = sensitivity->layers;
  entries.insert(entries.end(), sensitivity->groups.begin(), sensitivity->groups.end());
  auto table = tableOfOwn(sensitivity->layerSamples > 0
                              ? tr("The output's SQNR by layer, on {} samples that give {} as it is",
                                   sensitivity->layerSamples, formatDecibels(sensitivity->layerBaselineDb))
                              : tr("The output's SQNR by layer, on {} samples", sensitivity->samples),
                          std::move(entries));
  table.leadingKeys = "name layers in_float_sqnr_db alone_sqnr_db extra_bytes";
  table.leadsToLayer([](E e) { return e.layers.size() == 1 ? e.layers.front() : kNone; });
  table.add("name", tr("Layer or group"), Name, Brief, [](E e) { return e.name; });
  table.data("layers", [](E e) { return e.layers.size(); });
  table.add("", tr("Remark"), Text, Usual, [sensitivity](E e) {
    if (e.layers.size() > 1) return Cell(tr("group of {}", e.layers.size())).withTone(Tone::Plain);
    const bool kept =
        sensitivity->plan && std::ranges::count(sensitivity->plan->layers, e.layers.front()) > 0;
    if (kept) return Cell(tr("keep precise")).withTone(Tone::Note);
    return std::isnan(e.aloneDb) && !std::isnan(e.share) ? Cell(tr("estimated")).withTone(Tone::Plain)
                                                         : Cell();
  });
  table.add(
      "share", tr("Share"), Loss, Brief, [](E e) { return e.share; },
      tr("The part of the task's loss, by what is lost with only this quantized."));
  table.add(
      "alone_sqnr_db", tr("Only this quantized"), Sqnr, Brief,
      [](E e) { return Cell(e.aloneDb).shownAs(formatDecibels(e.aloneDb)); },
      tr("The worst output's SQNR with only this quantized."));
  table.add(
      "in_float_sqnr_db", tr("Only this in float"), Decibels, Brief,
      [](E e) { return Cell(e.inFloatDb).shownAs(formatDecibels(e.inFloatDb)); },
      tr("The worst output's SQNR with only this left in float."));
  table.add(
      "in_float_agreement", tr("Agreement then"), Share, Usual, [](E e) { return e.inFloatAgreement; },
      tr("The task's agreement with only this left in float."));
  table.add(
      "extra_bytes", tr("Added size"), Size, Usual, [](E e) { return e.extraBytes; },
      tr("What its weights would add to the file as float32."));
  return table;
}

Table rankedSensitivityTable(const SensitivityPtr& sensitivity) {
  Table table = sensitivityTable(sensitivity);
  // Groups follow the layers, since a group outweighs each of its own.
  std::ranges::stable_sort(table.items, {}, [&](int item) {
    const SensitivityEntry& entry = sensitivity->entry(item);
    return std::tuple(item >= sensitivity->layers.size(), -std::fmax(entry.share, 0),
                      std::fmin(entry.aloneDb, HUGE_VAL));
  });
  return table;
}

Table curveTable(const SensitivityPtr& sensitivity) {
  using enum Unit;
  using P = const PrecisionPlan::Point&;
  TableOf table(tr("Accuracy against size"), sensitivity->plan->curve, sensitivity);
  table.add("adds", tr("Also in float"), Name, Detail::Brief,
            [](P p) { return Cell(p.name).shownAs(p.name.empty() ? tr("nothing") : p.name); });
  table.add("bytes", tr("Size"), Size, Detail::Brief, [](P p) { return p.bytes; });
  table.add("sqnr_db", tr("SQNR"), Decibels, Detail::Brief, [](P p) { return p.sqnrDb; });
  table.add("agreement", tr("Agreement"), Share, Detail::Brief, [](P p) { return p.agreement; });
  return table;
}

Table whatIfTable(const std::shared_ptr<const WhatIf>& whatIf) {
  using enum Unit;
  using enum Detail;
  using A = const AlternativeResult* const&;
  std::vector<const AlternativeResult*> results{&whatIf->present};
  for (const AlternativeResult& tried : whatIf->tried) results.push_back(&tried);
  const AlternativeResult* present = results.front();
  const AlternativeResult* best = results[whatIf->best + 1];
  auto table = tableOfOwn(tr("Other schemes for “{}”, on {} samples", whatIf->name, whatIf->samples),
                          std::move(results), whatIf);
  table.add("label", tr("Scheme"), Name, Brief, [](A a) { return a->label; });
  table.data("scheme", [](A a) { return spellScheme(a->alternative); });
  table.data("present", [=](A a) { return a == present; });
  table.data("best", [=](A a) { return a == best; });
  table.add(
      "", tr("Remark"), Text, Brief,
      [=](A a) {
        if (a == present) return Cell(a == best ? tr("present, best") : tr("present")).withTone(Tone::Plain);
        return a == best ? Cell(tr("best")).withTone(Tone::Good) : Cell();
      },
      tr("The best has the least own error at no more bits than now."));
  table.data("lowest", [](A a) { return a->range.lowest; });
  table.data("highest", [](A a) { return a->range.highest; });

  table.add("", tr("Range"), Number, Brief, [](A a) {
    return Cell(a->range.width())
        .shownAs(tr("{} to {}", formatNumber(a->range.lowest), formatNumber(a->range.highest)));
  });
  table.add("own_sqnr_db", tr("Own SQNR"), Sqnr, Brief, [](A a) { return a->own; });
  table.add("sqnr_db", tr("Output SQNR"), Sqnr, Brief, [](A a) { return a->outputDb; });
  table.data("advice", [](A a) { return a->advice; });
  table.data("fix", [=](A a) { return a == present ? "" : spellFix(a->fix); });
  return table;
}

}  // namespace ql
