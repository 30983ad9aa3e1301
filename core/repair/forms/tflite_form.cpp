// Operators on integer tensors, with float stretches between DEQUANTIZE and QUANTIZE; and hybrid products.

#include <algorithm>

#include "core/kernels/rounding/quantize.h"
#include "core/repair/forms/assembly.h"

namespace ql::repair {
namespace {

class TfLiteAssembly : public Assembly {
 public:
  using Assembly::Assembly;

 private:
  PartId add(const char* op, const Parts& inputs, PartId result) {
    addNode({.op = op}, inputs, {result});
    return result;
  }

  PartId addQuantize(PartId real, const Quantization& quantization) override {
    return add("QUANTIZE", {real}, partLike(real, "_quantized", quantization.grid.codeType, quantization));
  }
  PartId addDequantize(PartId codes) override {
    return add("DEQUANTIZE", {codes}, partLike(codes, "_dequantized", DType::Float32));
  }
  PartId addRequantize(PartId codes, const Quantization& quantization) override {
    return sameRounding(*parts_[codes].quantization, quantization) ? codes : addQuantize(codes, quantization);
  }
  PartId addMultiply(PartId real, PartId factors) override {
    return add("MUL", {real, factors}, partLike(real, "_scaled", DType::Float32));
  }
  PartId addCast(PartId part, DType type) override {
    return add("CAST", {part}, partLike(part, "_cast", type));
  }

  void translate(NodeId id) override {
    const Node& node = graph_.graph().nodes[id];
    const int product = graph_.productAt(id);
    const bool onCodes = runsOnCodes(graph_, recipe_, id);
    if (product == kNone || !graph_.products()[product].hasWeights()) {
      if (onCodes) {
        addOnCodes(node, codeInputsOf(node));
      } else {
        copyNode(node, realInputsOf(node));
      }
    } else if (graph_.products()[product].kind == Product::Kind::Table) {
      addLookup(product, onCodes);
    } else {
      addProduct(product, onCodes);
    }
  }

  Parts codeInputsOf(const Node& node) {
    const FittedTensor& result = fitted_.tensors[node.outputs[0]];
    const bool isTied = sharesScale(node) && result.quantization.scale;
    Parts inputs;
    for (const ValueId id : node.inputs) {
      if (id == kNone || !graph_[id].isFloat) {
        inputs.push_back(real(id));
      } else if (const Tensor& constant = graph_.graph().values[id].constant) {
        const Quantization quantization = isTied ? result.quantization : quantizationOf(constant);
        inputs.push_back(addConstant(nameOf(id), quantize(constant, quantization), quantization));
      } else {
        inputs.push_back(isTied ? addRequantize(codes(id), result.quantization) : codes(id));
      }
    }
    return inputs;
  }

  Quantization quantizationOf(const Tensor& constant) const {
    const auto [lowest, highest] = std::ranges::minmax(constant.values<float>());
    Grid grid = Grid::ofBits(recipe_.style.bits, true);
    grid.tie = Tie::AwayFromZero;
    return quantizationForRange(grid, Tensor::scalar(lowest), Tensor::scalar(highest),
                                recipe_.style.symmetric);
  }

  void addOnCodes(const Node& node, const Parts& inputs) {
    Parts outputs;
    for (const ValueId id : node.outputs) {
      outputs.push_back(partFor(id));
      if (!graph_[id].isFloat) continue;
      const Quantization& wanted = fitted_.tensors[id].quantization;
      parts_[outputs.back()].type = wanted.grid.codeType;
      parts_[outputs.back()].quantization = fixedResultOf(node, wanted.grid).value_or(wanted);
    }
    addNode(node, inputs, outputs);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const ValueId id = node.outputs[index];
      provide(id, graph_[id].isFloat ? addRequantize(outputs[index], fitted_.tensors[id].quantization)
                                     : outputs[index]);
    }
  }

  PartId addWeights(int index) {
    const FittedProduct& fitted = fitted_.products[index];
    const ValueId id = graph_.weightsIdOf(graph_.products()[index]);
    if (!fitted.weights) return real(id);
    return addConstant(nameOf(id), fitted.weights,
                       fitted.quantization.scale ? std::optional(fitted.quantization) : std::nullopt);
  }

  PartId asFloat(PartId weights) {
    return parts_[weights].type == DType::Float32 ? weights : addDequantize(weights);
  }

  void addLookup(int index, bool onCodes) {
    const Node& node = graph_.nodeOf(graph_.products()[index]);
    const PartId table = addWeights(index);
    if (parts_[table].type != DType::Int8) {
      copyNode(node, {asFloat(table), real(node.inputs[1])});
      return;
    }
    const ValueId result = node.outputs[0];
    const PartId rows = partLike(partFor(result), "_rows", DType::Int8, parts_[table].quantization.copy());
    addNode(node, {table, real(node.inputs[1])}, {rows});
    provide(result,
            onCodes ? addRequantize(rows, fitted_.tensors[result].quantization) : addDequantize(rows));
  }

  void addProduct(int index, bool onCodes) {
    const Product& product = graph_.products()[index];
    const Node& node = graph_.nodeOf(product);
    const ValueId input = product.operands[0];
    const bool isHybrid = recipe_.style.spelling == Spelling::Dynamic && readsCodes(graph_, recipe_, index);
    Parts inputs;
    for (int position = 0; position < node.inputs.size(); ++position) {
      const ValueId id = node.inputs[position];
      if (position == product.weightInput) {
        inputs.push_back(onCodes || isHybrid ? addWeights(index) : asFloat(addWeights(index)));
      } else if (id == input) {
        inputs.push_back(onCodes ? codes(id) : operand(id));
      } else {
        inputs.push_back(position == product.biasInput ? kNone : real(id));
      }
    }
    if (const Tensor bias = biasOf(index)) {
      inputs.resize(product.biasInput + 1);
      inputs.back() = onCodes ? addBiasCodes(index, recipe_.style.bits > 8 ? DType::Int64 : DType::Int32)
                              : addConstant(nameOf(product.result) + "_bias", bias);
    }
    if (onCodes) {
      addOnCodes(node, inputs);
    } else {
      copyNode(node, inputs);
    }
  }
};

}  // namespace

std::shared_ptr<const Model> assembleTfLite(const FloatGraph& graph, const Recipe& recipe,
                                            const Fitted& fitted) {
  return TfLiteAssembly(graph, recipe, fitted).build();
}

}  // namespace ql::repair
