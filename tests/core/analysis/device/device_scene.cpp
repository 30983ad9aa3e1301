#include "tests/core/analysis/device/device_scene.h"

#include <algorithm>

#include "core/tensor/convert.h"

namespace ql::test {

DeviceScene::DeviceScene(int seed, Architecture architecture, const Recipe& recipe, int samples) {
  std::mt19937 random(seed);
  reference = randomNetwork(random, architecture);
  std::map<std::string, std::string> exported;
  for (const Operation& each : reference.operations) exported[each.name] = "/net/" + each.name + ".0/output";
  reference.rename(exported);
  inputs = randomInputs(random, reference.input, samples);
  Tensors calibration = randomInputs(random, reference.input, 16);
  calibration.insert(calibration.end(), inputs.begin(), inputs.end());
  device = quantizeNetwork(reference, calibrate(reference, calibration), recipe);
  for (const Operation& each : device.operations) {
    if (each.op == "QuantizeLinear") layers.push_back(each.inputs[0]);
  }
  Progress progress;
  asWritten_ = compareModels({reference.open("float.onnx"), device.open("quantized.onnx")},
                             SamplesInMemory(inputs), {.threads = 1, .diagnoses = false}, progress);
}

void DeviceScene::beforeRounding(const std::string& layer, const std::string& op,
                                 const std::vector<double>& operands, Attributes attributes) {
  Operation& rounding = device.operation(layer + "_q");
  Operation added{op, layer + op, {rounding.inputs[0]}, std::move(attributes)};
  for (const double operand : operands)
    added.inputs.push_back(device.constant(Tensor::scalar(static_cast<float>(operand))));
  rounding.inputs[0] = added.name;
  device.operations.insert(device.operations.begin() + (&rounding - device.operations.data()), added);
}

double DeviceScene::stepOf(const std::string& layer) {
  return device.constants.at(device.operation(layer + "_q").inputs[1]).item();
}

std::vector<DeviceRun> DeviceScene::runs() const {
  Names names;
  for (const std::string& layer : layers) names.insert(names.end(), {layer + "_dq", layer + "_q"});
  const std::map<std::string, Tensors> seen = runOn(*device.open("device.onnx"), inputs, names);
  const auto rounding = std::ranges::find(device.operations, "x_q", &Operation::name);
  const DType type = device.constants.at(rounding->inputs[2]).type();
  std::vector<DeviceRun> runs(inputs.size());
  for (std::size_t sample = 0; sample < runs.size(); ++sample) {
    for (const std::string& layer : layers)
      runs[sample].push_back(
          {layer, seen.at(layer + "_dq")[sample], cast(seen.at(layer + "_q")[sample], type)});
    runs[sample][0].values = inputs[sample];
  }
  return runs;
}

std::shared_ptr<const Comparison> DeviceScene::compare(const Dump& dump) const {
  Progress progress;
  return withDump(*asWritten_, SamplesInMemory(inputs), dump, 0, {.threads = 1}, progress);
}

std::shared_ptr<const Comparison> DeviceScene::compare(const std::vector<DeviceRun>& runs) const {
  return compare(flatDumpOf(runs));
}

std::shared_ptr<const Comparison> DeviceScene::compareAlone(const Dump& dump) const {
  Progress progress;
  return compareWithDump({reference.open("float.onnx"), reference.open(dump.path)}, SamplesInMemory(inputs),
                         dump, 0, {.threads = 1}, progress);
}

Dump flatDumpOf(const std::vector<DeviceRun>& runs) {
  Dump dump{.path = "board"};
  for (const DeviceRun& run : runs) {
    std::vector<DumpedTensor> tensors;
    for (const DeviceTensor& each : run) {
      const auto read = [values = each.values](DType /*stated*/) { return values.reshaped({values.size()}); };
      tensors.push_back({.label = each.name, .names = {each.name}, .read = read});
    }
    dump.runs.emplace_back(dump.runs.size(), DumpRun{"run", [tensors] { return tensors; }});
  }
  return dump;
}

std::vector<Finding> departuresIn(const Comparison& comparison) {
  std::vector<Finding> found = comparison.findings;
  std::erase_if(found, [](const Finding& each) { return each.kind != FindingKind::DeviceDiffers; });
  return found;
}

}  // namespace ql::test
