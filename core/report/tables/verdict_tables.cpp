#include <algorithm>
#include <cmath>

#include "core/report/tables/tables.h"

namespace ql {
namespace {

Cell answersCell(Answers answers) { return Cell(nameOf(answers)).withTone(toneOf(answers)); }

}  // namespace

Tone toneOf(Answers answers) {
  if (answers == Answers::Kept) return Tone::Good;
  return answers == Answers::Lost ? Tone::Danger : Tone::Warning;
}

Table taskTable(const ComparisonPtr& comparison) {
  using enum Unit;
  using enum Detail;
  using T = const TaskResult&;
  TableOf table(tr("Tasks"), comparison->judgement.tasks, comparison);
  table.add("outputs", tr("Output"), Name, Brief, [](T t) { return t.outputs; });
  table.add("kind", tr("Task"), Word, Brief, [](T t) { return Cell(nameOf(t.kind)).withHover(t.reason); });
  // Figures that allow no verdict must not be shown as one.
  const bool known = comparison->verdict.answers != Answers::Unknown;
  table.add("answers", tr("Answers"), Word, Brief,
            [known](T t) { return answersCell(known && t.enough ? t.answers : Answers::Unknown); });
  table.add("agreement", tr("Agreement"), Share, Brief,
            [](T t) { return Cell(t.agreement).withHover(agreementTitleOf(t.kind)); });
  for (const TaskFigure& figure : taskFigures())
    table.add(figure.key, tr(figure.heading), figure.unit, Usual,
              [figure](T t) { return t.figure(figure.key); });
  table.data("text", [](T t) { return t.sentence; });
  return table;
}

Table shareTable(const ComparisonPtr& comparison) {
  using enum Unit;
  using enum Detail;
  using R = const RoundingShare&;
  TableOf table(tr("Each rounding's share of the loss, on {} samples", comparison->shares.samples),
                comparison->shares.roundings, comparison);
  table.leadsToLayer([](R r) { return r.layer; });
  table.add("name", tr("Rounding"), Name, Brief, [](R r) { return r.name; });
  table.add("subject", tr("Kind"), Word, Brief, [](R r) { return r.subject; });
  table.add("share", tr("Share"), Loss, Brief, [](R r) { return r.share; });
  table.add(
      "measured_among", tr("Measured among"), Count, Usual, [](R r) { return r.measuredAmong; },
      tr("So many roundings were tried together. Their loss is divided by each one's own noise."));
  return table;
}

Table settingTable(const ComparisonPtr& comparison) {
  using enum Unit;
  using enum Detail;
  using S = const SettingResult&;
  TableOf table(tr("Other settings of the whole model, by gain for cost"), comparison->shares.settings,
                comparison);
  table.data("setting", [](S s) { return s.key; });
  table.add("name", tr("Setting"), Name, Brief, [](S s) { return s.name; });
  table.add(
      "gain_db", tr("Gain"), Decibels, Brief, [](S s) { return s.gainDb; },
      tr("By how much the task's loss falls, on a few samples."));
  // These trials have too few samples for a verdict, which a finding's proof gives.
  table.data("answers", [](S s) { return nameOf(s.answers); }, Word);
  table.data("agreement", [](S s) { return s.agreement; });
  table.add("extra_bytes", tr("Added size"), Size, Brief, [](S s) { return s.extraBytes; });
  table.add(
      "products_widened", tr("Slower products"), Share, Brief, [](S s) { return s.productsWidened; },
      tr("The share of the multiplications that leave their integer type."));
  return table;
}

Table rankedLayerTable(const ComparisonPtr& comparison) {
  Table table = layerTable(comparison);
  std::ranges::stable_sort(table.items, std::greater(),
                           [&](int layer) { return std::fmax(comparison->layers[layer].share, 0); });
  return table;
}

Table worstLayerTable(const ComparisonPtr& comparison, std::size_t count) {
  const std::size_t layers = comparison->layers.size();
  return layerTable(comparison)
      .only(worstLayers(*comparison, count))
      .titled(comparison->shares.samples > 0 ? tr("Largest shares of the loss, of {} layers", layers)
                                             : tr("Largest own errors, of {} layers", layers));
}

bool settingsMatter(const Comparison& comparison) {
  return std::ranges::count(comparison.findings, FindingKind::Spread, &Finding::kind) > 0;
}

}  // namespace ql
