#include "core/request/saved/saved_results.h"

#include "core/request/spelling/spelling.h"

namespace ql {
namespace {

void archiveFormat(const Archive& io, Format& format) {
  std::string key = infoOf(format).key;
  io.text(key);
  const FormatInfo* found = findFormat(key);
  io.check(found != nullptr);
  format = found->format;
}

void archiveType(const Archive& io, std::optional<DType>& type) {
  if (!io.present(type.has_value())) return;
  std::string name(type ? nameOf(*type) : "");
  io.text(name);
  // A type that only a later release knows is merely not shown.
  for (int code = 0; code <= static_cast<int>(DType::Bool); ++code) {
    if (nameOf(static_cast<DType>(code)) == name) type = static_cast<DType>(code);
  }
}

void archiveOutline(const Archive& io, Comparison& comparison, Side side, const Path& path,
                    std::size_t layers) {
  Outline outline = io.reading() ? Outline{.path = path} : outlineOf(*comparison.models[side]);
  archiveFormat(io["format"], outline.format);
  io["bytes"].whole(outline.fileBytes);
  std::size_t index = 0;
  io["tensors"].list(outline.tensors, [&](const Archive& item, Outline::Tensor& tensor) {
    const ValueId id(index++);
    item["name"].text(tensor.name);
    item["short"].text(tensor.shortName);
    comparison.shapes[side].resize(outline.tensors.size());
    comparison.types[side].resize(outline.tensors.size());
    item["shape"].optional(comparison.shapes[side][id], spellShape);
    archiveType(item["type"], comparison.types[side][id]);
  });
  index = 0;
  io["nodes"].list(outline.nodes, [&](const Archive& item, Outline::Node& node) {
    item["name"].text(node.name);
    item["short"].text(node.shortName);
    item["op"].text(node.op);
    item["output"].indexOrNone(node.output, outline.tensors.size());
    comparison.layerOfNode[side].resize(outline.nodes.size());
    item["layer"].indexOrNone(comparison.layerOfNode[side][NodeId(index++)], layers);
  });
  comparison.models[side] = standInFor(outline);
  const auto nodeWithReason = [&](const Archive& item, auto& entry) {
    item["node"].index(entry.node, outline.nodes.size());
    item["reason"].text(entry.reason);
  };
  io["unmatched"].list(comparison.unmatched[side], nodeWithReason);
  io["unsupported"].list(comparison.refusals[side], nodeWithReason);
}

}  // namespace

void archiveResults(const Archive& root, SavedComparison& saved) {
  Comparison comparison = root.reading() ? Comparison() : *saved.results.comparison;
  const std::size_t layers = root.reading() ? root["layers"].length(0) : comparison.layers.size();
  for (const Side side : kSides)
    archiveOutline(root["outlines"][keyOf(side)], comparison, side, saved.models[side].path, layers);
  spellComparison(root, comparison, saved.results.quantizers);
  if (root["sensitivity"].present(saved.sensitivity != nullptr)) {
    Sensitivity sensitivity = root.reading() ? Sensitivity() : *saved.sensitivity;
    spellSensitivity(root["sensitivity"], sensitivity, comparison);
    saved.sensitivity = std::make_shared<const Sensitivity>(std::move(sensitivity));
  }
  saved.results.comparison = std::make_shared<const Comparison>(std::move(comparison));
}

}  // namespace ql
