#include "core/analysis/pair/portray_sample.h"

#include <algorithm>
#include <cmath>

#include "core/base/crew.h"
#include "core/formats/samples/free_dimensions.h"
#include "core/formats/text/tokenizer.h"
#include "core/stats/extremes.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

constexpr std::int64_t kSmallestPictureSide = 8;
constexpr std::int64_t kShortestWaveform = 1024;
constexpr std::int64_t kWaveformPoints = 200;
constexpr std::size_t kMostTextTokens = 48;

/// How an input holds a picture.
struct PictureLayout {
  std::int64_t height;
  std::int64_t width;
  std::int64_t channels;
  bool channelsLast;

  std::int64_t size() const { return height * width * channels; }
  std::int64_t offsetOf(std::int64_t y, std::int64_t x, std::int64_t channel) const {
    return channelsLast ? (y * width + x) * channels + channel : (channel * height + y) * width + x;
  }
};

std::optional<PictureLayout> pictureLayoutOf(const Shape& shape) {
  if (shape.size() < 3 || shape.size() > 4) return std::nullopt;
  const Shape last(shape.end() - 3, shape.end());
  const auto isChannels = [](std::int64_t length) { return length == 1 || length == 3; };
  const PictureLayout layout = isChannels(last[2]) ? PictureLayout{last[0], last[1], last[2], true}
                                                   : PictureLayout{last[1], last[2], last[0], false};
  // Three axes with one channel are more often a sequence of vectors.
  const bool isPicture = isChannels(layout.channels) && (shape.size() == 4 || layout.channels == 3) &&
                         std::min(layout.height, layout.width) >= kSmallestPictureSide;
  return isPicture ? std::optional(layout) : std::nullopt;
}

/// Undoes the preparation where that is known. An array's values are stretched from black to white.
Tensor pictureOf(std::span<const float> values, const PictureLayout& layout,
                 const std::optional<ImagePreparation>& preparation) {
  ImagePreparation undone;
  if (preparation) {
    undone = *preparation;
  } else {
    const auto [lowest, highest] = finiteExtremesOf(values);
    undone.mean.fill(-lowest);
    undone.pixelRange = static_cast<double>(highest) - lowest;
  }
  const std::int64_t step = (std::max(layout.height, layout.width) - 1) / kLongestPortraitSide + 1;
  Tensor picture(DType::UInt8, {std::max<std::int64_t>(layout.height / step, 1),
                                std::max<std::int64_t>(layout.width / step, 1), 3});
  const std::int64_t width = picture.dim(1);
  std::uint8_t* const levels = picture.mutableValues<std::uint8_t>().data();
  const auto paint = [&](std::int64_t y, std::int64_t x) {
    const std::int64_t top = y * step;
    const std::int64_t left = x * step;
    for (std::int64_t colour = 0; colour < 3; ++colour) {
      const std::int64_t channel = layout.channels == 1 ? 0 : (undone.bgr ? 2 - colour : colour);
      double sum = 0;
      for (std::int64_t row = top; row < top + step; ++row) {
        for (std::int64_t column = left; column < left + step; ++column)
          sum += values[layout.offsetOf(std::min(row, layout.height - 1), std::min(column, layout.width - 1),
                                        channel)];
      }
      const double value =
          sum / static_cast<double>(step * step) * undone.deviation[channel] + undone.mean[channel];
      const double level = 255 * value / undone.pixelRange + 0.5;
      levels[(y * width + x) * 3 + colour] =
          static_cast<std::uint8_t>(level > 0 ? std::min(level, 255.0) : 0);
    }
  };
  forEachPiece(picture.dim(0), [&](std::int64_t y) {
    for (std::int64_t x = 0; x < width; ++x) paint(y, x);
  });
  return picture;
}

std::vector<std::pair<float, float>> waveformOf(std::span<const float> values) {
  std::vector<std::pair<float, float>> extremes;
  const std::size_t stretch = values.size() / kWaveformPoints;
  for (std::int64_t point = 0; point < kWaveformPoints; ++point) {
    const auto [lowest, highest] = std::ranges::minmax(values.subspan(point * stretch, stretch));
    extremes.emplace_back(lowest, highest);
  }
  return extremes;
}

/// Detectors give shares of the picture or its pixels, and nothing in a file says which.
void placeBoxes(const std::optional<PictureLayout>& layout, Portrait& portrait) {
  constexpr double kLargestShare = 2;
  double reach = 0;
  for (const Portrait::Detection& box :
       portrait.boxes.reference.empty() ? portrait.boxes.quantized : portrait.boxes.reference)
    reach = std::fmax(reach, std::ranges::max(box.corners));
  const bool inPixels = reach > kLargestShare;
  const double width = layout ? static_cast<double>(layout->width) : reach;
  const double height = layout ? static_cast<double>(layout->height) : reach;
  for (const Side side : kSides) {
    for (Portrait::Detection& box : portrait.boxes[side]) {
      auto& [left, top, right, bottom] = box.corners;
      if (layout && layout->channelsLast && portrait.cornersAsGiven) box.corners = {top, left, bottom, right};
      if (inPixels) box.corners = {left / width, top / height, right / width, bottom / height};
      for (double& corner : box.corners) corner = std::fmin(std::fmax(corner, 0), 1);
    }
  }
}

}  // namespace

void portrayInputs(const PreparedPair& pair, const Tensors& inputs, Portrait& portrait) {
  const Samples& samples = pair.samples();
  const std::vector<SampleRow> rows = samples.rowsOf(portrait.sample);
  if (portrait.row >= std::ssize(rows)) portrait.row = 0;
  portrait.name = rows[portrait.row].name;
  const Graph& graph = pair.plan(Side::Reference).graph();
  std::optional<PictureLayout> layout;
  for (std::size_t index = 0; index < inputs.size() && !layout && portrait.waveform.empty(); ++index) {
    const Tensor& input = inputs[index];
    if (input.size() == 0 || input.rank() == 0 || isMask(graph.values[graph.inputs[index]])) continue;
    const bool isReal = isFloat(input.type());
    if (isReal || infoOf(input.type()).bits == 8) layout = pictureLayoutOf(input.shape());
    const std::int64_t length = layout ? layout->size() : input.size() / samples.rowsPerSample();
    if (!layout && (!isReal || length < kShortestWaveform || std::ranges::max(input.shape()) != length))
      continue;
    const Tensor real = toFloat(input);
    const auto values =
        real.values<float>().subspan(std::min(portrait.row * length, real.size() - length), length);
    if (layout) {
      portrait.picture = pictureOf(values, *layout, isReal ? samples.imagePreparation() : std::nullopt);
    } else {
      portrait.waveform = waveformOf(values);
    }
  }
  if (const std::optional<TextWindow> text = samples.textOf(portrait.sample); text && portrait.text.empty()) {
    for (const std::int64_t token :
         std::span(text->tokens).first(std::min(text->tokens.size(), kMostTextTokens)))
      portrait.text += text->tokenizer->bytesOf(token);
  }
  placeBoxes(layout, portrait);
}

void nameClasses(const NamesOfClasses& names, Portrait& portrait) {
  for (const Side side : kSides) {
    for (Portrait::Detection& box : portrait.boxes[side]) box.name = nameOfClass(names, box.label);
  }
  if (portrait.task != TaskKind::Classes || portrait.scores.empty()) return;
  for (Portrait::Score& score : portrait.scores) score.name = nameOfClass(names, score.number);
  // Rounded scores are often equal. The first class then wins, as in the figures and in a runtime's ArgMax.
  const auto topOn = [&](Side side) {
    return &*std::ranges::max_element(portrait.scores, {}, [&](const Portrait::Score& score) {
      return std::pair(score.probability[side], -score.number);
    });
  };
  const Portrait::Score* before = topOn(Side::Reference);
  const Portrait::Score* after = topOn(Side::Quantized);
  if (std::isnan(after->probability.quantized)) {
    portrait.sentence = tr("the scores are not numbers");
  } else {
    portrait.sentence = before == after ? tr("{} stays the answer", before->name)
                                        : tr("{} becomes {}", before->name, after->name);
  }
}

void keepWorst(std::vector<Portrait>& portraits) {
  std::ranges::sort(portraits, {},
                    [](const Portrait& portrait) { return std::pair(-portrait.harm, portrait.sample); });
  portraits.resize(std::min(portraits.size(), kMostPortraits));
}

}  // namespace ql
