#include "core/report/tables/tensor_tables.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace ql {
namespace {

Cell tensorFigureCell(double sqnrDb) {
  return std::isnan(sqnrDb) ? Cell() : Cell(sqnrDb).shownAs(formatDecibels(sqnrDb));
}

Cell tensorRemarkCell(const TensorResult& tensor) {
  const auto say = [](const std::string& words, Tone tone) { return Cell().shownAs(words).withTone(tone); };
  if (tensor.nonFinite.quantized > 0)
    return say(tr("{} not finite", formatCount(tensor.nonFinite.quantized)), Tone::Danger);
  if (tensor.nonFinite.reference > 0) return say(tr("not finite in the reference"), Tone::Danger);
  if (!tensor.whyNotMeasured.empty())
    return say(tr("not measured"), Tone::Warning).withHover(tensor.whyNotMeasured);
  if (tensor.fellBack) return say(tr("fell back"), Tone::Warning);
  return tensor.rescaled ? say(tr("rescaled"), Tone::Note) : Cell();
}

/// A chat template has many lines.
Cell metadataCell(const std::optional<std::string>& value) {
  constexpr std::size_t kShownBytes = 60;
  if (!value) return Cell().shownAs("–").withTone(Tone::Plain);
  std::size_t end = std::min({value->find('\n'), value->size(), kShownBytes});
  while (end > 0 && end < value->size() && ((*value)[end] & 0xC0) == 0x80) --end;
  return Cell(*value).shownAs(value->substr(0, end) + (end < value->size() ? "…" : "")).withHover(*value);
}

}  // namespace

Table tensorTable(const TensorReportPtr& report) {
  using enum Unit;
  using enum Detail;
  using T = const TensorResult&;
  TableOf table(tr("Tensors"), report->tensors, report);
  table.add("name", tr("Tensor"), Name, Brief, [](T t) { return t.name; });
  table.add("type", tr("Type"), Text, Brief, [](T t) { return t.types.quantized; });
  table.add("reference_type", tr("Reference"), Text, Usual, [](T t) { return t.types.reference; });
  table.add("shape", tr("Shape"), Text, Usual, [](T t) { return t.shape; });
  table.add("bytes", tr("Size"), Size, Usual, [](T t) { return t.bytes > 0 ? Cell(t.bytes) : Cell(); });
  table.add(
      "bits_per_weight", tr("Bits"), Number, Usual,
      [](T t) {
        return t.bytes > 0
                   ? Cell(8 * static_cast<double>(t.bytes) / static_cast<double>(elementCount(t.shape)))
                   : Cell();
      },
      tr("Bits for each weight, with the scales."));
  table.add(
      "sqnr_db", tr("SQNR"), Sqnr, Brief, [](T t) { return tensorFigureCell(t.sqnrDb); },
      tr("SQNR of the weights against the reference's."));
  table.add(
      "weighted_sqnr_db", tr("Weighted"), Sqnr, Brief, [](T t) { return tensorFigureCell(t.weightedSqnrDb); },
      tr("The same, with each column weighted by its input's size in the imatrix."));
  table.add("", tr("Remark"), Text, Brief, tensorRemarkCell);
  table.data("fell_back", [](T t) { return t.fellBack; });
  table.data("rescaled", [](T t) { return t.rescaled; });
  table.data("non_finite", [](T t) { return t.nonFinite.quantized; });
  table.data("reference_non_finite", [](T t) { return t.nonFinite.reference; });
  table.data("why_not_measured", [](T t) { return t.whyNotMeasured; });
  return table;
}

Table worstTensorTable(const TensorReportPtr& report, std::size_t count) {
  const auto figureOf = [&](int item) {
    const TensorResult& tensor = report->tensors[item];
    return std::isnan(tensor.weightedSqnrDb) ? tensor.sqnrDb : tensor.weightedSqnrDb;
  };
  Table table = tensorTable(report).where([&](int item) { return figureOf(item) < HUGE_VAL; });
  std::ranges::stable_sort(table.items, {}, figureOf);
  table.items.resize(std::min(table.items.size(), count));
  return std::move(table).titled(tr("Largest errors of the weights, of {} tensors", report->tensors.size()));
}

Table metadataTable(const TensorReportPtr& report) {
  using enum Detail;
  using D = const MetadataDifference&;
  TableOf table(tr("Metadata that differs"), report->metadata, report);
  table.add("key", tr("Key"), Unit::Text, Brief, [](D d) {
    return Cell(d.key).withTone(d.matters ? std::optional(Tone::Warning) : std::nullopt);
  });
  table.add("reference", tr("Reference"), Unit::Name, Brief,
            [](D d) { return metadataCell(d.values.reference); });
  table.add("quantized", tr("Quantized"), Unit::Name, Brief,
            [](D d) { return metadataCell(d.values.quantized); });
  table.add("matters", tr("Changes results"), Unit::Flag, Brief, [](D d) { return d.matters; });
  return table;
}

}  // namespace ql
