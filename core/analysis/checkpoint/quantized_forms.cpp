#include "core/analysis/checkpoint/quantized_forms.h"

#include <algorithm>
#include <array>
#include <set>

namespace ql {
namespace {

struct PackedForm {
  std::string_view ending;  ///< Stands in place of ".weight".
  const char* form;
};

constexpr auto kPackedForms = std::to_array<PackedForm>({
    {".qweight", "GPTQ, AWQ"},
    {"._packed_params", "torch.ao"},
    {".weight_packed", "compressed-tensors"},
    {".W_q", "HQQ"},
    {".weight._data", "quanto"},
    {".weight.absmax", "bitsandbytes"},
    {".SCB", "bitsandbytes"},
    {".weight_quantized", "ONNX Runtime"},
});

bool isFloatType(std::string_view type) {
  return (type.starts_with("float") || type == "bfloat16") && !type.starts_with("float8") &&
         !type.starts_with("float4");
}

bool isTorchQuantized(std::string_view type) { return type.starts_with("qint") || type.starts_with("quint"); }

bool isCodeType(std::string_view type) {
  return isTorchQuantized(type) || type.starts_with("int") || type.starts_with("uint") ||
         type.starts_with("float8") || type.starts_with("float4");
}

/// Masks and positions have been stored in many types, and convert without harm.
bool namesWeights(std::string_view name) {
  return name.ends_with("weight") || name.ends_with("weights") || name.ends_with("kernel");
}

}  // namespace

bool typesClash(const Variable& wanted, const Variable& stored, bool exactly) {
  if (wanted.type.empty() || stored.type.empty() || wanted.type == stored.type) return false;
  if (exactly || isTorchQuantized(wanted.type) || isTorchQuantized(stored.type)) return true;
  return namesWeights(wanted.name) && ((isFloatType(wanted.type) && isCodeType(stored.type)) ||
                                       (isCodeType(wanted.type) && isFloatType(stored.type)));
}

std::optional<QuantizedLayers> findQuantizedLayers(const std::vector<VariableProblem>& problems,
                                                   const Rename* rename) {
  const auto keyFor = [&](const VariableProblem& each) {
    const bool moves = each.problem != Problem::Unused && rename != nullptr && !rename->inside &&
                       each.name.starts_with(rename->from);
    return moves ? rename->to + each.name.substr(rename->from.size()) : each.name;
  };
  std::set<std::string> floatInModel;
  std::set<std::string> floatInCheckpoint;
  for (const VariableProblem& each : problems) {
    if (!each.partner.empty() || !each.name.ends_with(".weight")) continue;
    if (each.problem != Problem::Unused && !isCodeType(each.wantedType)) floatInModel.insert(keyFor(each));
    if (each.problem != Problem::Missing && !isCodeType(each.storedType))
      floatInCheckpoint.insert(keyFor(each));
  }
  std::array<QuantizedLayers, 2> sides{{{.inModel = false}, {.inModel = true}}};
  const auto add = [&](bool inModel, const std::string& name, const std::string& form) {
    QuantizedLayers& side = sides[inModel ? 1 : 0];
    if (side.count++ > 0) return;
    side.example = name;
    side.form = form;
  };
  for (const VariableProblem& each : problems) {
    if (each.problem == Problem::Missing || !each.otherType) continue;
    const bool inModel = isCodeType(each.wantedType);
    if (!isCodeType(inModel ? each.wantedType : each.storedType) ||
        !isFloatType(inModel ? each.storedType : each.wantedType))
      continue;
    add(inModel, each.name, inModel ? each.wantedType : each.storedType);
    (inModel ? floatInCheckpoint : floatInModel).erase(keyFor(each));
  }
  for (const VariableProblem& each : problems) {
    if (each.problem == Problem::Mismatched || !each.partner.empty()) continue;
    const bool inModel = each.problem == Problem::Missing;
    const std::string key = keyFor(each);
    for (const PackedForm& packed : kPackedForms) {
      const std::size_t at = key.find(packed.ending);
      if (at != std::string::npos &&
          (inModel ? floatInCheckpoint : floatInModel).erase(key.substr(0, at) + ".weight") > 0)
        add(inModel, each.name, packed.form);
    }
  }
  const QuantizedLayers& most = *std::ranges::max_element(sides, {}, &QuantizedLayers::count);
  return most.count > 0 ? std::optional(most) : std::nullopt;
}

}  // namespace ql
