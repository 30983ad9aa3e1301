#include "core/formats/samples/labels/labels.h"

#include <algorithm>

#include <QRegularExpression>
#include <ranges>
#include "core/base/error.h"
#include "core/formats/samples/array_roles.h"
#include "core/formats/samples/labels/class_folders.h"
#include "core/formats/samples/labels/label_array.h"
#include "core/formats/samples/labels/label_file.h"

namespace ql {
namespace {

class LabelledSamples : public Samples {
 public:
  LabelledSamples(std::shared_ptr<const Samples> samples, FoundLabels labels)
      : samples_(std::move(samples)), labels_(std::move(labels)) {
    for (std::int64_t index = 0; rowsPerSample() > 1 && index < size(); ++index)
      firstRows_.push_back(firstRows_.back() + std::ssize(samples_->rowsOf(index)));
  }

  std::int64_t size() const final { return samples_->size(); }
  Tensors read(std::int64_t index) const override { return samples_->read(index); }
  std::string description() const override { return samples_->description(); }
  std::string nameOf(std::int64_t index) const override { return samples_->nameOf(index); }
  std::int64_t rowsPerSample() const final { return samples_->rowsPerSample(); }
  std::vector<LeftOutFile> leftOut() const override { return samples_->leftOut(); }
  std::optional<ImagePreparation> imagePreparation() const override { return samples_->imagePreparation(); }

  std::vector<SampleRow> rowsOf(std::int64_t index) const override {
    std::vector<SampleRow> rows = samples_->rowsOf(index);
    if (labels_.classes.empty()) return rows;
    std::int64_t at = rowsPerSample() > 1 ? firstRows_[index] : index;
    for (SampleRow& row : rows) {
      if (const std::int64_t label = labels_.classes[at++]; label >= 0) row.label = label;
    }
    return rows;
  }

  NamesOfClasses classNames() const override { return labels_.names; }

  InputNotices notices() const override {
    InputNotices all = samples_->notices();
    all.insert(all.end(), labels_.notices.begin(), labels_.notices.end());
    return all;
  }

 private:
  std::shared_ptr<const Samples> samples_;
  FoundLabels labels_;
  Ints firstRows_{0};
};

/// 0 unless the model has one output, and that is a list of scores.
std::int64_t classCountOf(const Graph& graph) {
  if (graph.outputs.size() != 1 || !graph.values[graph.outputs[0]].shape) return 0;
  const DeclaredShape& shape = *graph.values[graph.outputs[0]].shape;
  std::int64_t count = 0;
  for (std::size_t axis = shape.size() > 1 ? 1 : 0; axis < shape.size(); ++axis) {
    if (shape[axis].length == 1) continue;
    if (count > 0 || shape[axis].length < 0) return 0;
    count = shape[axis].length;
  }
  return count;
}

/// Gives rows their labels. Files that were left out keep their place, as a list of labels counts them too.
class Labelling {
 public:
  Labelling(const Samples& samples, const InputOptions& options, const Graph& graph)
      : leftOut_(samples.leftOut()), classes_{.count = classCountOf(graph)} {
    for (std::int64_t index = 0; index < samples.size(); ++index) {
      for (SampleRow& row : samples.rowsOf(index)) names_.push_back(std::move(row.name));
    }
    for (const LeftOutFile& file : leftOut_) names_.insert(names_.begin() + file.position, file.name);
    if (!options.classes.empty()) inContext(options.classes, [&] { readClassNames(options.classes); });
  }

  const std::optional<ClassNames>& listedClasses() const { return classes_.names; }

  FoundLabels fromFile(const Path& path) const {
    if (!inContext(path, [&] { return isArrayFile(path); }))
      return inContext(path, [&] { return checked(readLabelFile(path, names_, classes_)); });
    const std::vector<StoredArray> arrays = openArrays(path);
    const StoredArray* array = arrays.size() == 1 ? arrays.data() : labelsAmong(arrays, std::ssize(names_));
    require(array != nullptr, "{}: there is no array named '{}'", path, "labels");
    const std::string file = fileNameOf(path);
    return inContext(path, [&] {
      return checked({labelsFromArray(*array, std::ssize(names_)),
                      array->name().empty() ? file : tr("the array '{}' of {}", array->name(), file)});
    });
  }

  FoundLabels fromFolders() const {
    const QStringList folders = classFoldersOf(names_);
    QStringList distinct = folders;
    distinct.removeDuplicates();
    distinct.removeAll(QString());
    if (distinct.size() < (classes_.names ? 1 : 2)) return {};
    FoundLabels found = numberClasses(folders, classes_);
    found.source = tr("their folders");
    return checked(std::move(found));
  }

  /// With one class for each row that is not left out, and a notice of how many have one.
  FoundLabels checked(FoundLabels found) const {
    Ints& labels = found.classes;
    std::vector<std::string> names = names_;
    const std::size_t used = names.size() - leftOut_.size();
    require(labels.size() == names.size() || labels.size() == used, "there are {} labels for {} samples",
            labels.size(), names.size());
    for (const auto& file : std::views::reverse(leftOut_)) {
      if (labels.size() > used) labels.erase(labels.begin() + file.position);
      names.erase(names.begin() + file.position);
    }
    requireKnownClasses(labels);
    const auto isMissing = [](std::int64_t label) { return label < 0; };
    const std::int64_t missing = std::ranges::count_if(labels, isMissing);
    require(missing < std::ssize(labels), "no sample gets a label from this");
    std::string text = tr("Labels from {}: {} of {} samples have one.", found.source, used - missing, used);
    if (missing > 0) {
      text += ' ' + tr("Accuracy leaves out the others, such as '{}'.",
                       names[std::ranges::find_if(labels, isMissing) - labels.begin()]);
    }
    found.notices.insert(found.notices.begin(), {.text = text, .warns = missing > 0});
    return found;
  }

 private:
  void readClassNames(const Path& path) {
    const ClassNames& names = classes_.names.emplace(readTextTable(path));
    require(names.size() > 0, "this file names no classes");
    // One name more or less, such as a background class, would shift every number.
    require(classes_.count == 0 || names.size() == classes_.count,
            "this file names {} classes, but the model has {}", names.size(), classes_.count);
  }

  void requireKnownClasses(const Ints& labels) const {
    const std::int64_t highest = std::ranges::max(labels);
    if (classes_.count == 0 || highest < classes_.count) return;
    require(highest > classes_.count || std::ranges::count(labels, 0) > 0,
            "the labels seem to count from 1, but the model's {} classes count from 0", classes_.count);
    fail("there is a label {}, but the model has {} classes, counted from 0", highest, classes_.count);
  }

  std::vector<LeftOutFile> leftOut_;
  ModelClasses classes_;
  std::vector<std::string> names_;
};

/// Ultralytics' exports list their classes as a Python dictionary: "{0: 'person', 1: 'bicycle'}".
NamesOfClasses classesNamedBy(const Model& model) {
  static const QRegularExpression kEntry(R"((\d{1,9}): *(['"])(.*?)\2)");
  NamesOfClasses names;
  if (const auto listed = model.metadata.find("names"); listed != model.metadata.end()) {
    for (const QRegularExpressionMatch& entry : kEntry.globalMatch(QString::fromStdString(listed->second)))
      names[entry.captured(1).toInt()] = entry.captured(3).toStdString();
  }
  return names;
}

FoundLabels broughtLabels(FoundLabels inArrays, const SampleFiles& files, const InputOptions& options,
                          const Labelling& labelling) {
  std::string source = inArrays.source;
  try {
    if (!inArrays.classes.empty()) return labelling.checked(std::move(inArrays));
    if (!inArrays.notices.empty()) return inArrays;
    if (files.labelArrays.size() == 1 && parentOf(files.labelArrays[0]).empty()) {
      source = files.labelArrays[0];
      return labelling.fromFile(files.folder + source);
    }
    source = tr("their folders");
    return isFolder(options.path) ? labelling.fromFolders() : FoundLabels();
  } catch (const Error& error) {
    if (!options.classes.empty()) throw Error(options.path + ": " + error.what());
    // Nobody asked for labels, and what does not fit may be something else.
    return {.notices = {{tr("The samples get no labels from {}: {}.", source, error.what())}}};
  }
}

}  // namespace

std::shared_ptr<const Samples> withLabels(SamplesAndLabels opened, const SampleFiles& files,
                                          const InputOptions& options, const Model& model) {
  const Labelling labelling(*opened.samples, options, *model.graph);
  FoundLabels labels = options.labels.empty()
                           ? broughtLabels(std::move(opened.labels), files, options, labelling)
                           : labelling.fromFile(options.labels);
  if (labelling.listedClasses()) labels.names = labelling.listedClasses()->titles();
  if (labels.names.empty()) labels.names = classesNamedBy(model);
  return std::make_shared<LabelledSamples>(std::move(opened.samples), std::move(labels));
}

}  // namespace ql
