#pragma once

#include <random>

#include "core/analysis/pair/compare.h"

namespace ql::test {

using Names = std::vector<std::string>;
using Attributes = std::map<std::string, Attribute>;

struct Operation {
  /// An ONNX operator, or "Dense" for a MatMul and the Add of its bias.
  std::string op;
  std::string name;  ///< Its result's too.
  Names inputs;      ///< With weights: the data, the weights, the bias.
  Attributes attributes;

  bool hasWeights() const { return op == "Conv" || op == "ConvTranspose" || op == "Gemm" || op == "Dense"; }
  /// The axis of the weights that counts output channels.
  int outputAxis() const { return op == "ConvTranspose" || op == "Dense" ? 1 : 0; }
};

/// An ONNX network that a test can take apart and alter. Its input is "x"; what nothing reads is an output.
struct Network {
  Shape input;
  std::vector<Operation> operations;
  std::map<std::string, Tensor> constants;

  /// These return the new tensor's name.
  std::string add(const std::string& op, Names inputs, Attributes attributes = {}, std::string name = {});
  std::string constant(Tensor tensor);
  /// With random weights of this shape, whose channels differ in size as trained ones do, and a bias.
  std::string weighted(std::mt19937& random, const std::string& op, const std::string& x,
                       const Shape& weights, Attributes attributes = {});
  std::string batchNorm(std::mt19937& random, const std::string& x, std::int64_t channels);

  Operation& operation(const std::string& name);
  void rename(const std::map<std::string, std::string>& names);
  ModelPtr open(const Path& path) const;
};

enum class Architecture : std::uint8_t { Residual, OneDimensional, Transposed, Attention, Gated };
inline constexpr std::array kArchitectures{Architecture::Residual, Architecture::OneDimensional,
                                           Architecture::Transposed, Architecture::Attention,
                                           Architecture::Gated};
const char* nameOf(Architecture architecture);
Network randomNetwork(std::mt19937& random, Architecture architecture);

/// Normal values, with a size that varies from sample to sample.
Tensors randomInputs(std::mt19937& random, const Shape& shape, int count, double size = 1);

/// A copy with each value replaced; `change` also gets the value's index along `axis`.
Tensor mapAlong(const Tensor& values, int axis, const std::function<double(double, std::int64_t)>& change);

/// For each name, that tensor on each input.
std::map<std::string, Tensors> runOn(const OpenModel& model, const Tensors& inputs, const Names& names);

/// In dB, by plain loops.
double plainSqnrDb(const Tensors& reference, const Tensors& actual);

class SamplesInMemory : public Samples {
 public:
  explicit SamplesInMemory(Tensors inputs) : inputs_(std::move(inputs)) {}
  std::int64_t size() const override { return std::ssize(inputs_); }
  Tensors read(std::int64_t index) const override { return {inputs_.at(index)}; }
  std::string description() const override { return "samples in memory"; }

 private:
  Tensors inputs_;
};

std::shared_ptr<const Comparison> compareNetworks(const Network& reference, const Network& quantized,
                                                  const Tensors& inputs, int threads = 1);

}  // namespace ql::test
