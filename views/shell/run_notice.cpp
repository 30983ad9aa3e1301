#include "views/shell/run_notice.h"

#include "views/widgets/parts.h"

namespace ql {

QWidget* makeRunNotice(Workspace& workspace) {
  Documents& documents = workspace.documents;
  auto* banner = new Banner;
  banner->setObjectName("runNotice");
  banner->setProperty("spanning", true);
  banner->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
  QObject::connect(&documents, &Documents::comparisonChanged, banner, [&documents, banner] {
    if (!documents.provisional() && (!documents.stopped() || documents.comparing())) return banner->hide();
    const auto count = std::ssize(documents.wholeComparison()->samples);
    const std::string measured = formatCount(count);
    const std::string all = formatCount(documents.samplesWanted());
    if (documents.stopped()) {
      banner->say(Tone::Warning,
                  qtr("Stopped after {} of {} samples, before the search for causes.", measured, all),
                  qtr("Find the causes on these"), [&documents] { documents.findCauses(); });
    } else {
      banner->say(
          Tone::Note,
          count < documents.samplesWanted()
              ? qtr("First figures, from {} of {} samples. They sharpen as more are measured.", measured, all)
              : qtr("All samples are measured. The search for causes goes on."));
    }
  });
  return banner;
}

}  // namespace ql
