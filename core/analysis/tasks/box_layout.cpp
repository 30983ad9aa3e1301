#include "core/analysis/tasks/box_layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/formats/samples/free_dimensions.h"

namespace ql {
namespace {

/// Offsets against anchors are no boxes: about half of their sizes are negative.
constexpr double kPlausibleShare = 0.9;
/// Without suppression a detector has many candidates, which tells its joined output from a short sequence.
constexpr std::int64_t kFewestCandidates = 32;

/// A tensor as `rows` boxes of `columns` numbers.
struct Rows {
  Rows(const Tensor& tensor, bool boxesLast, std::int64_t knownRows = -1)
      : values(tensor.values<float>().data()), last(boxesLast) {
    if (tensor.size() == 0) return;
    columns = knownRows > 0 ? tensor.size() / knownRows : tensor.dim(last ? -2 : -1);
    rows = columns == 0 ? 0 : tensor.size() / columns;
    perPicture =
        tensor.rank() < 2 ? rows : (last ? tensor.dim(-1) : rows / (tensor.rank() > 2 ? tensor.dim(0) : 1));
  }

  float at(std::int64_t row, std::int64_t column) const {
    return last ? values[(row / perPicture * columns + column) * perPicture + row % perPicture]
                : values[row * columns + column];
  }

  double shareOfRows(const std::function<bool(std::int64_t)>& holds) const {
    double count = 0;
    for (std::int64_t row = 0; row < rows; ++row) count += holds(row) ? 1 : 0;
    return rows == 0 ? 1 : count / static_cast<double>(rows);
  }

  /// Rounding may carry a probability a little past its ends.
  bool holdsProbabilities(std::int64_t first) const {
    const auto holdsThem = [&](std::int64_t row) {
      for (std::int64_t column = first; column < columns; ++column) {
        const bool isProbability = at(row, column) >= -0.01 && at(row, column) <= 1.01;
        if (!isProbability) return false;
      }
      return true;
    };
    return shareOfRows(holdsThem) == 1;
  }

  bool holdsWholeNumbers(std::int64_t column) const {
    return shareOfRows([&](std::int64_t row) { return at(row, column) == std::rint(at(row, column)); }) == 1;
  }

  const float* values;
  bool last;
  std::int64_t columns = 0;
  std::int64_t rows = 0;
  std::int64_t perPicture = 1;
};

/// Sets how the coordinates are read. False if they are no boxes.
bool readCoordinates(BoxLayout& layout, const Rows& boxes) {
  const int first = layout.firstCoordinate;
  const double ordered = boxes.shareOfRows([&](std::int64_t row) {
    return boxes.at(row, first + 2) >= boxes.at(row, first) &&
           boxes.at(row, first + 3) >= boxes.at(row, first + 1);
  });
  layout.centred = ordered < kPlausibleShare;
  return !layout.centred || boxes.shareOfRows([&](std::int64_t row) {
    return boxes.at(row, first + 2) > 0 && boxes.at(row, first + 3) > 0;
  }) >= kPlausibleShare;
}

/// The first or last class stands for no object if it wins nearly everywhere.
int backgroundOf(const Rows& scores) {
  for (const std::int64_t column : {std::int64_t{0}, scores.columns - 1}) {
    const double wins = scores.shareOfRows([&](std::int64_t row) {
      for (std::int64_t other = 0; other < scores.columns; ++other) {
        if (scores.at(row, other) > scores.at(row, column)) return false;
      }
      return scores.at(row, column) > 0.5;
    });
    if (scores.columns > 1 && wins > 0.5) return static_cast<int>(column);
  }
  return kNone;
}

std::optional<BoxLayout> boxesAndScoresApart(const TaskClues& clues, const OutputClue& boxes) {
  const Tensor& values = boxes.values;
  if (boxes.whole || values.rank() < 2 || (values.dim(-1) != 4 && values.dim(-2) != 4)) return std::nullopt;
  BoxLayout layout{.outputs = {boxes.index}, .suppressed = boxes.selected, .boxesLast = values.dim(-1) != 4};
  const Rows rows(values, layout.boxesLast);
  if (!readCoordinates(layout, rows) ||
      (rows.rows < kFewestCandidates / 4 && !boxes.selected && !clues.insisted))
    return std::nullopt;
  const auto take = [&](int& role, const OutputClue& output) {
    role = static_cast<int>(layout.outputs.size());
    layout.outputs.push_back(output.index);
  };
  std::vector<const OutputClue*> lists;
  for (const OutputClue& other : clues.outputs) {
    const Shape& shape = other.values.shape();
    const bool oneForEach =
        other.values.size() == rows.rows && (rows.rows > 1 || other.values.rank() == values.rank() - 1);
    if (&other == &boxes) continue;
    if (oneForEach || (shape.size() >= 2 && std::ranges::count(shape, rows.perPicture) > 0)) {
      lists.push_back(&other);
    } else if (boxes.selected && other.values.size() == 1 && layout.count == kNone) {
      take(layout.count, other);
    }
  }
  // Scores are told from class numbers, and from landmarks, by name or else by their values.
  const auto likeScores = [&](const OutputClue* list) {
    const Rows each(list->values, false, list->values.size());
    const bool named =
        mentions(list->name, "score") || mentions(list->name, "conf") || mentions(list->name, "logit");
    return std::tuple(!list->whole, named, each.holdsProbabilities(0) && !each.holdsWholeNumbers(0));
  };
  const auto best = std::ranges::max_element(lists, {}, likeScores);
  if (best == lists.end() || (*best)->whole) return std::nullopt;
  const OutputClue& scores = **best;
  take(layout.scores, scores);
  layout.scoresLast = scores.values.size() > rows.rows && scores.values.dim(-2) != rows.perPicture;
  const Rows scoreRows(scores.values, layout.scoresLast, rows.rows);
  layout.background = boxes.selected ? kNone : backgroundOf(scoreRows);
  if (!scoreRows.holdsProbabilities(0))
    layout.reading = layout.background == kNone ? BoxLayout::Scores::Sigmoid : BoxLayout::Scores::Softmax;
  for (const OutputClue* list : lists) {
    if (list != &scores && layout.labels == kNone && list->values.size() == rows.rows &&
        Rows(list->values, false, rows.rows).holdsWholeNumbers(0))
      take(layout.labels, *list);
  }
  return layout;
}

/// YOLO's: coordinates, then scores. After suppression: coordinates, score and class, maybe behind the
/// picture's number.
std::optional<BoxLayout> boxesAndScoresJoined(const TaskClues& clues, const OutputClue& output) {
  const Tensor& values = output.values;
  if (output.whole || values.rank() < 2 || values.rank() > 3) return std::nullopt;
  BoxLayout layout{.outputs = {output.index},
                   .suppressed = output.selected,
                   .boxesLast = !output.selected && values.dim(-2) < values.dim(-1),
                   .firstScore = 4};
  const std::int64_t columns = values.dim(layout.boxesLast ? -2 : -1);
  const Rows rows(values, layout.boxesLast);
  if (columns < 5) return std::nullopt;
  if (output.selected && columns == 7) {
    layout.firstCoordinate = 1;
    layout.labelColumn = rows.holdsWholeNumbers(5) ? 5 : 6;
    layout.firstScore = layout.labelColumn == 5 ? 6 : 5;
  } else if (columns == 6 && rows.holdsWholeNumbers(5) && (output.selected || !rows.holdsWholeNumbers(4))) {
    layout.labelColumn = 5;
  } else if (output.selected || !rows.holdsProbabilities(4)) {
    return std::nullopt;
  } else if (!layout.boxesLast && columns > 5) {
    layout.objectness = layout.firstScore++;
  }
  if (layout.labelColumn != kNone) layout.scoreCount = 1;
  const bool joined = output.selected || (output.madeBy({"Concat"}) && rows.rows >= kFewestCandidates);
  return (joined || clues.insisted) && readCoordinates(layout, rows) ? std::optional(layout) : std::nullopt;
}

}  // namespace

double overlapOf(const Box& first, const Box& second) {
  const auto areaOf = [](double left, double top, double right, double bottom) {
    return std::max(0.0, right - left) * std::max(0.0, bottom - top);
  };
  const auto& a = first.corners;
  const auto& b = second.corners;
  if (a == b) return 1;
  const double shared =
      areaOf(std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3]));
  const double overlap = shared / (areaOf(a[0], a[1], a[2], a[3]) + areaOf(b[0], b[1], b[2], b[3]) - shared);
  return std::isfinite(overlap) ? overlap : 0;
}

std::vector<Box> BoxLayout::candidatesIn(const Tensors& held) const {
  const Rows boxes(held[0], boxesLast);
  const Rows scored = scores == 0 ? boxes : Rows(held[scores], scoresLast, boxes.rows);
  const std::int64_t lastScore = scoreCount > 0 ? firstScore + scoreCount : scored.columns;
  if (boxes.columns < firstCoordinate + 4 || scored.rows != boxes.rows || lastScore > scored.columns ||
      labelColumn >= boxes.columns || (labels != kNone && held[labels].size() != boxes.rows))
    return {};
  const bool counted = count != kNone && held[count].size() == 1;
  std::vector<Box> found;
  for (std::int64_t row = 0; row < boxes.rows && (!counted || static_cast<double>(row) < held[count].item());
       ++row) {
    Box& box = found.emplace_back(Box{.score = -HUGE_VALF, .picture = row / boxes.perPicture});
    for (int corner = 0; corner < 4; ++corner) box.corners[corner] = boxes.at(row, firstCoordinate + corner);
    if (const auto [x, y, width, height] = box.corners; centred)
      box.corners = {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
    for (std::int64_t column = firstScore; column < lastScore; ++column) {
      if (column != background && scored.at(row, column) > box.score)
        std::tie(box.score, box.label) = std::pair(scored.at(row, column), column - firstScore);
    }
    if (reading != Scores::AsTheyAre) {
      double sum = reading == Scores::Sigmoid ? 1 + std::exp(-box.score) : 0;
      for (std::int64_t column = 0; reading == Scores::Softmax && column < lastScore; ++column)
        sum += std::exp(scored.at(row, column) - box.score);
      box.score = static_cast<float>(1 / sum);
    }
    if (objectness != kNone) box.score *= boxes.at(row, objectness);
    if (!std::isfinite(box.score)) box.score = 0;
    if (labelColumn != kNone) box.label = std::llround(boxes.at(row, labelColumn));
    if (labels != kNone) box.label = std::llround(held[labels].at(row));
  }
  return found;
}

std::optional<BoxLayout> findBoxLayout(const TaskClues& clues) {
  // A detector has a handful of outputs, and the search is quadratic.
  constexpr std::size_t kMostOutputs = 16;
  if (clues.outputs.size() > kMostOutputs || (clues.tokens && !clues.insisted)) return std::nullopt;
  for (const auto find : {boxesAndScoresApart, boxesAndScoresJoined}) {
    for (const OutputClue& output : clues.outputs) {
      if (auto layout = find(clues, output)) return layout;
    }
  }
  return std::nullopt;
}

}  // namespace ql
