#pragma once

#include "tests/support/plain_quantizer.h"

// TensorFlow Lite's counterparts of network.h and plain_quantizer.h. They write files as its converter does.
namespace ql::test {

struct TfLiteTensor {
  Shape shape;
  DType type = DType::Float32;
  Tensor constant;
  std::vector<float> scales;  ///< Empty unless it holds codes.
  std::int64_t zeroPoint = 0;
  int axis = 0;  ///< Of the scales, if there are several.
};

struct TfLiteOperator {
  std::string op;    ///< "CONV_2D".
  std::string name;  ///< Its result's.
  Names inputs;
  /// The member of `Options` in tflite.fbs, if it has any, and its fields: {"padding", "SAME"}.
  std::string optionsType;
  std::map<std::string, std::string> options;

  /// With weights as input 1, and the bias last.
  bool hasWeights() const;
};

/// A TensorFlow Lite model that a test can take apart and alter. Its input is "x"; what nothing reads is an
/// output.
struct TfLiteNetwork {
  std::map<std::string, TfLiteTensor> tensors;
  std::vector<TfLiteOperator> operators;  ///< In running order.

  TfLiteOperator& operation(const std::string& name);
  Names outputs() const;
  /// The content of its file.
  std::string bytes() const;
  /// Through the reader. `path` only names it.
  ModelPtr open(const Path& path) const;
};

/// Those of kArchitectures that toTfLite() takes.
inline constexpr std::array kTfLiteArchitectures{Architecture::Residual, Architecture::Transposed,
                                                 Architecture::Gated};

/// In float, with channels last. Batch norms and clamps are fused, and layers are named, as by fuse().
/// Throws for an operation that it has no translation of.
TfLiteNetwork toTfLite(Network network);

/// A Network's inputs for its TfLiteNetwork. Only tensors of rank 4 change.
Tensors withChannelsLast(Tensors tensors);

Ranges calibrate(const TfLiteNetwork& network, const Tensors& inputs);

/// In int8, with a float input and float outputs. Each result keeps its name. A conversion of "a" is "a_int8"
/// or "a_float". The recipe's activations must have 8 bits. Integer kernels never read a bias's scale, so
/// `biasScaleFactor` changes no result.
TfLiteNetwork quantizeNetwork(const TfLiteNetwork& network, const Ranges& ranges, const Recipe& recipe = {});

/// The inputs are the reference's.
std::shared_ptr<const Comparison> compareNetworks(const TfLiteNetwork& reference,
                                                  const TfLiteNetwork& quantized, const Tensors& inputs);
std::shared_ptr<const Comparison> compareNetworks(const Network& reference, const TfLiteNetwork& quantized,
                                                  const Tensors& inputs);

}  // namespace ql::test
