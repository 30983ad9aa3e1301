#include "core/request/saved/archive.h"

#include <QByteArray>
#include <nlohmann/json.hpp>

#include <cmath>

#include "core/base/error.h"

namespace ql {
namespace {

/// Differences of two figures must stay finite. No measured one comes near.
constexpr double kLargestFigure = 1e300;

}  // namespace

Archive Archive::operator[](const char* key) const {
  if (reading()) check(json_.is_object());
  return {json_[key], *this, key, 0};
}

Archive Archive::at(std::size_t index) const { return {json_[index], *this, nullptr, index}; }

std::string Archive::place() const {
  if (parent_ == nullptr) return {};
  return parent_->place() + '/' + (key_ != nullptr ? key_ : std::to_string(index_));
}

void Archive::check(bool holds) const {
  if (!holds) fail("this saved comparison is damaged: {} is missing or not valid", place());
}

bool Archive::present(bool given) const { return reading() ? !json_.is_null() : given; }

std::size_t Archive::length(std::size_t given) const {
  if (!reading()) json_ = nlohmann::json::array_t(given);
  check(json_.is_array());
  return json_.size();
}

void Archive::flag(bool& value) const {
  if (!reading()) json_ = value;
  check(json_.is_boolean());
  value = json_.get<bool>();
}

void Archive::text(std::string& value) const {
  if (!reading()) {
    if (QByteArrayView(value).isValidUtf8()) {
      json_ = value;
    } else {
      json_["hex"] = QByteArray::fromStdString(value).toHex().toStdString();
    }
    return;
  }
  const bool spelled = json_.is_object();
  const nlohmann::json& held = spelled ? json_["hex"] : json_;
  check(held.is_string());
  value = held.get_ref<const std::string&>();
  if (spelled) value = QByteArray::fromHex(QByteArray::fromStdString(value)).toStdString();
}

void Archive::number(double& value) const {
  if (!reading()) {
    if (std::isnan(value)) {
      json_ = "nan";
    } else if (std::abs(value) > kLargestFigure) {
      json_ = value > 0 ? "inf" : "-inf";
    } else {
      json_ = value;
    }
  } else if (json_.is_string()) {
    const auto& word = json_.get_ref<const std::string&>();
    check(word == "nan" || word == "inf" || word == "-inf");
    value = word == "nan" ? NAN : std::copysign(HUGE_VAL, word == "inf" ? 1 : -1);
  } else {
    check(json_.is_number() && std::abs(json_.get<double>()) <= kLargestFigure);
    value = json_.get<double>();
  }
}

void Archive::whole(std::int64_t& value, std::int64_t lowest, std::int64_t highest) const {
  if (!reading()) json_ = value;
  check(json_.is_number_integer() &&
        (!json_.is_number_unsigned() || json_.get<std::uint64_t>() <= INT64_MAX));
  value = json_.get<std::int64_t>();
  check(value >= lowest && value <= highest);
}

void Archive::whole(int& value, int lowest, int highest) const {
  std::int64_t wide = value;
  whole(wide, lowest, highest);
  value = static_cast<int>(wide);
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

void Archive::numbers(std::vector<double>& values) const { list(values, std::mem_fn(&Archive::number)); }

void Archive::wholes(std::vector<std::int64_t>& values, std::int64_t highest) const {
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
