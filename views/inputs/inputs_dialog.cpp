#include "views/inputs/inputs_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QTimer>

#include <QScreen>
#include <QScrollArea>
#include "core/analysis/pair/pair_samples.h"
#include "core/base/limits.h"
#include "core/formats/samples/input_matching.h"
#include "core/formats/text/text_samples.h"
#include "views/inputs/image_form.h"
#include "views/inputs/image_preview.h"
#include "views/inputs/inputs_notices.h"
#include "views/widgets/parts.h"

namespace ql {
namespace {

constexpr const char* kChecking = "check";
constexpr int kTypingPauseMs = 150;
constexpr int kWidth = 700;
constexpr std::size_t kMostDimensions = 12;
constexpr std::size_t kMostInputsNamed = 4;

struct Checked {
  std::shared_ptr<const SampleFiles> files = std::make_shared<SampleFiles>();
  Tone tone = Tone::Danger;
  QString message;
  std::optional<ImagePreparation> images;
};

Checked checkInputs(const InputOptions& options, const Sided<ModelPtr>& models, const Model& model) {
  Checked checked;
  try {
    if (looksLikeSamples(options.path))
      checked.files = std::make_shared<SampleFiles>(findSampleFiles(options.path, options.labels));
    const InputOptions recognised = withTextRecognised(options, *model.graph);
    const auto samples = models.reference && models.quantized ? openSamples(recognised, models)
                                                              : openSamples(recognised, model);
    checked.images = samples->imagePreparation();
    if (samples->generated()) {
      checked.tone = Tone::Note;
      checked.message = qtr("{}. They show faults in weights and scales, but say little about ranges.",
                            samples->description());
      return checked;
    }
    bool labelled = false;
    for (std::int64_t index = 0; index < samples->size() && !labelled; ++index)
      labelled = samples->rowsOf(index).front().label.has_value();
    const InputNotices notices = samples->notices();
    checked.tone = toneOf(notices) == Tone::Warning ? Tone::Warning : Tone::Good;
    checked.message = labelled || recognised.text
                          ? qtr("{}.", samples->description())
                          : qtr("{}. Add labels to see each model's accuracy.", samples->description());
    if (!notices.empty()) checked.message += '\n' + textOf(notices);
  } catch (const Error& error) {
    checked.message = qs(error.what());
  }
  return checked;
}

QString describeWhatIsTaken(const Model& model) {
  const Graph& graph = *model.graph;
  if (graph.inputs.empty()) return qtr("{} takes no inputs.", fileNameOf(model.path));
  if (graph.inputs.size() <= kMostInputsNamed)
    return qtr("{} takes {}.", fileNameOf(model.path), describeInputs(graph));
  return qtr("{} takes {} and {} more inputs.", fileNameOf(model.path),
             describeInput(graph.values[graph.inputs[0]]), graph.inputs.size() - 1);
}

}  // namespace

void InputsDialog::openFor(Workspace& workspace, QWidget* parent) {
  const Sided<ModelPtr>& models = workspace.documents.models();
  if (const ModelPtr model = models.reference ? models.reference : models.quantized) {
    (new InputsDialog(workspace, model->file, parent))->open();
  }
}

InputsDialog::InputsDialog(Workspace& workspace, std::shared_ptr<const Model> model, QWidget* parent)
    : QDialog(parent),
      workspace_(workspace),
      model_(std::move(model)),
      imageChoice_(workspace.documents.inputs().imageChoice),
      status_(new Banner),
      use_(primaryButton(qtr("Use these inputs"), [this] { accept(); })),
      pause_(new QTimer(this)) {
  setObjectName("inputsDialog");
  setWindowTitle(qtr("Inputs"));
  setAttribute(Qt::WA_DeleteOnClose);
  status_->setObjectName("inputsStatus");
  use_->setObjectName("useInputs");
  auto* buttons = new QDialogButtonBox;
  buttons->addButton(use_, QDialogButtonBox::AcceptRole);
  buttons->addButton(button(qtr("Cancel"), [this] { reject(); }), QDialogButtonBox::RejectRole);
  use_->setDefault(true);

  QVBoxLayout* layout = column({plainLabel(describeWhatIsTaken(*model_), TextRole::Muted)}, kGap);
  layout->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
  QVBoxLayout* parts = column({}, kGap);
  parts->addLayout(makeSources());
  dimensions_ = makeDimensions();
  images_ = makeImages();
  sounds_ = makeSounds();
  for (QWidget* part : {dimensions_, images_, sounds_}) {
    parts->addWidget(part);
    part->hide();
  }
  parts->addStretch();
  area_ = scrolled(parts);
  area_->setAccessibleName(qtr("Inputs"));
  layout->addWidget(area_, 1);
  layout->addWidget(status_);
  layout->addWidget(buttons);
  setLayout(layout);
  setMinimumWidth(kWidth);
  path_->setFocus();

  pause_->setSingleShot(true);
  connect(pause_, &QTimer::timeout, this, &InputsDialog::check);
  connect(this, &QDialog::accepted, this,
          [this] { workspace_.documents.open({.inputs = options(), .subset = {.first = limit_->value()}}); });
  connect(&workspace_.documents, &Documents::modelsChanged, this, &QDialog::reject);
  check();
}

QLayout* InputsDialog::makeSources() {
  const InputOptions& current = workspace_.documents.inputs();
  auto* form = new QFormLayout;
  form->setHorizontalSpacing(kGap);
  path_ = addPath(form, "inputsPath", qtr("Inputs"), current.path, true);
  path_->setPlaceholderText(qtr("Arrays, images, sounds or a folder of them; empty to generate some"));
  labels_ = addPath(form, "labelsPath", qtr("Labels"), current.labels, false);
  labels_->setPlaceholderText(qtr("Optional: a text, CSV, JSON or .npy file"));
  classes_ = addPath(form, "classesPath", qtr("Classes"), current.classes, false);
  classes_->setPlaceholderText(qtr("Optional: the model's class names in order, for pictures and labels"));
  limit_ = new QSpinBox;
  limit_->setObjectName("sampleLimit");
  limit_->setRange(0, limits::kSamples);
  limit_->setSpecialValueText(qtr("All"));
  limit_->setPrefix(qtr("The first") + ' ');
  limit_->setValue(static_cast<int>(workspace_.documents.subset().first));
  limit_->setAccessibleName(qtr("Samples"));
  form->addRow(qtr("Samples"), row({limit_, nullptr}));
  return form;
}

QLineEdit* InputsDialog::addPath(QFormLayout* form, const char* key, const QString& title, const Path& path,
                                 bool offerFolder) {
  auto* field = new QLineEdit(qs(path));
  field->setObjectName(key);
  field->setAccessibleName(title);
  field->setClearButtonEnabled(true);
  connect(field, &QLineEdit::textChanged, this, &InputsDialog::edited);
  const auto browse = [this, field, title](QFileDialog::FileMode mode) {
    auto* chooser = new QFileDialog(
        this, title, qs(folderOf(path_->text().isEmpty() ? model_->path : path_->text().toStdString())));
    chooser->setAttribute(Qt::WA_DeleteOnClose);
    chooser->setFileMode(mode);
    connect(chooser, &QFileDialog::fileSelected, field, &QLineEdit::setText);
    chooser->open();
  };
  QHBoxLayout* line = row({field, button(qtr("File…"), [browse] { browse(QFileDialog::ExistingFile); })});
  if (offerFolder) line->addWidget(button(qtr("Folder…"), [browse] { browse(QFileDialog::Directory); }));
  form->addRow(title, line);
  return field;
}

QWidget* InputsDialog::makeDimensions() {
  const DimensionLengths& given = workspace_.documents.inputs().dimensions;
  auto* form = new QFormLayout;
  form->setHorizontalSpacing(kGap);
  form->setFieldGrowthPolicy(QFormLayout::FieldsStayAtSizeHint);
  for (const FreeDimension& dimension : freeDimensionsOf(*model_->graph)) {
    if (lengths_.size() == kMostDimensions) break;
    auto* length = new QSpinBox;
    length->setAccessibleName(qs(dimension.name));
    length->setRange(dimension.defaultLength == 0 ? 0 : 1, 100'000'000);
    length->setValue(given.contains(dimension.name) ? given.at(dimension.name) : dimension.defaultLength);
    connect(length, &QSpinBox::valueChanged, this, &InputsDialog::edited);
    form->addRow(shortLabel(qs(dimension.name).left(80)), length);
    lengths_.emplace_back(dimension, length);
  }
  auto* card = new Card(qtr("Free dimensions"));
  card->body()->addLayout(form);
  return card;
}

QWidget* InputsDialog::makeImages() {
  imageForm_ = new ImageForm(workspace_.documents.inputs().images, [this] {
    imageChoice_ = ImageChoice::All;
    edited();
  });
  preview_ = new ImagePreviewPane(workspace_.jobs, model_);
  auto* card = new Card(qtr("What the model sees"));
  card->body()->addLayout(row({imageForm_, preview_}, 2 * kGap));
  return card;
}

QWidget* InputsDialog::makeSounds() {
  const SoundPreparation& current = workspace_.documents.inputs().sounds;
  rate_ = new QSpinBox;
  rate_->setObjectName("sampleRate");
  rate_->setRange(0, SoundPreparation::kHighestRate);
  rate_->setSpecialValueText(qtr("Automatic"));
  rate_->setValue(static_cast<int>(current.rate));
  level_ = new QComboBox;
  level_->setObjectName("waveform");
  for (const auto& level : SoundPreparation::kLevelWords) level_->addItem(qtr(level.title));
  level_->setCurrentIndex(static_cast<int>(current.level));
  connect(rate_, &QSpinBox::valueChanged, this, &InputsDialog::edited);
  connect(level_, &QComboBox::currentIndexChanged, this, &InputsDialog::edited);
  auto* form = new QFormLayout;
  form->setHorizontalSpacing(kGap);
  form->setFieldGrowthPolicy(QFormLayout::FieldsStayAtSizeHint);
  form->addRow(qtr("Sample rate in Hz"), rate_);
  form->addRow(qtr("Waveform"), level_);
  auto* card = new Card(qtr("What the model hears"));
  card->body()->addLayout(form);
  return card;
}

InputOptions InputsDialog::options() const {
  InputOptions options{
      .path = path_->text().toStdString(),
      .labels = labels_->text().toStdString(),
      .classes = classes_->text().toStdString(),
      .images = imageForm_->preparation(),
      .imageChoice = imageChoice_,
      .sounds = {rate_->value(), static_cast<SoundPreparation::Level>(level_->currentIndex())},
      .text = workspace_.documents.inputs().text,
      .imatrix = workspace_.documents.inputs().imatrix};
  for (const auto& [dimension, field] : lengths_) {
    if (field->value() != dimension.defaultLength) options.dimensions[dimension.name] = field->value();
  }
  return options;
}

void InputsDialog::edited() {
  workspace_.jobs.cancel(this, kChecking);
  use_->setEnabled(false);
  pause_->start(kTypingPauseMs);
}

void InputsDialog::check() {
  use_->setEnabled(false);
  workspace_.jobs.start(
      this, kChecking, qtr("Checking the inputs"),
      [chosen = options(), models = workspace_.documents.models(), model = model_](Job&) {
        return checkInputs(chosen, models, *model);
      },
      [this](const Checked& checked) {
        const SampleKind kind = checked.files->kind;
        const bool bringsNoShape = path_->text().isEmpty() || kind == SampleKind::Images ||
                                   kind == SampleKind::Raw || kind == SampleKind::Sounds;
        dimensions_->setVisible(bringsNoShape && !lengths_.empty());
        images_->setVisible(kind == SampleKind::Images);
        sounds_->setVisible(kind == SampleKind::Sounds);
        if (checked.images && imageChoice_ != ImageChoice::All) imageForm_->showInferred(*checked.images);
        InputOptions shown = options();
        shown.imageChoice = ImageChoice::All;
        if (kind == SampleKind::Images) preview_->setImages(checked.files, shown);
        status_->say(checked.tone, checked.message);
        use_->setEnabled(checked.tone != Tone::Danger);
        fitHeight();
      });
}

void InputsDialog::fitHeight() {
  // For the title bar, which the window manager adds.
  constexpr int kFrame = 64;
  layout()->activate();
  QLayout* parts = area_->widget()->layout();
  parts->activate();
  const int around = heightForWidth(width()) - area_->sizeHint().height();
  const QRect room = screen()->availableGeometry();
  resize(width(), std::min(around + parts->totalSizeHint().height(), room.height() - kFrame));
  if (const int beyond = frameGeometry().bottom() - room.bottom(); beyond > 0)
    move(x(), std::max(room.top(), y() - beyond));
}

}  // namespace ql
