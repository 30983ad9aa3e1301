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

QWidget* makeInputsNotices(Workspace& workspace) {
  Documents& documents = workspace.documents;
  Banner* examining = spanningBanner("examining", false);
  Banner* unprepared = spanningBanner("unprepared", true);
  auto* notices = new QWidget;
  notices->setLayout(column({examining, unprepared}, 0));
  notices->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);

  QObject::connect(&documents, &Documents::comparisonChanged, notices, [&documents, examining] {
    examining->hide();
    if (!documents.examining()) return;
    examining->say(
        Tone::Note,
        qtr("The summary, graphs and layers show sample “{}” alone.", documents.samples()->nameOf(0)),
        qtr("Show all samples"), [&documents] { documents.showAllSamples(); });
  });
  QObject::connect(&documents, &Documents::opened, unprepared, &QWidget::hide);
  QObject::connect(&documents, &Documents::modelsChanged, unprepared, &QWidget::hide);
  QObject::connect(&documents, &Documents::imagesGuessed, notices, [&workspace, unprepared] {
    unprepared->say(Tone::Warning,
                    qtr("The images are stretched and scaled from 0 to 1. Figures hold only if the model was "
                        "trained that way."),
                    qtr("Prepare images…"),
                    [&workspace, unprepared] { InputsDialog::openFor(workspace, unprepared->window()); });
  });
  return notices;
}

}  // namespace ql
