#include "tests/support/network.h"

#include <algorithm>
#include <cmath>

#include "core/runtime/execution.h"
#include "core/tensor/convert.h"
#include "tests/support/sketch.h"

namespace ql::test {
namespace {

double between(std::mt19937& random, double lowest, double highest) {
  return std::uniform_real_distribution(lowest, highest)(random);
}

Tensor normal(std::mt19937& random, const Shape& shape, double mean, double deviation) {
  std::normal_distribution values(mean, deviation);
  return mapAlong(Tensor::zeros(DType::Float32, shape), 0,
                  [&](double, std::int64_t) { return values(random); });
}

class Architect {
 public:
  explicit Architect(std::mt19937& random) : random_(random), width_(8 + 4 * (random() % 3)) {}

  Network residual() {
    net_.input = {1, 3, 10, 10};
    std::string x = relu(norm(conv("x", 3, width_, {3, 3})));
    const std::string inner = norm(conv(relu(norm(conv(x, width_, width_, {3, 3}))), width_, width_, {3, 3}));
    x = relu(net_.add("Add", {x, inner}));
    x = net_.add("MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}});
    x = relu(norm(conv(x, 1, width_, {3, 3}, {{"group", width_}})));
    x = net_.add("Clip", {conv(x, width_, width_, {1, 1}), scalar(0), scalar(6)});
    gemm(net_.add("Flatten", {net_.add("GlobalAveragePool", {x})}), width_, 10);
    return net_;
  }

  Network oneDimensional() {
    net_.input = {1, 4, 32};
    std::string x = relu(norm(conv("x", 4, width_, {5})));
    x = relu(conv(x, width_, width_, {3}, {{"dilations", Ints{2}}, {"pads", Ints{2, 2}}}));
    x = net_.add("AveragePool", {x}, {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}});
    conv(net_.add("LeakyRelu", {conv(x, width_, width_, {3})}, {{"alpha", 0.1}}), width_, 6, {1});
    return net_;
  }

  Network transposed() {
    net_.input = {1, 2, 8, 8};
    const std::string skip = relu(conv("x", 2, width_, {3, 3}));
    std::string x = relu(norm(conv(skip, width_, width_, {3, 3}, {{"strides", Ints{2, 2}}})));
    x = relu(
        norm(net_.weighted(random_, "ConvTranspose", x, {width_, width_, 2, 2}, {{"strides", Ints{2, 2}}})));
    x = net_.add("Concat", {skip, x}, {{"axis", std::int64_t{1}}});
    conv(relu(conv(x, 2 * width_, width_, {3, 3})), width_, 3, {1, 1});
    return net_;
  }

  Network attention() {
    net_.input = {1, 10, 6};
    std::string x = dense("x", 6, width_);
    const std::string normal = layerNorm(x);
    const std::string queries = dense(normal, width_, width_);
    const std::string keys =
        net_.add("Transpose", {dense(normal, width_, width_)}, {{"perm", Ints{0, 2, 1}}});
    const std::string values = dense(normal, width_, width_);
    const std::string scores = net_.add("MatMul", {queries, keys});
    const std::string shares =
        net_.add("Softmax", {net_.add("Mul", {scores, scalar(0.5 / std::sqrt(width_))})});
    x = net_.add("Add", {x, dense(net_.add("MatMul", {shares, values}), width_, width_)});
    x = net_.add("Add", {x, dense(relu(dense(layerNorm(x), width_, 2 * width_)), 2 * width_, width_)});
    dense(x, width_, 7);
    return net_;
  }

  Network gated() {
    const std::int64_t width = 2 * width_;
    net_.input = {1, 20};
    std::string x = relu(gemm("x", 20, width));
    const std::string gate = net_.add("Sigmoid", {gemm(x, width, width)});
    x = net_.add("Mul", {gate, net_.add("Tanh", {gemm(x, width, width)})});
    const std::string opened = gemm(x, width, width);
    const std::string swish = net_.add("Mul", {opened, net_.add("Sigmoid", {opened})});
    x = net_.add("Add", {x, net_.add("Mul", {swish, gemm(x, width, width)})});
    gemm(relu(gemm(x, width, width)), width, 10);
    return net_;
  }

 private:
  std::string scalar(double value) { return net_.constant(Tensor::scalar(static_cast<float>(value))); }
  std::string relu(const std::string& x) { return net_.add("Relu", {x}); }
  std::string norm(const std::string& x) { return net_.batchNorm(random_, x, width_); }
  std::string layerNorm(const std::string& x) {
    return net_.add("LayerNormalization", {x, net_.constant(normal(random_, {width_}, 1, 0.2)),
                                           net_.constant(normal(random_, {width_}, 0, 0.2))});
  }
  std::string dense(const std::string& x, std::int64_t from, std::int64_t to) {
    return net_.weighted(random_, "Dense", x, {from, to});
  }
  std::string gemm(const std::string& x, std::int64_t from, std::int64_t to) {
    return net_.weighted(random_, "Gemm", x, {to, from}, {{"transB", std::int64_t{1}}});
  }
  std::string conv(const std::string& x, std::int64_t from, std::int64_t to, Shape kernel,
                   Attributes attributes = {}) {
    attributes.try_emplace("pads", Ints(2 * kernel.size(), kernel[0] / 2));
    kernel.insert(kernel.begin(), {to, from});
    return net_.weighted(random_, "Conv", x, kernel, std::move(attributes));
  }

  std::mt19937& random_;
  std::int64_t width_;
  Network net_;
};

}  // namespace

std::string Network::add(const std::string& op, Names inputs, Attributes attributes, std::string name) {
  if (name.empty()) name = op + std::to_string(operations.size());
  operations.push_back({op, name, std::move(inputs), std::move(attributes)});
  return name;
}

std::string Network::constant(Tensor tensor) {
  const std::string name = "constant" + std::to_string(constants.size());
  constants[name] = std::move(tensor);
  return name;
}

std::string Network::weighted(std::mt19937& random, const std::string& op, const std::string& x,
                              const Shape& weights, Attributes attributes) {
  const int axis = Operation{op}.outputAxis();
  const std::int64_t channels = weights[axis];
  const std::int64_t terms = op == "ConvTranspose" ? weights[0] : elementCount(weights) / channels;
  std::vector<double> sizes(channels);
  for (double& size : sizes) size = std::exp2(between(random, -1, 1)) / std::sqrt(terms);
  const Tensor values =
      mapAlong(normal(random, weights, 0, 1), axis, [&](double value, auto c) { return value * sizes[c]; });
  return add(op, {x, constant(values), constant(normal(random, {channels}, 0, 0.2))}, std::move(attributes));
}

std::string Network::batchNorm(std::mt19937& random, const std::string& x, std::int64_t channels) {
  const auto positive = [&] {
    return constant(
        mapAlong(normal(random, {channels}, 0, 0.2), 0, [](double value, auto) { return std::exp(value); }));
  };
  const auto small = [&] { return constant(normal(random, {channels}, 0, 0.2)); };
  return add("BatchNormalization", {x, positive(), small(), small(), positive()});
}

Operation& Network::operation(const std::string& name) {
  return operations.at(std::ranges::find(operations, name, &Operation::name) - operations.begin());
}

void Network::rename(const std::map<std::string, std::string>& names) {
  const auto renamed = [&](const std::string& name) { return names.contains(name) ? names.at(name) : name; };
  for (Operation& each : operations) {
    each.name = renamed(each.name);
    for (std::string& read : each.inputs) read = renamed(read);
  }
  std::map<std::string, Tensor> moved;
  for (const auto& [name, tensor] : constants) moved[renamed(name)] = tensor;
  constants = std::move(moved);
}

ModelPtr Network::open(const Path& path) const {
  Sketch sketch(Format::Onnx, 21);
  sketch.declare("x", DType::Float32, input);
  for (const auto& [name, tensor] : constants) sketch.constant(name, tensor);
  for (const auto& [op, name, inputs, attributes] : operations) {
    if (op == "Dense") {
      sketch.node("MatMul", name + "_product", {inputs[0], inputs[1]}, {name + "_product"});
      sketch.node("Add", name, {name + "_product", inputs[2]}, {name});
    } else {
      sketch.node(op, name, inputs, {name}, attributes);
    }
  }
  const auto model = std::make_shared<Model>(*sketch.model());
  model->path = path;
  return openModel(model);
}

const char* nameOf(Architecture architecture) {
  return std::array{"residual", "1-D", "transposed", "attention", "gated"}[static_cast<int>(architecture)];
}

Network randomNetwork(std::mt19937& random, Architecture architecture) {
  constexpr std::array kPlans{&Architect::residual, &Architect::oneDimensional, &Architect::transposed,
                              &Architect::attention, &Architect::gated};
  return (Architect(random).*kPlans[static_cast<int>(architecture)])();
}

Tensors randomInputs(std::mt19937& random, const Shape& shape, int count, double size) {
  Tensors inputs(count);
  for (Tensor& input : inputs) input = normal(random, shape, 0, size * between(random, 0.6, 1.4));
  return inputs;
}

Tensor mapAlong(const Tensor& values, int axis, const std::function<double(double, std::int64_t)>& change) {
  Tensor result = values.clone();
  const AxisSplit parts(values.shape(), axis);
  std::int64_t offset = 0;
  for (float& value : result.mutableValues<float>())
    value = static_cast<float>(change(value, offset++ / parts.inner % parts.length));
  return result;
}

std::map<std::string, Tensors> runOn(const OpenModel& model, const Tensors& inputs, const Names& names) {
  Slots slots;
  for (const std::string& name : names) slots.push_back(model.graph().findValue(name));
  std::map<std::string, Tensors> results;
  for (const Tensor& input : inputs) {
    const Tensors values = runPlan(*model.plan, {input}, slots);
    for (std::size_t index = 0; index < names.size(); ++index)
      results[names[index]].push_back(toFloat(values[index]));
  }
  return results;
}

double plainSqnrDb(const Tensors& reference, const Tensors& actual) {
  double signal = 0;
  double noise = 0;
  for (std::size_t sample = 0; sample < reference.size(); ++sample) {
    const std::vector<double> wanted = reference[sample].toDoubles();
    const std::vector<double> found = actual.at(sample).toDoubles();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      signal += wanted[i] * wanted[i];
      noise += (found.at(i) - wanted[i]) * (found.at(i) - wanted[i]);
    }
  }
  return 10 * std::log10(signal / noise);
}

std::shared_ptr<const Comparison> compareNetworks(const Network& reference, const Network& quantized,
                                                  const Tensors& inputs, int threads) {
  Progress progress;
  return compareModels({reference.open("float.onnx"), quantized.open("quantized.onnx")},
                       SamplesInMemory(inputs), {.threads = threads}, progress);
}

}  // namespace ql::test
