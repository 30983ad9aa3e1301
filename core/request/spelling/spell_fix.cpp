#include <cfloat>

#include "core/base/limits.h"
#include "core/request/request.h"
#include "core/request/spelling/spelling.h"

namespace ql {

void spellFix(const Archive& io, Fix& fix) {
  std::string kind = nameOf(fix.kind);
  io["kind"].text(kind);
  io["kind"].check(fixNamed(kind).has_value());
  fix.kind = *fixNamed(kind);
  if (io["tensors"].present(true)) io["tensors"].texts(fix.tensors);
  if (io.reading() || fix.range) {
    io["range"].optional(fix.range, [](const Archive& range, std::pair<double, double>& ends) {
      range["lowest"].number(ends.first);
      range["highest"].number(ends.second);
    });
  }
  std::string scheme = fix.scheme ? spellScheme(*fix.scheme) : "";
  io.textIfAny("scheme", scheme);
  if (io.reading() && !scheme.empty()) fix.scheme = parseScheme(scheme);
  if (io.reading() || fix.axis)
    io["axis"].optional(
        fix.axis, [](const Archive& place, std::int64_t& axis) { place.whole(axis, 0, limits::kRank); });
}

std::string spellFix(const Fix& fix) {
  if (fix == Fix{fix.kind}) return nameOf(fix.kind);
  Json json;
  Fix copy = fix;
  spellFix(Archive(json, Archive::Way::Save), copy);
  return json.dump();
}

Fix parseFix(const std::string& text) {
  if (const std::optional<FixKind> kind = fixNamed(text)) return {*kind};
  const nlohmann::json json = nlohmann::json::parse(text, nullptr, false);
  require(json.is_object(),
          "--fix takes the name of a fix, or one of a finding's fixes as the JSON report has it");
  Fix fix;
  inContext("--fix", [&] { spellFix(Archive(json), fix); });
  const bool isScheme = fix.kind == FixKind::TensorScheme || fix.kind == FixKind::WeightScheme;
  require(isScheme == fix.scheme.has_value(),
          "--fix: a scheme belongs to tensor-scheme and weight-scheme, and to no other fix");
  require(fix.kind != FixKind::TensorScheme || fix.range, "--fix: tensor-scheme needs a range");
  require(!fix.range || (fix.range->first >= -FLT_MAX && fix.range->first < fix.range->second &&
                         fix.range->second <= FLT_MAX),
          "--fix: a range runs from a lower number to a higher one");
  return fix;
}

}  // namespace ql
