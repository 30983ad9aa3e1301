// tokens: a distribution over the vocabulary at each position.

#include <cmath>

#include "core/analysis/tasks/scores.h"
#include "core/analysis/tasks/window_account.h"
#include "core/base/text.h"
#include "core/formats/text/tokenizer.h"

namespace ql {
namespace {

/// In nats. Eight-bit weights stay far below the first; past the second, text falls apart.
constexpr double kKeptKl = 0.05;
constexpr double kLostKl = 1;
/// KL has a long tail, and its mean over fewer positions is luck.
constexpr double kEnoughPositions = 48;
/// Models pad their vocabulary to a round number on one side only.
constexpr double kVocabularySlack = 0.9;

class TokensTask : public Task {
 public:
  TokensTask(const OutputClue& output, bool predictsNext) : reading_(output), predictsNext_(predictsNext) {}

  void add(TaskTally& tally, const TaskSample& sample) const override {
    const Tensor& logits = sample.outputs.reference[0];
    const std::int64_t words = logits.dim(-1);
    const std::int64_t positions = logits.size() / words;
    const bool ofText = sample.text && sample.text->tokens.size() == positions;
    const std::int64_t first = ofText ? sample.text->firstScored : 0;
    // As in llama-perplexity, a window's last position has nothing to predict, and is not scored.
    const std::int64_t end = first > 0 ? positions - 1 : positions;
    std::optional<WindowAccount> account;
    if (ofText && sample.eachToken) account.emplace(tally.text, sample.index, *sample.text);
    const bool hasNext =
        (predictsNext_ || first > 0) && sample.tokens.size() == positions && logits.rank() >= 2;
    const auto reference = logits.values<float>();
    const auto quantized = sample.outputs.quantized[0].values<float>();
    ScoreComparison scores;
    for (std::int64_t position = account ? 0 : first; position < end; ++position) {
      scores.compare(reading_, reference.subspan(position * words, words),
                     quantized.subspan(position * words, words));
      if (account) account->add(position, scores);
      if (position < first) continue;
      tally[kPositions] += 1;
      tally[kAgreed] += scores.agrees() ? 1 : 0;
      tally[kKl] += scores.kl;
      tally[kKlSquares] += scores.kl * scores.kl;
      if (scores.kl >= tally[kWorstKl]) {
        tally[kWorstKl] = scores.kl;
        tally[kWorstPosition] = static_cast<double>(position);
      }
      tally.spread.add(static_cast<float>(std::log(scores.kl + kLeastKl)), 1);
      if (!hasNext || (position + 1) % logits.dim(-2) == 0) continue;
      const auto next = static_cast<std::int64_t>(sample.tokens.at(position + 1));
      if (next < 0 || next >= words) continue;
      const double surprise = scores.logs.reference[next] - scores.logs.quantized[next];
      tally[kPredicted] += 1;
      tally[kReferenceSurprise] -= scores.logs.reference[next];
      tally[kExtraSurprise] += surprise;
      tally[kExtraSquares] += surprise * surprise;
    }
  }

  TaskResult conclude(const TaskTally& tally) const override {
    const double positions = tally.at(kPositions);
    const double kl = tally.at(kKl) / positions;
    TaskResult result{.enough = positions >= kEnoughPositions, .loss = kl / kKeptKl};
    setAgreement(result, tally.at(kAgreed), positions);
    if (positions == 0) return result;
    if (!tally.text.bands.empty()) result.text = std::make_shared<const TextScores>(tally.text);
    result.sentence =
        tr("the KL divergence is {:.3g} a token, and the top token is the same at {} of {:.0f} positions", kl,
           formatShare(result.agreement), positions);
    result.figures["kl"] = kl;
    result.figures["kl_error"] = standardError(tally.at(kKl), tally.at(kKlSquares), positions);
    result.figures["kl_99"] = std::max(0.0, std::exp(tally.spread.quantile(0.99)) - kLeastKl);
    if (const double predicted = tally.at(kPredicted); predicted > 0) {
      const double ratio = result.figures["perplexity_ratio"] =
          std::exp(tally.at(kExtraSurprise) / predicted);
      result.figures["perplexity_ratio_error"] =
          ratio * standardError(tally.at(kExtraSurprise), tally.at(kExtraSquares), predicted);
      result.figures["reference_perplexity"] = std::exp(tally.at(kReferenceSurprise) / predicted);
    }
    result.answers = kl > kLostKl ? Answers::Lost : Answers::Degraded;
    if (kl < kKeptKl) result.answers = Answers::Kept;
    return result;
  }

  void portray(const TaskSample& sample, const TaskTally& tally, Portrait& portrait) const override {
    constexpr std::int64_t kTokensShown = 24;
    if (tally.at(kPositions) == 0) return;
    const std::int64_t words = sample.outputs.reference[0].dim(-1);
    const auto position = static_cast<std::int64_t>(tally.at(kWorstPosition));
    ScoreComparison scores;
    scores.compare(reading_, sample.outputs.reference[0].values<float>().subspan(position * words, words),
                   sample.outputs.quantized[0].values<float>().subspan(position * words, words));
    portrait.scores = scores.likeliest();
    const bool ofText = sample.text && position < std::ssize(sample.text->tokens);
    for (Portrait::Score& score : portrait.scores)
      score.name =
          ofText ? tr("“{}”", sample.text->tokenizer->bytesOf(score.number)) : tr("token {}", score.number);
    for (std::int64_t index = std::max<std::int64_t>(0, position + 1 - kTokensShown);
         ofText && index <= position; ++index)
      portrait.text += sample.text->tokenizer->bytesOf(sample.text->tokens[index]);
  }

 private:
  enum : std::uint8_t {
    kPositions,
    kAgreed,
    kKl,
    kKlSquares,
    kPredicted,
    kReferenceSurprise,
    kExtraSurprise,
    kExtraSquares,
    // These two mean something in one sample's tally only.
    kWorstKl,
    kWorstPosition
  };
  /// The tail is counted on a log scale, which needs an end.
  static constexpr double kLeastKl = 1e-9;

  ScoreReading reading_;
  bool predictsNext_;
};

/// A masked model mostly gives back the token that it was shown, and has no perplexity.
bool echoesItsInput(const OutputClue& output, const Tensor& tokens) {
  const std::int64_t words = output.values.dim(-1);
  if (tokens.size() * words != output.values.size()) return false;
  std::int64_t echoes = 0;
  for (std::int64_t position = 0; position < tokens.size(); ++position)
    echoes +=
        topOf(output.values.values<float>().subspan(position * words, words)) == tokens.at(position) ? 1 : 0;
  return 2 * echoes > tokens.size();
}

}  // namespace

std::unique_ptr<Task> recogniseTokens(const TaskClues& clues) {
  const OutputClue& output = clues.outputs.front();
  if (output.whole || output.values.rank() < 2 || output.values.dim(-1) < 2) return nullptr;
  const auto words = static_cast<double>(output.values.dim(-1));
  const auto vocabulary = static_cast<double>(clues.vocabulary);
  const bool scoresVocabulary = words >= kVocabularySlack * vocabulary &&
                                kVocabularySlack * words <= vocabulary &&
                                output.madeBy({"MatMul", "Softmax", "LogSoftmax", "Affine", "Tanh", "If"});
  const bool ofDecoder = output.name.find("logits") != std::string::npos && clues.hasCache;
  if (!clues.insisted && !scoresVocabulary && !ofDecoder) return nullptr;
  auto task = std::make_unique<TokensTask>(output, clues.hasCache || !echoesItsInput(output, clues.tokens));
  task->outputs = {output.index};
  task->reason = scoresVocabulary ? tr("it has a score for each token of the vocabulary")
                                  : tr("it holds a decoder's logits");
  return task;
}

}  // namespace ql
