#include "views/inputs/inputs_dialog.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QTimer>

#include "core/formats/samples/input_matching.h"
#include "views/inputs/image_form.h"
#include "views/inputs/image_preview.h"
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
  std::string message;
};

Checked checkInputs(const InputOptions& options, const Model& model) {
  Checked checked;
  try {
    if (looksLikeSamples(options.path))
      checked.files = std::make_shared<SampleFiles>(findSampleFiles(options.path, options.labels));
    const auto samples = openSamples(options, model);
    std::int64_t labelled = 0;
    for (std::int64_t index = 0; index < samples->size(); ++index)
      labelled += samples->labelOf(index) ? 1 : 0;
    checked.tone = samples->generated() ? Tone::Note : Tone::Good;
    if (samples->generated()) {
      checked.message = tr("{}. They show faults in weights and scales, but say little about ranges.",
                           samples->description());
    } else {
      checked.message = labelled > 0
                            ? tr("{}. With a label: {}.", samples->description(), labelled)
                            : tr("{}. Add labels to see each model's accuracy.", samples->description());
    }
  } catch (const Error& error) {
    checked.message = error.what();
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
  layout->addLayout(makeSources());
  dimensions_ = makeDimensions();
  images_ = makeImages();
  for (QWidget* part : {dimensions_, images_, static_cast<QWidget*>(status_)}) {
    layout->addWidget(part);
    part->hide();
  }
  layout->addStretch();
  layout->addWidget(buttons);
  setLayout(layout);
  setMinimumWidth(kWidth);
  path_->setFocus();

  pause_->setSingleShot(true);
  connect(pause_, &QTimer::timeout, this, &InputsDialog::check);
  connect(this, &QDialog::accepted, this,
          [this] { workspace_.documents.open({.inputs = options(), .preparationChosen = true}); });
  connect(&workspace_.documents, &Documents::modelsChanged, this, &QDialog::reject);
  check();
}

QLayout* InputsDialog::makeSources() {
  const InputOptions& current = workspace_.documents.inputs();
  auto* form = new QFormLayout;
  form->setHorizontalSpacing(kGap);
  path_ = addPath(form, "inputsPath", qtr("Inputs"), current.path, true);
  path_->setPlaceholderText(qtr("Arrays, images or a folder of them; empty to generate some"));
  labels_ = addPath(form, "labelsPath", qtr("Labels"), current.labels, false);
  labels_->setPlaceholderText(qtr("Optional: a text, CSV or .npy file"));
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
  imageForm_ = new ImageForm(workspace_.documents.inputs().images, [this] { edited(); });
  preview_ = new ImagePreviewPane(workspace_.jobs, model_);
  auto* card = new Card(qtr("What the model sees"));
  card->body()->addLayout(row({imageForm_, preview_}, 2 * kGap));
  return card;
}

InputOptions InputsDialog::options() const {
  InputOptions options{.path = path_->text().toStdString(),
                       .labels = labels_->text().toStdString(),
                       .images = imageForm_->preparation()};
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
      [chosen = options(), model = model_](Job&) { return checkInputs(chosen, *model); },
      [this](const Checked& checked) {
        const SampleKind kind = checked.files->kind;
        const bool bringsNoShape =
            path_->text().isEmpty() || kind == SampleKind::Images || kind == SampleKind::Raw;
        dimensions_->setVisible(bringsNoShape && !lengths_.empty());
        images_->setVisible(kind == SampleKind::Images);
        if (kind == SampleKind::Images) preview_->setImages(checked.files, options());
        status_->say(checked.tone, qs(checked.message));
        use_->setEnabled(checked.tone != Tone::Danger);
        layout()->activate();
        resize(width(), heightForWidth(width()));
      });
}

}  // namespace ql
