#include "core/layout/arrange.h"

#include <thread>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "tests/support/support.h"

namespace ql::layout {
namespace {

struct Problem {
  std::vector<Box> boxes;
  std::vector<Link> links;
};

Problem randomProblem(std::mt19937& random, int count, int reach, bool cycles) {
  const auto between = [&](int lowest, int highest) {
    return static_cast<int>(test::randomBetween(random, lowest, highest));
  };
  Problem problem;
  for (int box = 0; box < count; ++box) {
    problem.boxes.push_back({2.0 * between(40, 130), 1.0 * between(30, 120), 22.0 * between(0, 1), 20});
    for (int link = between(0, 5) == 0 ? 0 : between(1, 2); link > 0 && box > 0; --link)
      problem.links.push_back({between(std::max(0, box - reach), box - 1), box});
    if (cycles && box > 3 && between(0, 9) == 0) problem.links.push_back({box, box - 3});
  }
  return problem;
}

void expectClean(const Problem& problem, const Arrangement& result) {
  ASSERT_EQ(result.boxes.size(), problem.boxes.size());
  for (std::size_t box = 0; box < result.boxes.size(); ++box) {
    for (std::size_t other = 0; other < box; ++other)
      ASSERT_FALSE(result.boxes[box].grown(5, 5).intersects(result.boxes[other])) << box << " and " << other;
  }
  for (std::size_t link = 0; link < problem.links.size(); ++link) {
    const Route& route = result.routes[link];
    const Rect& target = result.boxes[problem.links[link].to];
    ASSERT_TRUE(target.contains(route.back()) && route.back().y == target.y);
    for (std::size_t step = 1; step < route.size(); ++step) {
      const Rect swept = Rect{route[step - 1].x, route[step - 1].y}.united({route[step].x, route[step].y});
      ASSERT_TRUE(std::ranges::none_of(result.boxes, [&](const Rect& box) { return box.intersects(swept); }))
          << "link " << link << " passes through a box";
    }
  }
}

Problem maskedChain(int length) {
  Problem problem{std::vector<Box>(length + 1, {100, 40})};
  for (int box = 2; box <= length; ++box) {
    problem.links.push_back({box - 1, box});
    if (box % 10 == 0) problem.links.push_back({0, box});
  }
  return problem;
}

TEST(Arrange, NothingOverlapsInRandomGraphs) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 30; ++trial) {
    SCOPED_TRACE(trial);
    const Problem problem = randomProblem(random, 1 + trial * 5, 1 + trial % 9, trial % 3 == 0);
    expectClean(problem, arrange(problem.boxes, problem.links));
  }
}

TEST(Arrange, LinksPointDownUnlessTheyCloseACycle) {
  std::mt19937 random(8);
  const Problem problem = randomProblem(random, 200, 6, false);
  const Arrangement result = arrange(problem.boxes, problem.links);
  for (const Link& link : problem.links) EXPECT_LT(result.boxes[link.from].bottom(), result.boxes[link.to].y);
}

TEST(Arrange, AMaskForEveryLayerRunsBesideAStraightChain) {
  const Problem problem = maskedChain(400);
  const Arrangement result = arrange(problem.boxes, problem.links);
  expectClean(problem, result);
  for (int box = 1; box <= 400; ++box) EXPECT_NEAR(result.boxes[box].center().x, 0, 1) << box;
  for (const Route& route : result.routes) EXPECT_LT(route.size(), 10);
}

TEST(Arrange, CopesWithARankTooWideForDot) {
  Problem problem{std::vector<Box>(702, {100, 40})};
  for (int box = 1; box <= 700; ++box) problem.links.insert(problem.links.end(), {{0, box}, {box, 701}});
  expectClean(problem, arrange(problem.boxes, problem.links));
}

TEST(Arrange, KeepsParallelLinksApart) {
  const Arrangement result = arrange({{100, 40}, {100, 40}}, {{0, 1}, {0, 1}});
  EXPECT_NE(result.routes[0].back(), result.routes[1].back());
  EXPECT_TRUE(arrange({}, {}).boxes.empty());
}

TEST(Arrange, GivesTheSameOnSeveralThreadsAtOnce) {
  std::mt19937 random(9);
  const Problem problem = randomProblem(random, 150, 4, false);
  std::vector<Arrangement> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Arrangement& result : results)
      threads.emplace_back([&] { result = arrange(problem.boxes, problem.links); });
  }
  for (const Arrangement& result : results) EXPECT_TRUE(result.boxes == results[0].boxes);
}

TEST(Arrange, CanBeCancelled) {
  Progress progress;
  const Progress::Scope scope(progress);
  progress.cancel();
  const Problem problem = maskedChain(50);
  EXPECT_THROW(arrange(problem.boxes, problem.links), Cancelled);
}

}  // namespace
}  // namespace ql::layout
