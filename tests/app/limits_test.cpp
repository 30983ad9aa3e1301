#include <fmt/format.h>
#include <onnx/onnx_pb.h>
#include <sys/resource.h>

#include <filesystem>

#include "core/base/limits.h"
#include "core/formats/samples/npy.h"
#include "tests/app/cli_call.h"
#include "tests/fuzz/seeds.h"

/// Each limit of docs/contributing/robustness.md, met by the real program while the system caps its memory
/// and time.
namespace ql {
namespace {

using namespace std::string_literals;
using fuzz::Case;
using fuzz::File;

void capResources() {
  // A sanitizer reserves terabytes of addresses, and is many times slower.
  const rlimit memory =
      QUANTLENS_SANITIZED ? rlimit{RLIM_INFINITY, RLIM_INFINITY} : rlimit{2UL << 30, 2UL << 30};
  const rlimit seconds = QUANTLENS_SANITIZED ? rlimit{600, 600} : rlimit{20, 20};
  if (setrlimit(RLIMIT_AS, &memory) != 0 || setrlimit(RLIMIT_CPU, &seconds) != 0) _exit(1);
}

/// An argument that starts with @ stands for the case's file of that role.
Answer callOn(const fuzz::CaseFolder& folder, std::vector<std::string> arguments) {
  for (std::string& argument : arguments) {
    if (argument.starts_with('@')) argument = folder.find(argument.substr(1));
  }
  return call(arguments, capResources);
}

testing::AssertionResult refuses(const Case& files, const std::vector<std::string>& arguments,
                                 std::string_view cause) {
  const Answer answer = callOn(fuzz::CaseFolder(files), arguments);
  if (answer.status == 2 && holds(answer.error, cause)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << answer.status << ": " << answer.error.substr(0, 1000);
}

testing::AssertionResult refusesModel(const File& model, std::string_view cause) {
  return refuses({model}, {"inspect", "@model"}, cause);
}

testing::AssertionResult refusesCheckpoint(const File& checkpoint, std::string_view cause) {
  return refuses({checkpoint}, {"checkpoint", "@checkpoint", "@checkpoint"}, cause);
}

testing::AssertionResult refusesRun(Case files, std::string_view cause,
                                    const std::vector<std::string>& options = {}) {
  files.push_back({"inputs.npy", encodeNpy(Tensor::list<float>({1}))});
  files.push_back({"output.npz", ""});
  std::vector<std::string> arguments{"run", "@model", "--inputs", "@inputs", "--output", "@output"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  return refuses(files, arguments, cause);
}

std::string repeated(std::string_view text, std::int64_t times) {
  std::string all;
  for (std::int64_t count = 0; count < times; ++count) all += text;
  return all;
}

/// `pattern` for 0, 1, ..., with {0} for that number and {1} for the next.
std::string chain(std::string_view pattern, std::int64_t links) {
  std::string all;
  for (std::int64_t link = 0; link < links; ++link) all += fmt::format(fmt::runtime(pattern), link, link + 1);
  return all;
}

File onnxModel(const std::string& body, const std::string& input = "float[1] x") {
  return {"model.onnx", fuzz::onnxFromText(R"(<ir_version: 8, opset_import: ["": 18]> g ()" + input +
                                           ") => (float[] y) " + body)};
}

File onnxFunctions(int depth, const std::string& calls) {
  const std::string function =
      R"(<domain: "local", opset_import: ["": 18]> f{0} (x) => (y) {{ )" + calls + " }}\n";
  return onnxModel("{ y = local.f0(x) }\n" + chain(function, depth));
}

File tensorFlowFunctions(int depth, const std::string& calls) {
  const std::string function = "function {{ signature {{ name: 'f{0}' }} " + calls + " }}\n";
  return {"model.pbtxt", "node { name: 'y' op: 'f0' } library { " + chain(function, depth) + " }"};
}

/// Each subgraph but the last has an IF whose branches are the next subgraph and `otherBranch`.
File tfLiteBranches(int depth, const std::string& otherBranch) {
  const std::string subgraph =
      "{{operators: [{{options_type: If, options: {{then_subgraph: {1}, else_subgraph: " + otherBranch +
      "}}}}]}},";
  return {"model.tflite.json", "{version: 3, operator_codes: [{builtin_code: IF}], subgraphs: [" +
                                   chain(subgraph, depth) + "{}]}"};
}

File pickled(const std::string& instructions) { return {"checkpoint.pt!a/data.pkl", instructions + "."}; }

File safetensors(std::uint64_t length, const std::string& index) {
  return {"checkpoint.safetensors", std::string(reinterpret_cast<const char*>(&length), 8) + index};
}

File npyClaiming(const std::string& name, const std::string& shape) {
  const std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (" + shape + ")}\n";
  return {name, "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header};
}

TEST(Limits, Nodes) {
  const char* cause = "the limit of 1000000 nodes";
  File listed = onnxModel("{ y = Neg(x) }");
  onnx::ModelProto more;
  for (std::int64_t count = 0; count < limits::kNodes; ++count) more.mutable_graph()->add_node();
  listed.content += more.SerializeAsString();
  EXPECT_TRUE(refusesModel(listed, cause));
  EXPECT_TRUE(refusesModel(onnxFunctions(40, "t = local.f{1}(x) y = local.f{1}(t)"), cause));
  EXPECT_TRUE(refusesModel(
      tensorFlowFunctions(40, "node_def {{ name: 'a' op: 'f{1}' }} node_def {{ name: 'b' op: 'f{1}' }}"),
      cause));
  EXPECT_TRUE(refusesModel(tfLiteBranches(40, "{1}"), cause));
}

TEST(Limits, Variables) {
  const char* cause = "the limit of 1000000 variables";
  const std::string tensor = "ctorch\n_rebuild_tensor\n)R";
  const std::string rest = repeated("2", limits::kCheckpointVariables);
  EXPECT_TRUE(refusesCheckpoint(pickled("(" + tensor + rest + "l"), cause));
  const File log{"log", chain("Key v{0} not found in checkpoint\n", limits::kCheckpointVariables + 1)};
  EXPECT_TRUE(refuses({log}, {"checkpoint", "@log"}, cause));
}

TEST(Limits, Nesting) {
  const char* cause = "nested past the limit of 64";
  const int depth = limits::kNesting + 1;
  const std::string branches =
      repeated("y = If<then_branch = g () => (float y) { ", depth) + "y = Neg(x)" + repeated(" }>(x)", depth);
  EXPECT_TRUE(refusesModel(onnxModel("{ " + branches + " }"), cause));
  EXPECT_TRUE(refusesModel(onnxFunctions(depth, "y = local.f{1}(x)"), cause));
  EXPECT_TRUE(refusesModel(tensorFlowFunctions(depth, "node_def {{ name: 'a' op: 'f{1}' }}"), cause));
  EXPECT_TRUE(refusesModel(tfLiteBranches(depth, std::to_string(depth)), cause));
  EXPECT_TRUE(refusesCheckpoint(pickled("]" + repeated("\x85", 100'000)), cause));
  EXPECT_TRUE(refuses({onnxModel("{ y = Neg(x) }"), {"target.json", repeated("[", 100'000)}},
                      {"coverage", "@model", "--target", "@target"}, "nested more than 64 deep"));
}

TEST(Limits, Rank) {
  const char* cause = "past the limit of 32";
  const std::string ones = repeated("1, ", limits::kRank) + "1";
  EXPECT_TRUE(refusesModel(onnxModel("{ y = Neg(x) }", "float[" + ones + "] x"), cause));
  EXPECT_TRUE(refusesRun({onnxModel("<int64[33] shape = {" + ones + "}> { y = Reshape(x, shape) }")}, cause));
  EXPECT_TRUE(refusesModel(
      {"model.tflite.json", "{version: 3, subgraphs: [{inputs: [0], tensors: [{shape: [" + ones + "]}]}]}"},
      cause));
  EXPECT_TRUE(
      refusesModel({"model.pbtxt", "node { name: 'x' op: 'Placeholder' attr { key: 'shape' value { shape { " +
                                       repeated("dim { size: 1 } ", limits::kRank + 1) + "} } } }"},
                   cause));
  EXPECT_TRUE(refusesRun({onnxModel("{ y = Neg(x) }"), npyClaiming("inputs wide.npy", ones)}, cause));
  const std::string index = R"({"w": {"dtype": "F32", "shape": [)" + ones + "]}}";
  EXPECT_TRUE(refusesCheckpoint(safetensors(index.size(), index), cause));
}

TEST(Limits, Trips) {
  const std::string endless =
      "<int64 most = {9223372036854775807}, bool always = {1}> "
      "{ y = Loop<body = g (int64 trip, bool go, float[1] a) => (bool go, float[1] a) {}>"
      "(most, always, x) }";
  EXPECT_TRUE(refusesRun({onnxModel(endless)}, "the limit of 1000000 trips"));
}

TEST(Limits, Memory) {
  const auto expanded = [](const std::string& shape) {
    return onnxModel("<int64[2] shape = {" + shape + "}> { y = Expand(x, shape) }");
  };
  EXPECT_TRUE(refusesRun({expanded("1000000, 10000000")}, "the memory limit"));
  EXPECT_TRUE(refusesRun({expanded("1000, 1000")}, "the memory limit of 1", {"--max-memory", "1M"}));
  // Holding no values does not make a tensor's other axes quick to walk.
  EXPECT_TRUE(refusesRun({expanded("10000000000000, 0")}, "the memory limit"));
  EXPECT_TRUE(refuses({onnxModel("{ y = Neg(x) }", "float[1, 1000000, 10000000] x")},
                      {"compare", "@model", "@model"}, "the memory limit"));
}

TEST(Limits, TheSystemsOwnCapIsNamedToo) {
  if (QUANTLENS_SANITIZED) GTEST_SKIP() << "there is no cap";
  EXPECT_TRUE(refusesRun({onnxModel("<int64[1] shape = {1000000000}> { y = Expand(x, shape) }")},
                         "the system has no memory", {"--max-memory", "100G"}));
}

TEST(Limits, MemoryOutsideTensorsIsNamedInWords) {
  if (QUANTLENS_SANITIZED) GTEST_SKIP() << "there is no cap";
  const test::Scratch scratch;
  // The file fits under the cap, and its text, at two bytes a character, does not.
  const Path labels = scratch.write("labels.txt", "1\n");
  std::filesystem::resize_file(labels, 700 << 20);
  const Path example = test::sourcePath("resources/example/");
  const Answer answer = call({"compare", example + "float.onnx", example + "quantized.onnx", "--inputs",
                              example + "inputs.npz", "--labels", labels},
                             capResources);
  EXPECT_EQ(answer.status, 2);
  EXPECT_TRUE(holds(answer.error, "out of memory")) << answer.error;
}

TEST(Limits, ExternalData) {
  for (const char* location :
       {"../weights.bin", "/weights.bin", "sub/../../weights.bin", "C:\\weights.bin"}) {
    const File model = onnxModel("<float[1] w = {1.0}> { y = Add(x, w) }");
    onnx::ModelProto proto;
    proto.ParseFromString(model.content);
    onnx::TensorProto& weights = *proto.mutable_graph()->mutable_initializer(0);
    weights.set_data_location(onnx::TensorProto::EXTERNAL);
    weights.add_external_data()->set_key("location");
    weights.mutable_external_data(0)->set_value(location);
    EXPECT_TRUE(refusesModel({model.name, proto.SerializeAsString()}, "outside the model's folder"));
  }
}

TEST(Limits, APickleIsData) {
  const test::Scratch scratch;
  const Path witness = scratch.path("made");
  EXPECT_TRUE(refusesCheckpoint(
      pickled("cos\nmkdir\nU"s + static_cast<char>(witness.size()) + witness + "\x85R"), "holds no tensors"));
  EXPECT_FALSE(std::filesystem::exists(witness));
}

TEST(Limits, PickledObjects) {
  EXPECT_TRUE(
      refusesCheckpoint(pickled(repeated("N", limits::kPickleObjects + 1)), "the limit of 8000000 objects"));
}

TEST(Limits, IndexOfACheckpoint) {
  EXPECT_TRUE(refusesCheckpoint(safetensors(limits::kCheckpointIndexBytes + 1, "{}"), "the limit of 100"));
}

TEST(Limits, Expansion) {
  const char* cause = "past the limit of 512";
  EXPECT_TRUE(refusesCheckpoint(pickled("]" + repeated("2\x86", 60)), cause));
  EXPECT_TRUE(
      refusesModel({"model.pbtxt",
                    "node { name: 'c' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT "
                    "tensor_shape { dim { size: 200000000 } } float_val: 1 } } } }"},
                   cause));
}

TEST(Limits, Samples) {
  const char* cause = "the limit of 10000000";
  const File model = onnxModel("{ y = Neg(x) }", "uint8[1] x");
  EXPECT_TRUE(refuses({model}, {"compare", "@model", "@model", "--samples", "10000001"}, cause));
  File inputs = npyClaiming("inputs.npy", "10000001,");
  inputs.content.append(limits::kSamples + 1, '\1');
  EXPECT_TRUE(refuses({model, inputs}, {"compare", "@model", "@model", "--inputs", "@inputs"}, cause));
}

}  // namespace
}  // namespace ql
