#include <flatbuffers/flexbuffers.h>
#include <flatbuffers/idl.h>
#include <fmt/ranges.h>
#include <numbers>

#include <fstream>

#include "core/base/native_path.h"
#include "core/formats/read_model.h"
#include "core/formats/samples/array_file.h"
#include "core/graph/choices.h"
#include "core/lowering/lower_model.h"
#include "core/runtime/execution.h"
#include "tests/support/support.h"

namespace ql {
namespace {

/// The parts of a model, in FlatBuffers' JSON. As it stands, y = Relu(x + [1, 2]).
struct Source {
  std::string codes = "{builtin_code: ADD}";
  std::string tensors =
      R"({name: "x", shape: [2]}, {name: "c", shape: [2], buffer: 1}, {name: "y", shape: [2]})";
  std::string operators =
      "{inputs: [0, 1], outputs: [2], options_type: Add, options: {fused_activation_function: RELU}}";
  std::string buffer = "{data: [0, 0, 128, 63, 0, 0, 0, 64]}";
  std::string outputs = "2";
  std::string otherSubgraphs;  ///< These two start with a comma.
  std::string otherFields;
  int version = 3;
  /// A change to the schema, for writing what ours cannot.
  std::pair<std::string, std::string> amendment;

  std::string compile() const {
    std::string schema(readFile(test::sourcePath("core/formats/tflite/tflite.fbs")).text());
    schema.replace(schema.find(amendment.first), amendment.first.size(), amendment.second);
    const std::string json = fmt::format(
        "{{version: {}, operator_codes: [{}], buffers: [{{}}, {}], "
        "subgraphs: [{{tensors: [{}], operators: [{}], inputs: [0], outputs: [{}]}}{}]{}}}",
        version, codes, buffer, tensors, operators, outputs, otherSubgraphs, otherFields);
    flatbuffers::Parser parser;
    EXPECT_TRUE(parser.Parse(schema.c_str()) && parser.Parse(json.c_str())) << parser.error_;
    return {reinterpret_cast<const char*>(parser.builder_.GetBufferPointer()), parser.builder_.GetSize()};
  }
};

class ReadTfLite : public testing::Test {
 protected:
  std::shared_ptr<const Model> read(const std::string& bytes) const {
    const Path path = scratch_.path("model.bin");
    // Overwriting in place makes the file system wait for the disk.
    std::filesystem::remove(nativePathOf(path));
    std::ofstream(path, std::ios::binary) << bytes;
    return readModel(path);
  }
  std::shared_ptr<const Model> read(const Source& source) const { return read(source.compile()); }

  static Tensor run(const Model& model) {
    return runPlan(*lowerModel(model), {Tensor::list<float>({-5, 5})}, slotsOf(model.graph->outputs)).at(0);
  }
  std::string refusalOf(const Source& source) const {
    const auto plan = lowerModel(*read(source));
    return plan->refusals().empty() ? "" : plan->refusals()[0].reason;
  }
  testing::AssertionResult isRejected(const Source& source, const std::string& fragment) const {
    return test::failsWith([&] { read(source); }, fragment);
  }

  test::Scratch scratch_;
};

TEST_F(ReadTfLite, IsRecognizedByContentAndGivesOptionsUnderTheirNames) {
  const auto model = read(Source{});
  EXPECT_EQ(model->format, Format::TfLite);
  const Node& node = model->graph->nodes.at(NodeId(0));
  EXPECT_EQ(node.op, "ADD");
  EXPECT_EQ(std::get<std::string>(node.attributes.at("fused_activation_function")), "RELU");
  EXPECT_EQ(std::get<std::int64_t>(node.attributes.at("pot_scale_int16")), 1);
  EXPECT_TRUE(test::isClose(run(*model), Tensor::list<float>({0, 7})));
}

TEST_F(ReadTfLite, NamesOldNewCustomAndUnknownOperators) {
  const std::map<std::string, std::string> names{
      {"{old_builtin_code: 18}", "MUL"},
      {"{builtin_code: 18}", "MUL"},
      {"{old_builtin_code: 127, builtin_code: 150}", "GELU"},
      {"{old_builtin_code: 127, builtin_code: 131}", "RFFT2D"},
      {"{old_builtin_code: 127, builtin_code: 9999}", "BUILTIN_9999"},
      {R"({old_builtin_code: 32, custom_code: "FlexErf"})", "FlexErf"}};
  for (const auto& [code, name] : names)
    EXPECT_EQ(read(Source{.codes = code})->graph->nodes.at(NodeId(0)).op, name);
}

TEST_F(ReadTfLite, FindsBuffersAfterTheFlatbuffer) {
  std::string bytes = Source{.buffer = "{offset: 1001, size: 8}"}.compile();
  bytes.resize(1001);
  EXPECT_TRUE(test::failsWith([&] { read(bytes); }, "tensor 'c': the file is cut short"));
  bytes.append("\0\0\x80\x3f\0\0\0\x40", 8);
  EXPECT_TRUE(test::isClose(run(*read(bytes)), Tensor::list<float>({0, 7})));
}

TEST_F(ReadTfLite, MakesNamesUniqueWithoutTakingOneThatTheFileUses) {
  const auto model =
      read(Source{.tensors = R"({name: "a"}, {name: "a", shape: [2], buffer: 1}, {}, {name: "a#1"})"});
  std::vector<std::string> names;
  for (const Value& value : model->graph->values) names.push_back(value.name);
  EXPECT_EQ(names, (std::vector<std::string>{"a", "a#1#1", "tensor#2", "a#1"}));
}

TEST_F(ReadTfLite, ReadsFreeDimensionsAndQuantization) {
  const auto model = read(Source{.tensors = R"(
      {shape: [1, 2], shape_signature: [-1, 2], quantization: {scale: [0.5], zero_point: [3]}},
      {shape: [2], type: INT32, buffer: 1, quantization: {scale: [1, 2], zero_point: [0, 0], quantized_dimension: 3}},
      {type: UINT8, quantization: {scale: [0.5], zero_point: [128]}})"});
  const auto& values = model->graph->values;
  EXPECT_EQ(formatShape(*values[ValueId(0)].shape), "?×2");
  EXPECT_FALSE(values[ValueId(0)].quantization) << "a float tensor has no codes";
  EXPECT_EQ(values[ValueId(1)].quantization->grid.axis, 0) << "a bias has only one axis";
  EXPECT_EQ(values[ValueId(2)].quantization->range(), std::pair(-64.0, 63.5));
}

TEST_F(ReadTfLite, WhatItCannotReadMakesTheNodeUnsupported) {
  EXPECT_EQ(refusalOf({}), "");
  EXPECT_EQ(refusalOf({.codes = R"({builtin_code: CUSTOM, custom_code: "ADD"})"}),
            "this custom operator is not supported");
  const std::string unknown = "attribute 'unknown_options' is not supported";
  const std::string withOptions = "{inputs: [0, 1], outputs: [2], options_type: Add, options: {%}}";
  const auto operatorWith = [&](const char* options) {
    return std::string(withOptions).replace(withOptions.find('%'), 1, options);
  };
  EXPECT_EQ(refusalOf({.operators = operatorWith("newer: 1"),
                       .amendment = {"bool = true;", "bool = true; newer: int;"}}),
            unknown);
  EXPECT_EQ(refusalOf({.operators = operatorWith("fused_activation_function: TANH")}),
            "the fused activation TANH is not supported");
  EXPECT_EQ(refusalOf({.operators =
                           "{inputs: [0, 1], outputs: [2], options_type: Gelu, options: {approximate: true}}",
                       .amendment = {"Gelu = 116", "Gelu = 200"}}),
            unknown);
  EXPECT_EQ(refusalOf({.tensors = R"({}, {name: "c", shape: [2], buffer: 1, sparsity: {}}, {})"}),
            "tensor 'c': sparse tensors are not supported");
  EXPECT_EQ(refusalOf({.tensors = R"({}, {name: "c", type: STRING, buffer: 1}, {})"}),
            "tensor 'c': type STRING is not supported");
}

TEST_F(ReadTfLite, AnUnknownOperatorCostsOnlyWhatFollowsIt) {
  const auto model =
      read(Source{.codes = R"({builtin_code: ADD}, {builtin_code: CUSTOM, custom_code: "Mine"})",
                  .tensors = R"({shape: [2]}, {shape: [2], buffer: 1}, {}, {name: "z"})",
                  .operators = "{inputs: [0, 1], outputs: [2]}, {opcode_index: 1, inputs: [2], outputs: [3]}",
                  .outputs = "3"});
  EXPECT_TRUE(test::isClose(runPlan(*lowerModel(*model), {Tensor::list<float>({0, 0})}, {ValueId(2)}).at(0),
                            Tensor::list<float>({1, 2})));
  EXPECT_TRUE(test::failsWith([&] { run(*model); }, "node 'z' (Mine)"));
}

TEST_F(ReadTfLite, NamesThePlaceAndCauseOfDamage) {
  EXPECT_TRUE(
      isRejected({.operators = "{inputs: [0, 7], outputs: [2]}"}, "operator 0: tensor 7 does not exist"));
  EXPECT_TRUE(isRejected({.operators = "{opcode_index: 4}"}, "operator 0: operator code 4 does not exist"));
  EXPECT_TRUE(isRejected({.operators = "{inputs: [2], outputs: [2]}"}, "cycle"));
  EXPECT_TRUE(isRejected({.operators = "{options_type: While, options: {body_subgraph: 0}}"},
                         "nested past the limit"));
  EXPECT_TRUE(isRejected({.operators = "{options_type: While, options: {body_subgraph: 5}}"},
                         "subgraph 5 does not exist"));
  EXPECT_TRUE(isRejected({.outputs = "-1"}, "tensor -1 does not exist"));
  EXPECT_TRUE(isRejected({.version = 4}, "version 4"));
  EXPECT_TRUE(isRejected({.buffer = "{data: [1, 2, 3]}"}, "tensor 'c'"));
  EXPECT_TRUE(isRejected({.buffer = "{offset: 18446744073709551615, size: 8}"}, "cut short"));
  const std::map<std::string, std::string> causes{
      {"buffer: 9", "buffer 9 does not exist"},
      {"shape: [-2]", "no tensor can have shape -2"},
      {"shape: [1000000, 1000], is_variable: true", "limit"},
      {"shape: [2, 2], type: INT8, quantization: {scale: [1, 2, 3]}", "3 scales do not fit axis 0"},
      {"shape: [2], type: INT8, quantization: {scale: [1, 2], zero_point: [0, 0, 0]}",
       "2 scales, but 3 zero points"}};
  for (const auto& [fields, cause] : causes)
    EXPECT_TRUE(isRejected({.tensors = "{}, {" + fields + "}, {}"}, cause));
}

TEST_F(ReadTfLite, AFileCutShortIsAnErrorThatNamesIt) {
  const std::string bytes = Source{}.compile();
  constexpr std::size_t kPadding = 4;
  for (std::size_t length = 0; length + kPadding < bytes.size(); ++length)
    EXPECT_TRUE(test::failsWith([&] { read(bytes.substr(0, length)); }, "model.bin")) << length;
}

/// Any exception but an Error, like a crash, fails the test.
TEST_F(ReadTfLite, DamagedModelsOfEveryOperatorRunOrGiveAnError) {
  const auto arrays = readNpz(test::sourcePath("tests/core/lowering/tflite/reference_cases.npz"));
  const char* next = reinterpret_cast<const char*>(arrays.at(0).tensor.bytes());
  std::mt19937 random(testing::UnitTest::GetInstance()->random_seed() * GTEST_FLAG_GET(shuffle));
  int ran = 0;
  int rejected = 0;
  for (const std::int64_t length : arrays.at(1).tensor.toInts()) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      std::string bytes(next, length);
      // Small changes to a word's low byte, so that sizes stay small and much of the damage passes
      // verification.
      for (int change = 0; change <= attempt; ++change)
        bytes[4 * test::randomBetween(random, 2, length / 4 - 1)] ^=
            static_cast<char>(1 << test::randomBetween(random, 0, 3));
      try {
        const auto model = read(bytes);
        Tensors inputs;
        for (const ValueId input : model->graph->inputs) {
          const ValueId given = model->graph->findValue("given " + model->graph->values[input].name);
          require(given != kNone && model->graph->values[given].constant, "the input is lost");
          inputs.push_back(model->graph->values[given].constant);
        }
        runPlan(*lowerModel(*model), inputs, slotsOf(model->graph->outputs));
        ++ran;
      } catch (const Error&) {
        ++rejected;
      }
    }
    next += length;
  }
  EXPECT_GT(ran, 100);
  EXPECT_GT(rejected, 100);
}

TEST_F(ReadTfLite, TakesTheServedSignatureUnlessAnotherIsChosen) {
  const auto model = read(
      Source{.codes = "{builtin_code: ADD}, {builtin_code: NEG}",
             .otherSubgraphs =
                 R"(, {tensors: [{name: "a", shape: [2]}, {name: "b", shape: [2]}], inputs: [0], outputs: [1],
                              operators: [{opcode_index: 1, inputs: [0], outputs: [1]}]})",
             .otherFields = R"(, signatures: [{key: "add"}, {key: "serving_default", subgraph_index: 1}])"});
  EXPECT_TRUE(identical(run(*model), Tensor::list<float>({5, -5})));
  EXPECT_EQ(model->notes.size(), 1);
  EXPECT_TRUE(identical(run(*readSignature(model, "add")), Tensor::list<float>({0, 7})));
  EXPECT_TRUE(test::failsWith([&] { readSignature(model, "train"); }, "add, serving_default"));
}

TEST_F(ReadTfLite, ReadsAVariableAsItWasInitializedAndThenAssigned) {
  const std::string handle = R"(options_type: VarHandle, options: {shared_name: "state"})";
  Source source{
      .codes =
          "{builtin_code: ADD}, {builtin_code: CALL_ONCE}, {builtin_code: VAR_HANDLE}, "
          "{builtin_code: READ_VARIABLE}, {builtin_code: ASSIGN_VARIABLE}",
      .tensors = R"({name: "x", shape: [2]}, {name: "h", type: RESOURCE}, {name: "y", shape: [2]},
                              {name: "old", shape: [2]}, {name: "sum", shape: [2]}, {name: "new", shape: [2]})",
      .operators = R"({opcode_index: 1, options_type: CallOnce, options: {init_subgraph: 1}},
                                {opcode_index: 2, outputs: [1], )" +
                   handle + R"(},
                                {opcode_index: 3, inputs: [1], outputs: [3]}, {inputs: [0, 3], outputs: [4]},
                                {opcode_index: 4, inputs: [1, 4]}, {opcode_index: 3, inputs: [1], outputs: [5]},
                                {inputs: [3, 5], outputs: [2]})",
      .otherSubgraphs = R"(, {tensors: [{name: "h", type: RESOURCE}, {name: "c", shape: [2], buffer: 1}],
                                        operators: [{opcode_index: 2, outputs: [0], )" +
                        handle + "}, {opcode_index: 4, inputs: [0, 1]}]}"};
  const auto model = read(source);
  EXPECT_TRUE(identical(run(*model), Tensor::list<float>({-3, 9})));
  EXPECT_TRUE(identical(run(*applyChoices({model}, {.outputs = {"new"}})[0]), Tensor::list<float>({-4, 7})));
  source.operators.erase(0, source.operators.find("}},") + 3);
  EXPECT_NE(refusalOf(source).find("before anything gives it a value"), std::string::npos);
}

/// y = DEQUANTIZE(w), where tensor 3 holds the float16 scales 1, 2, 0.5 and 4.
Source storedWeights(const std::string& weights, const std::string& bytes,
                     const std::string& scalesShape = "4") {
  return {.codes = "{builtin_code: DEQUANTIZE}",
          .tensors = fmt::format(R"({{name: "x", shape: [2]}}, {{name: "w", buffer: 1, {}}}, {{name: "y"}},
                                    {{name: "s", type: FLOAT16, shape: [{}], buffer: 2}})",
                                 weights, scalesShape),
          .operators = "{inputs: [1], outputs: [2]}",
          .buffer = "{data: [" + bytes + "]}, {data: [0, 60, 0, 64, 0, 56, 0, 68]}"};
}

TEST_F(ReadTfLite, DecodesNarrowTypesAndScalesThatAreTensors) {
  const auto values = [&](const Source& source) { return run(*read(source)).toDoubles(); };
  using Values = std::vector<double>;
  EXPECT_EQ(values(storedWeights("type: INT2, shape: [4], quantization: {scale: [3]}", "0xE4")),
            (Values{0, 3, -6, -3}));
  EXPECT_EQ(
      values(storedWeights("type: UINT4, shape: [2], quantization: {scale: [2], zero_point: [8]}", "0xF1")),
      (Values{-14, 14}));
  EXPECT_EQ(
      values(storedWeights("type: FLOAT8_E4M3FN, shape: [2], quantization: {scale: [2]}", "0x3C, 0xC0")),
      (Values{3, -4}));
  const auto detailed = [&](const std::string& shape, const std::string& kind, const std::string& fields) {
    return storedWeights(fmt::format("type: INT4, shape: [{}], quantization: {{details_type: {}, details: "
                                     "{{scales: 3, zero_points: -1, {}}}}}",
                                     shape, kind, fields),
                         "0x21, 0x43, 0xEF, 0xCD");
  };
  const Values inPairs{1, 2, 6, 8, -0.5, -1, -12, -16};
  EXPECT_EQ(values(detailed("2, 4", "Blockwise", "block_size: 2")), inPairs);
  EXPECT_EQ(values(detailed("2, 2, 2", "MultiAxis", "quantized_dimensions: [0, 1]")), inPairs);
  EXPECT_EQ(values(detailed("2, 4", "Blockwise", "block_shape: [2, 1]")),
            (Values{1, 4, 1.5, 16, -1, -4, -1.5, -16}));
  EXPECT_NE(refusalOf(detailed("2, 4", "Blockwise", "block_shape: [2, 2]")).find("several axes"),
            std::string::npos);
}

TEST_F(ReadTfLite, ReadsExternalWeightsOnlyFromItsOwnFolder) {
  scratch_.write("weights.bin", std::string("....\0\0\x80\x40\0\0\x80\x3F", 12));
  const auto stored = [](const std::string& name) {
    return Source{
        .tensors =
            R"({name: "x", shape: [2]}, {name: "c", shape: [2], external_buffer: 7}, {name: "y", shape: [2]})",
        .otherFields = ", external_groups: [{name: \"" + name +
                       "\"}], external_buffers: [{id: 7, offset: 4, length: 8}]"};
  };
  EXPECT_TRUE(identical(run(*read(stored("weights.bin"))), Tensor::list<float>({0, 6})));
  EXPECT_TRUE(isRejected(stored("../weights.bin"), "outside the model's folder"));
  EXPECT_TRUE(isRejected(stored("other.bin"), "'other.bin' is missing"));
}

TEST_F(ReadTfLite, RunsAiEdgeQuantizersOwnRotation) {
  flexbuffers::Builder options;
  options.Map([&] {
    options.Int("hadamard_size", 2);
    options.Vector("random_binary_vector", [&] {
      options.Int(1);
      options.Int(1);
    });
  });
  options.Finish();
  const auto model =
      read(Source{.codes = R"({builtin_code: CUSTOM, custom_code: "aeq.hadamard_rotation"})",
                  .operators = fmt::format("{{inputs: [0], outputs: [2], custom_options: [{}]}}",
                                           fmt::join(options.GetBuffer(), ", "))});
  EXPECT_TRUE(test::isClose(run(*model), Tensor::list<float>({0, -10 / std::numbers::sqrt2_v<float>})));
}

TEST_F(ReadTfLite, OpensACompiledOperatorWithScratchTensors) {
  Source source{
      .tensors = R"({name: "x", shape: [2]}, {name: "scratch", shape: [2]}, {name: "y", shape: [2]})",
      .operators = "{inputs: [0, 1], outputs: [2]}"};
  EXPECT_TRUE(isRejected(source, "nothing defines it"));
  source.codes = R"({builtin_code: CUSTOM, custom_code: "ethos-u"})";
  EXPECT_EQ(refusalOf(source), "this custom operator is not supported");
}

}  // namespace
}  // namespace ql
