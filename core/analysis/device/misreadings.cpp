#include "core/analysis/device/misreadings.h"

#include <algorithm>

namespace ql {
namespace {

struct Hearing {
  std::vector<Departure> departures;
  std::vector<bool> rearranged;
};

/// A sceptic keeps the file's own values where the dump's depart.
Hearing hearDump(const PreparedPair& pair, const DevicePoints& points, PlacedDump& dump, bool sceptical) {
  Hearing hearing{std::vector<Departure>(points.size()), std::vector<bool>(points.size())};
  const Sided<Tensors> inputs = pair.inputsFor(pair.read(dump.fullSample()));
  const HiddenPositions hidden(pair.plan(Side::Reference).graph(), inputs.reference);
  Follower(pair, points)
      .follow(
          inputs.quantized,
          [&](int point, const Shape& shape) { return dump.valuesAt(point, dump.fullSample(), shape); },
          [&](int point, const FollowedPoint& seen) {
            hearing.departures[point].add(points[point], seen, hidden);
            if (!sceptical || !hearing.departures[point].departs()) return Follower::Next::TakeOver;
            hearing.rearranged[point] = isRearranged(seen.expected, seen.actual, points[point].step);
            return Follower::Next::KeepOwn;
          });
  return hearing;
}

}  // namespace

void leaveOutMisreadings(const PreparedPair& pair, const DevicePoints& points, PlacedDump& dump) {
  const Hearing trusting = hearDump(pair, points, dump, false);
  if (std::ranges::none_of(trusting.departures, &Departure::departs)) return;
  const Hearing sceptical = hearDump(pair, points, dump, true);
  const auto isOutput = [&](int point) {
    return std::ranges::count(pair.plan(Side::Quantized).graph().outputs,
                              pair.plan(Side::Quantized).valueAt(points[point].slot())) > 0;
  };
  std::vector<bool> confirmed(points.size());
  std::vector<bool> contradicted(points.size());
  std::vector<bool> misleading(points.size());
  std::map<int, std::string> misread;
  for (int point = static_cast<int>(points.size()) - 1; point >= 0; --point) {
    const Departure& with = trusting.departures[point];
    const Departure& without = sceptical.departures[point];
    if (!without.measured()) continue;
    if (without.departs() && !confirmed[point]) {
      // A slight departure leaves a slight mark, which may be missed by chance.
      if (without.isGross() && sceptical.rearranged[point] && !isOutput(point)) {
        misread[point] = tr("It holds the right values, in an order that QuantLens does not know.");
      } else if (without.isGross() ? contradicted[point] : misleading[point]) {
        misread[point] =
            tr("It is off, but later tensors are right, so its name, layout or scale is not what it seems.");
      }
    }
    for (const int earlier : points.upstreamOf(point, [&](int other) { return dump.has(other); }).known) {
      if (!with.departs() && with.noise() < without.noise()) confirmed[earlier] = true;
      const bool agreesWithout = !without.departs() && without.noise() < with.noise();
      if (agreesWithout || misread.contains(point)) contradicted[earlier] = true;
      const double byChance = 4 * without.noise() + 10 * points[point].step * points[point].step;
      if (!without.departs() && (with.departs() || with.noise() > byChance)) misleading[earlier] = true;
    }
  }
  for (auto& [point, reason] : misread) dump.leaveOut(point, std::move(reason));
  dump.requireAny();
}

}  // namespace ql
