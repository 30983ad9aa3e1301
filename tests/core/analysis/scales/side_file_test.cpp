#include <cmath>

#include "core/analysis/scales/apply_side_file.h"
#include "core/formats/scales/side_file.h"
#include "core/runtime/execution.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"
#include "tests/support/tool_files.h"

namespace ql::test {
namespace {

using Values = std::vector<double>;

/// y = x * transpose(w), with a weight matrix of two rows.
std::shared_ptr<const Model> product() {
  return Sketch()
      .declare("x", DType::Float32, {1, 4})
      .constant("fc.weight", Tensor::of<float>({2, 4}, {1.1F, -0.3F, 0.6F, 0.2F, -2.54F, 0.9F, 0.1F, 1.3F}))
      .node("Gemm", "/fc/Gemm", {"x", "fc.weight"}, {"y"}, {{"transB", std::int64_t{1}}})
      .model();
}

class SideFiles : public testing::Test {
 protected:
  ModelPtr applied(const std::string& content, const std::shared_ptr<const Model>& model = product()) {
    const Path path = scratch_.write(fmt::format("scales{}", ++files_), content);
    EXPECT_TRUE(isSideFile(path));
    return openModel(std::make_shared<const Model>(applySideFile(*model, path)));
  }

  static Values valuesOf(const ModelPtr& model, const std::string& name) {
    const Graph& graph = model->graph();
    if (graph.findValue(name) == kNone) return {};
    const Tensor x = Tensor::of<float>({1, 4}, {0.3F, -0.8F, 1.26F, 40});
    const Shape shape = graph.findValue("fc.weight") != kNone ? Shape{1, 4} : Shape{1, 1, 2, 2};
    Values values = runPlan(*model->plan, {x.reshaped(shape)}, {graph.findValue(name)})[0].toDoubles();
    for (double& value : values) value = std::round(value * 1e4) / 1e4;
    return values;
  }

  static int quantizerOf(const ModelPtr& model, Quantized subject) {
    return static_cast<int>(std::ranges::find(model->quantizers, subject, &Quantizer::subject) -
                            model->quantizers.begin());
  }

  static bool notes(const ModelPtr& model, const std::string& part) {
    return join(model->file->notes, "\n").find(part) != std::string::npos;
  }

  Scratch scratch_;
  int files_ = 0;
};

/// Each says: x in steps of 0.25 from -1 to 62.75, and int4 weights in steps of 0.5 and 0.25.
const std::vector<std::string> kSameEncodings{
    R"({"version": "0.6.1", "activation_encodings": {"x": [{"bitwidth": 8, "dtype": "int", "is_symmetric": "False",
        "scale": 0.25, "offset": -4.0}]}, "param_encodings": {"fc.weight": [
        {"bitwidth": 4, "is_symmetric": "True", "scale": 0.5, "offset": -8},
        {"bitwidth": 4, "is_symmetric": "True", "scale": 0.25, "offset": -8}]}})",
    R"({"version": "1.0.0", "activation_encodings": [{"name": "x", "bw": 8, "scale": [0.25], "offset": [-4]}],
        "param_encodings": [{"name": "fc.weight", "bw": 4, "enc_type": "PER_CHANNEL", "is_sym": true,
        "scale": [0.5, 0.25], "offset": [-8, -8]}]})",
    R"({"version": "2.0.0", "encodings": [{"name": "x", "output_dtype": "uint8", "y_scale": 0.25, "y_zero_point": 4},
        {"name": "fc.weight", "output_dtype": "int4", "axis": 0, "y_scale": [0.5, 0.25]}]})",
    R"({"activation_encodings": {"x": [{"bitwidth": 8, "min": -1, "max": 62.75}]}, "param_encodings": {"/fc/Gemm_weight":
        [{"bitwidth": 4, "scale": 0.5, "offset": 8}, {"bitwidth": 4, "scale": 0.25, "offset": 8}]}})",
};
const Values kRoundedInput{0.25, -0.75, 1.25, 40};
const Values kRoundedWeights{1, -0.5, 0.5, 0, -2, 1, 0, 1.25};

TEST_F(SideFiles, EveryVersionOfTheEncodingsStatesTheSameRoundings) {
  std::vector<std::string> all = kSameEncodings;
  all.emplace_back(R"({"configs": {"/fc/Gemm": {
      "x": {"bit_width": 8, "policy": {}, "state": "ACTIVATED", "quant_min": 0, "quant_max": 255, "dominator": 1},
      "fc.weight": {"bit_width": 4, "policy": {}, "state": "BAKED", "quant_min": -8, "quant_max": 7, "dominator": 2},
      "y": {"state": "FP32"}}},
      "values": {"1": {"scale": 0.25, "zero_point": 4}, "2": {"scale": [0.5, 0.25], "zero_point": [0, 0]}}})");
  for (const std::string& content : all) {
    const ModelPtr model = applied(content);
    EXPECT_EQ(valuesOf(model, "x_quantized"), kRoundedInput) << content;
    EXPECT_EQ(valuesOf(model, "fc.weight_quantized"), kRoundedWeights) << content;
    EXPECT_EQ(valuesOf(model, "y"), (Values{1.25, 48.75})) << content;
    EXPECT_FALSE(notes(model, "estimate"));
  }
}

TEST_F(SideFiles, BlocksGoByChannelThenBlock) {
  const std::string first =
      R"({"version": "1.0.0", "param_encodings": [{"name": "fc.weight", "is_sym": true, "block_size": 2, )";
  const std::string second =
      R"({"version": "2.0.0", "encodings": [{"name": "fc.weight", "output_dtype": "int4", "axis": 1, "block_size": 2, )";
  for (
      const std::string& content :
      {first +
           R"("enc_type": "PER_BLOCK", "bw": 4, "scale": [0.5, 0.25, 1, 0.5], "offset": [-8, -8, -8, -8]}]})",
       first +
           R"("enc_type": "LPBQ", "bw": 8, "compressed_bw": 4, "scale": [0.25, 0.5], "per_block_int_scale": [2, 1, 2, 1]}]})",
       second + R"("y_scale": [[0.5, 0.25], [1, 0.5]]}]})",
       second +
           R"("per_channel_float_scale": [[0.25], [0.5]], "per_block_int_scale": [[2, 1], [2, 1]]}]})"}) {
    EXPECT_EQ(valuesOf(applied(content), "fc.weight_quantized"), (Values{1, -0.5, 0.5, 0.25, -3, 1, 0, 1.5}))
        << content;
  }
}

TEST_F(SideFiles, AStepALimitAndAMultiplierMeanTheSame) {
  for (const std::string& content : std::vector<std::string>{
           "TRT-8601-EntropyCalibration2\r\nx: 3e800000\r\ny: 3f000000\r\n(Unnamed Layer* 3) "
           "[Shuffle]_output: 3c010a14\r\n",
           "x 31.75\ny 63.5\n", flatTableOf("x", "31.75"), R"({"act_quant_info": {"x": 31.75}})"}) {
    const ModelPtr model = applied(content);
    EXPECT_EQ(valuesOf(model, "x_quantized"), (Values{0.25, -0.75, 1.25, 31.75})) << content;
    EXPECT_EQ(valuesOf(model, "fc.weight_quantized")[7], 1.3);
    EXPECT_EQ(model->quantizers.size(), 2) << "TensorRT leaves the output in float";
    EXPECT_TRUE(notes(model, "estimate"));
  }
  const ModelPtr ncnn = applied("/fc/Gemm_param_0 2.0 4.0 \n/fc/Gemm 4.0 \n");
  EXPECT_EQ(valuesOf(ncnn, "x_quantized"), (Values{0.25, -0.75, 1.25, 31.75}));
  EXPECT_EQ(valuesOf(ncnn, "fc.weight_quantized"), (Values{1, -0.5, 0.5, 0, -2.5, 1, 0, 1.25}));
}

TEST_F(SideFiles, OnnxRuntimesRangesAreAsymmetric) {
  for (const char* content :
       {R"({"x": [-1, 62.75]})",
        R"({"CLS": "TensorsData", "data": {"x": {"lowest": {"data": [-1]}, "highest": 62.75}}})"})
    EXPECT_EQ(valuesOf(applied(content), "x_quantized"), kRoundedInput);
}

TEST_F(SideFiles, VitisNamesAreModules) {
  const ModelPtr model = applied(R"({"param": {"Net::fc.weight": [[8, 1]]},
      "output": {"Net::input_0": [[8, 2]], "Net::Net/Linear[fc]/ret.3": [[8, 0]]}})");
  EXPECT_EQ(valuesOf(model, "fc.weight_quantized"), (Values{1, -0.5, 0.5, 0, -2.5, 1, 0, 1.5}));
  EXPECT_EQ(valuesOf(model, "y_unrounded"), (Values{1.25, 46.25}));
  EXPECT_EQ(valuesOf(model, "y"), (Values{1, 46}));
}

TEST_F(SideFiles, BatchNormsAreFoldedUnlessTheFileKnowsThem) {
  const auto one = [](float value) { return Tensor::list<float>({value}); };
  const auto model = Sketch()
                         .constant("w", one(0.3F).reshaped({1, 1, 1, 1}))
                         .constant("gamma", one(6))
                         .constant("beta", one(1))
                         .constant("mean", one(0))
                         .constant("var", one(4))
                         .node("Conv", "conv", {"x", "w"}, {"sum"})
                         .node("BatchNormalization", "norm", {"sum", "gamma", "beta", "mean", "var"}, {"y"})
                         .model();
  const auto file = [](const std::string& more) {
    return R"({"version": "2.0.0", "encodings": [{"name": "w", "output_dtype": "int8", "y_scale": 0.25},
               {"name": "sum", "output_dtype": "int8", "y_scale": 0.5})" +
           more + "]}";
  };
  EXPECT_EQ(valuesOf(applied(file(""), model), "y"), (Values{1.5, 0, 2.5, 41}));
  EXPECT_EQ(valuesOf(applied(file(R"(, {"name": "y", "output_dtype": "int8", "y_scale": 0.5})"), model), "y"),
            (Values{1, 1, 2.5, 31}));
}

TEST_F(SideFiles, SaysWhatItCouldNotPlace) {
  const ModelPtr model =
      applied(R"({"activation_encodings": {"x": [{"min": -1, "max": 1}], "gone": [{"min": 0, "max": 1}],
                                     "y": [{"bitwidth": 16}]}})");
  EXPECT_EQ(model->file->unplacedNames,
            (std::vector<std::string>{"y (it has a width, but no range)", "gone"}));
  EXPECT_TRUE(notes(model, "stay float here"));
  const auto refuses = [&](const std::string& content, const std::string& message) {
    return failsWith(
        [&] { applySideFile(*product(), scratch_.write(fmt::format("{}.encodings", ++files_), content)); },
        message);
  };
  EXPECT_TRUE(
      refuses("TRT-7000-MinMax\nx: 3e800000\na: 1\nb: 1\nc: 1\nd: 1\n", "belongs to another model: a, b"));
  EXPECT_TRUE(refuses("TRT-7000-MinMax\nx: 3e800000\ny = 4\n", "line 3"));
  EXPECT_TRUE(refuses(kSameEncodings[1].substr(0, 90), "cut short"));
  EXPECT_TRUE(refuses(R"({"version": "1.0.0", "param_encodings": [{"name": "x", "bw": 8}]})",
                      "entry 'x': key 'scale' not found"));
  EXPECT_TRUE(
      refuses(R"({"version": "2.0.0", "encodings": [{"name": "fc.weight", "output_dtype": "int8", "axis": 0,
                          "y_scale": [1, 2, 3]}]})",
              "3 scales do not fit axis 0 of shape 2×4"));
  EXPECT_FALSE(isSideFile(scratch_.write("labels.txt", "cat.png 3\ndog.png 5\n")));
  EXPECT_FALSE(isSideFile(scratch_.write("config.json", R"({"size": [3, 224], "name": "net"})")));
}

TEST_F(SideFiles, WritesChangesBackInTheFilesOwnForm) {
  const Quantization coarse{Grid::ofBits(16, false), Tensor::scalar(0.5F), Tensor::scalar(1.0F)};
  for (const std::string& content : kSameEncodings) {
    const ModelPtr model = applied(content);
    const int input = quantizerOf(model, Quantized::Activation);
    const int weights = quantizerOf(model, Quantized::Weight);
    const ModelPtr changed = applied(sideFileWithChanges(*model, {{input, coarse}}));
    EXPECT_EQ(valuesOf(changed, "x_quantized"), (Values{0.5, -0.5, 1.5, 40})) << content;
    EXPECT_EQ(valuesOf(changed, "fc.weight_quantized"), kRoundedWeights);
    const std::string rewritten = sideFileWithChanges(
        *model, {{input, std::nullopt}, {weights, model->quantizers[weights].quantization}});
    EXPECT_EQ(valuesOf(applied(rewritten), "x_quantized"), Values());
    EXPECT_EQ(valuesOf(applied(rewritten), "fc.weight_quantized"), kRoundedWeights);
    EXPECT_EQ(rewritten.find("version") == std::string::npos, content.find("version") == std::string::npos);
  }
  const ModelPtr cache = applied("TRT-8601-EntropyCalibration2\nx: 3e800000\ny: 3f000000\n");
  const int input = quantizerOf(cache, Quantized::Activation);
  EXPECT_EQ(sideFileWithChanges(*cache, {{input, Quantization{.scale = Tensor::scalar(2.0F)}}}),
            "TRT-8601-EntropyCalibration2\nx: 40000000\ny: 3f000000\n");
  EXPECT_TRUE(failsWith([&] { sideFileWithChanges(*cache, {{input, coarse}}); }, "only one int8 scale"));
  EXPECT_TRUE(
      failsWith([&] { sideFileWithChanges(*cache, {{quantizerOf(cache, Quantized::Weight), coarse}}); },
                "chooses by itself"));
}

}  // namespace
}  // namespace ql::test
