#include "views/shell/top_bar.h"

#include <QMenu>
#include <QPainter>
#include <QProgressBar>
#include <QToolButton>

#include <cmath>

#include "core/formats/samples/sample_files.h"
#include "core/report/tables/tables.h"
#include "views/widgets/drop_target.h"
#include "views/widgets/file_dialogs.h"
#include "views/widgets/parts.h"

namespace ql {

/// A file's part and its name on two lines, with a menu.
class FileButton : public QPushButton {
 public:
  FileButton(QString part, QMenu* menu) : part_(std::move(part)) {
    setMenu(menu);
    setFocusPolicy(Qt::TabFocus);
    setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    setProperty("role", "menu");
  }

  void setFile(const QString& name, const Path& path, std::optional<Tone> tone = {}) {
    name_ = name;
    tone_ = tone;
    setToolTip(plainTooltip(qs(path)));
    setAccessibleName(qtr("{}: {}", part_, name));
    updateGeometry();
    update();
  }

  QSize sizeHint() const override {
    const int text = QFontMetrics(scaledFont(1, QFont::Medium)).horizontalAdvance(name_);
    return {std::clamp(text + 40, 130, 280), fontMetrics().height() * 2 + 8};
  }
  QSize minimumSizeHint() const override { return {110, sizeHint().height()}; }

 private:
  void paintEvent(QPaintEvent* event) override {
    QPushButton::paintEvent(event);
    QPainter painter(this);
    const QRect area = rect().adjusted(11, 5, -26, -4);
    painter.setFont(scaledFont(0.82));
    painter.setPen(colors().muted);
    painter.drawText(area, Qt::AlignTop, part_);
    painter.setFont(scaledFont(1, QFont::Medium));
    painter.setPen(tone_ ? colors().of(*tone_) : colors().text);
    painter.drawText(area, Qt::AlignBottom | Qt::TextSingleLine,
                     painter.fontMetrics().elidedText(name_, Qt::ElideMiddle, area.width()));
  }

  QString part_;
  QString name_;
  std::optional<Tone> tone_;
};

namespace {

QString timeLeftText(const JobStatus& status) {
  if (status.report.total == 0) return {};
  const std::string done = formatCount(status.report.itemsDone());
  const std::string all = formatCount(status.report.items());
  if (!status.secondsLeft) return qtr("{} of {}", done, all);
  const auto seconds = std::llround(std::ceil(*status.secondsLeft));
  if (seconds < 100) return qtr("{} of {}, {} s left", done, all, seconds);
  return qtr("{} of {}, {} min left", done, all, (seconds + 30) / 60);
}

}  // namespace

TopBar::TopBar(Workspace& workspace, QMenu* inputsMenu, QMenu* runOnMenu, QMenu* exportMenu)
    : workspace_(workspace),
      models_{makeModelButton(Side::Reference), makeModelButton(Side::Quantized)},
      swap_(iconButton("swap", qtr("Swap the models"), [&workspace] { workspace.documents.swap(); })),
      inputs_(new FileButton(qtr("Inputs"), inputsMenu)),
      device_(new FileButton(qtr("Run on"), runOnMenu)),
      compare_(button(qtr("Compare"), [&workspace] { workspace.documents.compare(); })),
      export_(button(qtr("Export"), {})),
      working_(new QWidget),
      stage_(new ElidedLabel({}, TextRole::Caption)),
      timeLeft_(shortLabel({}, TextRole::Caption)),
      bar_(new QProgressBar) {
  setObjectName("topBar");
  export_->setMenu(exportMenu);
  export_->setProperty("role", "menu");
  bar_->setTextVisible(false);
  bar_->setAccessibleName(qtr("Progress"));
  QVBoxLayout* progress = column({nullptr, bar_, nullptr}, 4);
  progress->insertLayout(1, row({stage_, nullptr, timeLeft_}));
  QHBoxLayout* work = row({button(qtr("Stop"), [&workspace] { workspace.jobs.cancelAll(); })}, kGap);
  work->insertLayout(0, progress, 1);
  working_->setLayout(work);
  working_->setMaximumWidth(420);

  QHBoxLayout* layout = row({models_.reference, swap_, models_.quantized, inputs_, device_, compare_}, 8);
  layout->insertSpacing(3, kGap);
  layout->addStretch(1);
  layout->addWidget(working_, 100);
  layout->addWidget(export_);
  layout->setContentsMargins(kGap, 6, kGap, 9);
  setLayout(layout);

  connect(&workspace.documents, &Documents::comparisonChanged, this, &TopBar::showDocuments);
  connect(&workspace.jobs, &Jobs::changed, this, &TopBar::showProgress);
  showDocuments();
  showProgress();
}

FileButton* TopBar::makeModelButton(Side side) {
  auto* menu = new QMenu(this);
  menu->addAction(qtr("Open…"), this, [this, side] { askForModel(workspace_, this, side); });
  QAction* close = menu->addAction(qtr("Close"), this, [this, side] { workspace_.documents.close(side); });
  connect(menu, &QMenu::aboutToShow, this,
          [this, side, close] { close->setEnabled(workspace_.documents.model(side) != nullptr); });
  auto* made = new FileButton(qs(titleOf(side)), menu);
  takeDropsFor(side, made);
  return made;
}

void TopBar::showDocuments() {
  const Documents& documents = workspace_.documents;
  for (const Side side : kSides) {
    if (const ModelPtr& model = documents.model(side)) {
      models_[side]->setFile(qs(documents.titleOf(side)), model->file->path);
    } else {
      models_[side]->setFile(qtr("None"), {}, Tone::Plain);
    }
  }
  if (const Path& path = documents.inputs().path; !path.empty()) {
    inputs_->setFile(qs(fileNameOf(path)), path);
  } else if (const auto& comparison = documents.comparison(); comparison && !comparison->inputsGenerated) {
    inputs_->setFile(qtr("From the dump"), {});
  } else if (documents.hasPair()) {
    inputs_->setFile(qtr("Generated"), {}, Tone::Warning);
  } else {
    inputs_->setFile(qtr("None"), {}, Tone::Plain);
  }
  const DeviceChoice& device = documents.device();
  const Runtime* runtime = findRuntime(device.on);
  if (device.on.empty()) {
    device_->setFile(qtr("No device"), {}, Tone::Plain);
  } else {
    device_->setFile(qs(runtime != nullptr ? runtime->title : shortNameOf(device.on)), device.dump());
  }
  device_->setEnabled(documents.hasPair());
  swap_->setEnabled(documents.canSwap());
  compare_->setEnabled(documents.hasPair() && !documents.comparing());
  export_->setEnabled(documents.hasModel() || !documents.log().empty() || documents.stored());
}

void TopBar::showProgress() {
  constexpr int kBlinkMilliseconds = 80;  // Shorter work would only make the bar flicker.
  constexpr int kSteps = 1000;
  const std::optional<JobStatus> status = workspace_.jobs.status();
  if (!status) busySince_.invalidate();
  if (status && !busySince_.isValid()) busySince_.start();
  working_->setVisible(status && busySince_.hasExpired(kBlinkMilliseconds));
  if (!status) return;
  const ProgressReport& report = status->report;
  stage_->setText(report.stage.empty() ? status->title : qs(report.stage));
  timeLeft_->setText(timeLeftText(*status));
  bar_->setMaximum(report.total > 0 ? kSteps : 0);
  if (report.total > 0) bar_->setValue(static_cast<int>(kSteps * report.done / report.total));
}

}  // namespace ql
