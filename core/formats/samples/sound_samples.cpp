#include "core/formats/samples/sound_samples.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "core/formats/samples/file_samples.h"
#include "core/formats/samples/fixed_batch.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/samples/input_matching.h"
#include "core/formats/samples/sound_decoding.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

using Level = SoundPreparation::Level;

constexpr std::int64_t kUsualRate = 16000;
/// A shorter input takes features.
constexpr std::int64_t kShortestWaveform = 256;
/// Of a free length. Attention takes memory by its square.
constexpr std::int64_t kLongestSeconds = 30;
constexpr float kInt16Reach = 32768;

/// What a model's inputs want of a sound.
class WaveformInputs {
 public:
  enum class Role : std::uint8_t { Waveform, Mask, Length, Rate };

  WaveformInputs(const Graph& graph, const DimensionLengths& dimensions)
      : graph_(graph), shapes_(chooseInputShapes(graph, dimensions)), batch_(fixedBatchOf(graph)) {
    for (std::size_t index = 0; index < shapes_.size(); ++index) {
      const std::optional<Role> role = roleOf(index);
      if (!role) failToFit();
      roles_.push_back(*role);
    }
    if (std::ranges::count(roles_, Role::Waveform) != 1) failToFit();
    position_ = std::ranges::find(roles_, Role::Waveform) - roles_.begin();
    const std::size_t axis = timeAxisOf(position_);
    const bool isFree = (*waveform().shape)[axis].length < 0;
    if (!isFree || batch_ > 1 || dimensions.contains(dimensionName(waveform(), axis)))
      length_ = shapes_[position_][axis];
  }

  const Value& waveform() const { return inputAt(position_); }
  /// Nothing where the model takes any.
  std::optional<std::int64_t> length() const { return length_; }
  bool takesPcm() const { return waveform().type == DType::Int16 && !takesCodes(graph_, waveform()); }

  Tensors inputsOf(const Tensors& sounds, std::int64_t rate) const {
    Tensors inputs;
    for (std::size_t index = 0; index < roles_.size(); ++index) {
      const Value& input = inputAt(index);
      Shape shape = shapes_[index];
      Tensors rows;
      for (const Tensor& sound : sounds) rows.push_back(rowFor(roles_[index], sound, rate));
      if (roles_[index] <= Role::Mask) shape[timeAxisOf(index)] = rows[0].size();
      const Tensor values = stackRows(rows, elementCount(shape) / rows[0].size()).reshaped(shape);
      inputs.push_back(takesCodes(graph_, input) ? values
                                                 : cast(values, input.type.value_or(DType::Float32)));
    }
    return inputs;
  }

 private:
  const Value& inputAt(std::size_t index) const { return graph_.values[graph_.inputs[index]]; }

  [[noreturn]] void failToFit() const {
    fail(
        "sound files feed a model that takes a waveform, but this one takes {}. Save its inputs, such as "
        "spectrograms, in an .npz file",
        describeInputs(graph_));
  }

  std::size_t timeAxisOf(std::size_t index) const {
    const Shape& shape = shapes_[index];
    const auto longest = std::ranges::max_element(shape) - shape.begin();
    return shape[longest] > batch_ ? longest : shape.size() - 1;
  }

  std::optional<Role> roleOf(std::size_t index) const {
    const Value& input = inputAt(index);
    const Shape& shape = shapes_[index];
    const std::int64_t count = elementCount(shape);
    const DType type = input.type.value_or(DType::Float32);
    if (count == 1 || count == batch_) {
      if (input.name == "sr" || mentions(input.name, "rate")) return Role::Rate;
      if (isInteger(type) && mentions(input.name, "len")) return Role::Length;
    }
    if (shape.empty() || count == 0) return std::nullopt;
    const std::size_t axis = timeAxisOf(index);
    const bool isLong = shape[axis] >= kShortestWaveform || (*input.shape)[axis].length < 0;
    if (!isLong || count != batch_ * shape[axis]) return std::nullopt;
    if (isMask(input)) return Role::Mask;
    const bool takesSound = isFloat(type) || type == DType::Int16 || takesCodes(graph_, input);
    return takesSound ? std::optional(Role::Waveform) : std::nullopt;
  }

  Tensor rowFor(Role role, const Tensor& sound, std::int64_t rate) const {
    if (role == Role::Rate) return Tensor::of<std::int64_t>({1}, {rate});
    if (role == Role::Length) return Tensor::of<std::int64_t>({1}, {sound.size()});
    Tensor row = Tensor::zeros(DType::Float32, {1, length_.value_or(sound.size())});
    const std::span<float> values = row.mutableValues<float>();
    if (role == Role::Mask) {
      std::fill_n(values.begin(), sound.size(), 1);
    } else {
      std::ranges::copy(sound.values<float>(), values.begin());
    }
    return row;
  }

  const Graph& graph_;
  std::vector<Shape> shapes_;
  std::int64_t batch_;
  std::vector<Role> roles_;
  std::size_t position_ = 0;
  std::optional<std::int64_t> length_;
};

void bringToLevel(std::span<float> values, Level level) {
  if (level == Level::Int16) {
    for (float& value : values)
      value = std::clamp(std::round(value * kInt16Reach), -kInt16Reach, kInt16Reach - 1);
  }
  if (level != Level::Normalized) return;
  constexpr double kVarianceFloor = 1e-7;  // As in Transformers' Wav2Vec2FeatureExtractor.
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  double squares = 0;
  for (const float value : values) squares += (value - mean) * (value - mean);
  const double deviation = std::sqrt(squares / values.size() + kVarianceFloor);
  for (float& value : values) value = static_cast<float>((value - mean) / deviation);
}

const char* titleOf(Level level) {
  return SoundPreparation::kLevelWords.at(static_cast<std::size_t>(level)).title;
}

class SoundSamples : public FileSamples {
 public:
  SoundSamples(SampleFiles given, const InputOptions& options, const Model& model)
      : FileSamples(std::move(given), fixedBatchOf(*model.graph), describeSoundFile),
        graph_(model.graph),
        inputs_(inContext(options.path, [&] { return WaveformInputs(*graph_, options.dimensions); })) {
    std::vector<SoundFacts> facts;
    facts.reserve(fileCount());
    for (std::int64_t file = 0; file < fileCount(); ++file)
      facts.push_back(
          inContext(files().pathOf(file), [&] { return describeSoundFile(files().pathOf(file)); }));
    chooseRate(options.sounds.rate, facts);
    chooseLevel(options);
    tellOfLengths(facts);
    const std::string source =
        fileCount() == 1 ? files().names[0] : tr("{} sounds from {}", fileCount(), shortNameOf(options.path));
    description_ = tr("{}, at {} Hz, {}", source, rate_, tr(titleOf(level_)));
  }

  std::string description() const override { return description_; }

 private:
  Tensors inputsOf(const std::vector<Path>& paths) const override {
    Tensors sounds;
    for (const Path& path : paths) {
      sounds.push_back(inContext(path, [&] { return decodeSound(path, rate_, mostValues()); }));
      bringToLevel(sounds.back().mutableValues<float>(), level_);
    }
    return inputs_.inputsOf(sounds, rate_);
  }

  std::int64_t mostValues() const { return inputs_.length().value_or(kLongestSeconds * rate_); }

  /// No model file states its rate. A sound of just the length that the model takes was made for it.
  void chooseRate(std::int64_t chosen, const std::vector<SoundFacts>& facts) {
    rate_ = chosen;
    if (chosen > 0) return;
    const auto fitting = std::ranges::find(facts, inputs_.length().value_or(0), &SoundFacts::frames);
    rate_ = fitting != facts.end() ? fitting->rate : kUsualRate;
    const std::int64_t others = std::ssize(facts) - std::ranges::count(facts, rate_, &SoundFacts::rate);
    if (others == 0) return;
    say({.text = tr("{} of {} sounds are resampled to {} Hz. If the model takes another sample rate, set it.",
                    others, facts.size(), rate_),
         .warns = fitting == facts.end()});
  }

  void chooseLevel(const InputOptions& options) {
    constexpr double kAboveUnit = 1.5;
    constexpr double kAboveNormalized = 100;
    level_ = inputs_.takesPcm() ? Level::Int16 : options.sounds.level;
    if (level_ != Level::Automatic) return;
    const std::string& name = inputs_.waveform().name;
    if (const auto known = options.expectedRanges.find(name); known != options.expectedRanges.end()) {
      const auto [lowest, highest] = known->second;
      const double reach = std::max(-lowest, highest);
      level_ = reach > kAboveUnit ? Level::Normalized : Level::Unit;
      if (reach > kAboveNormalized) level_ = Level::Int16;
      say({tr("The quantized input expects {:.4g} to {:.4g}, so the sounds are given {}.", lowest, highest,
              tr(titleOf(level_)))});
      return;
    }
    // Transformers calls a waveform so, and normalizes it for most of its speech models.
    level_ = name == "input_values" ? Level::Normalized : Level::Unit;
    say({.text = tr("The sounds are given {}, as no range at the input shows what the model takes. If it was "
                    "trained otherwise, choose the waveform's level.",
                    tr(titleOf(level_))),
         .warns = true});
  }

  void tellOfLengths(const std::vector<SoundFacts>& facts) {
    std::int64_t longer = 0;
    std::int64_t shorter = 0;
    for (const SoundFacts& sound : facts) {
      const double length = std::round(static_cast<double>(sound.frames) * rate_ / sound.rate);
      longer += length > mostValues() ? 1 : 0;
      shorter += length < inputs_.length().value_or(0) ? 1 : 0;
    }
    const double seconds = static_cast<double>(mostValues()) / rate_;
    if (longer > 0)
      say({tr("{} of {} sounds are cut to their first {:.3g} s.", longer, facts.size(), seconds)});
    if (shorter > 0)
      say({tr("{} of {} sounds are filled up to {:.3g} s with silence.", shorter, facts.size(), seconds)});
  }

  std::shared_ptr<const Graph> graph_;
  WaveformInputs inputs_;
  std::int64_t rate_ = 0;
  Level level_ = Level::Unit;
  std::string description_;
};

}  // namespace

std::shared_ptr<const Samples> openSoundSamples(SampleFiles files, const InputOptions& options,
                                                const Model& model) {
  return std::make_shared<SoundSamples>(std::move(files), options, model);
}

}  // namespace ql
