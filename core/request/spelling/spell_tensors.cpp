#include "core/analysis/weights/tensor_report.h"
#include "core/request/spelling/spelling.h"

namespace ql {
namespace {

void spellTensor(const Archive& io, TensorResult& tensor) {
  io["name"].text(tensor.name);
  io["type"].text(tensor.types.quantized);
  io["reference_type"].text(tensor.types.reference);
  spellShape(io["shape"], tensor.shape);
  io["bytes"].whole(tensor.bytes);
  io["fell_back"].flag(tensor.fellBack);
  io["rescaled"].flag(tensor.rescaled);
  io["non_finite"].whole(tensor.nonFinite.quantized);
  io["reference_non_finite"].whole(tensor.nonFinite.reference);
  io["sqnr_db"].number(tensor.sqnrDb);
  io["weighted_sqnr_db"].number(tensor.weightedSqnrDb);
  io.textIfAny("why_not_measured", tensor.whyNotMeasured);
}

void spellMetadataDifference(const Archive& io, MetadataDifference& difference) {
  io["key"].text(difference.key);
  for (const Side side : kSides)
    io[keyOf(side)].optional(difference.values[side],
                             [](const Archive& item, std::string& value) { item.text(value); });
  io["matters"].flag(difference.matters);
}

}  // namespace

void spellTensorReport(const Archive& io, std::shared_ptr<const TensorReport>& shared) {
  if (!io.present(shared != nullptr)) return;
  constexpr Archive::Word<Severity> kWords[]{
      {Severity::Error, "error"}, {Severity::Warning, "warning"}, {Severity::Note, "note"}};
  TensorReport report = io.reading() ? TensorReport() : *shared;
  io["architecture"].text(report.architecture);
  io["recipe"].text(report.recipe);
  io["remarks"].list(report.remarks, [&](const Archive& item, TensorReport::Remark& remark) {
    item["severity"].word(remark.severity, kWords);
    item["text"].text(remark.text);
  });
  io["tensors"].list(report.tensors, spellTensor);
  io["metadata"].list(report.metadata, spellMetadataDifference);
  if (io.reading()) shared = std::make_shared<const TensorReport>(std::move(report));
}

}  // namespace ql
