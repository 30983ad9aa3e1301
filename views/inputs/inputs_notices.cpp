#include "views/inputs/inputs_notices.h"

#include "views/inputs/inputs_dialog.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

Banner* spanningBanner(const char* name, bool closable) {
  auto* banner = new Banner(closable);
  banner->setObjectName(name);
  banner->setProperty("spanning", true);
  return banner;
}

}  // namespace

Tone toneOf(const InputNotices& notices) {
  return std::ranges::any_of(notices, &InputNotice::warns) ? Tone::Warning : Tone::Note;
}

QString textOf(InputNotices notices) {
  std::ranges::stable_partition(notices, &InputNotice::warns);
  QStringList lines;
  for (const InputNotice& notice : notices) lines << qs(notice.text);
  return lines.join('\n');
}

QWidget* makeInputsNotices(Workspace& workspace) {
  Documents& documents = workspace.documents;
  Banner* examining = spanningBanner("examining", false);
  Banner* reading = spanningBanner("inputNotices", true);
  auto* notices = new QWidget;
  notices->setLayout(column({examining, reading}, 0));
  notices->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);

  QObject::connect(&documents, &Documents::comparisonChanged, notices, [&documents, examining] {
    examining->hide();
    if (!documents.examining()) return;
    examining->say(
        Tone::Note,
        qtr("The summary, graphs and layers show sample “{}” alone.", documents.samples()->nameOf(0)),
        qtr("Show all samples"), [&documents] { documents.showAllSamples(); });
  });
  // The signal also comes when a comparison starts, and what was dismissed is not to come back then.
  auto told = std::make_shared<std::weak_ptr<const Comparison>>();
  QObject::connect(&documents, &Documents::comparisonChanged, notices, [&workspace, reading, told] {
    const std::shared_ptr<const Comparison>& comparison = workspace.documents.wholeComparison();
    if (comparison && std::exchange(*told, comparison).lock() == comparison) return;
    reading->hide();
    if (!comparison || comparison->inputNotices.empty()) return;
    reading->say(toneOf(comparison->inputNotices), textOf(comparison->inputNotices), qtr("Prepare inputs…"),
                 [&workspace, reading] { InputsDialog::openFor(workspace, reading->window()); });
  });
  return notices;
}

}  // namespace ql
