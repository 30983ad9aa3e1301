#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "core/base/units.h"
#include "core/graph/graph.h"
#include "core/match/sided.h"
#include "core/stats/error_figures.h"

namespace ql {

/// What a colour says. Plain mutes.
enum class Tone : std::uint8_t { Plain, Good, Note, Warning, Danger };

/// A place in one model's main graph. A node comes with its first output, and a value with its producer.
struct Place {
  Side side = Side::Reference;
  NodeId node;
  ValueId value;

  explicit operator bool() const { return node != kNone || value != kNone; }
  bool operator==(const Place&) const = default;
};

/// One entry of a table. Most are just their value: Column::shown() fills in the rest.
struct Cell {
  using Value =
      std::variant<std::monostate, bool, std::int64_t, double, std::string, Shape, std::vector<std::string>>;
  struct Bar {
    double length = 0;         ///< As a share of the cell's width.
    std::optional<Tone> tone;  ///< Without one, the error scale's colour for `order`.
  };

  Cell() = default;
  Cell(bool flag) : value(flag) {}
  Cell(std::integral auto count) : value(static_cast<std::int64_t>(count)) {}
  Cell(double number) : value(number) {}
  Cell(std::string words) : value(std::move(words)) {}
  Cell(const char* words) : value(std::string(words)) {}
  Cell(Shape shape) : value(std::move(shape)) {}
  Cell(std::vector<std::string> names) : value(std::move(names)) {}
  Cell(const ErrorFigures& error) : value(error.sqnrDb), text(error.text()), order(error.rank()) {}
  template <class T>
  Cell(const std::optional<T>& some) : Cell(some ? Cell(*some) : Cell()) {}

  Cell shownAs(std::string words) &&;
  Cell withHover(std::string words) &&;
  Cell withTone(std::optional<Tone> colour) &&;

  /// It would say nothing to a reader.
  bool empty() const;

  Value value;                      ///< For CSV and JSON.
  std::optional<std::string> text;  ///< For people.
  std::string hover;                ///< The text in full. Filters search it too.
  /// Sorts the column where present; NaN goes last. Without it the text does.
  std::optional<double> order;
  std::optional<Tone> tone;
  std::vector<Bar> bars;  ///< End to end, behind the text.
};

/// As a column of that unit shows it.
std::string textOf(const Cell::Value& value, Unit unit);

struct Column {
  std::string key;  ///< In CSV and JSON. Empty for a column that only sums up others for people.
  std::string heading;
  Unit unit = Unit::Text;
  Detail detail = Detail::Usual;
  std::function<Cell(int item)> cell;
  std::string help;

  bool isNumeric() const { return unit >= Unit::Count; }
  /// With its text, order and bar.
  Cell shown(int item) const;
};

/// A table, described once for text, CSV, JSON, HTML and the window. It keeps what it shows alive.
struct Table {
  std::string title;
  std::vector<int> items;  ///< What the rows show, by the numbers that columns are given.
  std::vector<Column> columns;
  /// Keys that lead a CSV file, in this order and separated by spaces, since scripts may count columns.
  std::string leadingKeys;

  // Where a row leads, if anywhere.
  std::function<int(int item)> layerOf;
  std::function<Place(int item)> placeOf;

  /// Those of that detail that have anything to say.
  std::vector<Column> shownColumns(Detail detail) const;
  std::vector<Column> dataColumns() const;

  Table only(std::vector<int> chosen) const;
  Table where(const std::function<bool(int item)>& keeps) const;
  Table titled(std::string otherTitle) &&;
};

/// Describes a table with a row for each of a list.
template <class Item>
class TableOf : public Table {
 public:
  using Getter = std::function<Cell(const Item&)>;

  /// `owner` holds the list, and all else that getters refer to.
  TableOf(std::string name, const std::vector<Item>& list, const std::shared_ptr<const void>& owner)
      : list_(owner, &list) {
    title = std::move(name);
    for (int item = 0; item < list.size(); ++item) items.push_back(item);
  }

  void add(std::string key, std::string heading, Unit unit, Detail detail, Getter get,
           std::string help = {}) {
    columns.push_back({std::move(key), std::move(heading), unit, detail,
                       [list = list_, get = std::move(get)](int item) { return get((*list)[item]); },
                       std::move(help)});
  }
  /// For CSV and JSON only.
  void data(std::string key, Getter get, Unit unit = Unit::Text) {
    add(std::move(key), {}, unit, Detail::Data, std::move(get));
  }

  void leadsToLayer(std::function<int(const Item&)> get) {
    layerOf = [list = list_, get = std::move(get)](int item) { return get((*list)[item]); };
  }
  void leadsTo(std::function<Place(const Item&)> get) {
    placeOf = [list = list_, get = std::move(get)](int item) { return get((*list)[item]); };
  }

 private:
  std::shared_ptr<const std::vector<Item>> list_;
};

/// For a list that was made for the table.
template <class Item>
TableOf<Item> tableOfOwn(std::string title, std::vector<Item> list,
                         std::shared_ptr<const void> owner = nullptr) {
  const auto held = std::make_shared<const std::pair<std::vector<Item>, std::shared_ptr<const void>>>(
      std::move(list), std::move(owner));
  return {std::move(title), held->first, held};
}

}  // namespace ql
