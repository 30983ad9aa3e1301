#include "core/formats/safetensors/packings.h"

#include <QRegularExpression>

#include "core/base/memory.h"
#include "core/tensor/convert.h"
#include "core/tensor/narrow_floats.h"
#include "core/tensor/stored_rows.h"

namespace ql {
namespace {

using Settings = nlohmann::json;
using Packing = GroupedCodes::Packing;

/// Hands out a module's tensors, and counts their bytes.
class Taker {
 public:
  explicit Taker(ModuleTensors& tensors) : tensors_(tensors) {}

  bool has(const std::string& part) const { return tensors_.contains(part); }
  SafeTensor operator()(const std::string& part) {
    require(has(part), "the tensor '{}' is missing", part);
    SafeTensor tensor = tensors_.extract(part).mapped();
    require(tensor.type && tensor.bytes.size > 0, "the tensor '{}' is empty, or of an unknown type", part);
    bytes += tensor.bytes.size;
    return tensor;
  }
  SafeTensor matrix(const std::string& part) {
    SafeTensor tensor = (*this)(part);
    require(tensor.shape.size() == 2, "the tensor '{}' has the shape {}", part, formatShape(tensor.shape));
    return tensor;
  }

  std::int64_t bytes = 0;

 private:
  ModuleTensors& tensors_;
};

int bitsOf(const Settings& settings, const char* key, std::int64_t fallback) {
  const std::int64_t bits = memberOr(settings, key, fallback);
  if (bits < 2 || bits > 8) refuse("codes of {} bits are not supported", bits);
  return static_cast<int>(bits);
}

std::vector<float> countingLevels(int bits, int first) {
  std::vector<float> levels(1 << bits);
  for (int code = 0; code < levels.size(); ++code) levels[code] = static_cast<float>(first + code);
  return levels;
}

Ints groupsOf(Taker& take, const char* order, std::int64_t inputs, std::int64_t groupSize) {
  require(groupSize > 0, "'{}' cannot be {}", "group_size", groupSize);
  requireMemory(inputs * static_cast<std::int64_t>(sizeof(std::int64_t)));
  Ints groups = take.has(order) ? take(order).read().toInts() : Ints();
  // compressed-tensors leaves -1 where it has no order.
  if (!groups.empty() && std::ranges::count(groups, -1) == 0) return groups;
  groups.resize(inputs);
  for (std::int64_t input = 0; input < inputs; ++input) groups[input] = input / groupSize;
  return groups;
}

/// float32 [rows, columns].
Tensor tabulate(std::int64_t rows, std::int64_t columns, const auto& valueAt) {
  Tensor table(DType::Float32, {rows, columns});
  float* next = table.mutableValues<float>().data();
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column)
      *next++ = static_cast<float>(valueAt(row, column));
  }
  return table;
}

const std::uint8_t* fieldsIn(const Bytes& bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data.get());
}

/// GPTQ and AWQ keep scales and zeros as [groups, outputs], the zeros packed like the codes.
GroupedCodes::Parameters parametersByGroup(const SafeTensor& scales, const SafeTensor& zeros, int bits,
                                           bool isAwq, int zeroOffset, std::int64_t first,
                                           std::int64_t count) {
  const std::int64_t groups = scales.shape[0];
  const std::int64_t scaleBytes = packedByteSize(*scales.type, 1);
  const Tensor read =
      toFloat(unpack(*scales.type, {groups, count},
                     readColumns(scales.bytes, groups, first * scaleBytes, count * scaleBytes)));
  const std::span<const float> values = read.values<float>();
  // Eight fields fill whole bytes.
  const std::int64_t start = first / 8 * 8;
  const std::int64_t rowBytes =
      ((isAwq ? (first + count + 7) / 8 * 8 : first + count) * bits + 7) / 8 - start * bits / 8;
  const Bytes fields = readColumns(zeros.bytes, groups, start * bits / 8, rowBytes);
  const auto zeroAt = [&](std::int64_t row, std::int64_t group) {
    const std::int64_t place = (isAwq ? awqPlaceOf(first + row) : first + row) - start;
    return (bitFieldAt(fieldsIn(fields) + group * rowBytes, place, bits) + zeroOffset) & ((1 << bits) - 1);
  };
  return {tabulate(count, groups,
                   [&](std::int64_t row, std::int64_t group) { return values[group * count + row]; }),
          tabulate(count, groups, zeroAt)};
}

PackedModule takeGptqOrAwq(Taker& take, const Settings& config, bool isAwq) {
  const std::string layout =
      isAwq ? memberOr<std::string>(config, "version", "gemm")
            : memberOr(config, "checkpoint_format", memberOr<std::string>(config, "format", "gptq"));
  const QString known = QString::fromStdString(layout).toLower();
  if (isAwq ? known != "gemm" : known != "gptq" && known != "gptq_v2")
    refuse("the packing '{}' is not supported", layout);
  if (!memberOf(config, "dynamic").empty()) refuse("the packing '{}' is not supported", "dynamic");
  const int bits = bitsOf(config, "bits", memberOr<std::int64_t>(config, "w_bit", 4));
  const SafeTensor codes = take.matrix("qweight");
  const SafeTensor scales = take.matrix("scales");
  const SafeTensor zeros = take.matrix("qzeros");
  const std::int64_t outputs = scales.shape[1];
  const std::int64_t inputs = isAwq ? codes.shape[0] : codes.shape[0] * 32 / bits;
  require(codes.type == DType::Int32 && zeros.type == DType::Int32 &&
              codes.shape[1] * (isAwq ? 8 : 1) == outputs && zeros.shape[0] == scales.shape[0] &&
              zeros.shape[1] == (outputs * bits + 31) / 32,
          "codes of shape {}, scales of shape {} and zeros of shape {} do not agree at {} bits",
          formatShape(codes.shape), formatShape(scales.shape), formatShape(zeros.shape), bits);
  const std::int64_t stated =
      memberOr(config, "group_size", memberOr<std::int64_t>(config, "q_group_size", 128));
  const std::int64_t groupSize = stated < 0 ? inputs : stated;
  // The first version of GPTQ stores each zero less one.
  const int zeroOffset = known == "gptq" ? 1 : 0;
  Grid grid = Grid::ofBits(bits, false);
  grid.blockSize = groupSize;
  const Tensor values =
      packedCodes({.shape = {outputs, inputs},
                   .packing = isAwq ? Packing::AcrossOutputs : Packing::DownColumns,
                   .bits = bits,
                   .codes = codes.bytes,
                   .levels = countingLevels(bits, 0),
                   .groupOfInput = groupsOf(take, "g_idx", inputs, groupSize),
                   .parametersOf = [=](std::int64_t first, std::int64_t count) {
                     return parametersByGroup(scales, zeros, bits, isAwq, zeroOffset, first, count);
                   }});
  return {{.type = fmt::format("{} int{}", isAwq ? "AWQ" : "GPTQ", bits), .values = values, .grid = grid}};
}

/// The group of compressed-tensors that names the module; else one whose expression fits; else one for its
/// class.
const Settings& groupFor(const std::string& module, const Settings& config) {
  const Settings* best = nullptr;
  int bestRank = 0;
  for (const Settings& group : config.at("config_groups")) {
    for (const std::string& target : group.at("targets").get<std::vector<std::string>>()) {
      const auto fits = [&] {
        return QRegularExpression(R"(\A(?:)" + QString::fromStdString(target.substr(3)) + ')')
            .match(QString::fromStdString(module))
            .hasMatch();
      };
      int rank = target == (module.ends_with("embed_tokens") ? "Embedding" : "Linear") ? 1 : 0;
      if (target.starts_with("re:") && fits()) rank = 2;
      if (target == module) rank = 3;
      if (rank > bestRank) std::tie(best, bestRank) = std::pair(&group, rank);
    }
  }
  require(best != nullptr, "no group of the quantization_config has it as a target");
  return *best;
}

/// Of rows `first` on, from a list with one entry, or one for each `rowsEach` rows.
Tensor parametersByRow(const SafeTensor& list, std::int64_t groups, std::int64_t rowsEach, std::int64_t first,
                       std::int64_t count) {
  const std::int64_t rowBytes = packedByteSize(*list.type, groups);
  const std::int64_t top = first / rowsEach;
  const std::int64_t rows = (first + count - 1) / rowsEach - top + 1;
  const Tensor read =
      toFloat(unpack(*list.type, {rows, groups},
                     list.bytes.file->read(list.bytes.offset + top * rowBytes, rows * rowBytes)));
  const std::span<const float> values = read.values<float>();
  return tabulate(count, groups, [&](std::int64_t row, std::int64_t group) {
    return values[((first + row) / rowsEach - top) * groups + group];
  });
}

/// Zero points in words of 32 bits that run down the outputs.
Tensor zerosDownOutputs(const SafeTensor& zeros, int bits, std::int64_t first, std::int64_t count) {
  const std::int64_t groups = zeros.shape[1];
  const std::int64_t top = first * bits / 32;
  const std::int64_t words = ((first + count) * bits + 31) / 32 - top;
  const Bytes bytes = zeros.bytes.file->read(zeros.bytes.offset + 4 * top * groups, 4 * words * groups);
  return tabulate(count, groups, [&](std::int64_t row, std::int64_t group) {
    int code = 0;
    for (int bit = 0; bit < bits; ++bit) {
      const std::int64_t place = (first + row) * bits + bit - 32 * top;
      code |= bitFieldAt(fieldsIn(bytes) + 4 * (place / 32 * groups + group), place % 32, 1) << bit;
    }
    return code - (1 << (bits - 1));
  });
}

std::optional<InputRounding> inputRoundingOf(const Settings& group, Taker& take) {
  if (!memberOf(group, "output_activations").is_null())
    refuse("the packing '{}' is not supported", "output_activations");
  const Settings& scheme = memberOf(group, "input_activations");
  if (scheme.is_null()) return std::nullopt;
  const std::string strategy = memberOr<std::string>(scheme, "strategy", "tensor");
  const bool dynamic = memberOf(scheme, "dynamic") == true;
  const bool known = dynamic
                         ? (strategy == "token" || strategy == "group") && memberOr(scheme, "symmetric", true)
                         : strategy == "tensor";
  if (!known || bitsOf(scheme, "num_bits", 8) != 8)
    refuse("the packing '{}' is not supported", "input_activations: " + scheme.dump());
  InputRounding rounding{.codeType = memberOf(scheme, "type") == "float" ? DType::Float8E4M3FN : DType::Int8};
  if (strategy == "group") rounding.blockSize = memberOr<std::int64_t>(scheme, "group_size", 0);
  if (!dynamic) rounding.scale = toFloat(take("input_scale").read());
  if (take.has("input_zero_point")) rounding.zeroPoint = toFloat(take("input_zero_point").read());
  return rounding;
}

/// Codes in words, with their shape beside them, or a byte each.
GroupedCodes compressedCodes(Taker& take, int bits, bool isFloatScheme) {
  if (take.has("weight_packed")) {
    const SafeTensor words = take.matrix("weight_packed");
    if (isFloatScheme || words.type != DType::Int32)
      refuse("the packing '{}' is not supported", fmt::format("float{}", bits));
    const Shape shape = take("weight_shape").read().toInts();
    require(shape.size() == 2 && elementCount(shape) > 0 &&
                words.shape == Shape{shape[0], (shape[1] * bits + 31) / 32},
            "{} words do not hold {} codes of {} bits", formatShape(words.shape), formatShape(shape), bits);
    return {.shape = shape,
            .bits = bits,
            .codes = words.bytes,
            .levels = countingLevels(bits, -(1 << (bits - 1)))};
  }
  const SafeTensor bytes = take.matrix("weight");
  if (bytes.type != (isFloatScheme ? DType::Float8E4M3FN : DType::Int8))
    refuse("the packing '{}' is not supported", "dense");
  GroupedCodes codes{.shape = bytes.shape, .bits = 8, .codes = bytes.bytes};
  for (int byte = 0; byte < 256; ++byte)
    codes.levels.push_back(isFloatScheme ? decodeNarrowFloat(byte, *bytes.type)
                                         : static_cast<float>(byte < 128 ? byte : byte - 256));
  return codes;
}

PackedModule takeCompressed(const std::string& module, Taker& take, const Settings& config) {
  const Settings& group = groupFor(module, config);
  const Settings& scheme = group.at("weights");
  const int bits = bitsOf(scheme, "num_bits", 8);
  const bool isFloatScheme = memberOf(scheme, "type") == "float";
  GroupedCodes codes = compressedCodes(take, bits, isFloatScheme);
  const std::int64_t outputs = codes.shape[0];
  const std::int64_t inputs = codes.shape[1];

  const SafeTensor scales = take("weight_scale");
  const std::int64_t groups = scales.shape.size() == 2 ? scales.shape[1] : 1;
  const std::int64_t scaleRows = elementCount(scales.shape) / groups;
  std::int64_t rowsEach = scaleRows == 1 ? outputs : 1;
  std::int64_t groupSize =
      groups == 1 ? inputs : memberOr<std::int64_t>(scheme, "group_size", inputs / groups);
  if (memberOf(scheme, "strategy") == "block") {
    const Settings& block = scheme.at("block_structure");
    require(block.at(0).is_number_integer() && block.at(1).is_number_integer(), "'{}' is not a whole number",
            block.dump());
    std::tie(rowsEach, groupSize) = block.get<std::pair<std::int64_t, std::int64_t>>();
  }
  const auto zeros = take.has("weight_zero_point") ? std::optional(take("weight_zero_point")) : std::nullopt;
  const bool zerosInWords = zeros && zeros->type == DType::Int32;
  require(isFloat(*scales.type) && rowsEach > 0 && scaleRows == (outputs - 1) / rowsEach + 1 &&
              (!zeros ||
               zeros->shape == (zerosInWords ? Shape{(outputs * bits + 31) / 32, groups} : scales.shape)),
          "scales of shape {} do not fit weights of shape {}", formatShape(scales.shape),
          formatShape(codes.shape));
  require(zeros || memberOr(scheme, "symmetric", true), "the tensor '{}' is missing", "weight_zero_point");
  codes.groupOfInput = groupsOf(take, "weight_g_idx", inputs, groupSize);
  codes.parametersOf = [=](std::int64_t first, std::int64_t count) {
    GroupedCodes::Parameters parameters{parametersByRow(scales, groups, rowsEach, first, count)};
    if (zeros)
      parameters.zeros = zerosInWords ? zerosDownOutputs(*zeros, bits, first, count)
                                      : parametersByRow(*zeros, groups, rowsEach, first, count);
    return parameters;
  };
  Grid grid = isFloatScheme ? Grid::of(DType::Float8E4M3FN) : Grid::ofBits(bits, true);
  grid.blockSize = groupSize;
  // Not inside the braces: GCC 12 destroys a nested aggregate's members twice if a later element throws.
  const std::optional<InputRounding> inputRounding = inputRoundingOf(group, take);
  const Tensor values = packedCodes(std::move(codes));
  return {{.type = grid.typeName(), .values = values, .grid = grid}, inputRounding};
}

}  // namespace

std::optional<PackedModule> takePackedWeights(const std::string& module, ModuleTensors& tensors,
                                              const nlohmann::json& config) {
  const std::string method = memberOr<std::string>(config, "quant_method", "");
  Taker take(tensors);
  PackedModule packed;
  if (take.has("qweight") && (method == "gptq" || method == "awq")) {
    packed = takeGptqOrAwq(take, config, method == "awq");
  } else if (take.has("weight_scale") && method == "compressed-tensors") {
    packed = takeCompressed(module, take, config);
  } else {
    return std::nullopt;
  }
  packed.weight.shape = packed.weight.values.shape();
  packed.weight.bytes = take.bytes;
  return packed;
}

}  // namespace ql
