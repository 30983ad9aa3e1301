#include "views/shell/choices_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QRegularExpressionValidator>

#include <set>

#include "views/widgets/parts.h"

namespace ql {
namespace {

constexpr std::size_t kMostValueFields = 12;

/// Those that have a value already, and those that look like a switch or a short list of numbers.
std::set<std::string> settableInputs(const Documents& documents) {
  std::set<std::string> names;
  for (const auto& [name, number] : documents.choices().inputValues) names.insert(name);
  const auto offer = [&](const Value& input) {
    const bool small = !input.shape || input.shape->size() <= 1;
    if (small && names.size() < kMostValueFields) names.insert(input.name);
  };
  for (const Side side : kSides) {
    if (!documents.model(side)) continue;
    const Graph& graph = documents.model(side)->graph();
    for (const ValueId input : graph.inputs) offer(graph.values[input]);
    for (const Node& node : graph.nodes) {
      if (node.op == "PlaceholderWithDefault" && !node.outputs.empty() && node.outputs[0] != kNone)
        offer(graph.values[node.outputs[0]]);
    }
  }
  return names;
}

class ChoicesDialog : public QDialog {
 public:
  ChoicesDialog(Documents& documents, QWidget* parent)
      : QDialog(parent), documents_(documents), outputs_(new QPlainTextEdit), problem_(new Banner) {
    setObjectName("choicesDialog");
    setWindowTitle(qtr("Outputs and fixed inputs"));
    setAttribute(Qt::WA_DeleteOnClose);
    problem_->setObjectName("choicesProblem");
    QVBoxLayout* layout = column();
    layout->setContentsMargins(kPageMargin, kPageMargin, kPageMargin, kPageMargin);
    addSignatures(layout);
    addValues(layout);
    layout->addSpacing(kGap);
    addOutputs(layout);
    addSideFile(layout);
    layout->addWidget(problem_);
    QPushButton* apply = primaryButton(qtr("Apply"), [this] { documents_.open({.choices = choices()}); });
    auto* buttons = new QDialogButtonBox;
    buttons->addButton(apply, QDialogButtonBox::AcceptRole);
    buttons->addButton(button(qtr("Cancel"), [this] { reject(); }), QDialogButtonBox::RejectRole);
    layout->addWidget(buttons);
    setLayout(layout);
    apply->setDefault(true);
    setMinimumWidth(520);
    connect(&documents, &Documents::opened, this, &QDialog::accept);
    connect(&documents, &Documents::failed, this,
            [this](const QString& message) { problem_->say(Tone::Danger, message); });
  }

 private:
  void addSignatures(QVBoxLayout* layout) {
    const std::vector<std::string>& names = documents_.model(documents_.mainSide())->file->signatures;
    if (names.size() < 2) return;
    signature_ = new QComboBox;
    signature_->setAccessibleName(qtr("Signature"));
    for (const std::string& name : names) signature_->addItem(qs(name));
    layout->addWidget(shortLabel(qtr("Signature"), TextRole::Heading));
    layout->addWidget(signature_);
    layout->addSpacing(kGap);
  }

  void addSideFile(QVBoxLayout* layout) {
    const ModelPtr& model = documents_.model(Side::Quantized);
    const bool ignored = documents_.choices().ignoresSideFile;
    if (!model || !documents_.canSwap() || (model->file->sideFile.empty() && !ignored)) return;
    sideFile_ = new QCheckBox(qtr("Apply the file of scales that lies beside the model"));
    sideFile_->setChecked(!ignored);
    layout->addWidget(sideFile_);
  }

  void addValues(QVBoxLayout* layout) {
    const auto& given = documents_.choices().inputValues;
    auto* form = new QFormLayout;
    form->setHorizontalSpacing(kGap);
    for (const std::string& name : settableInputs(documents_)) {
      auto* field = values_[name] =
          new QLineEdit(given.contains(name) ? QString::number(given.at(name)) : "");
      field->setAccessibleName(qs(name));
      field->setPlaceholderText(qtr("not fixed"));
      field->setValidator(new QRegularExpressionValidator(QRegularExpression(R"(-?[0-9]{1,18})"), field));
      form->addRow(shortLabel(qs(name).left(60)), field);
    }
    layout->addWidget(shortLabel(qtr("Fixed inputs"), TextRole::Heading));
    layout->addWidget(plainLabel(
        values_.empty()
            ? qtr("No input here is a switch or a list of bit widths.")
            : qtr("A whole number fills the input, such as 4 for a list of bit widths, or 0 for a switch."),
        TextRole::Muted));
    layout->addLayout(form);
  }

  void addOutputs(QVBoxLayout* layout) {
    const Graph& graph = documents_.model(documents_.mainSide())->graph();
    QStringList present;
    for (const ValueId output : graph.outputs) present << qs(graph.values[output].name);
    outputs_->setAccessibleName(qtr("Outputs"));
    outputs_->setPlainText(qs(join(documents_.choices().outputs, "\n")));
    if (documents_.choices().outputs.empty()) outputs_->setPlaceholderText(present.mid(0, 4).join('\n'));
    outputs_->setTabChangesFocus(true);
    outputs_->setMaximumHeight(fontMetrics().height() * 7);
    layout->addWidget(shortLabel(qtr("Outputs"), TextRole::Heading));
    layout->addWidget(plainLabel(qtr("One tensor's name to a line. Whatever they do not need is dropped. "
                                     "Empty for the model's own outputs."),
                                 TextRole::Muted));
    layout->addWidget(outputs_);
  }

  Choices choices() const {
    Choices chosen{.signature = documents_.choices().signature,
                   .ignoresSideFile = sideFile_ != nullptr && !sideFile_->isChecked()};
    if (signature_ != nullptr && signature_->currentIndex() > 0)
      chosen.signature = signature_->currentText().toStdString();
    for (const auto& [name, field] : values_) {
      if (field->hasAcceptableInput()) chosen.inputValues[name] = field->text().toLongLong();
    }
    for (const QString& line : outputs_->toPlainText().split('\n')) {
      if (!line.trimmed().isEmpty()) chosen.outputs.push_back(line.trimmed().toStdString());
    }
    return chosen;
  }

  Documents& documents_;
  std::map<std::string, QLineEdit*> values_;
  QPlainTextEdit* outputs_;
  QComboBox* signature_ = nullptr;
  QCheckBox* sideFile_ = nullptr;
  Banner* problem_;
};

/// The option's name is the same in every language.
bool asksForValue(const ModelPtr& model) {
  return model && std::ranges::any_of(model->plan->refusals(), [](const Refusal& refusal) {
           return refusal.reason.find("--set ") != std::string::npos;
         });
}

}  // namespace

void askForChoices(Workspace& workspace, QWidget* parent) {
  if (workspace.documents.hasModel()) (new ChoicesDialog(workspace.documents, parent->window()))->open();
}

QWidget* makePlaceholderNotice(Workspace& workspace) {
  auto* banner = new Banner(true);
  banner->setObjectName("placeholder");
  banner->setProperty("spanning", true);
  banner->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
  QObject::connect(&workspace.documents, &Documents::modelsChanged, banner, [&workspace, banner] {
    banner->hide();
    const auto& [reference, quantized] = workspace.documents.models();
    if (!asksForValue(reference) && !asksForValue(quantized)) return;
    banner->say(Tone::Warning,
                qtr("The graph does not record its quantizers' bit widths, so they cannot run yet."),
                qtr("Give the bit widths…"), [&workspace, banner] { askForChoices(workspace, banner); });
  });
  return banner;
}

}  // namespace ql
