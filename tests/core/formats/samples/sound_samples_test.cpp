#include <cmath>
#include <numbers>

#include "tests/core/formats/samples/sample_support.h"

namespace ql::test {
namespace {

using Level = SoundPreparation::Level;

/// By the RIFF specification, with 16-bit samples.
std::string waveFile(int rate, int channels, const Ints& values) {
  std::string bytes;
  const auto put = [&](std::int64_t value, int width) {
    for (int byte = 0; byte < width; ++byte) bytes += static_cast<char>(value >> (8 * byte));
  };
  bytes += "RIFF";
  put(36 + 2 * std::ssize(values), 4);
  bytes += "WAVEfmt ";
  for (const auto& [value, width] : {std::pair(16, 4),
                                     {1, 2},
                                     {channels, 2},
                                     {rate, 4},
                                     {2 * channels * rate, 4},
                                     {2 * channels, 2},
                                     {16, 2}})
    put(value, width);
  bytes += "data";
  put(2 * std::ssize(values), 4);
  for (const std::int64_t value : values) put(value, 2);
  return bytes;
}

double toneAt(std::int64_t index, int rate) {
  return 0.5 * std::sin(2 * std::numbers::pi * 440 * index / rate);
}

class Sounds : public testing::Test {
 protected:
  std::shared_ptr<const Samples> open(const Model& model, InputOptions options = {}) const {
    options.path = scratch.path("set");
    return openSamples(options, model);
  }

  const Scratch scratch;
  const Model anyLength = modelTaking({{"audio", DType::Float32, {freeAxis("batch"), freeAxis("time")}}});
};

TEST_F(Sounds, AverageTheirChannelsAndKeepTheirLength) {
  writeFile(scratch, "set/a.wav", waveFile(16000, 2, {16384, 0, -8192, -8192, 0, 0}));
  writeFile(scratch, "set/b.wav", "<html>");
  const auto samples = open(anyLength);
  EXPECT_TRUE(identical(samples->read(0)[0], Tensor::of<float>({1, 3}, {0.25F, -0.25F, 0})));
  EXPECT_EQ(samples->description(), "a.wav, at 16000 Hz, from -1 to 1");
  EXPECT_TRUE(warns(*samples, "b.wav is left out: this is not a sound"));
}

TEST_F(Sounds, AreResampledToTheSameTone) {
  Ints tone;
  for (int index = 0; index < 4410; ++index) tone.push_back(std::llround(32768 * toneAt(index, 44100)));
  writeFile(scratch, "set/a.wav", waveFile(44100, 1, tone));
  EXPECT_TRUE(warns(*open(anyLength), "1 of 1 sound is resampled to 16000 Hz"));
  for (const int rate : {0, 8000}) {
    const int used = rate > 0 ? rate : 16000;
    const Tensor values = open(anyLength, {.sounds = {.rate = rate}})->read(0)[0];
    ASSERT_EQ(values.size(), used / 10);
    for (std::int64_t at = 100; at < values.size() - 100; ++at)
      ASSERT_NEAR(values.at(at), toneAt(at, used), 1e-3);
  }
  const Model madeForIt = modelTaking({{"audio", DType::Float32, {{4410}}}});
  EXPECT_EQ(open(madeForIt)->read(0)[0].at(7), tone[7] / 32768.0);
}

TEST_F(Sounds, AreCutOrFilledToAFixedLengthWithTheirMaskLengthAndRate) {
  writeFile(scratch, "set/0/short.wav", waveFile(16000, 1, Ints(100, 16384)));
  writeFile(scratch, "set/2/long.wav", waveFile(16000, 1, Ints(900, 8192)));
  const auto samples = open(modelTaking({{"attention_mask", DType::Int64, {{1}, {400}}},
                                         {"audio", DType::Float32, {{1}, {1}, {400}}},
                                         {"lengths", DType::Int32, {{1}}},
                                         {"sr", DType::Int64, {}}}));
  const Tensors inputs = samples->read(0);
  EXPECT_EQ(inputs[1].shape(), (Shape{1, 1, 400}));
  EXPECT_EQ((std::vector{inputs[0].at(99), inputs[0].at(100), inputs[1].at(99), inputs[1].at(100)}),
            (std::vector{1.0, 0.0, 0.5, 0.0}));
  EXPECT_TRUE(identical(inputs[2], Tensor::list<std::int32_t>({100})));
  EXPECT_TRUE(identical(inputs[3], Tensor::scalar<std::int64_t>(16000)));
  EXPECT_TRUE(identical(samples->read(1)[1], Tensor::filled(DType::Float32, {1, 1, 400}, 0.25)));
  EXPECT_TRUE(notes(*samples, "1 of 2 sounds are cut to their first 0.025 s"));
  EXPECT_EQ(labelsOf(*samples), (Ints{0, 2}));

  const Tensor batch = open(modelOfBatch(2, {400}))->read(0)[0];
  EXPECT_EQ((std::vector{batch.at(0), batch.at(399), batch.at(400)}), (std::vector{0.5, 0.0, 0.25}));
}

TEST_F(Sounds, GetTheLevelThatTheQuantizedInputShowsOrThatIsChosen) {
  writeFile(scratch, "set/a.wav", waveFile(16000, 1, {4096, 12288}));
  const auto read = [&](double reach, Level level = Level::Automatic) {
    return open(anyLength, {.sounds = {.level = level}, .expectedRanges = {{"audio", {-reach, reach}}}})
        ->read(0)[0];
  };
  EXPECT_TRUE(isClose(read(0.9), Tensor::of<float>({1, 2}, {0.125F, 0.375F})));
  EXPECT_TRUE(isClose(read(8), Tensor::of<float>({1, 2}, {-1, 1})));
  EXPECT_TRUE(isClose(read(30000), Tensor::of<float>({1, 2}, {4096, 12288})));
  EXPECT_TRUE(isClose(read(30000, Level::Unit), read(0.9)));
}

TEST_F(Sounds, FeedNoModelThatTakesASpectrogram) {
  writeFile(scratch, "set/a.wav", waveFile(16000, 1, {1, 2}));
  EXPECT_TRUE(failsWith([&] { open(modelTaking({{"input_features", DType::Float32, {{1}, {80}, {3000}}}})); },
                        "a model that takes a waveform"));
}

}  // namespace
}  // namespace ql::test
