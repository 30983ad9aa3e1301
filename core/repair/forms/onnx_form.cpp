// Q/DQ nodes, integer operators, products that round at run time, packed weights and float16.

#include <algorithm>
#include <set>

#include "core/graph/onnx_types.h"
#include "core/kernels/moving/movement.h"
#include "core/repair/forms/assembly.h"
#include "core/tensor/convert.h"

namespace ql::repair {
namespace {

using Attributes = std::map<std::string, Attribute>;

/// ONNX Runtime's own operators take 4 and 16 bits under any opset.
constexpr const char* kRuntimeDomain = "com.microsoft";
constexpr std::int64_t kOpsetOfAllWidths = 21;

class OnnxAssembly : public Assembly {
 public:
  using Assembly::Assembly;

 private:
  PartId add(const std::string& op, const Parts& inputs, PartId result, Attributes attributes = {},
             bool ofRuntime = false) {
    if (ofRuntime) opsets_[kRuntimeDomain] = 1;
    addNode({.op = op, .domain = ofRuntime ? kRuntimeDomain : "", .attributes = std::move(attributes)},
            inputs, {result});
    return result;
  }

  /// The codes, their scale and their zero point.
  Parts withParameters(PartId codes) {
    if (!parameters_.contains(codes)) {
      const Quantization quantization = *parts_[codes].quantization;
      const std::string name = parts_[codes].name;
      const DType type = quantization.grid.codeType;
      const Tensor zeroPoint = quantization.zeroPoint ? cast(quantization.zeroPoint, type)
                                                      : Tensor::zeros(type, quantization.scale.shape());
      parameters_[codes] = {codes, addConstant(name + "_scale", quantization.scale),
                            addConstant(name + "_zero_point", zeroPoint)};
    }
    return parameters_[codes];
  }

  PartId addRounding(const char* op, PartId input, PartId codes, PartId result) {
    Parts inputs = withParameters(codes);
    inputs[0] = input;
    const Quantization& quantization = *parts_[codes].quantization;
    Attributes attributes;
    if (!quantization.perTensor()) attributes["axis"] = std::int64_t{quantization.grid.axis};
    if (quantization.grid.blockSize > 0) attributes["block_size"] = quantization.grid.blockSize;
    const int bits = infoOf(quantization.grid.codeType).bits;
    if (bits == 32) inputs.pop_back();
    return add(op, inputs, result, attributes, (bits == 4 || bits == 16) && opsets_[""] < kOpsetOfAllWidths);
  }

  PartId addQuantize(PartId real, const Quantization& quantization) override {
    const PartId codes = partLike(real, "_quantized", quantization.grid.codeType, quantization);
    return addRounding("QuantizeLinear", real, codes, codes);
  }
  PartId addDequantize(PartId codes) override {
    return addRounding("DequantizeLinear", codes, codes, partLike(codes, "_dequantized", DType::Float32));
  }
  PartId addRequantize(PartId codes, const Quantization& quantization) override {
    return addQuantize(addDequantize(codes), quantization);
  }
  PartId addMultiply(PartId real, PartId factors) override {
    return add("Mul", {real, factors}, partLike(real, "_scaled", DType::Float32));
  }
  PartId addCast(PartId part, DType type) override {
    return add("Cast", {part}, partLike(part, "_" + std::string(ql::nameOf(type)), type),
               {{"to", onnxCodeOf(type)}});
  }

  void translate(NodeId id) override {
    const Node& node = graph_.graph().nodes[id];
    const int product = graph_.productAt(id);
    if (absorbed_.contains(id)) return;
    if (recipe_.inHalf[id]) {
      Parts inputs;
      for (const ValueId input : node.inputs) inputs.push_back(half(input));
      copyNode(node, inputs, DType::Float16);
    } else if (product != kNone) {
      addProduct(product);
    } else if (recipe_.style.spelling != Spelling::IntegerOperators || !addOnCodes(node)) {
      copyNode(node, realInputsOf(node));
    }
  }

  void addProduct(int index) {
    const Product& product = graph_.products()[index];
    const FittedProduct& fitted = fitted_.products[index];
    const bool hasCodes = static_cast<bool>(fitted.quantization.scale);
    const bool isInteger = hasCodes && product.resultAxis != kNone &&
                           product.kind != Product::Kind::Transposed &&
                           recipe_.weights[index].storedBits == 8 && readsCodes(graph_, recipe_, index);
    if (product.kind == Product::Kind::Table && hasCodes) {
      addLookup(index);
    } else if (fitted.quantization.grid.blockSize > 0 && recipe_.style.packedProducts) {
      addPackedProduct(index);
    } else if (isInteger && recipe_.style.spelling == Spelling::Dynamic) {
      addDynamicProduct(index);
    } else if (!isInteger || recipe_.style.spelling != Spelling::IntegerOperators ||
               !addIntegerProduct(index)) {
      addFloatProduct(index);
    }
  }

  PartId addWeightCodes(int index) {
    const Product& product = graph_.products()[index];
    auto [weights, quantization, bias] = fitted_.products[index];
    if (quantization.grid.blockSize > 0 && product.layout == WeightLayout::IO) {
      for (Tensor* each : {&weights, &quantization.scale, &quantization.zeroPoint})
        *each = transpose(*each, {1, 0});
      quantization.grid.axis = 0;
    }
    return addConstant(nameOf(graph_.weightsIdOf(product)) + "_quantized", weights, quantization);
  }

  void addFloatProduct(int index) {
    const Product& product = graph_.products()[index];
    const FittedProduct& fitted = fitted_.products[index];
    const Node& node = graph_.nodeOf(product);
    Parts inputs;
    for (int position = 0; position < node.inputs.size(); ++position) {
      const ValueId id = node.inputs[position];
      const bool isOperand = position < product.operands.size();
      const bool isReplaced =
          (position == product.weightInput && fitted.weights) || position == product.biasInput;
      inputs.push_back(isReplaced ? kNone : (isOperand ? operand(id) : real(id)));
    }
    if (fitted.quantization.scale) {
      inputs[product.weightInput] = addDequantize(addWeightCodes(index));
    } else if (fitted.weights) {
      const PartId stored = addConstant(nameOf(graph_.weightsIdOf(product)), fitted.weights);
      inputs[product.weightInput] =
          fitted.weights.type() == DType::Float32 ? stored : addCast(stored, DType::Float32);
    }
    if (const Tensor bias = biasOf(index)) {
      const bool sumsCodes = recipe_.style.hasStaticRanges() && fitted.quantization.grid.blockSize == 0 &&
                             readsCodes(graph_, recipe_, index, 16);
      inputs.resize(product.biasInput + 1);
      inputs.back() = sumsCodes ? addDequantize(addBiasCodes(index, DType::Int32))
                                : addConstant(nameOf(product.result) + "_bias", bias);
    }
    copyNode(node, inputs);
  }

  /// Only the rows that are looked up are dequantized.
  void addLookup(int index) {
    const Node& node = graph_.nodeOf(graph_.products()[index]);
    const PartId table = addWeightCodes(index);
    if (recipe_.weights[index].storedBits < 8) {
      copyNode(node, {addDequantize(table), real(node.inputs[1])});
      return;
    }
    Quantization quantization = *parts_[table].quantization;
    quantization.grid.axis = -1;
    const PartId result = partFor(node.outputs[0]);
    const PartId rows = partLike(result, "_rows", quantization.grid.codeType, quantization);
    addNode(node, {table, real(node.inputs[1])}, {rows});
    provide(node.outputs[0], addRounding("DequantizeLinear", rows, rows, result));
  }

  /// Adds the bias, if there is one, to what becomes the node's result.
  void finishProduct(int index, PartId sums) {
    const Product& product = graph_.products()[index];
    const ValueId result = graph_.nodeOf(product).outputs[0];
    if (const Tensor bias = biasOf(index))
      sums = add("Add", {sums, addConstant(nameOf(result) + "_bias", alongChannels(product, bias))},
                 partFor(result));
    provide(result, sums);
  }

  Tensor alongChannels(const Product& product, const Tensor& list) const {
    if (list.size() == 1) return list;
    Shape shape(graph_[product.result].shape.size() - product.resultAxis, 1);
    shape[0] = list.size();
    return list.reshaped(shape);
  }

  void addPackedProduct(int index) {
    const Product& product = graph_.products()[index];
    const auto& [codes, quantization, bias] = fitted_.products[index];
    const std::int64_t bits = recipe_.weights[index].storedBits;
    const auto packedRows = [&](const Tensor& matrix, std::int64_t multiple) {
      const std::int64_t missing = (multiple - matrix.dim(1) % multiple) % multiple;
      const Tensor padded = pad(cast(matrix, quantization.grid.codeType), {0, 0}, {0, missing});
      return unpack(DType::UInt8, {matrix.dim(0), padded.dim(1) * bits / 8}, Bytes::copyOf(pack(padded)));
    };
    const std::int64_t block = quantization.grid.blockSize;
    const std::string& name = nameOf(graph_.weightsIdOf(product));
    Parts inputs{operand(product.operands[0]),
                 addConstant(name + "_quantized",
                             reshape(packedRows(codes, block), {codes.dim(0), -1, block * bits / 8})),
                 addConstant(name + "_scales", quantization.scale)};
    if (!recipe_.weights[index].symmetric) {
      inputs.push_back(addConstant(name + "_zero_points", packedRows(quantization.zeroPoint, 8 / bits)));
    }
    finishProduct(
        index, add("MatMulNBits", inputs, partFor(graph_.nodeOf(product).outputs[0]),
                   {{"K", codes.dim(1)}, {"N", codes.dim(0)}, {"bits", bits}, {"block_size", block}}, true));
  }

  void addDynamicProduct(int index) {
    const Product& product = graph_.products()[index];
    const auto& [codes, quantization, bias] = fitted_.products[index];
    const Node& node = graph_.nodeOf(product);
    Parts& taken = takenAtRunTime_[product.operands[0]];
    if (taken.empty()) {
      const PartId input = operand(product.operands[0]);
      taken = {partLike(input, "_quantized", DType::UInt8), partLike(input, "_scale", DType::Float32),
               partLike(input, "_zero_point", DType::UInt8)};
      addNode({.op = "DynamicQuantizeLinear"}, {input}, taken);
    }
    const bool convolves = product.kind == Product::Kind::Convolution;
    const std::string& name = nameOf(graph_.weightsIdOf(product));
    const PartId weights = addConstant(name + "_quantized",
                                       product.layout == WeightLayout::OI ? transpose(codes, {1, 0}) : codes);
    const PartId zeroPoint =
        addConstant(name + "_zero_point", Tensor::filled(codes.type(), {}, quantization.zeroPointAt(0)));
    const PartId result = partFor(node.outputs[0]);
    const PartId sums = partLike(result, "_sums", DType::Int32);
    addNode({.name = node.name,
             .op = convolves ? "ConvInteger" : "MatMulInteger",
             .attributes = convolves ? node.attributes : Attributes()},
            {taken[0], weights, taken[2], zeroPoint}, {sums});
    const PartId scale =
        add("Mul", {taken[1], addConstant(name + "_scale", alongChannels(product, quantization.scale))},
            partLike(result, "_scale", DType::Float32));
    finishProduct(index, add("Mul", {addCast(sums, DType::Float32), scale}, result));
  }

  bool holdsPlainCodes(ValueId id) const {
    return recipe_.tensors[id].isRoundedForAll() && recipe_.tensors[id].bits == 8 &&
           fitted_.tensors[id].factors.empty();
  }

  PartId resultCodes(ValueId id) {
    const Quantization& quantization = fitted_.tensors[id].quantization;
    const PartId codes = partLike(partFor(id), "_quantized", quantization.grid.codeType, quantization);
    provide(id, codes);
    return codes;
  }

  /// False where its result is not rounded so that the integer operator does a clamp's work too.
  bool addIntegerProduct(int index) {
    const Product& product = graph_.products()[index];
    const Node& node = graph_.nodeOf(product);
    const ValueId result = recipe_.tensors[node.outputs[0]].bits > 0 ? node.outputs[0] : product.result;
    if (!recipe_.tensors[result].isRoundedForAll() || recipe_.tensors[result].bits != 8) return false;
    if (result != node.outputs[0]) {
      const Quantization& quantization = fitted_.tensors[result].quantization;
      const auto [lowest, highest] = quantization.range();
      const double slack = quantization.scale.item() / 2;
      if (lowest < graph_[result].bounds.lowest - slack || highest > graph_[result].bounds.highest + slack)
        return false;
      absorbed_.insert(graph_.graph().values[result].producer);
    }
    Parts inputs = withParameters(codes(product.operands[0]));
    std::ranges::copy(withParameters(addWeightCodes(index)), std::back_inserter(inputs));
    const PartId bias = addBiasCodes(index, DType::Int32);
    const Parts output = withParameters(resultCodes(result));
    const bool isGemm = node.op == "Gemm";
    if (isGemm) inputs.push_back(bias);
    inputs.insert(inputs.end(), {output[1], output[2]});
    if (!isGemm && bias != kNone) inputs.push_back(bias);
    Attributes attributes = node.attributes;
    attributes.erase("beta");
    add(isGemm ? "QGemm" : "QLinear" + node.op, inputs, output[0], attributes, isGemm);
    return true;
  }

  /// For the nodes that ONNX Runtime's quantizer turns into integer operators, besides products.
  bool addOnCodes(const Node& node) {
    const bool isBinary = node.op == "Add" || node.op == "Mul";
    const bool isUnary = node.op == "Sigmoid" || node.op == "GlobalAveragePool";
    if (!node.domain.empty() || node.outputs.size() != 1 || !(isBinary || isUnary || sharesScale(node)))
      return false;
    const std::vector<ValueId> read(node.inputs.begin(), node.inputs.begin() + (isBinary ? 2 : 1));
    if (!holdsPlainCodes(node.outputs[0]) ||
        !std::ranges::all_of(read, [&](ValueId id) { return holdsPlainCodes(id); }))
      return false;
    if (sharesScale(node)) {
      Parts inputs{codes(read[0])};
      for (std::size_t index = 1; index < node.inputs.size(); ++index)
        inputs.push_back(real(node.inputs[index]));
      addNode(node, inputs, {resultCodes(node.outputs[0])});
      return true;
    }
    Parts inputs;
    for (const ValueId id : read) std::ranges::copy(withParameters(codes(id)), std::back_inserter(inputs));
    const Parts output = withParameters(resultCodes(node.outputs[0]));
    inputs.insert(inputs.end(), {output[1], output[2]});
    add("QLinear" + node.op, inputs, output[0], {}, true);
    return true;
  }

  std::map<PartId, Parts> parameters_;
  std::map<ValueId, Parts> takenAtRunTime_;
  std::set<NodeId> absorbed_;
};

}  // namespace

std::shared_ptr<const Model> assembleOnnx(const FloatGraph& graph, const Recipe& recipe,
                                          const Fitted& fitted) {
  return OnnxAssembly(graph, recipe, fitted).build();
}

}  // namespace ql::repair
