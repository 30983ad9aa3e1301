#include "core/request/spelling/archive.h"

#include <QByteArray>
#include <cmath>
#include <functional>

#include <algorithm>
#include "core/base/error.h"

namespace ql {
namespace {

/// Differences of two figures must stay finite. No measured one comes near.
constexpr double kLargestFigure = 1e300;

}  // namespace

Archive Archive::operator[](std::string key) const {
  static const nlohmann::json kAbsent;
  Archive child = *this;
  if (reading()) {
    check(read_->is_object());
    const auto found = read_->find(key);
    child.read_ = found == read_->end() ? &kAbsent : &*found;
  } else {
    // An ordered object copies all its values whenever it grows.
    if (written_->is_null()) *written_ = Json::object();
    auto& members = written_->get_ref<Json::object_t&>();
    if (members.size() == members.capacity()) members.reserve(8 * std::max<std::size_t>(members.size(), 1));
    child.written_ = &members[key];
  }
  child.parent_ = this;
  child.key_ = std::move(key);
  return child;
}

Archive Archive::at(std::size_t index) const {
  Archive child = reading() ? Archive(read_->at(index)) : Archive((*written_)[index], way_);
  child.parent_ = this;
  child.index_ = index;
  return child;
}

std::string Archive::place() const {
  if (parent_ == nullptr) return {};
  return parent_->place() + '/' + (key_.empty() ? std::to_string(index_) : key_);
}

void Archive::check(bool holds) const {
  if (!holds && stores()) fail("this saved comparison is damaged: {} is missing or not valid", place());
}

void Archive::tell(Json value) const {
  if (!reading()) *written_ = std::move(value);
}

bool Archive::present(bool given) const { return reading() ? !read_->is_null() : given; }

std::size_t Archive::length(std::size_t given) const {
  if (!reading()) return (*written_ = Json::array_t(given)).size();
  check(read_->is_array());
  return read_->size();
}

void Archive::flag(bool& value) const {
  if (!reading()) return tell(value);
  check(read_->is_boolean());
  value = read_->get<bool>();
}

void Archive::text(std::string& value) const {
  if (!stores() || (!reading() && QByteArrayView(value).isValidUtf8())) return tell(value);
  if (!reading()) return tell({{"hex", QByteArray::fromStdString(value).toHex().toStdString()}});
  const bool spelled = read_->is_object() && read_->contains("hex");
  const nlohmann::json& held = spelled ? read_->at("hex") : *read_;
  check(held.is_string());
  value = held.get_ref<const std::string&>();
  if (spelled) value = QByteArray::fromHex(QByteArray::fromStdString(value)).toStdString();
}

void Archive::textIfAny(const char* key, std::string& value) const {
  if (reading() ? (*this)[key].present(false) : !value.empty()) (*this)[key].text(value);
}

void Archive::number(double& value) const {
  if (!reading()) {
    if (!stores() || std::abs(value) <= kLargestFigure) return tell(value);
    if (std::isnan(value)) return tell("nan");
    return tell(value > 0 ? "inf" : "-inf");
  }
  if (read_->is_string()) {
    const auto& word = read_->get_ref<const std::string&>();
    check(word == "nan" || word == "inf" || word == "-inf");
    value = word == "nan" ? NAN : std::copysign(HUGE_VAL, word == "inf" ? 1 : -1);
  } else {
    check(read_->is_number() && std::abs(read_->get<double>()) <= kLargestFigure);
    value = read_->get<double>();
  }
}

void Archive::numberIfAny(double& value) const {
  if (present(true)) number(value);
}

void Archive::whole(std::int64_t& value, std::int64_t lowest, std::int64_t highest) const {
  if (reading()) {
    check(read_->is_number_integer() &&
          (!read_->is_number_unsigned() || read_->get<std::uint64_t>() <= INT64_MAX));
    value = read_->get<std::int64_t>();
  } else {
    tell(value);
  }
  check(value >= lowest && value <= highest);
}

void Archive::whole(int& value, int lowest, int highest) const {
  std::int64_t wide = value;
  whole(wide, lowest, highest);
  value = static_cast<int>(wide);
}

void Archive::wholeOr(std::int64_t none, std::int64_t& value, std::int64_t lowest) const {
  if (present(value != none)) {
    whole(value, lowest);
  } else {
    value = none;
  }
}

void Archive::index(int& value, std::size_t count) const { whole(value, 0, static_cast<int>(count) - 1); }

void Archive::indexOrNone(int& value, std::size_t count) const {
  if (present(value >= 0)) {
    index(value, count);
  } else {
    value = -1;
  }
}

void Archive::texts(std::vector<std::string>& values) const { list(values, std::mem_fn(&Archive::text)); }

void Archive::numbers(std::vector<double>& values) const {
  if (!stores()) return tell(values);
  list(values, std::mem_fn(&Archive::number));
}

void Archive::wholes(std::vector<std::int64_t>& values, std::int64_t highest) const {
  if (!stores()) return tell(values);
  list(values, [&](const Archive& item, std::int64_t& value) { item.whole(value, 0, highest); });
}

void Archive::namedWholes(std::map<std::string, std::int64_t>& values, std::int64_t lowest) const {
  std::vector<std::pair<std::string, std::int64_t>> entries(values.begin(), values.end());
  list(entries, [&](const Archive& item, auto& entry) {
    item["name"].text(entry.first);
    item["value"].whole(entry.second, lowest);
  });
  values = {entries.begin(), entries.end()};
}

}  // namespace ql
