#include "core/stats/error_sums.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include <array>
#include <cstring>
#include "core/base/crew.h"
#include "core/base/simd.h"
#include "core/tensor/packed_rows.h"

namespace ql {
namespace {

struct Totals {
  double errors = 0;
  double products = 0;
  double largest = 0;
  std::int64_t largestFrom = 0;  ///< It lies in the run or row that starts here.
};

using FourFloats [[gnu::vector_size(16)]] = float;
using FourDoubles [[gnu::vector_size(32)]] = double;

/// `count` values of one channel. The vectors are spelled out, as a compiler's own take long to set up and to
/// sum.
QL_VECTORIZED void addRun(const float* reference, const float* actual, std::int64_t count,
                          ErrorSums::Channels& channels, std::size_t channel, Totals& totals) {
  constexpr std::int64_t kLanes = 4;
  FourDoubles signal{};
  FourDoubles noise{};
  FourDoubles errors{};
  FourDoubles products{};
  FourDoubles least{};
  FourDoubles most{};
  FourFloats lowest = FourFloats{} + channels.lowest[channel];
  FourFloats highest = FourFloats{} + channels.highest[channel];
  const auto addWide = [&](const float* expected, const float* found) __attribute__((always_inline)) {
    const FourDoubles wide{expected[0], expected[1], expected[2], expected[3]};
    const FourDoubles error = FourDoubles{found[0], found[1], found[2], found[3]} - wide;
    signal += wide * wide;
    noise += error * error;
    errors += error;
    products += wide * error;
    least = error < least ? error : least;
    most = error > most ? error : most;
  };
  std::int64_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    addWide(reference + done, actual + done);
    FourFloats values;
    std::memcpy(&values, reference + done, sizeof(values));
    lowest = values < lowest ? values : lowest;
    highest = values > highest ? values : highest;
  }
  for (; done < count; ++done) {
    const std::array<float, kLanes> expected{reference[done]};
    const std::array<float, kLanes> found{actual[done]};
    addWide(expected.data(), found.data());
    lowest[0] = std::min(lowest[0], expected[0]);
    highest[0] = std::max(highest[0], expected[0]);
  }
  const auto sumOfLanes = [](const FourDoubles& lanes) {
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
  };
  channels.signal[channel] += sumOfLanes(signal);
  channels.noise[channel] += sumOfLanes(noise);
  channels.lowest[channel] = std::min({lowest[0], lowest[1], lowest[2], lowest[3]});
  channels.highest[channel] = std::max({highest[0], highest[1], highest[2], highest[3]});
  totals.errors += sumOfLanes(errors);
  totals.products += sumOfLanes(products);
  for (int lane = 0; lane < kLanes; ++lane)
    totals.largest = std::max({totals.largest, most[lane], -least[lane]});
}

/// One value of each channel.
QL_VECTORIZED void addRow(const float* reference, const float* actual, ErrorSums::Channels& channels,
                          Totals& totals) {
  double* signal = channels.signal.data();
  double* noise = channels.noise.data();
  float* lowest = channels.lowest.data();
  float* highest = channels.highest.data();
  const std::int64_t count = std::ssize(channels.signal);
  double errors = 0;
  double products = 0;
  double largest = totals.largest;
#pragma omp simd reduction(+ : errors, products) reduction(max : largest)
  for (std::int64_t i = 0; i < count; ++i) {
    const float value = reference[i];
    const double wide = value;
    const double error = actual[i] - wide;
    signal[i] += wide * wide;
    noise[i] += error * error;
    errors += error;
    products += wide * error;
    largest = std::abs(error) > largest ? std::abs(error) : largest;
    lowest[i] = value < lowest[i] ? value : lowest[i];
    highest[i] = value > highest[i] ? value : highest[i];
  }
  totals = {totals.errors + errors, totals.products + products, largest, totals.largestFrom};
}

using Sums = std::pair<ErrorSums::Channels, Totals>;

/// Of the values from `start` to before `end`, which lie at the ends of runs unless there is one channel.
Sums sumsOfPart(const float* reference, const float* actual, const AxisSplit& parts, std::int64_t start,
                std::int64_t end) {
  const std::size_t count = parts.length;
  ErrorSums::Channels channels{std::vector<double>(count), std::vector<double>(count),
                               std::vector(count, FLT_MAX), std::vector(count, -FLT_MAX)};
  Totals totals{.largestFrom = start};
  const std::int64_t length = parts.inner == 1 ? parts.length : std::min(parts.inner, end - start);
  for (std::int64_t channel = start / parts.inner % parts.length; start < end; start += length) {
    const double largest = totals.largest;
    if (parts.inner == 1) {
      addRow(reference + start, actual + start, channels, totals);
    } else {
      addRun(reference + start, actual + start, length, channels, channel, totals);
      if (++channel == parts.length) channel = 0;
    }
    if (totals.largest > largest) totals.largestFrom = start;
  }
  return {std::move(channels), totals};
}

void addChannels(ErrorSums::Channels& sum, const ErrorSums::Channels& other) {
  for (std::size_t channel = 0; channel < other.signal.size(); ++channel) {
    sum.signal[channel] += other.signal[channel];
    sum.noise[channel] += other.noise[channel];
    sum.lowest[channel] = std::min(sum.lowest[channel], other.lowest[channel]);
    sum.highest[channel] = std::max(sum.highest[channel], other.highest[channel]);
  }
}

/// A large tensor is cut by its shape alone, so that the sums are the same on any number of threads.
Sums sumsOf(const Tensor& reference, const Tensor& actual, int axis) {
  constexpr std::int64_t kValuesOfAPiece = 256 << 10;
  constexpr std::int64_t kMostPieces = 16;
  const AxisSplit parts = axis < 0 ? AxisSplit({1, reference.size()}, 0) : AxisSplit(reference.shape(), axis);
  const std::int64_t unit = axis < 0 ? 1 : (parts.inner == 1 ? parts.length : parts.inner);
  const std::int64_t units = reference.size() / unit;
  const std::int64_t count = std::min({reference.size() / kValuesOfAPiece, units, kMostPieces});
  const float* first = reference.values<float>().data();
  const float* second = actual.values<float>().data();
  if (count < 2) return sumsOfPart(first, second, parts, 0, reference.size());
  std::vector<Sums> pieces(count);
  forEachPiece(count, [&](std::int64_t piece) {
    pieces[piece] =
        sumsOfPart(first, second, parts, units * piece / count * unit, units * (piece + 1) / count * unit);
  });
  auto& [channels, totals] = pieces[0];
  for (const auto& [moreChannels, more] : std::span(pieces).subspan(1)) {
    addChannels(channels, moreChannels);
    const Totals& worse = more.largest > totals.largest ? more : totals;
    totals = {totals.errors + more.errors, totals.products + more.products, worse.largest, worse.largestFrom};
  }
  return std::move(pieces[0]);
}

double sumOf(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += value;
  return sum;
}

}  // namespace

double decibelsOf(double signal, double noise) {
  if (!std::isfinite(signal) || !std::isfinite(noise)) return -std::numeric_limits<double>::infinity();
  if (noise == 0) return std::numeric_limits<double>::infinity();
  return signal == 0 ? kUndefined : 10 * std::log10(signal / noise);
}

std::optional<Extremes> ErrorSums::add(const Tensor& reference, const Tensor& actual, std::int64_t sample) {
  if (reference.size() == 0) return std::nullopt;
  if (channelAxis_ >= reference.rank()) channelAxis_ = -1;
  if (reference.packedRows() != nullptr || actual.packedRows() != nullptr) {
    addByRows(reference, actual, sample);
    return std::nullopt;
  }
  const auto [channels, totals] = sumsOf(reference, actual, channelAxis_);
  const double noise = sumOf(channels.noise);
  const auto first = reference.values<float>();
  const auto second = actual.values<float>();
  if (!std::isfinite(noise)) {
    // Count what is not finite, and take the sums again without it. Equal infinities, as in masks, agree.
    Tensor finiteReference = reference.clone();
    Tensor finiteActual = actual.clone();
    for (std::size_t i = 0; i < first.size(); ++i) {
      if (std::isfinite(first[i]) && std::isfinite(second[i])) continue;
      nonFiniteReference_ += std::isfinite(first[i]) ? 0 : 1;
      nonFiniteActual_ += std::isfinite(second[i]) ? 0 : 1;
      nonFiniteDiffers_ = nonFiniteDiffers_ || first[i] != second[i];
      finiteActual.mutableValues<float>()[i] = finiteReference.mutableValues<float>()[i] =
          std::isfinite(first[i]) ? first[i] : 0;
    }
    add(finiteReference, finiteActual, sample);
    return std::nullopt;
  }
  mergeChannels(channels);
  count_ += reference.size();
  signal_ += sumOf(channels.signal);
  noise_ += noise;
  errors_ += totals.errors;
  products_ += totals.products;
  const Extremes extremes{std::ranges::min(channels.lowest), std::ranges::max(channels.highest)};
  if (totals.largest < largest_.size) return extremes;
  std::size_t place = totals.largestFrom;
  while (std::abs(second[place] - static_cast<double>(first[place])) != totals.largest) ++place;
  noteLargest({totals.largest, first[place], second[place], sample,
               indexAt(static_cast<std::int64_t>(place), reference.shape())});
  return extremes;
}

void ErrorSums::addByRows(const Tensor& reference, const Tensor& actual, std::int64_t sample) {
  const bool byRow = channelAxis_ == 0 && reference.rank() == 2;
  std::vector<std::pair<std::int64_t, std::int64_t>> runs;
  forEachRunOfRows(actual.packedRows() != nullptr ? actual : reference,
                   [&](std::int64_t first, std::int64_t count) { runs.emplace_back(first, count); });
  std::vector<ErrorSums> parts(runs.size(), ErrorSums(0));
  forEachPiece(std::ssize(runs), [&](std::int64_t index) {
    const auto [first, count] = runs[index];
    parts[index].add(rowsOf(reference, first, count), rowsOf(actual, first, count), sample);
    Ints& place = parts[index].largest_.index;
    place = indexAt((first + place[0]) * reference.dim(-1) + place[1], reference.shape());
  });
  ErrorSums whole;
  Channels rows;
  for (const ErrorSums& part : parts) {
    whole.merge(part);
    if (!byRow) continue;
    for (const auto sums : {&Channels::signal, &Channels::noise})
      std::ranges::copy(part.channels_.*sums, std::back_inserter(rows.*sums));
    for (const auto extremes : {&Channels::lowest, &Channels::highest})
      std::ranges::copy(part.channels_.*extremes, std::back_inserter(rows.*extremes));
  }
  whole.channels_ = std::move(rows);
  merge(whole);
}

void ErrorSums::noteLargest(const LargestError& candidate) {
  const bool earlierTie = candidate.size == largest_.size && candidate.sample < largest_.sample;
  if (std::isnan(largest_.size) || candidate.size > largest_.size || earlierTie) largest_ = candidate;
}

void ErrorSums::mergeChannels(const Channels& other) {
  if (count_ > 0 && other.signal.size() != channels_.signal.size()) channelAxis_ = -1;
  if (channelAxis_ < 0 || count_ == 0) {
    channels_ = channelAxis_ < 0 ? Channels() : other;
    return;
  }
  addChannels(channels_, other);
}

void ErrorSums::merge(const ErrorSums& other) {
  if (other.count_ == 0) return;
  mergeChannels(other.channels_);
  count_ += other.count_;
  signal_ += other.signal_;
  noise_ += other.noise_;
  errors_ += other.errors_;
  products_ += other.products_;
  noteLargest(other.largest_);
  nonFiniteActual_ += other.nonFiniteActual_;
  nonFiniteReference_ += other.nonFiniteReference_;
  nonFiniteDiffers_ = nonFiniteDiffers_ || other.nonFiniteDiffers_;
}

ErrorFigures ErrorSums::figures() const {
  ErrorFigures figures{.count = count_,
                       .largest = largest_,
                       .nonFiniteActual = nonFiniteActual_,
                       .nonFiniteReference = nonFiniteReference_};
  if (count_ == 0) return figures;
  if (nonFiniteDiffers_) {
    figures.outcome = Outcome::NonFinite;
    return figures;
  }
  figures.outcome = Outcome::Measured;
  if (signal_ == 0) figures.outcome = Outcome::ZeroReference;
  if (noise_ == 0) figures.outcome = Outcome::Exact;
  figures.sqnrDb = decibelsOf(signal_, noise_);
  figures.meanError = errors_ / static_cast<double>(count_);
  if (signal_ > 0) {
    figures.relativeL2 = std::sqrt(noise_ / signal_);
    // Cancellation leaves a residue where the other side is all zeros, and has no direction.
    const double actualSquares = signal_ + 2 * products_ + noise_;
    if (actualSquares > 1e-12 * signal_)
      figures.cosine = std::clamp((signal_ + products_) / std::sqrt(signal_ * actualSquares), -1.0, 1.0);
  }
  return figures;
}

std::vector<double> ErrorSums::channelSqnrDb() const {
  std::vector<double> figures;
  if (nonFiniteDiffers_) return figures;
  std::ranges::transform(channels_.signal, channels_.noise, std::back_inserter(figures), decibelsOf);
  return figures;
}

}  // namespace ql
