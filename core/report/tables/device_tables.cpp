#include <algorithm>
#include <cmath>

#include "core/report/tables/tables.h"

namespace ql {

std::vector<std::string> deviceSentences(const DeviceResult& device) {
  if (!device.failure.empty()) return {};  // The verdict tells it.
  std::vector<std::string> sentences{
      tr("Device: {}. Tensors compared: {}. Samples: {}.", device.name, device.tensors, device.samples)};
  if (!device.standsAlone && !device.departs)
    sentences.push_back(tr("In those tensors it computes the file as written, but for flipped codes."));
  if (!device.standsAlone && !device.sentence.empty())
    sentences.push_back(tr("On the device, {}.", device.sentence));
  const auto [reference, quantized] = device.milliseconds;
  if (!std::isnan(reference)) {
    sentences.push_back(tr("One sample takes {} ms, and {} ms in the reference.", formatNumber(quantized),
                           formatNumber(reference)));
    constexpr double kBeyondJitter = 1.1;
    if (quantized > kBeyondJitter * reference)
      sentences.push_back(tr("The quantized model takes {:.1f} times as long here.", quantized / reference));
  } else if (!std::isnan(quantized)) {
    sentences.push_back(tr("One sample takes {} ms.", formatNumber(quantized)));
  }
  sentences.insert(sentences.end(), device.notes.begin(), device.notes.end());
  return sentences;
}

Table deviceOutputTable(const ComparisonPtr& comparison) {
  using O = const DeviceOutput&;
  TableOf table(tr("Outputs on the device"), comparison->device->outputs, comparison);
  if (comparison->isOfDump()) table.items.clear();  // They are the comparison's own.
  table.leadsToLayer([](O o) { return o.layer; });
  table.add("reference", tr("Output"), Unit::Name, Detail::Brief, [](O o) { return o.reference; });
  table.add(
      "sqnr_db", tr("On device"), Unit::Sqnr, Detail::Brief, [](O o) { return o.error; },
      tr("SQNR of the device's tensor against the reference."));
  table.add(
      "written_sqnr_db", tr("As written"), Unit::Sqnr, Detail::Brief, [](O o) { return o.writtenDb; },
      tr("SQNR of the file against the reference, on the same samples."));
  table.add(
      "against_file_sqnr_db", tr("Between them"), Unit::Sqnr, Detail::Brief,
      [](O o) { return o.againstFileDb; },
      tr("SQNR of the device against the file, each running on its own."));
  return table;
}

Table deviceLayerTable(const ComparisonPtr& comparison) {
  const auto sqnrOf = [&](int layer) { return comparison->layers[layer].deviceOwnSqnrDb; };
  Table table = layerTable(comparison).where([&](int layer) { return sqnrOf(layer) < HUGE_VAL; });
  std::ranges::stable_sort(table.items, {}, sqnrOf);
  std::erase_if(table.columns, [](const Column& column) {
    return column.key != "name" && column.key != "op" && column.key != "sqnr_db" &&
           !column.key.starts_with("device_");
  });
  for (Column& column : table.columns) column.detail = Detail::Brief;
  return std::move(table).titled(tr("Layers in which the device is not exactly the file"));
}

Table unplacedTable(const ComparisonPtr& comparison) {
  using U = const UnplacedTensor&;
  TableOf table(tr("Tensors of the device that were left out"), comparison->device->unplaced, comparison);
  table.add("name", tr("Tensor"), Unit::Name, Detail::Brief, [](U u) { return u.name; });
  table.add("reason", tr("Why"), Unit::Name, Detail::Brief, [](U u) { return u.reason; });
  return table;
}

}  // namespace ql
