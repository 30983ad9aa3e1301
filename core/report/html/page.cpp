#include <QCryptographicHash>

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/base/progress.h"
#include "core/report/html/section.h"
#include "core/report/html/template.h"
#include "core/report/model_tables.h"

namespace ql {
namespace {

using SectionWriter = void (*)(HtmlSection&, const Report&);

// In the order of the page.
constexpr SectionWriter kSections[] = {
    writeReopenedSection,     //
    writeVerdictSection,      //
    writeBaselineSection,     //
    writeModelSection,        //
    writeGraphsSection,       //
    writeLayersSection,       //
    writeSensitivitySection,  //
    writeQuantizersSection,   //
    writeNamesSection,        //
    writeCoverageSection,     //
    writeCheckpointSection,   //
    writeReproduceSection,    //
};

std::string subjectOf(const Report& report) {
  if (!report.comparison && report.coverage) return fileNameOf(report.coverage->model->file->path);
  if (report.checkpoint && !report.model && !report.comparison) return fileNameOf(report.checkpoint->source);
  if (!report.comparison) return report.model ? fileNameOf(report.model->file->path) : tr("Report");
  const auto& [reference, quantized] = report.comparison->models;
  return tr("{} against {}", fileNameOf(quantized->file->path), fileNameOf(reference->file->path));
}

}  // namespace

std::string toHtml(const Report& report) {
  Report whole = report;
  if (const ModelPtr model = mainModelOf(report); model && !report.coverage) {
    Progress progress;
    whole.coverage = checkCoverage(model, openTarget(kOwnTarget), progress);
  }
  std::string links;
  std::string sections;
  for (const SectionWriter write : kSections) {
    throwIfCancelled();
    HtmlSection section;
    write(section, whole);
    if (section.id().empty()) continue;
    const std::string title = escapeForHtml(section.title());
    links += fmt::format(R"(<a href="#{}">{}</a>)", section.id(), title);
    sections +=
        fmt::format("<section id=\"{}\">\n<h2>{}</h2>\n{}</section>\n", section.id(), title, section.body());
  }
  // The page's policy lets no other script run, and nothing be fetched.
  const std::string script = reportResource("report.js");
  const QByteArray hash =
      QCryptographicHash::hash(QByteArray::fromStdString(script), QCryptographicHash::Sha256);
  return fillTemplate("page.html", {{"subject", subjectOf(report)},
                                    {"links", links},
                                    {"sections", sections},
                                    {"style", reportResource("report.css")},
                                    {"script", script},
                                    {"scriptHash", hash.toBase64().toStdString()}});
}

}  // namespace ql
