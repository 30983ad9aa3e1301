#include <gtest/gtest.h>

#include "core/analysis/diagnosis/prosecution.h"

namespace ql::test {
namespace {

std::string sentenceFor(Answers before, Answers after) {
  return sentenceOnAnswers({.before = {{{.answers = before, .sentence = "2 of 8"}}},
                            .after = {{{.answers = after, .sentence = "7 of 8"}}}});
}

TEST(Proof, SaysThatAnswersComeBackOnlyWhereItsSamplesHadLostThem) {
  EXPECT_EQ(sentenceFor(Answers::Lost, Answers::Kept), "The answers are then kept: 7 of 8.");
  EXPECT_EQ(sentenceFor(Answers::Lost, Answers::Degraded), "The answers are then degraded: 7 of 8.");
  EXPECT_TRUE(sentenceFor(Answers::Lost, Answers::Lost).starts_with("The answers stay lost"));
  EXPECT_TRUE(sentenceFor(Answers::Kept, Answers::Kept).ends_with("does not show that they come back."));
}

}  // namespace
}  // namespace ql::test
