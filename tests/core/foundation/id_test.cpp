#include <set>
#include <unordered_set>

#include "core/graph/graph_builder.h"
#include "core/runtime/plan.h"
#include "tests/support/support.h"

namespace ql {
namespace {

template <class Items, class Key>
constexpr bool kIndexes = requires(Items items, Key key) { items[key]; };

template <class First, class Second>
constexpr bool kMeet = requires(First first, Second second) { first == second; } ||
                       requires(First first, Second second) { first < second; };

template <class First, class Second>
constexpr bool kApart =
    !std::is_constructible_v<First, Second> && !std::is_constructible_v<Second, First> &&
    !kMeet<First, Second> && !kIndexes<ById<First, int>, Second> && !kIndexes<ById<Second, int>, First>;

static_assert(kApart<NodeId, ValueId> && kApart<NodeId, SlotId> && kApart<NodeId, StepId>);
static_assert(kApart<StepId, ValueId> && kApart<StepId, SlotId>);

// A value is a slot, but not every slot is a value.
static_assert(std::is_convertible_v<ValueId, SlotId> && !std::is_constructible_v<ValueId, SlotId>);
static_assert(kIndexes<ById<SlotId, int>, ValueId> && !kIndexes<ById<ValueId, int>, SlotId>);
static_assert(SlotId(3) == ValueId(3) && SlotId(ValueId()) == kNone);

// Integers become ids only on request, and ids never become integers.
static_assert(std::is_constructible_v<NodeId, std::size_t> && !std::is_convertible_v<int, NodeId>);
static_assert(!std::is_constructible_v<int, NodeId> && !std::is_constructible_v<bool, NodeId>);
static_assert(!kMeet<NodeId, int> && !kIndexes<ById<NodeId, int>, int> &&
              !kIndexes<std::vector<int>, NodeId>);
static_assert(!std::is_convertible_v<ById<NodeId, int>&, std::vector<int>&>);

static_assert(NodeId() == kNone && NodeId(0) != kNone && NodeId(kNone).index() == kNone);
static_assert(sizeof(NodeId) == sizeof(int) && std::is_trivially_copyable_v<NodeId>);

std::string spelled(IdRange<NodeId> ids) {
  std::string text;
  for (const NodeId id : ids) text += std::to_string(id.index());
  return text;
}

TEST(Ids, AreOrderedAndHashed) {
  EXPECT_EQ(*(std::set<NodeId>{NodeId(2), kNone, NodeId(0)}).begin(), NodeId());
  EXPECT_EQ((std::unordered_set{NodeId(2), NodeId(0), NodeId(2)}).size(), 2);
}

TEST(Ids, NumberTheItemsOfAVector) {
  ById<NodeId, char> letters;
  EXPECT_EQ(spelled(letters.ids()) + spelled(letters.ids().reversed()), "");
  letters = {'a', 'b'};
  const NodeId added = letters.add('c');
  EXPECT_EQ(letters[added], 'c');
  EXPECT_EQ(spelled(letters.ids()), "012");
  EXPECT_EQ(spelled(letters.ids().reversed()), "210");
  EXPECT_TRUE(letters.has(added));
  EXPECT_FALSE(letters.has(letters.nextId()));
  EXPECT_FALSE(letters.has(kNone));
}

TEST(Ids, OnlyAPlansFirstSlotsAreValues) {
  GraphBuilder builder;
  const ValueId input = builder.valueNamed("x");
  builder.addInput(input);
  Plan plan(builder.finish());
  EXPECT_EQ(plan.valueAt(input), input);
  EXPECT_EQ(plan.valueAt(plan.addTemporary()), ValueId());
  EXPECT_EQ(plan.valueAt(kNone), ValueId());
}

}  // namespace
}  // namespace ql
