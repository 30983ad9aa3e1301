#include "core/repair/repair.h"

#include <QTemporaryDir>
#include <algorithm>

#include "core/analysis/coverage/coverage.h"
#include "core/base/crew.h"
#include "core/repair/gguf/gguf_outcome.h"
#include "core/repair/in_place.h"
#include "core/repair/outcome_text.h"
#include "core/repair/plain/folding.h"
#include "core/repair/plain/read_recipe.h"
#include "core/repair/search/constant_fixes.h"
#include "core/repair/search/search.h"

namespace ql::repair {
namespace {

using ComparisonPtr = std::shared_ptr<const Comparison>;
using Encoder = std::function<ModelFiles(const Path&)>;

constexpr std::int64_t kOpsetWanted = 13;
constexpr std::int64_t kOldestOpsetWithRoundings = 10;
constexpr std::int64_t kFewSamples = 16;

void requireRebuildable(const Sided<ModelPtr>& models) {
  const OpenModel& reference = *models.reference;
  inContext(reference.file->path, [&] {
    if (models.quantized && models.quantized->file->format != reference.file->format) {
      refuse("a repair builds the model again from its reference, so that must be in the same format, {}",
             nameOf(models.quantized->file->format));
    }
    requireWritable(*reference.file);
    if (!reference.plan->refusals().empty())
      throw NodeFailure(reference.graph(), reference.plan->refusals().front());
    // A converter may store the weights of a float model as float16.
    if (std::ranges::any_of(reference.quantizers, [&](const Quantizer& quantizer) {
          return reference.file->format != Format::TfLite || !isFloat(quantizer.quantization.grid.codeType);
        }))
      refuse("a repair needs a reference in float32, but this one is quantized");
  });
}

/// Its files as they are. One with external data has to be encoded again, as that data gets another name.
Encoder copierOf(const std::shared_ptr<const Model>& file) {
  return [file](const Path& path) {
    if (!file->companionFiles.empty() && file->format == Format::Onnx && file->sideFile.empty())
      return encodeModel({file, file, file}, path);
    const Path& given = file->sideFile.empty() ? file->path : file->sideFile;
    return ModelFiles{{path, std::string(inContext(given, [&] { return readFile(given); }).text())}};
  };
}

class Repairer {
 public:
  Repairer(const Sided<ModelPtr>& models, const Samples& samples, const Options& options, Progress& progress)
      : models_(models), samples_(samples), options_(options), progress_(progress) {
    for (const FixKind kind : searchedFixes()) {
      const bool isAsked = options.only.empty() || std::ranges::count(options.only, kind, &Fix::kind) > 0;
      if (isAsked && !options.without.contains(kind)) allowed_.insert(kind);
    }
    // Generated inputs say nothing about the ranges of real ones.
    if (samples.generated() && models.quantized) {
      for (const FixKind kind :
           {FixKind::NewRanges, FixKind::Balance, FixKind::ErrorFeedback, FixKind::BiasCorrection})
        allowed_.erase(kind);
    }
  }

  Outcome run(ComparisonPtr known) {
    outcome_.before = std::move(known);
    if (models_.quantized && !outcome_.before)
      outcome_.before = compareModels(models_, samples_, options_.run, progress_);
    if (models_.quantized) models_.quantized->plan->forgetFolded();
    const Cost cost =
        models_.quantized && isRepairedInPlace(*models_.quantized->file) ? rewriteRanges() : search();
    if (outcome_.encode) outcome_.after = readBack(outcome_.encode, true);
    if (models_.quantized && !(outcome_.after && isBetter(*outcome_.after, *outcome_.before))) {
      outcome_.after = outcome_.before;
      outcome_.fixes.clear();
      outcome_.encode = copierOf(models_.quantized->file);
    } else {
      std::ranges::move(notesOnUse(outcome_, cost), std::back_inserter(outcome_.notes));
      if (losesIntegersOnly_)
        outcome_.notes.push_back(
            tr("It now has float operators. For a chip that runs only integers, name its target."));
    }
    outcome_.headline = headlineOf(outcome_, models_.quantized != nullptr);
    outcome_.brokenBounds = boundsBrokenBy(outcome_.after->models.quantized);
    return std::move(outcome_);
  }

 private:
  bool stopped() const { return options_.stop && *options_.stop; }

  ModelPtr plainReference() {
    ModelPtr model = folded(*models_.reference);
    if (model->file->format != Format::Onnx || model->file->opsets.at("") >= kOpsetWanted) return model;
    try {
      return folded(*openModel(withOnnxOpset(model->file, kOpsetWanted)));
    } catch (const Unsupported& error) {
      if (model->file->opsets.at("") < kOldestOpsetWithRoundings)
        throw Unsupported(model->file->path + ": " + error.what());
      outcome_.notes.push_back(
          tr("Weights cannot have a scale for each channel, as the reference's opset is too old and {}.",
             error.what()));
      allowed_.erase(FixKind::PerChannel);
      return model;
    }
  }

  Recipe recipeFor(const FloatGraph& graph) const {
    Recipe recipe = models_.quantized ? recipeOf(graph, *outcome_.before) : plainRecipe(graph);
    const bool lacksAxes = !graph.isTfLite() && graph.model().file->opsets.at("") < kOpsetWanted;
    for (WeightRecipe& weights : recipe.weights) weights.perChannel = weights.perChannel && !lacksAxes;
    return recipe;
  }

  /// For named faults. They cannot be had apart from a rebuild, and so have no gain of their own.
  std::vector<Entry> whatRebuildRestores() const {
    Fixes fixes;
    for (const Finding& finding : outcome_.before ? outcome_.before->findings : std::vector<Finding>())
      addFixes(fixes, finding.fixes);
    std::vector<Entry> entries;
    for (Fix& fix : fixes) {
      if (comesWithRebuild(fix.kind) && fix.kind != FixKind::Rebuild) entries.push_back({std::move(fix)});
    }
    return entries;
  }

  Fixes chosenFixesIn(const FloatGraph& graph) const {
    Fixes fixes;
    for (Fix fix : options_.only) {
      const bool ofConstants = fix.kind == FixKind::TameConstants || fix.kind == FixKind::RaiseEpsilon;
      if (comesWithRebuild(fix.kind) || ofConstants || !(allowed_.contains(fix.kind) || fix.scheme)) continue;
      // What the samples suggest gets its headroom here.
      if (fix.kind == FixKind::NewRanges) fix.range.reset();
      addFixes(fixes, {inFloatGraph(std::move(fix), graph, *outcome_.before)});
    }
    return fixes;
  }

  /// Fills in the fixes and the encoder. All that it took is freed before the result is measured.
  Cost search() {
    const Bench bench(models_.reference, samples_, options_.run, progress_);
    const Tensors first = bench.inputsOf(bench.specimens().front());
    ModelPtr plain = plainReference();
    const Recipe base = recipeFor(FloatGraph(plain, first));
    progress_.begin(tr("Looking for huge constants"));
    std::vector<Entry> unpriced = whatRebuildRestores();
    const auto fixConstants = [&](FixKind kind, std::vector<std::string> (*fix)(ModelPtr&, const Bench&)) {
      if (!allowed_.contains(kind)) return;
      if (std::vector<std::string> names = fix(plain, bench); !names.empty())
        unpriced.push_back({{kind, std::move(names)}});
    };
    if (base.style.hasStaticRanges() || base.style.spelling == Spelling::Half)
      fixConstants(FixKind::TameConstants, tameHugeConstants);
    if (base.style.spelling == Spelling::Half) fixConstants(FixKind::RaiseEpsilon, raiseEpsilons);

    const FloatGraph graph(plain, first);
    const auto& like = (models_.quantized ? models_.quantized : models_.reference)->file;
    Workshop workshop(graph, base, bench, {.source = models_.reference->file, .like = like}, options_.target);
    const std::function<bool()> hasStopped = [this] { return stopped(); };
    outcome_.fixes = options_.only.empty() ? searchFixes(workshop, allowed_, options_.mostBytes, hasStopped)
                                           : accountFor(workshop, chosenFixesIn(graph), hasStopped);
    addNotesOnSamples(bench);

    progress_.begin(tr("Fitting on all samples"));
    const auto encoderOf = [&](const Recipe& recipe) -> Encoder {
      return [derived = workshop.buildFinal(recipe)](const Path& path) { return encodeModel(derived, path); };
    };
    if (!models_.quantized) {
      outcome_.before = readBack(encoderOf(base), false);
      outcome_.before->models.quantized->plan->forgetFolded();
    }
    std::vector<Fix> fixes(outcome_.fixes.size());
    std::ranges::transform(outcome_.fixes, fixes.begin(), &Entry::fix);
    outcome_.fixes.insert(outcome_.fixes.begin() + 1, unpriced.begin(), unpriced.end());
    const Recipe recipe = workshop.recipeWith(fixes);
    outcome_.encode = encoderOf(recipe);
    const Cost cost = costOf(graph, recipe);
    losesIntegersOnly_ = costOf(graph, base).integersOnly && !cost.integersOnly;
    return cost;
  }

  void addNotesOnSamples(const Bench& bench) {
    std::vector<std::string>& notes = outcome_.notes;
    if (stopped()) notes.push_back(tr("The search was stopped early."));
    if (samples_.generated()) {
      notes.push_back(
          models_.quantized
              ? tr("The inputs were generated, so nothing was fitted to them. Give real ones.")
              : tr("The inputs were generated, so the ranges will not suit real ones. Give real ones."));
    } else if (!bench.holdsOut()) {
      notes.push_back(
          tr("There are too few samples to set any aside, so the fixes were judged by those that they were "
             "fitted to."));
    } else if (bench.samplesUsed() < kFewSamples) {
      notes.push_back(
          tr("{} samples are few: the new ranges may be too narrow for others.", bench.samplesUsed()));
    }
    if (const std::optional<Point>& last = outcome_.fixes.back().reached;
        last && bench.holdsOut() && !samples_.generated()) {
      const std::string& figures = last->judgement.tasks.front().sentence;
      notes.push_back(
          bench.heldOut().back().variant > 0
              ? tr("The model was fitted to these samples. On others that the search had set aside, varied "
                   "copies included, {}.",
                   figures)
              : tr("The model was fitted to these samples. On others that the search had set aside, {}.",
                   figures));
    }
  }

  Cost rewriteRanges() {
    const ModelPtr& quantized = models_.quantized;
    const PreparedPair pair(*outcome_.before, samples_, options_.run, progress_);
    ComparisonPtr best = outcome_.before;
    for (const NewRanges& ranges : allowed_.contains(FixKind::NewRanges) || !options_.only.empty()
                                       ? rangesWorthTrying(pair, *best, options_.only)
                                       : std::vector<NewRanges>()) {
      const Encoder encode = [content = withNewRanges(*quantized, ranges)](const Path& path) {
        return ModelFiles{{path, content}};
      };
      const ComparisonPtr tried = readBack(encode, false);
      if (!isBetter(*tried, *best)) continue;
      best = tried;
      outcome_.encode = encode;
      Entry entry{.fix = {FixKind::NewRanges},
                  .reached = Point{tried->judgement, tried->models.quantized->file->fileBytes},
                  .gainDb = decibelsOfLoss(outcome_.before->judgement.loss()) -
                            decibelsOfLoss(tried->judgement.loss())};
      for (const auto& [index, rounding] : ranges)
        entry.fix.tensors.push_back(quantized->graph().values[quantized->quantizers[index].tensor].name);
      outcome_.fixes = {entry};
    }
    outcome_.notes.push_back(
        tr("In this kind of file only ranges can be changed. They were judged by the samples that they were "
           "fitted to."));
    if (const Path& side = quantized->file->sideFile; !side.empty())
      outcome_.notes.push_back(
          tr("What is written is a side file, to take the place of {}.", fileNameOf(side)));
    return {};
  }

  ComparisonPtr readBack(const Encoder& encode, bool diagnoses) const {
    CompareOptions options = options_.run;
    options.diagnoses = diagnoses;
    const QTemporaryDir folder;
    require(folder.isValid(), "no temporary folder can be made: {}", folder.errorString().toStdString());
    const Path path = folder.path().toStdString() + '/' + fileNameOf(options_.output);
    for (const auto& [file, content] : encode(path)) writeFileAtomically(file, content);
    OpenModel model = *(options_.open ? options_.open(path) : openModel(path));
    Model file = *model.file;
    file.path = options_.output;
    model.file = std::make_shared<const Model>(std::move(file));
    return compareModels({models_.reference, std::make_shared<const OpenModel>(std::move(model))}, samples_,
                         options, progress_);
  }

  std::vector<std::string> boundsBrokenBy(const ModelPtr& model) const {
    std::vector<std::string> broken;
    if (options_.mostBytes > 0 && model->file->fileBytes > options_.mostBytes) {
      broken.push_back(tr("the model has {}, more than the {} that it may have",
                          formatBytes(model->file->fileBytes), formatBytes(options_.mostBytes)));
    }
    if (!options_.target) return broken;
    const auto coverage = checkCoverage(model, options_.target, progress_);
    if (coverage->chosen().verdict == Support::Unsupported) broken.push_back(coverage->chosen().headline);
    return broken;
  }

  bool isBetter(const Comparison& after, const Comparison& before) const {
    const auto standingOf = [&](const Comparison& comparison) {
      const bool isInvalid =
          std::ranges::count(comparison.findings, FindingKind::Invalid, &Finding::kind) > 0;
      const bool isUnmeasured = std::ranges::any_of(
          comparison.judgement.tasks, [](const TaskResult& task) { return std::isnan(task.loss); });
      return std::tuple(isInvalid, boundsBrokenBy(comparison.models.quantized).size(), isUnmeasured,
                        decibelsOfLoss(comparison.judgement.loss()));
    };
    return standingOf(after) < standingOf(before);
  }

  const Sided<ModelPtr>& models_;
  const Samples& samples_;
  const Options& options_;
  Progress& progress_;
  std::set<FixKind> allowed_;
  bool losesIntegersOnly_ = false;
  Outcome outcome_;
};

}  // namespace

std::shared_ptr<const Outcome> repairModel(const Sided<ModelPtr>& models, const Samples& samples,
                                           const Options& options, Progress& progress,
                                           std::shared_ptr<const Comparison> known) {
  const Progress::Scope scope(progress);
  const Crew crew(options.run.threads);
  require(options.only.empty() || models.quantized, "--fix needs a quantized model to apply it to");
  require(options.only.empty() || canWrite(options.only, *models.quantized->file),
          "this kind of file cannot hold that fix alone. Leave --fix out, and the search finds others");
  if (models.quantized && models.quantized->file->format == Format::Gguf) {
    require(!options.target && !options.without.contains(FixKind::WiderWeights),
            "a GGUF is repaired by the fix wider-weights alone, and for no target");
    if (!known) known = compareModels(models, samples, options.run, progress);
    return std::make_shared<const Outcome>(outcomeForGguf(std::move(known), samples, options, progress));
  }
  if (!models.quantized || !isRepairedInPlace(*models.quantized->file)) requireRebuildable(models);
  return std::make_shared<const Outcome>(Repairer(models, samples, options, progress).run(std::move(known)));
}

bool canWrite(const Fixes& fixes, const Model& quantized) {
  if (fixes.empty() || quantized.weightFile) return false;
  if (isRepairedInPlace(quantized))
    return fixes[0].kind == FixKind::NewRanges || fixes[0].kind == FixKind::FitWeightScales;
  return std::ranges::all_of(fixes, [&](const Fix& fix) {
    // Its kernels take one width throughout.
    const bool mixesWidths = fix.kind == FixKind::WiderTensors || (fix.scheme && fix.scheme->bits > 8);
    return fitsInFile(fix) && (!mixesWidths || quantized.format != Format::TfLite);
  });
}

std::string fileFor(const Outcome& outcome, const Path& path, const std::vector<Path>& inputs) {
  ModelFiles files = outcome.encode(path);
  for (const auto& [file, content] : std::span(files).first(files.size() - 1)) {
    for (const Path& input : inputs)
      require(!isSameFile(file, input), "{}: this is an input, and is not overwritten", file);
    writeFileAtomically(file, content);
  }
  return std::move(files.back().second);
}

}  // namespace ql::repair
