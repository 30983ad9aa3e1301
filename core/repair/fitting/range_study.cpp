#include "core/repair/fitting/range_study.h"

#include <algorithm>
#include <cmath>

namespace ql::repair {
namespace {

/// A channel's factor is its size, as a share of the largest and at least `floor`, to the power `exponent`.
/// So a faint channel, whose extremes are least certain, keeps the most room.
struct Balance {
  double floor;
  double exponent;
};
constexpr Balance kNoBalance{1, 0};
constexpr Balance kBalances[]{{1.0 / 2, 1},  {1.0 / 4, 1},   {1.0 / 8, 1},      {1.0 / 16, 1},
                              {1.0 / 64, 1}, {1.0 / 256, 1}, {1.0 / 1024, 0.5}, {1.0 / 1024, 0.75}};
constexpr double kHeadrooms[]{1, 0.6, 0.8, 1.25, 1.6, 2.2};
/// Clipping errs to one side and in whole regions, so it does not average out as rounding does.
constexpr double kClippingWeight = 4;
/// Factors cost a multiplication, so they must take away this part of the noise.
constexpr double kWorthBalancing = 0.6;

using Extremes = std::vector<Range>;

class Study {
 public:
  explicit Study(const RangeQuestion& question)
      : question_(question), channels_(question.folds[0].channels().size()) {
    for (const ChannelSpread& fold : question.folds) {
      if (fold.channels()[0].count > 0) folds_.push_back({&fold});
    }
    all_ = extremesWithout(nullptr);
    for (Fold& fold : folds_) {
      fold.others = folds_.size() > 1 ? extremesWithout(fold.spread) : all_;
      for (const auto& channel : fold.spread->channels())
        fold.energies.push_back(fold.spread->energiesOf(channel));
    }
  }

  RangeChoice choose() const {
    Verdict best = bestHeadroomFor(kNoBalance);
    best.noise *= kWorthBalancing;
    for (const Balance& balance :
         question_.mayBalance&& channels_ > 1 ? std::span(kBalances) : std::span<const Balance>()) {
      if (const Verdict verdict = bestHeadroomFor(balance); verdict.noise < best.noise) best = verdict;
    }
    RangeChoice choice{.factors = factorsOf(all_, best.balance)};
    choice.range = rangeOf(all_, choice.factors, best.headroom);
    if (best.balance.exponent == 0) choice.factors.clear();
    return choice;
  }

 private:
  struct Fold {
    const ChannelSpread* spread;
    Extremes others;
    std::vector<ChannelSpread::Energies> energies;
  };
  struct Verdict {
    Balance balance;
    double headroom;
    double noise;
  };

  Extremes extremesWithout(const ChannelSpread* left) const {
    Extremes extremes(channels_);
    for (const Fold& fold : folds_) {
      for (std::size_t index = 0; index < channels_ && fold.spread != left; ++index) {
        const ChannelSpread::Channel& channel = fold.spread->channels()[index];
        Range& range = extremes[index];
        range.lowest = std::min(range.lowest, std::max<double>(channel.lowest, question_.bounds.lowest));
        range.highest = std::max(range.highest, std::min<double>(channel.highest, question_.bounds.highest));
      }
    }
    return extremes;
  }

  static std::vector<float> factorsOf(const Extremes& extremes, Balance balance) {
    double largest = 1e-30;
    for (const Range& range : extremes) largest = std::max({largest, -range.lowest, range.highest});
    std::vector<float> factors;
    for (const Range& range : extremes) {
      const double share = std::max({balance.floor, -range.lowest / largest, range.highest / largest});
      factors.push_back(static_cast<float>(std::pow(share, balance.exponent)));
    }
    return factors;
  }

  Range rangeOf(const Extremes& extremes, const std::vector<float>& factors, double headroom) const {
    Range range;
    for (std::size_t index = 0; index < channels_; ++index) {
      const double lowest = std::max(extremes[index].lowest * headroom, question_.bounds.lowest);
      const double highest = std::min(extremes[index].highest * headroom, question_.bounds.highest);
      range = {std::min(range.lowest, lowest / factors[index]),
               std::max(range.highest, highest / factors[index])};
    }
    const double reach = std::max(-range.lowest, range.highest);
    return question_.symmetric ? Range{-reach, reach} : range;
  }

  double noiseOf(const Fold& fold, const std::vector<float>& factors, Range range, double weightNoise) const {
    double noise = 0;
    for (std::size_t index = 0; index < channels_; ++index) {
      const double factor = factors[index];
      const double step = factor * range.width() / question_.steps;
      const auto [signal, nonZero] = fold.energies[index];
      const double clipped =
          question_.atRunTime
              ? 0
              : fold.spread->clippedBy(fold.spread->channels()[index],
                                       {range.lowest * factor, range.highest * factor}, question_.felt);
      const double own = std::min(signal, nonZero * step * step / 12) + kClippingWeight * clipped;
      noise += own * (question_.importance.empty() ? 1 : question_.importance[index]) +
               weightNoise * signal / (factor * factor);
    }
    return noise;
  }

  Verdict bestHeadroomFor(Balance balance) const {
    const bool weighsWeights = question_.mayBalance && question_.weightNoise;
    const double weightNoise = weighsWeights ? question_.weightNoise(factorsOf(all_, balance)) : 0;
    // Without a second fold nothing says how far extremes vary.
    const std::size_t tried = question_.atRunTime || folds_.size() < 2 ? 1 : std::size(kHeadrooms);
    std::vector<double> noises(tried);
    for (const Fold& fold : folds_) {
      const std::vector<float> factors = factorsOf(fold.others, balance);
      for (std::size_t index = 0; index < tried; ++index) {
        const Range range = rangeOf(question_.atRunTime ? all_ : fold.others, factors, kHeadrooms[index]);
        noises[index] += noiseOf(fold, factors, range, weightNoise);
      }
    }
    const auto least = std::ranges::min_element(noises);
    return {balance, kHeadrooms[least - noises.begin()], *least};
  }

  const RangeQuestion& question_;
  std::size_t channels_;
  std::vector<Fold> folds_;
  Extremes all_;
};

}  // namespace

RangeChoice chooseRangeAndFactors(const RangeQuestion& question) { return Study(question).choose(); }

}  // namespace ql::repair
