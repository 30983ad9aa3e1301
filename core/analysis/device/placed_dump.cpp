#include "core/analysis/device/placed_dump.h"

#include <algorithm>
#include <set>

#include "core/runtime/execution.h"

namespace ql {
namespace {

constexpr std::size_t kNamedInMessages = 3;

std::string someUnplaced(const std::vector<UnplacedTensor>& unplaced) {
  std::vector<std::string> sentences;
  for (const auto& [name, reason] : unplaced) {
    if (sentences.size() < kNamedInMessages) sentences.push_back(fmt::format("'{}': {}", name, reason));
  }
  return join(sentences, " ");
}

}  // namespace

PlacedDump::PlacedDump(const PreparedPair& pair, const DevicePoints& points, const Dump& dump,
                       std::int64_t firstSample)
    : pair_(pair), points_(points), dump_(dump), firstSample_(firstSample), notes_(dump.notes) {
  place();
  requireAny();
  findSamples();
}

/// A run may be a batch, and four samples of int8 take the room of one of float32. The likeliest come first.
std::vector<std::int64_t> PlacedDump::possibleRows(const DumpedNames& names) const {
  constexpr std::size_t kTensorsAsked = 16;
  constexpr std::size_t kMostTried = 3;
  std::map<std::int64_t, int> votes;
  std::size_t asked = 0;
  for (const auto& [point, named] : names.byPoint) {
    if (++asked > kTensorsAsked) break;
    const std::int64_t count =
        elementCount(pair_.anatomy(Side::Quantized).sighting(points_[point].slot())->shape);
    for (const DType type : named.tensor.types.empty() ? std::vector{DType::Float32} : named.tensor.types) {
      try {
        const std::int64_t size = named.tensor.read(type).size();
        if (count > 0 && size > 0 && size % count == 0) ++votes[size / count];
      } catch (const Error& error) {
        if (error.forMemory()) throw;  // Any other comes again when the tensor is placed, and is listed then.
      }
    }
  }
  std::vector<std::int64_t> rows;
  rows.reserve(votes.size());
  for (const auto& [number, count] : votes) rows.push_back(number);
  std::ranges::stable_sort(rows, std::greater(), [&](std::int64_t number) { return votes[number]; });
  rows.resize(std::min(rows.size(), kMostTried));
  return rows.empty() ? Ints{1} : rows;
}

const DumpRun* PlacedDump::runOf(std::int64_t sample) const {
  const std::int64_t number = (firstSample_ + sample) / rows_;
  const auto found =
      std::ranges::lower_bound(dump_.runs, number, {}, [](const auto& run) { return run.first; });
  return found != dump_.runs.end() && found->first == number ? &found->second : nullptr;
}

std::int64_t PlacedDump::sampleIn(std::int64_t run) const {
  const std::int64_t end = std::min((run + 1) * rows_ - firstSample_, pair_.samples().size());
  for (std::int64_t sample = std::max<std::int64_t>(run * rows_ - firstSample_, 0); sample < end; ++sample) {
    if (!pair_.leftOut().contains(sample)) return sample;
  }
  return kNone;
}

std::size_t PlacedDump::fullestRun() const {
  constexpr std::size_t kRunsSeen = 8;
  std::size_t fullest = 0;
  for (std::size_t run = 1; dump_.uneven && run < std::min(dump_.runs.size(), kRunsSeen); ++run) {
    if (dump_.runs[run].second.list().size() > dump_.runs[fullest].second.list().size()) fullest = run;
  }
  return fullest;
}

PlacedDump::Attempt PlacedDump::tryReadings(const DumpedNames& names, std::int64_t sample) const {
  Slots slots;
  for (const auto& [point, named] : names.byPoint) slots.push_back(points_[point].slot());
  const Program program(pair_.plan(Side::Quantized), Form::Written, slots);
  Execution written(program);
  written.feedInputs(pair_.inputsFor(pair_.read(sample)).quantized);
  Attempt attempt{.unplaced = names.unplaced};
  for (const auto& [index, named] : names.byPoint) {
    const DevicePoint& point = points_[index];
    const Tensor expected = point.taps.quantized.real(written.take(point.slot()));
    try {
      attempt.readings[index] =
          possibleReadings(named, point, dump_, expected, {rows_, (firstSample_ + sample) % rows_});
    } catch (const Error& error) {
      if (error.forMemory()) throw;
      attempt.unplaced.push_back({named.tensor.label, error.what()});
    }
  }
  return attempt;
}

void PlacedDump::place() {
  const auto fullest = dump_.runs.begin() + static_cast<std::ptrdiff_t>(fullestRun());
  // A folder of one later run may come with just its own inputs.
  if (firstSample_ == 0 && dump_.runs.size() == 1 && fullest->first >= pair_.samples().size()) {
    firstSample_ = kNone;
    notes_.push_back(tr("{} is taken for the first sample.", fullest->second.label));
  }
  const std::int64_t given = firstSample_;
  std::optional<std::tuple<std::int64_t, std::int64_t, std::int64_t>> best;  // Rows, first and full sample.
  std::ptrdiff_t mostFitting = -1;
  for (const std::int64_t rows : possibleRows(matchDumpedNames(pair_, points_, fullest->second.list()))) {
    rows_ = rows;
    firstSample_ = given == kNone ? fullest->first * rows : given;
    const auto run = std::find_if(fullest, dump_.runs.end(),
                                  [&](const auto& each) { return sampleIn(each.first) != kNone; });
    if (run == dump_.runs.end()) continue;
    const DumpedNames names = matchDumpedNames(pair_, points_, run->second.list());
    Attempt attempt = tryReadings(names, sampleIn(run->first));
    const std::ptrdiff_t fitting =
        std::ranges::count_if(attempt.readings, [](const auto& entry) { return entry.second[0].noise < 1; });
    if (fitting <= mostFitting) continue;
    mostFitting = fitting;
    best = {rows, firstSample_, sampleIn(run->first)};
    unplaced_ = std::move(attempt.unplaced);
    placed_.clear();
    const std::map<int, ChosenReading> chosen = chooseReadings(attempt.readings);
    for (const auto& [point, readings] : attempt.readings) {
      const DumpedTensor& tensor = names.byPoint.at(point).tensor;
      if (!chosen.contains(point)) {
        unplaced_.push_back({tensor.label, tr("No layout or type brings it near the model's values.")});
        continue;
      }
      placed_[point] = {tensor.label, chosen.at(point)};
      if (tensor.types.size() > 1 && readings[0].noise >= 1) placed_[point].chosen.guessed = true;
    }
    const bool mostlyStrangers = names.unplaced.size() > 3 * (names.byPoint.size() + names.inside);
    if (mostlyStrangers && fitting == 0) placed_.clear();
  }
  require(best.has_value(), "{}: it has no run for any of these samples. Its runs go from {} to {}",
          dump_.path, dump_.runs.front().second.label, dump_.runs.back().second.label);
  std::tie(rows_, firstSample_, fullSample_) = *best;
}

void PlacedDump::findSamples() {
  std::vector<std::string> missing;
  std::int64_t lacking = 0;
  for (std::int64_t sample = 0; sample < pair_.samples().size(); ++sample) {
    if (pair_.leftOut().contains(sample)) continue;
    if (runOf(sample) != nullptr) {
      samples_.push_back(sample);
    } else if (++lacking <= kNamedInMessages) {
      missing.push_back(pair_.samples().nameOf(sample));
    }
  }
  if (lacking > kNamedInMessages) missing.emplace_back("…");
  if (lacking > 0 && !dump_.uneven)
    notes_.push_back(tr("Samples that are missing from the dump, {} of {}: {}.", lacking, pair_.sampleCount(),
                        join(missing, ", ")));
  if (dump_.runs.back().first * rows_ >= firstSample_ + pair_.samples().size())
    notes_.push_back(
        tr("The dump goes on to {}, past the samples that were compared.", dump_.runs.back().second.label));
}

Tensor PlacedDump::valuesAt(int point, std::int64_t sample, const Shape& shape) {
  const DumpRun* run = runOf(sample);
  if (!has(point) || run == nullptr) return {};
  if (run != openRun_) {
    listed_.clear();
    batches_.clear();
    for (DumpedTensor& tensor : run->list()) listed_.emplace(tensor.label, tensor);
    openRun_ = run;
  }
  const auto& [label, chosen] = placed_.at(point);
  if (dump_.uneven && !listed_.contains(label)) return {};
  try {
    require(listed_.contains(label), "It is missing from this run.");
    const Tensor stored =
        batches_.contains(point) ? batches_[point] : listed_[label].read(chosen.reading.type);
    if (rows_ > 1) batches_[point] = stored;
    require(stored.size() <= rows_ * elementCount(shape), "It holds {} values, but the tensor has {} ({}).",
            stored.size(), rows_ * elementCount(shape), formatShape(shape));
    return chosen.reading.apply(stored, shape, (firstSample_ + sample) % rows_);
  } catch (const Error& error) {
    if (error.forMemory()) throw;
    const std::string name = run->label + ", " + label;
    if (std::ranges::count(unplaced_, name, &UnplacedTensor::name) == 0)
      unplaced_.push_back({name, error.what()});
    return {};
  }
}

void PlacedDump::leaveOut(int point, std::string reason) {
  unplaced_.push_back({labelOf(point), std::move(reason)});
  placed_.erase(point);
}

void PlacedDump::requireAny() const {
  if (std::ranges::any_of(placed_, [&](const auto& entry) { return !points_[entry.first].isInput; })) return;
  const std::string model = fileNameOf(pair_.models().reference->file->path);
  require(!unplaced_.empty(),
          "{}: this holds inputs of {}, or other tensors that are no layers, but nothing that "
          "can be compared",
          dump_.path, model);
  fail(
      "{}: none of its tensors fits a layer of {}, so it may be the dump of another model, or of other "
      "inputs. {}",
      dump_.path, model, someUnplaced(unplaced_));
}

std::vector<std::string> PlacedDump::notes() const {
  std::vector<std::string> all = notes_;
  const auto note = [&](const char* message, const auto& holds) {
    const auto count =
        std::ranges::count_if(placed_, [&](const auto& entry) { return holds(entry.second.chosen.reading); });
    if (count > 0) all.push_back(tr(message, count));
  };
  if (rows_ > 1) all.push_back(tr("Each run is taken for a batch of {} samples.", rows_));
  note(trLater("Tensors that were read as channels last: {}."),
       [](const Reading& reading) { return reading.storedAs == Layout::ChannelsLast; });
  note(trLater("Tensors that were read as channels first: {}."),
       [](const Reading& reading) { return reading.storedAs == Layout::ChannelsFirst; });
  note(trLater("Tensors of codes that were read with the file's scales: {}."),
       [](const Reading& reading) { return reading.codes && !reading.fitted; });
  note(trLater("Tensors of codes whose scale was fitted to the model's values, so that a wrong one would not "
               "show: {}."),
       [](const Reading& reading) { return reading.fitted; });
  return all;
}

}  // namespace ql
