#include "core/match/fused_names.h"

#include <algorithm>

namespace ql {
namespace {

struct Word {
  std::string_view text;
  PartKind kind;
};

/// How TensorFlow's operators end, without their numbers: "Relu" covers Relu6 and Relu_1.
const std::vector<Word> kLastWords{
    {"Pad", PartKind::Padding},
    {"SpaceToBatchND", PartKind::Padding},
    {"Conv2D", PartKind::Layer},
    {"Conv1D", PartKind::Layer},
    {"Conv3D", PartKind::Layer},
    {"conv1d", PartKind::Layer},
    {"convolution", PartKind::Layer},
    {"depthwise", PartKind::Layer},
    {"DepthwiseConv2dNative", PartKind::Layer},
    {"separable_conv2d", PartKind::Layer},
    {"conv2d_transpose", PartKind::Layer},
    {"conv_transpose", PartKind::Layer},
    {"MatMul", PartKind::Layer},
    {"BiasAdd", PartKind::Bias},
    {"FusedBatchNorm", PartKind::BatchNorm},
    {"FusedBatchNormV", PartKind::BatchNorm},
    {"Relu", PartKind::Activation},
    {"Tanh", PartKind::Activation},
    {"ReadVariableOp", PartKind::Constant},
    {"resource", PartKind::Constant},
    {"Const", PartKind::Constant},
    {"bias", PartKind::Constant},
    {"kernel", PartKind::Constant},
    {"weights", PartKind::Constant},
    {"y", PartKind::Constant},
};

std::string_view withoutCounter(std::string_view name) {
  name = withoutNumber(name);
  return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

/// Aidge has turned every '/' into '_', so a word may follow either.
const Word* lastWordOf(std::string_view part) {
  const std::string_view bare = withoutCounter(part);
  const char separator = part.find('/') == std::string_view::npos ? '_' : '/';
  const auto found = std::ranges::find_if(kLastWords, [&](const Word& word) {
    return bare.ends_with(word.text) &&
           (bare.size() == word.text.size() || bare[bare.size() - word.text.size() - 1] == separator);
  });
  return found == kLastWords.end() ? nullptr : &*found;
}

PartKind kindOf(std::string_view part) {
  if (const Word* word = lastWordOf(part)) return word->kind;
  return part.find("batchnorm") == std::string_view::npos ? PartKind::Other : PartKind::BatchNorm;
}

/// With its closing separator.
std::string_view scopeOf(std::string_view part) {
  if (const Word* word = lastWordOf(part))
    return part.substr(0, withoutCounter(part).size() - word->text.size());
  return part.substr(0, part.rfind('/') + 1);
}

std::vector<NamePart> distinctParts(std::string_view stem) {
  std::vector<NamePart> parts;
  std::unordered_set<std::string_view> seen;
  for (std::size_t start = 0, end = 0; start < stem.size(); start = end + 1) {
    end = std::min(stem.find(';', start), stem.size());
    std::string_view part = stem.substr(start, end - start);
    // A SavedModel's operators are listed twice: plainly, and under the calls that reach them.
    while (part.starts_with("StatefulPartitionedCall/") || part.starts_with("PartitionedCall/"))
      part.remove_prefix(part.find('/') + 1);
    if (!part.empty() && seen.insert(part).second) parts.push_back({std::string(part), kindOf(part)});
  }
  return parts;
}

}  // namespace

FusedNames::FusedNames(const Model& model) : splitter_(model) {
  const Graph& graph = *model.graph;
  std::unordered_set<std::string> fusedStems;
  for (const NodeId node : graph.nodes.ids()) {
    nodes_.push_back(splitter_.split(graph.labelOf(node), graph.nodes[node].op));
    const std::string& stem = nodes_.back().stem;
    if (stem.find(';') == std::string::npos || !fusedStems.insert(stem).second) continue;
    for (const NamePart& part : distinctParts(stem)) {
      if (part.kind == PartKind::Layer) ++mentions_[part.name];
    }
  }
}

std::vector<NamePart> FusedNames::partsOf(const std::string& stem) const {
  std::vector<NamePart> parts = distinctParts(stem);
  // The converter mostly lists the last operator first.
  std::ranges::reverse(parts);
  std::unordered_set<std::string_view> biasScopes;
  for (const NamePart& part : parts) {
    if (part.kind == PartKind::Bias) biasScopes.insert(scopeOf(part.name));
  }
  // Two layers never fuse into one. The true one has the bias, and the stray one is in many names.
  const auto claim = [&](const NamePart& part) {
    const auto found = mentions_.find(part.name);
    return std::tuple(part.kind == PartKind::Layer, biasScopes.contains(scopeOf(part.name)),
                      found == mentions_.end() ? 0 : -found->second);
  };
  const auto own = std::ranges::max_element(parts, {}, claim);
  if (own != parts.end() && own->kind == PartKind::Layer) {
    const std::string_view ownScope = scopeOf(own->name);
    for (NamePart& part : parts)
      part.foreign = part.kind == PartKind::Layer && scopeOf(part.name) != ownScope;
  }
  std::ranges::stable_sort(parts, {},
                           [](const NamePart& part) { return std::pair(part.foreign, part.kind); });
  return parts;
}

std::string FusedNames::mainPartOf(const std::string& stem) const {
  if (stem.find(';') == std::string::npos) return stem;
  const std::vector<NamePart> parts = partsOf(stem);
  if (parts.empty()) return stem;
  auto main =
      std::ranges::find_if(parts, [](const NamePart& part) { return part.kind != PartKind::Padding; });
  if (main == parts.end() || main->kind == PartKind::Constant) main = parts.begin();
  std::string name = main->name;
  if (const std::size_t scope = scopeOf(name).size(); scope > 0) name[scope - 1] = '/';
  return name;
}

std::string torchModuleOf(const Node& node) {
  const auto found = node.metadata.find("namespace");
  if (found == node.metadata.end()) return {};
  // ": Net/layers.0: Block/layers.0.query: Linear/linear: aten.linear.default"
  std::string_view entry = found->second;
  entry = entry.substr(0, entry.rfind('/'));
  const std::size_t slash = entry.rfind('/');
  if (slash == std::string_view::npos) return {};
  entry.remove_prefix(slash + 1);
  return std::string(entry.substr(0, entry.find(':')));
}

bool isQuantizeOp(std::string_view op) { return op.ends_with("QuantizeLinear") || op == "QUANTIZE"; }
bool isDequantizeOp(std::string_view op) { return op.ends_with("DequantizeLinear") || op == "DEQUANTIZE"; }

}  // namespace ql
