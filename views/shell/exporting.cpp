#include <QFileInfo>

#include "core/formats/samples/image_options.h"
#include "core/report/escape.h"
#include "core/report/saved_report.h"
#include "views/shell/main_window.h"
#include "views/shell/page_stack.h"
#include "views/theme/text.h"
#include "views/widgets/file_dialogs.h"

namespace ql {
namespace {

/// The call of quantlens-cli that gives the same results.
std::string commandFor(const Documents& documents, const Report& report) {
  const bool oneSample = report.comparison != documents.wholeComparison();
  std::string command = report.comparison ? "quantlens-cli compare" : "quantlens-cli inspect";
  const auto add = [&](const std::string& option, Path path) {
    if (path.starts_with(":/")) path = "resources" + path.substr(1);
    if (!path.empty()) command += option + quoteForShell(path);
  };
  if (!report.comparison && !(documents.log().empty() && documents.checkpoint().empty())) {
    command = "quantlens-cli checkpoint";
    add(" ", documents.log().empty() ? documents.model(documents.mainSide())->file->path : documents.log());
    add(" ", documents.checkpoint());
    return command;
  }
  Path variables;
  for (const Side side : kSides) {
    if (!report.comparison && side != documents.mainSide()) continue;
    const Model& model = *documents.model(side)->file;
    add(" ", model.path);
    if (!variablesOf(model).empty()) variables = variablesOf(model);
  }
  add(" --checkpoint ", variables.empty() && report.comparison ? documents.checkpoint() : variables);
  const PairSettings settings = documents.comparedSettings();
  for (const std::string& name : settings.choices.outputs) add(" --outputs ", name);
  for (const auto& [name, number] : settings.choices.inputValues)
    add(" --set ", name + '=' + std::to_string(number));
  if (!report.comparison) {
    if (settings.target.empty()) return command;
    command += "\nquantlens-cli coverage" + command.substr(std::string_view("quantlens-cli inspect").size());
    add(" --target ", settings.target);
    return command;
  }

  add(" --inputs ", settings.inputs.path);
  add(" --labels ", settings.inputs.labels);
  if (settings.subset.first > 0) add(" --samples ", std::to_string(settings.subset.first));
  add(" --only-sample ", oneSample ? documents.samples()->nameOf(0) : settings.subset.only);
  for (const auto& [name, length] : settings.inputs.dimensions)
    add(" --dim ", name + '=' + std::to_string(length));
  for (const auto& [option, text] : spellImageOptions(settings.inputs.images)) add(' ' + option + ' ', text);
  add(" --target ", settings.target);
  if (report.sensitivity) command += " --sensitivity";
  if (report.sensitivity && report.sensitivity->plan)
    add(" --reach ", fmt::format("{}", report.sensitivity->plan->targetDb));
  return command;
}

QString stemFor(const Documents& documents) {
  const ModelPtr& model = documents.model(documents.mainSide());
  Path path = model ? model->file->path : documents.log();
  if (documents.reopened()) path = documents.reopened()->path;
  return QFileInfo(qs(path)).completeBaseName();
}

}  // namespace

Report MainWindow::currentReport() const {
  const Documents& documents = workspace_.documents;
  if (documents.stored()) return reportOf(documents.stored());
  Report report{.comparison = documents.comparison()};
  if (report.comparison) {
    report.inputs = documents.comparedInputs().path;
    report.labels = documents.comparedInputs().labels;
  }
  report.target = documents.target();
  if (!report.comparison) report.model = documents.model(documents.mainSide());
  if (!documents.examining()) report.reopened = documents.reopened();
  for (const Page* page : pages_->pages()) page->addTo(report);
  report.command = commandFor(documents, report);
  return report;
}

void MainWindow::exportReport(const QString& suffix, const std::function<std::string(const Report&)>& write) {
  const Documents& documents = workspace_.documents;
  askToSave(workspace_, this, qtr("Export"), stemFor(documents) + "-report." + suffix,
            [shown = currentReport(), stamps = documents.stamps(), write] {
              Report report = shown;
              report.changedFiles = changedSince(stamps);
              return write(report);
            });
}

void MainWindow::saveComparison() {
  const Documents& documents = workspace_.documents;
  Report report = currentReport();
  const auto& reopened = documents.reopened();
  if (documents.examining()) {
    report = {.comparison = documents.wholeComparison(),
              .sensitivity = reopened ? reopened->saved.sensitivity : nullptr};
    report.command = commandFor(documents, report);
  }
  const auto content = [report, reopened, settings = documents.comparedSettings(),
                        stamps = documents.stamps()](const Path& path) {
    if (!reopened) {
      return encodeSavedComparison(
          recordComparison(*report.comparison, report.sensitivity, settings, stamps, report.command), path);
    }
    // Its figures still belong to the files as they were then.
    SavedComparison saved = reopened->saved;
    saved.sensitivity = report.sensitivity;
    saved.command = report.command;
    saved.setTarget(settings.target);
    if (reopened->withModels) saved.checkpoint = {.path = absolutePathOf(settings.checkpoint)};
    return encodeSavedComparison(std::move(saved), path);
  };
  askToSave(workspace_, this, qtr("Save the comparison"), stemFor(documents) + qs(kSavedSuffix), content,
            [this, models = report.comparison->models](const Path& path) { rememberSaved(path, models); });
}

}  // namespace ql
