#include <QCryptographicHash>

#include "core/analysis/checkpoint/checkpoint_check.h"
#include "core/analysis/coverage/coverage.h"
#include "core/base/progress.h"
#include "core/report/html/section.h"
#include "core/report/html/template.h"

namespace ql {
namespace {

using SectionWriter = void (*)(HtmlSection&, const Results&);

// In the order of the page.
constexpr SectionWriter kSections[] = {
    writeReopenedSection,     //
    writeRepairSection,       //
    writeVerdictSection,      //
    writeSamplesSection,      //
    writeDeviceSection,       //
    writeBaselineSection,     //
    writeModelSection,        //
    writeTextSection,         //
    writeGraphsSection,       //
    writeLayersSection,       //
    writeSensitivitySection,  //
    writeWhatIfSection,       //
    writeTensorsSection,      //
    writeQuantizersSection,   //
    writeNamesSection,        //
    writeCoverageSection,     //
    writeCheckpointSection,   //
    writeReproduceSection,    //
};

std::string subjectOf(const Results& results) {
  if (results.repair)
    return tr("Repair of {}", fileNameOf(results.request.models[results.request.mainSide()]));
  if (!results.comparison && results.coverage) return fileNameOf(results.coverage->model->file->path);
  if (results.checkpoint && !results.model && !results.comparison)
    return fileNameOf(results.checkpoint->source);
  if (!results.comparison) return results.model ? fileNameOf(results.model->file->path) : tr("Report");
  const auto& [reference, quantized] = results.comparison->models;
  return tr("{} against {}", nameApartFrom(quantized->file->path, reference->file->path),
            nameApartFrom(reference->file->path, quantized->file->path));
}

}  // namespace

std::string toHtml(const Results& results) {
  std::string links;
  std::string sections;
  for (const SectionWriter write : kSections) {
    throwIfCancelled();
    HtmlSection section;
    write(section, results);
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
  return fillTemplate("page.html", {{"subject", subjectOf(results)},
                                    {"links", links},
                                    {"sections", sections},
                                    {"style", reportResource("report.css")},
                                    {"script", script},
                                    {"scriptHash", hash.toBase64().toStdString()}});
}

}  // namespace ql
