#include "core/request/saved/reopen.h"

#include <algorithm>

#include "core/base/error.h"

namespace ql {
namespace {

/// In place of inputs that are no longer those of a comparison.
class LostSamples : public Samples {
 public:
  LostSamples(std::shared_ptr<const Comparison> comparison, std::string why)
      : comparison_(std::move(comparison)), why_(std::move(why)) {}

  std::int64_t size() const override { return std::ssize(comparison_->samples); }
  Tensors read(std::int64_t /*index*/) const override { throw Error(why_); }
  std::string description() const override { return comparison_->inputsDescription; }
  std::string nameOf(std::int64_t index) const override { return comparison_->samples[index].name; }

 private:
  std::shared_ptr<const Comparison> comparison_;
  std::string why_;
};

bool isContentKnown(const SavedFile& file) {
  const auto known = [](const auto& each) { return !each.content.sha256.empty(); };
  return known(file) && std::ranges::all_of(file.external, known);
}

class Reopening {
 public:
  Reopening(const Path& path, const std::vector<Path>& offered, Progress& progress)
      : offered_(offered), progress_(progress), result_{.path = path, .saved = readSavedComparison(path)} {}

  Reopened run() {
    SavedComparison& saved = result_.saved;
    const Sided<std::string> roles{tr("The reference"), tr("The quantized model")};
    bool modelsFound = true;
    for (const Side side : kSides) {
      result_.models[side] = find(saved.models[side], SourceKind::Model, roles[side]);
      const bool variablesFound =
          find(saved.variables[side], SourceKind::Checkpoint, tr("The checkpoint")).found();
      modelsFound = modelsFound && result_.models[side].found() && variablesFound;
    }

    const bool inputsFound = find(saved.inputs, SourceKind::Inputs, tr("The set of inputs")).found();
    const bool labelsFound = find(saved.labels, SourceKind::File, tr("The list of labels")).found();
    const bool classesFound = find(saved.classes, SourceKind::File, tr("The list of classes")).found();
    const bool tokenizerFound = find(saved.tokenizer, SourceKind::File, tr("The tokenizer")).found();
    find(saved.imatrix, SourceKind::File, tr("The imatrix"));
    findByPlace(saved.checkpoint, SourceKind::Checkpoint, tr("The checkpoint"));
    if (!findByPlace(saved.targetFile, SourceKind::File, tr("The target file"))) saved.request.target.clear();
    saved.takePathsFromFiles();
    if (holdsImages(saved.inputs.path)) saved.request.inputs.imageChoice = ImageChoice::All;

    result_.comparison = saved.results.comparison;
    result_.opened.request = saved.request;
    if (modelsFound) attach(inputsFound && labelsFound && classesFound && tokenizerFound);
    if (!result_.withModels) {
      say(Severity::Warning, tr("These are the figures as they were saved. Graphs, names and quantizers need "
                                "the models as they were then."));
    }
    std::ranges::stable_sort(result_.notices, {}, &Notice::severity);
    return std::move(result_);
  }

 private:
  void say(Severity severity, std::string text) {
    if (std::ranges::count(result_.notices, text, &Notice::text) == 0)
      result_.notices.push_back({severity, std::move(text)});
  }

  Whereabouts find(SavedFile& file, SourceKind kind, const std::string& role) {
    using enum Whereabouts::State;
    if (file.path.empty()) return {.state = Same};
    progress_.begin(tr("Checking {}", fileNameOf(file.path)));
    const Whereabouts now = locate(file, kind, folderOf(result_.path), offered_);
    if (!isContentKnown(file)) {
      say(Severity::Warning, tr("{} had already changed when the comparison was saved: {}", role, file.path));
    } else if (now.state == Missing) {
      say(Severity::Warning, tr("{} is gone: {}", role, file.path));
    } else if (now.state == Changed) {
      say(Severity::Warning, tr("{} has changed since the comparison was saved: {}", role, now.changed));
    } else if (!now.changed.empty()) {
      say(Severity::Warning, tr("{} has changed since the comparison was saved: {}. The figures are those of "
                                "its unchanged copy, {}",
                                role, now.changed, now.path));
    } else if (now.state == Moved &&
               now.path == absolutePathOf(folderOf(result_.path) + '/' + file.relative)) {
      say(Severity::Note,
          tr("Files have moved along with the saved comparison, and were found by their relative paths."));
    } else if (now.state == Moved) {
      say(Severity::Note, tr("{} has moved, unchanged, from {} to {}", role, file.path, now.path));
    }
    file.path = now.path;
    stamps_.push_back(stampOf(file.path, kind));
    return now;
  }

  bool findByPlace(SavedFile& file, SourceKind kind, const std::string& role) {
    if (file.path.empty()) return true;
    for (const Path& place : {absolutePathOf(folderOf(result_.path) + '/' + file.relative), file.path}) {
      if (filesAt(place, kind).empty()) continue;
      file.path = place;
      return true;
    }
    say(Severity::Warning, tr("{} is gone: {}", role, std::exchange(file, {}).path));
    return false;
  }

  void attach(bool inputsFound) {
    try {
      Opened opened = openRequest(result_.saved.request, progress_);
      for (const Path& changed : changedSince(stamps_)) fail("{} changed while it was being read", changed);
      std::string lost = tr("the inputs are no longer those of the comparison: compare again");
      for (const Misfit& misfit : opened.misfits) {
        if (misfit.part != Misfit::Part::Inputs) throw Error(misfit.message);
        if (inputsFound) lost = misfit.message;
      }
      for (const Side side : kSides) {
        // Earlier releases took every graph as its file has it.
        ModelSource& source = opened.sources[side];
        const Graph& saved = result_.saved.results.comparison->models[side]->graph();
        if (source.whole && countOperators(saved) == countOperators(source.whole->graph()))
          source.undoRewriting();
      }
      result_.comparison = attachToModels(result_.saved.results, opened.models());
      // Inputs that came from a dump are not found again, and generated ones must not pass for them.
      if (!inputsFound || !opened.samples || opened.samples->size() != result_.comparison->samples.size() ||
          opened.samples->generated() != result_.comparison->inputsGenerated)
        opened.samples = std::make_shared<LostSamples>(result_.comparison, lost);
      result_.opened = std::move(opened);
      result_.withModels = true;
    } catch (const Error& error) {
      say(Severity::Warning, tr("The saved figures cannot be tied to the models. {}", error.what()));
    }
  }

  const std::vector<Path>& offered_;
  Progress& progress_;
  Reopened result_;
  Stamps stamps_;  ///< From when each file was checked.
};

}  // namespace

std::string Reopened::origin() const {
  return tr("{} was saved on {} by QuantLens {}. The comparison was not run again.", fileNameOf(path),
            saved.timeText(), saved.release);
}

std::shared_ptr<const Reopened> reopenComparison(const Path& path, const std::vector<Path>& offered,
                                                 Progress& progress) {
  const Progress::Scope scope(progress);
  progress.begin(tr("Reading {}", fileNameOf(path)));
  return std::make_shared<const Reopened>(Reopening(path, offered, progress).run());
}

}  // namespace ql
