#include "core/analysis/tasks/judge.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/pair/prepared_pair.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/token_tables.h"
#include "core/runtime/execution.h"

namespace ql {
namespace {

struct TaskRow {
  TaskKind kind;
  const char* name;
  const char* agreement;
  std::unique_ptr<Task> (*recognise)(const TaskClues&);
};

/// Those with the surest signs come first.
constexpr std::array<TaskRow, static_cast<std::size_t>(TaskKind::Count)> kTasks{{
    {TaskKind::Boxes, trLater("boxes"), trLater("Boxes found again"), recogniseBoxes},
    {TaskKind::Tokens, trLater("tokens"), trLater("Same top token"), recogniseTokens},
    {TaskKind::Segments, trLater("segments"), trLater("Mean IoU"), recogniseSegments},
    {TaskKind::Embedding, trLater("embedding"), trLater("Mean cosine"), recogniseEmbedding},
    {TaskKind::Classes, trLater("classes"), trLater("Top-1 agreement"), recogniseClasses},
    {TaskKind::Values, trLater("values"), trLater("Variation kept"), recogniseValues},
}};
static_assert(kTasks.back().kind == TaskKind::Values, "each task needs its row");

bool suppresses(const std::string& kind) {
  return kind.find("NonMaxSuppression") != std::string::npos || kind.find("Detection") != std::string::npos;
}

bool namesCache(const std::string& name) {
  return std::ranges::any_of(std::array{"present", "past", "cache", "key_value"},
                             [&](const char* word) { return mentions(name, word); });
}

OutputClue clueFor(const PreparedPair& pair, int index, const Tensor& held,
                   const std::vector<bool>& suppressed) {
  const Anatomy& model = pair.anatomy(Side::Reference);
  const Output& output = pair.matching().outputs[index];
  const Tap& tap = output.taps.reference;
  OutputClue clue{.index = index,
                  .name = model.plan().value(tap.slot).name,
                  .values = tap.real(held),
                  .whole = !isFloat(held.type()) && !tap.codes,
                  .channelAxis = model.channelAxisOf(tap.slot)};
  clue.likeAnInput = std::ranges::any_of(model.plan().graph().inputs, [&](SlotId input) {
    return model.sighting(input) != nullptr && model.sighting(input)->shape == held.shape();
  });
  const Quantization grid = output.taps.quantized.codes.value_or(
      pair.anatomy(Side::Quantized).flow().quantizationBehind(output.taps.quantized.slot));
  if (grid.perTensor()) clue.step = std::abs(grid.scale.item());
  const auto [group, stage] = model.placeOf(tap.slot);
  if (group == kNone) return clue;
  clue.selected = suppressed[group];
  clue.maker = model.groups()[group].kind;
  const StepId last = model.groups()[group].stages[stage].step;
  clue.clamped = last != kNone && model.plan().step(last).meaning.role == Role::Clamp;
  return clue;
}

}  // namespace

const char* nameOf(TaskKind kind) { return std::ranges::find(kTasks, kind, &TaskRow::kind)->name; }

std::string agreementTitleOf(TaskKind kind) {
  return tr(std::ranges::find(kTasks, kind, &TaskRow::kind)->agreement);
}

std::optional<TaskKind> taskNamed(std::string_view name) {
  const auto* found = std::ranges::find_if(kTasks, [&](const TaskRow& row) { return row.name == name; });
  return found == kTasks.end() ? std::nullopt : std::optional(found->kind);
}

std::vector<std::string> taskNames() {
  std::vector<std::string> names(kTasks.size());
  std::ranges::transform(kTasks, names.begin(), &TaskRow::name);
  return names;
}

bool selects(const std::string& kind) {
  return suppresses(kind) || kind == "TopK" || kind == "ArgMax" || kind == "ArgMin" || kind == "NonZero";
}

Judge::Judge(const PreparedPair& pair, const Tensors& first, std::map<SlotId, Tensor> known,
             std::optional<TaskKind> wanted)
    : pair_(pair) {
  const Anatomy& model = pair.anatomy(Side::Reference);
  const Graph& graph = model.plan().graph();
  const std::vector<Output>& outputs = pair.matching().outputs;
  const auto isCache = [&](const Output& output) {
    return namesCache(model.plan().value(output.taps.reference.slot).name);
  };
  const bool onlyCaches = std::ranges::all_of(outputs, isCache);
  Slots unknown;
  for (int index = 0; index < outputs.size(); ++index) {
    if (!onlyCaches && isCache(outputs[index])) {
      cacheOutputs_.push_back(index);
    } else if (pair.measurable(outputs[index])) {
      outputs_.push_back(index);
      if (const SlotId slot = outputs[index].taps.reference.slot; !known.contains(slot))
        unknown.push_back(slot);
    }
  }
  TaskClues clues{.hasCache = !cacheOutputs_.empty(), .hasLabels = std::ranges::max(pair.labelsOf(0)) >= 0};
  for (int index = 0; index < graph.inputs.size(); ++index) {
    const auto rows =
        isInteger(first[index].type()) ? tableRowsIndexedBy(graph, graph.inputs[index]) : std::nullopt;
    if (rows > clues.vocabulary)
      std::tie(clues.vocabulary, clues.tokens, tokenInput_) = std::tuple(*rows, first[index], index);
  }
  std::vector<bool> suppressed;
  for (const Group& group : model.groups())
    suppressed.push_back(suppresses(group.kind) ||
                         std::ranges::any_of(group.inputs, [&](int input) { return suppressed[input]; }));
  const Tensors computed = runPlan(model.plan(), first, unknown);
  for (std::size_t index = 0; index < computed.size(); ++index) known[unknown[index]] = computed[index];
  for (const int index : outputs_)
    clues.outputs.push_back(clueFor(pair, index, known.at(outputs[index].taps.reference.slot), suppressed));
  recognise(std::move(clues), wanted);
}

void Judge::recognise(TaskClues clues, std::optional<TaskKind> wanted) {
  const bool anyOutput = !clues.outputs.empty();
  while (!clues.outputs.empty()) {
    std::unique_ptr<Task> task;
    TaskKind kind = wanted.value_or(TaskKind::Values);
    clues.insisted = wanted.has_value();
    if (wanted) task = kTasks.at(static_cast<std::size_t>(kind)).recognise(clues);
    if (task) task->reason = tr("that was asked for");
    clues.insisted = false;
    for (const TaskRow& row : kTasks) {
      if (!task) std::tie(task, kind) = std::pair(row.recognise(clues), row.kind);
    }
    // Landmarks, masks and the like follow the order of suppression, so they cannot be held against each
    // other in place.
    const bool inPlace = kind == TaskKind::Boxes || !clues.outputs.front().selected || tasks_.empty();
    for (const int output : task->outputs) {
      const auto taken = std::ranges::find(clues.outputs, output, &OutputClue::index);
      if (taken != clues.outputs.end()) clues.outputs.erase(taken);
      if (inPlace) kindOfOutput_[output] = kind;
    }
    if (inPlace) tasks_.emplace_back(kind, std::move(task));
  }
  if (wanted && anyOutput && std::ranges::count(tasks_, *wanted, &decltype(tasks_)::value_type::first) == 0)
    fail("--task {}: no output of {} can be read that way", nameOf(*wanted),
         pair_.models().reference->file->path);
}

bool Judge::isJudgedAs(int output, TaskKind kind) const {
  const auto found = kindOfOutput_.find(output);
  return found != kindOfOutput_.end() && found->second == kind;
}

std::optional<TaskSample> Judge::sampleFor(std::size_t index, std::int64_t sample, const Tensors& inputs,
                                           const Held& held) const {
  const auto& [kind, task] = tasks_[index];
  const HiddenPositions hidden(pair_.plan(Side::Reference).graph(), inputs);
  TaskSample given{.index = sample, .labels = pair_.labelsOf(sample), .text = pair_.samples().textOf(sample)};
  if (tokenInput_ != kNone) given.tokens = hidden.dropFromTokens(inputs[tokenInput_]);
  for (const int number : task->outputs) {
    const Output& output = pair_.matching().outputs[number];
    const Tensor reference = output.taps.reference.real(held(Side::Reference, output.taps.reference.slot));
    Tensor quantized = held(Side::Quantized, output.taps.quantized.slot);
    if (quantized.size() == reference.size()) {
      quantized = output.aligned(quantized, reference.shape());
    } else if (task->takesAnySize()) {
      quantized = output.taps.quantized.real(quantized);
    } else {
      return std::nullopt;
    }
    const bool byRow = kind == TaskKind::Classes && reference.rank() <= 2;
    const auto judged = [&](const Tensor& all) {
      return byRow ? pair_.withoutFiller(hidden.dropFrom(all), sample) : hidden.dropFrom(all);
    };
    given.outputs.reference.push_back(judged(reference));
    given.outputs.quantized.push_back(judged(quantized));
  }
  return given;
}

void Judge::add(Tallies& tallies, std::int64_t sample, const Tensors& inputs, const Held& held,
                Depth depth) const {
  tallies.resize(tasks_.size());
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    std::optional<TaskSample> given = sampleFor(index, sample, inputs, held);
    if (!given) continue;
    given->eachToken = depth == Depth::EachToken;
    tasks_[index].second->add(tallies[index], *given);
  }
}

double Judge::harmOf(std::size_t index, const Tallies& tallies) const {
  const auto& [kind, task] = tasks_[index];
  const TaskResult result = task->conclude(tallies[index]);
  const double smooth = std::clamp(
      std::fmax(result.figures.contains("kl") ? result.figure("kl") : result.loss, 0), 0.0, kMostLoss);
  const bool countsAnswers = kind == TaskKind::Classes || kind == TaskKind::Boxes;
  const double changed = countsAnswers ? std::fmax(result.figure("count") * (1 - result.agreement), 0) : 0;
  return smooth + kMostLoss * changed;
}

double Judge::harmOf(const Tallies& tallies) const {
  double harm = 0;
  for (std::size_t index = 0; index < tasks_.size(); ++index) harm += harmOf(index, tallies);
  return harm;
}

Portrait Judge::portray(const Tallies& tallies, std::int64_t sample, const Tensors& inputs,
                        const Held& held) const {
  Portrait portrait{.sample = sample, .harm = harmOf(tallies)};
  std::pair<double, std::size_t> worst{-1, 0};
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    if (const double harm = harmOf(index, tallies); harm > worst.first) worst = {harm, index};
  }
  const std::optional<TaskSample> given =
      tasks_.empty() ? std::nullopt : sampleFor(worst.second, sample, inputs, held);
  if (!given) return portrait;
  const auto& [kind, task] = tasks_[worst.second];
  const TaskResult result = task->conclude(tallies[worst.second]);
  portrait.task = kind;
  portrait.answers = result.answers;
  portrait.sentence = result.sentence;
  task->portray(*given, tallies[worst.second], portrait);
  return portrait;
}

Judgement Judge::conclude(const Tallies& tallies) const {
  Judgement judgement;
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    const auto& [kind, task] = tasks_[index];
    TaskResult result = task->conclude(index < tallies.size() ? tallies[index] : TaskTally());
    result.kind = kind;
    result.reason = task->reason;
    if (result.loss > kMostLoss) result.loss = kMostLoss;
    for (const int output : task->outputs)
      result.outputs.push_back(
          pair_.plan(Side::Reference).value(pair_.matching().outputs[output].taps.reference.slot).name);
    judgement.tasks.push_back(std::move(result));
  }
  // What is known to be harmed says more than what is not known, and that more than what is kept.
  constexpr std::array kOrder{3, 1, 0, 2};
  std::ranges::stable_sort(judgement.tasks, {}, [&](const TaskResult& task) {
    return kOrder.at(static_cast<std::size_t>(task.answers));
  });
  return judgement;
}

void merge(Judge::Tallies& total, const Judge::Tallies& part) {
  total.resize(std::max(total.size(), part.size()));
  for (std::size_t index = 0; index < part.size(); ++index) total[index].merge(part[index]);
}

}  // namespace ql
