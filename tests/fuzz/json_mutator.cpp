#include "tests/fuzz/json_mutator.h"

namespace ql::fuzz {
namespace {

using Json = nlohmann::json;

/// The elements of a list have its key, with brackets.
struct Place {
  Json* value;
  std::string key;
};

void collectPlaces(Json& value, const std::string& key, Dice& dice, std::vector<Place>& places) {
  constexpr std::size_t kElementsPerList = 8;  // Or a long list of numbers would draw every change.
  places.push_back({&value, key});
  if (!value.is_structured() || key == "data") return;
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (value.is_object()) {
      collectPlaces(*item, item.key(), dice, places);
    } else if (dice.below(value.size()) < kElementsPerList) {
      collectPlaces(*item, key + "[]", dice, places);
    }
  }
}

/// A flatbuffer's data is a list of bytes.
void changeData(Json& list, Dice& dice) {
  auto bytes = list.get<std::vector<std::uint8_t>>();
  std::string text(bytes.begin(), bytes.end());
  dice.changeElement(text, 4, dice.percent(40));
  bytes.assign(text.begin(), text.end());
  list = bytes;
}

void changeNumber(Json& number, Dice& dice) {
  if (number.is_number_float()) {
    const double real = dice.realNear(number.get<double>());
    number = std::isfinite(real) ? Json(real) : Json(std::to_string(real));  // Flatbuffers read "nan".
    return;
  }
  const std::int64_t integer = dice.integerNear(number.get<std::int64_t>());
  number = dice.percent(70) ? std::clamp<std::int64_t>(integer, INT32_MIN, INT32_MAX) : integer;
}

}  // namespace

void JsonMutator::learn(const Json& example, const std::string& key) {
  constexpr std::size_t kDonorsPerKey = 2000;
  const bool isWhole = key.empty() || key.starts_with("subgraphs") || key == "tensors" || key == "data";
  if (!isWhole && donors_[key].size() < kDonorsPerKey) donors_[key].push_back(example);
  if (!example.is_structured() || key == "data") return;
  for (auto item = example.begin(); item != example.end(); ++item)
    learn(*item, example.is_object() ? item.key() : key + "[]");
}

void JsonMutator::mutate(Json& root, Dice& dice) const {
  std::vector<Place> places;
  collectPlaces(root, {}, dice, places);
  const Place& place = dice.oneOf(places);
  change(*place.value, place.key, dice);
}

void JsonMutator::change(Json& value, const std::string& key, Dice& dice) const {
  static const std::vector<Json> kOtherKinds{nullptr, true, -1, 0.5, "", Json::array(), Json::object()};
  if (dice.percent(3)) {
    value = dice.oneOf(kOtherKinds);
  } else if (donors_.contains(key) && dice.percent(value.is_number() ? 10 : 55)) {
    value = dice.oneOf(donors_.at(key));
  } else if (key == "data" && value.is_array()) {
    changeData(value, dice);
  } else if (value.is_number()) {
    changeNumber(value, dice);
  } else if (value.is_boolean()) {
    value = !value.get<bool>();
  } else if (value.is_string()) {
    dice.changeBytes(value.get_ref<std::string&>());
  } else if (value.is_structured() && !value.empty()) {
    const auto item = std::next(value.begin(), static_cast<std::ptrdiff_t>(dice.below(value.size())));
    if (value.is_array() && dice.percent(50)) {
      value.push_back(Json(*item));
    } else {
      value.erase(item);
    }
  }
}

}  // namespace ql::fuzz
