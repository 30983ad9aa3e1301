#include "core/formats/samples/sound_decoding.h"

#include <samplerate.h>
#include <sndfile.hh>

#include <cmath>
#include <mutex>
#include <numeric>

#include "core/base/error.h"

namespace ql {
namespace {

/// What the resampler's filter may look ahead by.
constexpr std::int64_t kLookaheadFrames = 4096;

SndfileHandle openSound(const Path& path) {
  require(!readFileStart(path, 1).empty(), "this file is empty");
  static std::mutex opening;  // libsndfile keeps the cause of a failed opening in a global.
  const std::lock_guard lock(opening);
  SndfileHandle sound(path);
  if (sound.error() != SF_ERR_NO_ERROR) {
    fail("this is not a sound in a format that can be read, such as WAV, FLAC, Ogg or MP3 ({})",
         sound.strError());
  }
  require(sound.frames() > 0 && sound.samplerate() > 0, "this sound has no length");
  return sound;
}

Tensor firstValues(const Tensor& values, std::int64_t count) {
  const std::span<const float> first = values.values<float>().first(std::min(count, values.size()));
  return Tensor::list(std::vector(first.begin(), first.end()));
}

Tensor readMono(SndfileHandle& sound, std::int64_t most) {
  const int channels = sound.channels();
  Tensor frames(DType::Float32, {std::min<std::int64_t>(sound.frames(), most), channels});
  const std::span<float> values = frames.mutableValues<float>();
  const std::int64_t count = sound.readf(values.data(), frames.dim(0));
  if (sound.error() != SF_ERR_NO_ERROR) fail("this sound is damaged: {}", sound.strError());
  require(count > 0, "this sound has no length");
  for (std::int64_t frame = 0; frame < count; ++frame) {
    const std::span<float> each = values.subspan(frame * channels, channels);
    values[frame] = std::accumulate(each.begin(), each.end(), 0.0F) / static_cast<float>(channels);
  }
  return firstValues(frames, count);
}

}  // namespace

SoundFacts describeSoundFile(const Path& path) {
  const SndfileHandle sound = openSound(path);
  return {.rate = sound.samplerate(), .frames = sound.frames()};
}

Tensor decodeSound(const Path& path, std::int64_t rate, std::int64_t most) {
  SndfileHandle sound = openSound(path);
  if (sound.samplerate() == rate) return readMono(sound, most);
  const double ratio = static_cast<double>(rate) / sound.samplerate();
  require(src_is_valid_ratio(ratio) != 0, "{} Hz cannot be resampled to {} Hz", sound.samplerate(), rate);
  const Tensor stored = readMono(sound, std::llround(most / ratio) + kLookaheadFrames);
  const std::int64_t length = std::clamp<std::int64_t>(std::llround(stored.size() * ratio), 1, most);
  Tensor resampled = Tensor::zeros(DType::Float32, {length});
  using Frames = decltype(SRC_DATA::input_frames);  // 32 bits on Windows.
  require(std::max(stored.size(), length) <= std::numeric_limits<Frames>::max(),
          "this sound is too long to resample");
  SRC_DATA work{.data_in = stored.values<float>().data(),
                .data_out = resampled.mutableValues<float>().data(),
                .input_frames = static_cast<Frames>(stored.size()),
                .output_frames = static_cast<Frames>(length),
                .src_ratio = ratio};
  if (const int failure = src_simple(&work, SRC_SINC_MEDIUM_QUALITY, 1); failure != 0)
    fail("this sound is damaged: {}", src_strerror(failure));
  return resampled;
}

}  // namespace ql
