#include "core/analysis/model/open_model.h"
#include "core/runtime/execution.h"
#include "core/tensor/convert.h"
#include "tests/fuzz/seeds.h"
#include "tests/support/tool_files.h"

namespace ql::fuzz {
namespace {

File seedModel(const char* name, const std::string& stem) {
  return {name, onnxFromText(contentOf("tests/fuzz/seeds/" + stem + ".onnxtxt"))};
}

std::vector<test::DeviceRun> deviceRunsOf(const File& file, bool signedCodes) {
  const CaseFolder folder({file});
  const ModelPtr model = openModel(folder.find(file.name));
  std::mt19937 random(1);
  std::vector<test::DeviceRun> runs(2);
  for (test::DeviceRun& run : runs) {
    const Tensor input = test::randomFloats(random, {1, 2, 3, 3}, 0, 1);
    const auto valuesOf = [&](const std::string& name) {
      return runPlan(*model->plan, {input}, {model->graph().findValue(name)})[0];
    };
    for (const std::string name : {"x", "relu", "both", "y"}) {
      Tensor codes = valuesOf(name + "_q").clone();
      if (signedCodes && codes.type() == DType::UInt8) {
        std::vector<double> moved = codes.toDoubles();
        for (double& code : moved) code -= 128;
        codes = cast(Tensor::of(codes.shape(), moved), DType::Int8);
      }
      run.push_back({name, valuesOf(name == "both" ? "both_dq" : name), codes});
    }
  }
  return runs;
}

void append(Case& files, const test::ToolFiles& more) {
  for (const auto& [name, content] : more) files.push_back({name, content});
}

}  // namespace

std::vector<Case> sideFileSeeds() {
  const std::string blocks =
      R"({"version": "1.0.0", "param_encodings": [{"name": "dense", "is_sym": true, "block_size": 2, )";
  const Case all{
      {"scales.json", R"({"version": "0.6.1", "activation_encodings": {"x": [{"bitwidth": 8, "dtype": "int",
          "is_symmetric": "False", "scale": 0.25, "offset": -4}], "sum": [{"bitwidth": 16, "dtype": "float"}]},
          "param_encodings": {"w": [{"bitwidth": 4, "is_symmetric": "True", "scale": 0.5, "offset": -8},
                                    {"bitwidth": 4, "is_symmetric": "True", "scale": 0.25, "offset": -8}]}})"},
      {"scales.json", R"({"version": "1.0.0", "activation_encodings": [{"name": "x", "bw": 8, "scale": [0.25],
          "offset": [-4]}], "param_encodings": [{"name": "w", "bw": 4, "enc_type": "PER_CHANNEL", "is_sym": true,
          "scale": [0.5, 0.25], "offset": [-8, -8]}]})"},
      {"scales.json", blocks + R"("enc_type": "PER_BLOCK", "bw": 4, "scale": [1, 2, 1, 2, 1, 2],
          "offset": [-8, -8, -8, -8, -8, -8]}]})"},
      {"scales.json", blocks + R"("enc_type": "LPBQ", "bw": 8, "compressed_bw": 4, "scale": [0.25, 0.5, 0.5],
          "per_block_int_scale": [2, 1, 2, 1, 1, 1]}]})"},
      {"scales.json",
       R"({"version": "2.0.0", "encodings": [{"name": "x", "output_dtype": "uint8", "y_scale": 0.25,
          "y_zero_point": 4}, {"name": "dense", "output_dtype": "int4", "axis": 1, "block_size": 2,
          "per_channel_float_scale": [[1], [2], [1]], "per_block_int_scale": [[2, 1], [2, 1], [1, 1]]}]})"},
      {"scales.json", R"({"activation_encodings": {"x": [{"bitwidth": 8, "min": -1, "max": 2}]},
          "param_encodings": {"dense": [{"bitwidth": 8, "scale": 0.01, "offset": 128}]}})"},
      {"scales.json", R"({"configs": {"conv": {"x": {"bit_width": 8, "policy": {}, "state": "ACTIVATED",
          "quant_min": 0, "quant_max": 255, "dominator": 1}, "y": {"state": "FP32"}}},
          "values": {"1": {"scale": 0.25, "zero_point": 4}}})"},
      {"scales.json", R"({"act_quant_info": {"x": 3.5, "flat": 2}})"},
      {"scales.json", R"({"x": [-1, 2], "relu": [0, 3]})"},
      {"scales.json", R"({"CLS": "TensorsData", "data": {"x": {"lowest": {"data": [-1]}, "highest": 2}}})"},
      {"scales.json", R"({"param": {"Net::dense": [[8, 6]]}, "output": {"Net::input_0": [[8, 5]]}})"},
      {"scales.cache", "TRT-8601-EntropyCalibration2\nx: 3c010a14\nflat: 3d000000\n"},
      {"scales.cache", "x 3.5\nflat 2\n"},
      {"scales.table", "conv_param_0 100.0 120.0 \nconv 40.0 \n"},
      {"scales.flatbuffers", test::flatTableOf("x", "3.5")}};
  const File reference = seedModel("reference.onnx", "convolutions");
  std::vector<Case> seeds;
  for (const File& file : all) seeds.push_back({reference, file});
  return seeds;
}

std::vector<Case> dumpSeeds() {
  const File reference = seedModel("reference.onnx", "convolutions");
  const File model = seedModel("model.onnx", "convolutions_quantized");
  std::vector<Case> seeds;
  for (const test::DumpWriter& writer : test::dumpWriters()) {
    const std::vector<test::DeviceRun> runs = deviceRunsOf(model, writer.signedCodes);
    Case files{reference, model};
    append(files, test::polygraphyInputs(runs));
    append(files, writer.write(runs));
    seeds.push_back(files);
    files.erase(files.begin() + 1);
    seeds.push_back(files);
  }
  const std::vector<test::DeviceRun> runs = deviceRunsOf(model, false);
  Case listed{reference, model};
  append(listed, test::dumpWriters()[0].write(runs));
  append(listed, test::qnnInputList(runs));
  seeds.push_back(listed);
  return seeds;
}

}  // namespace ql::fuzz
