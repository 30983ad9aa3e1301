#include <algorithm>
#include <cmath>

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/report/tables/tables.h"
#include "core/request/saved/baseline.h"
#include "core/request/saved/reopen.h"

namespace ql {
namespace {

using enum Unit;
using enum Detail;

/// An output, a layer or a finding, against the baseline.
struct ChangeRow {
  const char* subject;
  Trend trend;
  TensorChange tensor;
  const FindingChange* finding = nullptr;
};

Cell gainCell(double gain) {
  if (std::isnan(gain)) return {};
  return Cell(gain).shownAs(std::abs(gain) < 0.05 ? formatDecibels(0) : fmt::format("{:+.1f} dB", gain));
}

void addChangeColumns(TableOf<ChangeRow>& table, const std::string& prefix,
                      FigureChange TensorChange::* figure, const std::array<std::string, 2>& headings,
                      Detail detail) {
  using C = const ChangeRow&;
  for (const auto& [when, heading, state] : {std::tuple("before", headings[0], &FigureChange::before),
                                             {"after", headings[1], &FigureChange::after}}) {
    const auto figuresOf = [figure, member = state](C c) { return (c.tensor.*figure).*member; };
    table.add(prefix + when + "_db", heading, Sqnr, detail, figuresOf);
    table.data(
        prefix + when + "_outcome",
        [=](C c) { return figuresOf(c) ? Cell(keyOf(figuresOf(c)->outcome)) : Cell(); }, Word);
  }
  table.add(prefix + "gain_db", tr("Gain"), Decibels, detail,
            [=](C c) { return gainCell((c.tensor.*figure).gainDb()); });
}

std::vector<ChangeRow> changeRows(const BaselineChanges& changes, Changed subject) {
  const auto wants = [&](Changed some) { return subject == some || subject == Changed::Anything; };
  std::vector<ChangeRow> rows;
  for (const TensorChange& output : changes.outputs) {
    if (wants(Changed::Outputs)) rows.push_back({"output", output.accumulated.change, output});
  }
  for (const TensorChange& layer : changes.layers) {
    if (wants(Changed::Layers)) rows.push_back({"layer", layer.own.change, layer});
  }
  for (const FindingChange& each : changes.findings) {
    const Finding& finding = each.finding;
    if (wants(Changed::Findings))
      rows.push_back(
          {"finding", each.change, {finding.reference, nameOf(finding.kind), finding.layer}, &each});
  }
  return rows;
}

struct FileRow {
  std::string role;
  Path path;
  std::optional<Fingerprint> content;  ///< Absent for a folder.
};

class FileList {
 public:
  explicit FileList(const Results& results) : results_(results) {}

  void addSaved(const std::string& role, const SavedFile& file) {
    if (!file.path.empty()) rows.push_back({role, file.path, file.content});
    for (const auto& [name, content] : file.external) rows.push_back({tr("External data"), name, content});
  }

  void add(const std::string& role, const Path& path) {
    if (path.empty()) return;
    if (isFolder(path)) return rows.push_back({role, path});
    const bool changed = std::ranges::count(results_.changedFiles, path) > 0;
    rows.push_back({role, path, changed ? Fingerprint() : fingerprintOf(path, SourceKind::File)});
  }

  void addModel(const std::string& role, const OpenModel& model) {
    add(role, model.file->path);
    for (const std::string& name : model.file->companionFiles)
      add(tr("External data"), folderOf(model.file->path) + '/' + name);
  }

  std::vector<FileRow> rows;

 private:
  const Results& results_;
};

std::vector<FileRow> fileRows(const Results& results) {
  FileList files(results);
  if (results.reopened) {
    const SavedComparison& saved = results.reopened->saved;
    for (const Side side : kSides) files.addSaved(titleOf(side), saved.models[side]);
    files.addSaved(tr("Inputs"), saved.inputs);
    files.addSaved(tr("Labels"), saved.labels);
    files.addSaved(tr("Classes"), saved.classes);
  } else if (results.comparison) {
    for (const Side side : kSides) files.addModel(titleOf(side), *results.comparison->models[side]);
  } else if (results.model || results.coverage) {
    files.addModel(tr("Model"), results.model ? *results.model : *results.coverage->model);
  } else if (results.checkpoint) {
    files.add(tr("Wanted by"), results.checkpoint->source);
  }
  if (!results.reopened && results.request.purpose == Purpose::Compare) {
    files.add(tr("Inputs"), results.request.inputs.path);
    files.add(tr("Labels"), results.request.inputs.labels);
    files.add(tr("Classes"), results.request.inputs.classes);
  }
  if (results.coverage && std::ranges::count(shippedTargets(), results.coverage->chosen().target) == 0)
    files.add(tr("Target"), results.request.target);
  return std::move(files.rows);
}

}  // namespace

Table baselineTable(const std::shared_ptr<const BaselineChanges>& changes, Changed subject) {
  using C = const ChangeRow&;
  auto table = tableOfOwn(tr("Baseline"), changeRows(*changes, subject), changes);
  table.leadingKeys =
      "subject name reference change before_db after_db gain_db own_before_db own_after_db own_gain_db "
      "severity";
  table.leadsToLayer([](C c) { return c.tensor.layer; });
  if (subject == Changed::Anything) table.data("subject", [](C c) { return c.subject; }, Word);
  table.add("change", tr("Change"), Word, Brief, [](C c) { return keyOf(c.trend); });
  table.add("name", tr("Name"), Name, Brief,
            [](C c) { return Cell(c.tensor.name).withHover(c.tensor.reference); });
  table.data("reference", [](C c) { return c.tensor.reference; });
  if (subject == Changed::Anything || subject == Changed::Layers) {
    addChangeColumns(table, "own_", &TensorChange::own, {tr("Own, before"), tr("Own, now")}, Brief);
    addChangeColumns(table, "", &TensorChange::accumulated,
                     {tr("Accumulated, before"), tr("Accumulated, now")}, Usual);
    table.data(
        "accumulated_change",
        [](C c) { return c.finding ? Cell() : Cell(keyOf(c.tensor.accumulated.change)); }, Word);
  }
  if (subject == Changed::Outputs)
    addChangeColumns(table, "", &TensorChange::accumulated, {tr("Before"), tr("Now")}, Brief);
  if (subject == Changed::Anything || subject == Changed::Findings) {
    table.data("kind", [](C c) { return c.finding ? Cell(c.tensor.name) : Cell(); }, Word);
    table.add("severity", tr("Severity"), Word, Brief,
              [](C c) { return c.finding ? Cell(nameOf(c.finding->finding.severity)) : Cell(); });
    table.data(
        "severity_before",
        [](C c) { return c.finding && c.finding->before ? Cell(nameOf(*c.finding->before)) : Cell(); }, Word);
    table.add("title", tr("Finding"), Name, Brief,
              [](C c) { return c.finding ? Cell(c.finding->finding.title) : Cell(); });
  }
  return table;
}

Table baselineTaskTable(const std::shared_ptr<const BaselineChanges>& changes) {
  using T = const TaskChange&;
  TableOf table(tr("Tasks, against the baseline"), changes->tasks, changes);
  table.add("change", tr("Change"), Word, Brief, [](T t) { return keyOf(t.change); });
  table.add("output", tr("Output"), Name, Brief, [](T t) { return t.after.outputs.front(); });
  table.add("kind", tr("Task"), Word, Brief, [](T t) { return nameOf(t.after.kind); });
  table.add("before_agreement", tr("Before"), Share, Brief, [](T t) { return t.before.agreement; });
  table.add("after_agreement", tr("Now"), Share, Brief, [](T t) { return t.after.agreement; });
  table.add(
      "gain_db", tr("Gain"), Decibels, Brief, [](T t) { return gainCell(t.gainDb); },
      tr("By how much the task's loss fell."));
  table.data("before_answers", [](T t) { return nameOf(t.before.answers); }, Word);
  table.data("after_answers", [](T t) { return nameOf(t.after.answers); }, Word);
  return table;
}

std::vector<Table> baselineSummary(const std::shared_ptr<const BaselineChanges>& changes) {
  std::vector<int> layers;
  for (const TensorChange* layer : changes->changedLayers())
    layers.push_back(static_cast<int>(layer - changes->layers.data()));
  const auto isNews = [&](int finding) { return changes->findings[finding].change != Trend::Same; };
  return {baselineTaskTable(changes),
          baselineTable(changes, Changed::Outputs).titled(tr("Outputs, against the baseline")),
          baselineTable(changes, Changed::Layers).only(layers).titled(tr("Layers whose own error changed")),
          baselineTable(changes, Changed::Findings).where(isNews).titled(tr("Findings that changed"))};
}

Table fileTable(const Results& results) {
  using F = const FileRow&;
  const auto known = [](F f) { return f.content && !f.content->sha256.empty(); };
  auto table = tableOfOwn(tr("Files"), fileRows(results));
  table.add("role", tr("Role"), Text, Brief, [](F f) { return f.role; });
  table.add("file", tr("File"), Name, Brief, [](F f) { return fileNameOf(f.path); });
  table.add("bytes", tr("Size"), Size, Brief,
            [=](F f) { return known(f) ? Cell(f.content->bytes) : Cell(); });
  table.add("sha256", "SHA-256", Name, Brief, [=](F f) {
    if (known(f)) return Cell(f.content->sha256);
    return Cell().shownAs(f.content ? tr("not known: the file changed or went after it was read")
                                    : tr("a folder"));
  });
  return table;
}

}  // namespace ql
