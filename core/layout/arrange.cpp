#include "core/layout/arrange.h"

#include <cmath>
#include <ranges>

#include "core/base/progress.h"
#include "core/layout/dot.h"

// dot's time grows much faster than its input, so it is given only small pieces:
//  1. Every box gets a rank. A link that skips ranks passes each through a thin waypoint, which the links
//     from one box share.
//  2. Far links, such as those of a mask that feeds every layer, are left out and run in lanes at the side.
//  3. The ranks are cut into pieces, where possible at a box that no link bypasses. dot gives the order and
//     the x within each piece, and the pieces are stacked.
namespace ql::layout {
namespace {

constexpr double kRankGap = 26;
constexpr double kBoxGap = 26;
constexpr double kWaypointWidth = 2;
constexpr double kLaneGap = 10;
constexpr int kLanes = 16;
constexpr double kInletGap = 52;

constexpr int kManyReaders = 6;
constexpr int kFarForMany = 20;  // In ranks.
constexpr int kFarForAny = 100;

// In members and ties.
constexpr int kSmallestPiece = 80;
constexpr int kLargestPiece = 500;
constexpr int kTooLargeForDot = 1000;

constexpr int kWaypointWeight = 4;
constexpr int kSpineWeight = 40;

class Arranger {
 public:
  Arranger(const std::vector<Box>& boxes, const std::vector<Link>& links)
      : boxes_(boxes), links_(links), leaving_(boxes.size()), arriving_(boxes.size()) {
    for (int link = 0; link < links.size(); ++link) {
      leaving_[links[link].from].push_back(link);
      arriving_[links[link].to].push_back(link);
    }
  }

  Arrangement run() {
    rankBoxes();
    markSpine();
    addWaypoints();
    placePieces();
    stackRanks();
    result_.routes.resize(links_.size());
    routeNearLinks();
    routeFarLinks();
    enterBoxes();
    return std::move(result_);
  }

 private:
  /// A box, under its own number, or a waypoint.
  struct Member {
    int rank = 0;
    double width = kWaypointWidth;
    double x = 0;
    int indexInPiece = 0;
  };
  struct Rank {
    std::vector<int> members;
    std::vector<RankedGraph::Tie> ties;  ///< From the rank above.
    double top = 0;
    double bottom = 0;
  };

  int spanOf(int link) const { return members_[links_[link].to].rank - members_[links_[link].from].rank; }

  bool isFar(int link) const {
    const int span = spanOf(link);
    return span <= 0 ||
           span > (leaving_[links_[link].from].size() >= kManyReaders ? kFarForMany : kFarForAny);
  }

  // A cycle is broken at its first box.
  std::vector<int> topologicalOrder() const {
    std::vector<int> waiting(boxes_.size());
    std::vector<int> order;
    for (int box = 0; box < boxes_.size(); ++box) {
      waiting[box] = static_cast<int>(arriving_[box].size());
      if (waiting[box] == 0) order.push_back(box);
    }
    int firstWaiting = 0;
    for (std::size_t next = 0; next < boxes_.size(); ++next) {
      if (next == order.size()) {
        while (waiting[firstWaiting] <= 0) ++firstWaiting;
        waiting[firstWaiting] = 0;
        order.push_back(firstWaiting);
      }
      for (const int link : leaving_[order[next]]) {
        if (--waiting[links_[link].to] == 0) order.push_back(links_[link].to);
      }
    }
    return order;
  }

  // Ends come as early as they can and all else as late, which puts weights and caches beside their readers.
  void rankBoxes() {
    const std::vector<int> order = topologicalOrder();
    std::vector<int> position(order.size());
    for (int index = 0; index < order.size(); ++index) position[order[index]] = index;
    for (const Box& box : boxes_) members_.push_back({.width = box.width});

    deepestSource_.assign(boxes_.size(), -1);
    for (const int box : order) {
      for (const int link : arriving_[box]) {
        const int from = links_[link].from;
        if (position[from] > position[box] || members_[from].rank < members_[box].rank) continue;
        members_[box].rank = members_[from].rank + 1;
        deepestSource_[box] = from;
      }
    }
    for (const int box : std::views::reverse(order)) {
      int latest = -1;
      for (const int link : leaving_[box]) {
        const int to = links_[link].to;
        if (position[to] > position[box] && (latest < 0 || members_[to].rank <= latest))
          latest = members_[to].rank - 1;
      }
      if (latest >= 0) members_[box].rank = latest;
    }
  }

  void markSpine() {
    onSpine_.assign(boxes_.size(), false);
    int box = static_cast<int>(std::ranges::max_element(members_, {}, &Member::rank) - members_.begin());
    ranks_.resize(members_[box].rank + 1);
    for (; box >= 0; box = deepestSource_[box]) onSpine_[box] = true;
  }

  void addWaypoints() {
    for (int box = 0; box < boxes_.size(); ++box) ranks_[members_[box].rank].members.push_back(box);
    firstWaypoint_.resize(boxes_.size());
    for (int box = 0; box < boxes_.size(); ++box) {
      const int rank = members_[box].rank;
      int longest = 0;
      for (const int link : leaving_[box]) longest = std::max(longest, isFar(link) ? 0 : spanOf(link));
      firstWaypoint_[box] = static_cast<int>(members_.size());
      for (int step = 1; step < longest; ++step) {
        members_.push_back({.rank = rank + step});
        ranks_[rank + step].members.push_back(memberAfter(box, step));
        ranks_[rank + step].ties.push_back(
            {memberAfter(box, step - 1), memberAfter(box, step), step > 1 ? kWaypointWeight : 1});
      }
      for (const int link : leaving_[box]) {
        if (isFar(link)) continue;
        const int to = links_[link].to;
        const bool spine = onSpine_[to] && deepestSource_[to] == box;
        ranks_[members_[to].rank].ties.push_back(
            {memberAfter(box, spanOf(link) - 1), to, spine ? kSpineWeight : 1});
      }
    }
  }

  /// What carries the links of `box`, so many ranks below it.
  int memberAfter(int box, int steps) const { return steps == 0 ? box : firstWaypoint_[box] + steps - 1; }

  // Neighbouring pieces share one rank, which stays where the upper piece put it.
  void placePieces() {
    packRank(0);
    const auto costOf = [&](int rank) { return ranks_[rank].members.size() + ranks_[rank].ties.size(); };
    for (int first = 0; first + 1 < ranks_.size();) {
      throwIfCancelled();
      int last = first + 1;
      std::size_t cost = ranks_[first].members.size() + costOf(last);
      while (last + 1 < ranks_.size() && cost + costOf(last + 1) <= kLargestPiece &&
             (cost < kSmallestPiece || ranks_[last].members.size() > 1))
        cost += costOf(++last);
      if (cost > kTooLargeForDot) {
        packRank(last);
      } else {
        placePiece(first, last);
      }
      first = last;
    }
  }

  void placePiece(int first, int last) {
    RankedGraph piece;
    for (int rank = first; rank <= last; ++rank) {
      for (const int member : ranks_[rank].members) {
        members_[member].indexInPiece = static_cast<int>(piece.members.size());
        piece.members.push_back({rank - first, members_[member].width});
      }
      if (rank == first) continue;
      for (const auto& [upper, lower, weight] : ranks_[rank].ties)
        piece.ties.push_back({members_[upper].indexInPiece, members_[lower].indexInPiece, weight});
    }
    const std::vector<double> centers = placeWithDot(piece, kBoxGap);

    const int anchor = *std::ranges::find_if(
        ranks_[first].members, [&](int member) { return member < boxes_.size() && onSpine_[member]; });
    const double shift = (first == 0 ? 0 : members_[anchor].x) - centers[members_[anchor].indexInPiece];
    for (int rank = first == 0 ? 0 : first + 1; rank <= last; ++rank) {
      for (const int member : ranks_[rank].members)
        members_[member].x = std::round(centers[members_[member].indexInPiece] + shift);
    }
  }

  // For a rank too wide for dot: side by side, in the order of what they read.
  void packRank(int rank) {
    std::vector<int> order = ranks_[rank].members;
    for (const RankedGraph::Tie& tie : ranks_[rank].ties) members_[tie.lower].x = members_[tie.upper].x;
    std::ranges::stable_sort(order, {}, [&](int member) { return members_[member].x; });
    double left = kBoxGap / 2;
    for (const int member : order) left -= (members_[member].width + kBoxGap) / 2;
    for (const int member : order) {
      members_[member].x = left + members_[member].width / 2;
      left += members_[member].width + kBoxGap;
    }
  }

  void stackRanks() {
    result_.boxes.resize(boxes_.size());
    double y = 0;
    for (Rank& rank : ranks_) {
      double above = 0;
      double depth = 0;
      double reach = 0;  // The farthest that a link travels sideways to get here.
      for (const int box : rank.members) {
        if (box >= boxes_.size()) break;
        above = std::max(above, boxes_[box].above);
        depth = std::max(depth, boxes_[box].height + boxes_[box].below);
      }
      for (const RankedGraph::Tie& tie : rank.ties)
        reach = std::max(reach, std::abs(members_[tie.upper].x - members_[tie.lower].x));
      rank.top = y + std::round(std::min(reach / 14, 2 * kRankGap));
      rank.bottom = rank.top + above + depth;
      for (const int box : rank.members) {
        if (box >= boxes_.size()) break;
        result_.boxes[box] = {members_[box].x - boxes_[box].width / 2, rank.top + above, boxes_[box].width,
                              boxes_[box].height};
      }
      y = rank.bottom + kRankGap;
    }
  }

  Route stemOf(int box) const {
    return {{members_[box].x, result_.boxes[box].bottom()},
            {members_[box].x, ranks_[members_[box].rank].bottom}};
  }

  void routeNearLinks() {
    for (int link = 0; link < links_.size(); ++link) {
      if (isFar(link)) continue;
      Route& route = result_.routes[link] = stemOf(links_[link].from);
      for (int step = 1; step < spanOf(link); ++step) {
        const Member& waypoint = members_[memberAfter(links_[link].from, step)];
        if (waypoint.x == route.back().x) {
          route.pop_back();
        } else {
          route.push_back({waypoint.x, ranks_[waypoint.rank].top});
        }
        route.push_back({waypoint.x, ranks_[waypoint.rank].bottom});
      }
    }
  }

  void routeFarLinks() {
    double right = 0;
    for (const Member& member : members_) right = std::max(right, member.x + member.width / 2);
    std::vector<int> busyUntil(kLanes, -1);
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      for (const int box : ranks_[rank].members) {
        if (box >= boxes_.size()) break;
        std::vector<int> far;
        std::ranges::copy_if(leaving_[box], std::back_inserter(far), [&](int link) { return isFar(link); });
        if (far.empty()) continue;
        std::ranges::sort(far, {}, [&](int link) { return spanOf(link); });

        auto lane = std::ranges::find_if(busyUntil, [&](int until) { return until < rank; });
        if (lane == busyUntil.end()) lane = std::ranges::min_element(busyUntil);
        *lane = std::max(*lane, rank + spanOf(far.back()));
        const double x = right + 2 * kBoxGap + kLaneGap * static_cast<double>(lane - busyUntil.begin());

        Route start = stemOf(box);
        start.push_back({x, ranks_[rank].bottom + kRankGap});
        for (const int link : far) {
          const Point exit{x, ranks_[rank + spanOf(link)].top - kRankGap};
          result_.routes[link] = start;
          result_.routes[link].push_back(exit);
          if (spanOf(link) > 0) start = {exit};
        }
      }
    }
  }

  // Links arrive side by side, in the order in which they come, so that they do not cross at the last moment.
  void enterBoxes() {
    for (int box = 0; box < boxes_.size(); ++box) {
      std::vector<int>& inlets = arriving_[box];
      std::ranges::stable_sort(inlets, {}, [&](int link) { return result_.routes[link].back().x; });
      const double count = static_cast<double>(inlets.size());
      const double gap = std::min(kInletGap, boxes_[box].width / (count + 1));
      double x = members_[box].x - gap * (count - 1) / 2;
      for (const int link : inlets) {
        result_.routes[link].push_back({x, ranks_[members_[box].rank].top - kArrowRoom});
        result_.routes[link].push_back({x, result_.boxes[box].y});
        x += gap;
      }
    }
  }

  static constexpr double kArrowRoom = 6;

  const std::vector<Box>& boxes_;
  const std::vector<Link>& links_;
  std::vector<std::vector<int>> leaving_;
  std::vector<std::vector<int>> arriving_;
  std::vector<int> deepestSource_;
  std::vector<bool> onSpine_;
  std::vector<int> firstWaypoint_;
  std::vector<Member> members_;
  std::vector<Rank> ranks_;
  Arrangement result_;
};

}  // namespace

Arrangement arrange(const std::vector<Box>& boxes, const std::vector<Link>& links) {
  return boxes.empty() ? Arrangement{} : Arranger(boxes, links).run();
}

}  // namespace ql::layout
