#include <google/protobuf/text_format.h>
#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include "core/base/crew.h"
#include "core/base/native_path.h"
#include "core/base/text.h"
#include "core/formats/onnx/message_file.h"
#include "core/formats/onnx/onnx_reader.h"
#include "core/formats/onnx/tensor_file.h"
#include "core/formats/read_model.h"
#include "tests/support/support.h"

namespace ql {
namespace {

template <class Proto>
Proto parsed(const std::string& text) {
  Proto proto;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &proto)) << text;
  return proto;
}

onnx::ModelProto modelWith(const std::string& graph, const std::string& rest = "") {
  return parsed<onnx::ModelProto>("ir_version: 8 producer_name: 'tool' producer_version: '2' graph {" +
                                  graph + "} opset_import {domain: 'ai.onnx' version: 17}" + rest);
}

const std::string kAdd = R"(
  node {op_type: 'Add' input: ['x', 'w'] output: 'y'}
  input {name: 'x' type {tensor_type {elem_type: 1 shape {dim {dim_param: 'batch'} dim {dim_value: 2}}}}}
  output {name: 'y'})";
const std::string kWeights = "initializer {name: 'w' data_type: 1 dims: 2 float_data: [1, 2]}";

class OnnxReader : public testing::Test {
 protected:
  std::shared_ptr<const Model> read(const onnx::ModelProto& proto) {
    return readModel(scratch_.write("model.onnx", proto.SerializeAsString()));
  }
  testing::AssertionResult isRefused(const onnx::ModelProto& proto, const std::string& cause) {
    return test::failsWith([&] { read(proto); }, cause);
  }
  Tensor tensor(const std::string& text) {
    return readOnnxTensorFile(
        scratch_.write("input_0.pb", parsed<onnx::TensorProto>(text).SerializeAsString()));
  }
  static onnx::ModelProto external(const std::string& location, const std::string& offset = "1") {
    return modelWith(kAdd +
                     fmt::format("initializer {{name: 'w' data_type: 3 dims: 2 data_location: EXTERNAL "
                                 "external_data {{key: 'location' value: '{}'}} "
                                 "external_data {{key: 'offset' value: '{}'}}}}",
                                 location, offset));
  }
  static const Value& valueOf(const Model& model, const std::string& name) {
    return model.graph->values.at(model.graph->findValue(name));
  }

  test::Scratch scratch_;
};

TEST_F(OnnxReader, ParsesALargeModelInStretchesAsTheLibraryDoesInOne) {
  onnx::ModelProto proto = modelWith(kAdd + kWeights, "metadata_props {key: 'task' value: 'sum'}");
  for (int index = 0; index < 7; ++index) {
    onnx::TensorProto* weights = proto.mutable_graph()->add_initializer();
    weights->set_name(std::to_string(index));
    weights->set_raw_data(std::string(600'000, static_cast<char>(index)));
    proto.mutable_graph()->add_node()->set_doc_string(std::string(300'000, static_cast<char>('a' + index)));
  }
  const std::string plain = proto.SerializeAsString();
  proto.mutable_graph()->mutable_unknown_fields()->AddFixed32(99, 1);
  const std::string withUnknown = proto.SerializeAsString();
  // Two messages in a row are one, merged.
  std::vector<std::string> files{plain, withUnknown, withUnknown + plain};
  std::mt19937 random(1);
  for (int turn = 0; turn < 12; ++turn) {
    files.push_back(plain.substr(0, test::randomBetween(random, 1, std::ssize(plain) - 1)));
    const std::size_t start = plain.find(std::string(20, static_cast<char>(1 + turn % 6)));
    files.emplace_back(plain)[start - test::randomBetween(random, 1, 10)] ^= 0x45;
  }
  const Crew crew(3);
  for (const std::string& bytes : files) {
    onnx::ModelProto expected;
    onnx::ModelProto found;
    const bool valid = expected.ParseFromString(bytes);
    ASSERT_EQ(parseModelFile(scratch_.write("model.onnx", bytes), found), valid);
    EXPECT_TRUE(!valid || found.SerializeAsString() == expected.SerializeAsString());
  }
}

TEST_F(OnnxReader, ReadsWhatTheFileSays) {
  onnx::ModelProto proto = modelWith(kAdd + kWeights + "input {name: 'w'} value_info {name: 'removed'}",
                                     "metadata_props {key: 'task' value: 'sum'}");
  proto.mutable_graph()->mutable_node(0)->mutable_unknown_fields()->AddLengthDelimited(
      9, parsed<onnx::StringStringEntryProto>("key: 'namespace' value: 'head'").SerializeAsString());
  const auto model = read(proto);
  EXPECT_EQ(model->producer, "tool 2");
  EXPECT_EQ(model->opsets.at(""), 17);
  EXPECT_EQ(model->metadata.at("task"), "sum");
  EXPECT_EQ(model->fileBytes, proto.ByteSizeLong());
  EXPECT_EQ(model->graph->nodes.at(NodeId(0)).metadata.at("namespace"), "head");
  EXPECT_EQ(model->graph->inputs, std::vector{model->graph->findValue("x")});
  EXPECT_EQ(model->graph->findValue("removed"), kNone);
  EXPECT_EQ(formatShape(*valueOf(*model, "x").shape), "batch×2");
  EXPECT_EQ(valueOf(*model, "w").constant.toInts(), (Ints{1, 2}));
}

TEST_F(OnnxReader, ReadsEveryWayOfStoringValues) {
  EXPECT_EQ(tensor("data_type: 3 dims: 2 int32_data: [-3, 4]").toInts(), (Ints{-3, 4}));
  EXPECT_EQ(tensor("data_type: 22 dims: 3 int32_data: [0x7F, 0x08]").toInts(), (Ints{-1, 7, -8}));
  EXPECT_EQ(tensor(R"(data_type: 25 dims: 5 raw_data: '\xE4\x01')").toInts(), (Ints{0, 1, 2, 3, 1}));
  EXPECT_EQ(tensor("data_type: 10 int32_data: 0xC100").item(), -2.5);
  EXPECT_EQ(tensor("data_type: 12 uint64_data: 4000000000").item(), 4e9);
  EXPECT_EQ(tensor("data_type: 7 dims: [0, 3]").shape(), (Shape{0, 3}));
  EXPECT_TRUE(
      test::failsWith([&] { tensor("data_type: 1 dims: 1000000000000 float_data: 1"); }, "but has 4"));
}

TEST_F(OnnxReader, FillsInASparseInitializer) {
  const auto sparse = [](const std::string& indices) {
    return modelWith(kAdd +
                     "sparse_initializer {dims: [2, 2] values {name: 'w' data_type: 1 dims: 2 "
                     "float_data: [5, 6]} indices {data_type: 7 " +
                     indices + "}}");
  };
  for (const char* indices : {"dims: 2 int64_data: [1, 2]", "dims: [2, 2] int64_data: [0, 1, 1, 0]"})
    EXPECT_EQ(valueOf(*read(sparse(indices)), "w").constant.toInts(), (Ints{0, 5, 6, 0}));
  EXPECT_TRUE(isRefused(sparse("dims: 2 int64_data: [1, 4]"), "tensor 'w': index 4 is outside"));
}

TEST_F(OnnxReader, KeepsAModelWhoseStringsItCannotUse) {
  const auto model = read(modelWith(kAdd + "initializer {name: 'w' data_type: 8 string_data: 'cat'}"));
  EXPECT_EQ(valueOf(*model, "w").unusable, "strings are not supported");
}

TEST_F(OnnxReader, CallsAFileDamagedWhereverItIsCut) {
  const std::string whole = modelWith(kAdd + kWeights).SerializeAsString();
  for (std::size_t length = 3; length < whole.size(); ++length) {
    const Path path = scratch_.write("cut.onnx", whole.substr(0, length));
    EXPECT_TRUE(
        test::failsWith([&] { readModel(path); }, "cut.onnx: this ONNX model is damaged or half downloaded"))
        << length;
  }
}

TEST_F(OnnxReader, DoesNotClaimOtherProtocolBuffers) {
  const std::string tensorFile =
      parsed<onnx::TensorProto>("dims: 3 data_type: 2 raw_data: 'abc'").SerializeAsString();
  const std::string savedModel = "\x08\x01\x12\x02\x12\x01";
  for (const std::string& content :
       {tensorFile, savedModel, std::string("node { name: 'x' }"), std::string()})
    EXPECT_FALSE(isOnnxModel(scratch_.write("other.onnx", content)));
  EXPECT_FALSE(isOnnxModel(test::sourcePath("tests/fixtures/tensorflow/layers.pb")));
}

TEST_F(OnnxReader, NamesWhatIsWrongWithTheGraph) {
  EXPECT_TRUE(isRefused(modelWith(kAdd + "node {name: 'back' op_type: 'Relu' input: 'y' output: 'w'}"),
                        "has a cycle"));
  EXPECT_TRUE(isRefused(modelWith(kAdd), "tensor 'w' is used, but nothing defines it"));
}

TEST_F(OnnxReader, ReadsExternalDataBesideTheModel) {
  scratch_.write("poids é.bin", "\x01\x02\x03");
  for (const char* location : {"poids é.bin", "./poids é.bin", R"(.\\poids é.bin)"}) {
    const auto model = read(external(location));
    EXPECT_EQ(valueOf(*model, "w").constant.toInts(), (Ints{2, 3}));
    EXPECT_EQ(model->fileBytes, external(location).ByteSizeLong() + 3);
  }
}

TEST_F(OnnxReader, FollowsTheLinksOfAHubCache) {
#ifdef _WIN32
  GTEST_SKIP() << "MinGW cannot make a link.";
#endif
  const test::Scratch blobs;
  std::filesystem::create_symlink(nativePathOf(blobs.write("3fa9", "\x01\x02\x03")),
                                  nativePathOf(scratch_.path("weights.bin")));
  EXPECT_EQ(valueOf(*read(external("weights.bin")), "w").constant.toInts(), (Ints{2, 3}));
}

TEST_F(OnnxReader, NamesExternalDataThatIsMissingOrShort) {
  EXPECT_TRUE(
      isRefused(external("weights.bin"), "tensor 'w': the external data file 'weights.bin' is missing"));
  scratch_.write("weights.bin", "\x01\x02");
  EXPECT_TRUE(isRefused(external("weights.bin"), "'weights.bin': 2 bytes are expected at offset 1"));
  EXPECT_TRUE(isRefused(external("weights.bin", "-1"), "not a number of bytes"));
}

TEST_F(OnnxReader, RefusesALocationThatLeavesTheFolder) {
  const test::Scratch other;
  const Path absolute = other.write("weights.bin", "\x01\x02\x03");
  const std::string relative = pathFrom(
      std::filesystem::relative(nativePathOf(absolute), nativePathOf(folderOf(scratch_.path("model.onnx")))));
  for (const std::string& location : {absolute, relative, "inner/../" + relative,
                                      std::string(R"(..\\weights.bin)"), std::string("C:/weights.bin")})
    EXPECT_TRUE(isRefused(external(location), "is outside the model's folder")) << location;
}

TEST_F(OnnxReader, AllowsNestingUpToTheLimit) {
  const auto nested = [](int depth) {
    onnx::ModelProto proto = modelWith(kAdd + kWeights);
    onnx::GraphProto* graph = proto.mutable_graph();
    for (int level = 0; level < depth; ++level) {
      onnx::NodeProto* node = graph->add_node();
      *node = parsed<onnx::NodeProto>("op_type: 'If' input: 'x' attribute {name: 'then_branch' type: GRAPH}");
      graph = node->mutable_attribute(0)->mutable_g();
    }
    return proto;
  };
  EXPECT_EQ(read(nested(64))->graph->nodes.at(NodeId(1)).implicitInputs.size(), 1);
  for (const int depth : {65, 500}) EXPECT_TRUE(isRefused(nested(depth), "nested past the limit of 64"));
}

/// Function i calls function `next(i)`, `calls` times.
onnx::ModelProto withFunctions(int count, int calls, const std::function<int(int)>& next) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += fmt::format("functions {{domain: 'local' name: 'f{}'", i);
    for (int call = 0; call < calls; ++call)
      text += fmt::format(" node {{domain: 'local' op_type: 'f{}'}}", next(i));
    text += "}";
  }
  return modelWith(kAdd + kWeights, text);
}

TEST_F(OnnxReader, RefusesFunctionsWithoutEnd) {
  const auto following = [](int i) { return i + 1; };
  EXPECT_EQ(read(withFunctions(5, 2, following))->functions.size(), 5);
  EXPECT_TRUE(isRefused(withFunctions(3, 1, [](int i) { return (i + 1) % 3; }), "calls itself"));
  EXPECT_TRUE(isRefused(withFunctions(100, 1, following), "nested past the limit of 64"));
  EXPECT_TRUE(isRefused(withFunctions(40, 2, following), "past the limit of 1000000 nodes"));
}

}  // namespace
}  // namespace ql
