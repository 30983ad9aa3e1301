#include <onnx/defs/parser.h>
#include <tensorflow.pb.h>
#include <tflite_generated.h>
#include <nlohmann/json.hpp>

#include <set>

#include "core/formats/samples/array_file.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/tflite_json.h"

namespace ql::fuzz {
namespace {

using NameSet = std::set<std::string>;

template <class List, class Keep>
void keepOnly(List& list, Keep keep) {
  list.erase(std::stable_partition(list.begin(), list.end(), keep), list.end());
}

void addReads(const onnx::NodeProto& node, NameSet& needed) {
  needed.insert(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) addReads(inner, needed);
    for (const auto& output : attribute.g().output()) needed.insert(output.name());
  }
  needed.erase("");
}

/// The model with only `last` and what it needs.
std::string onnxPartUpTo(const onnx::NodeProto& last, onnx::ModelProto model) {
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.clear_output();
  graph.clear_value_info();
  model.clear_metadata_props();
  NameSet needed(last.output().begin(), last.output().end());
  needed.erase("");
  for (const std::string& name : needed) graph.add_output()->set_name(name);
  const auto isNeeded = [&](const onnx::NodeProto& node) {
    return std::ranges::any_of(node.output(), [&](const std::string& name) { return needed.contains(name); });
  };
  for (int index = graph.node_size(); index-- > 0;) {
    if (isNeeded(graph.node(index))) addReads(graph.node(index), needed);
  }
  const auto isRead = [&](const auto& tensor) { return needed.contains(tensor.name()); };
  keepOnly(*graph.mutable_node(), isNeeded);
  keepOnly(*graph.mutable_initializer(), isRead);
  keepOnly(*graph.mutable_input(), isRead);
  return model.SerializeAsString();
}

/// One model for each node whose results nothing reads.
void addOnnxParts(const std::string& file, std::vector<Case>& seeds) {
  onnx::ModelProto model;
  model.ParseFromString(file);
  NameSet read;
  for (const onnx::NodeProto& node : model.graph().node()) addReads(node, read);
  for (const onnx::NodeProto& node : model.graph().node()) {
    if (std::ranges::none_of(node.output(), [&](const std::string& name) { return read.contains(name); }))
      seeds.push_back({{"model.onnx", onnxPartUpTo(node, model)}});
  }
}

std::string nodeNamedBy(const std::string& input) {
  const std::size_t start = input.starts_with('^') ? 1 : 0;
  return input.substr(start, input.find(':') - start);
}

/// The fixtures slice and reshape a batch of two, and generated inputs would have one.
void useRecordedBatch(tf::NodeDef& node) {
  for (auto& attribute : *node.mutable_attr()) {
    const tf::TensorShape& shape = attribute.value().shape();
    if (node.op() == "Placeholder" && shape.dim_size() > 1 && shape.dim(0).size() < 0)
      attribute.mutable_value()->mutable_shape()->mutable_dim(0)->set_size(2);
  }
}

void addTensorFlowParts(const std::string& file, std::vector<Case>& seeds) {
  tf::GraphDef graph;
  graph.ParseFromString(file);
  for (tf::NodeDef& node : *graph.mutable_node()) useRecordedBatch(node);
  NameSet read;
  for (const tf::NodeDef& node : graph.node())
    std::ranges::transform(node.input(), std::inserter(read, read.end()), nodeNamedBy);
  for (const tf::NodeDef& last : graph.node()) {
    if (read.contains(last.name())) continue;
    NameSet needed{last.name()};
    for (int index = graph.node_size(); index-- > 0;) {
      if (needed.contains(graph.node(index).name()))
        std::ranges::transform(graph.node(index).input(), std::inserter(needed, needed.end()), nodeNamedBy);
    }
    tf::GraphDef part;
    for (const tf::NodeDef& node : graph.node()) {
      if (needed.contains(node.name())) *part.add_node() = node;
    }
    seeds.push_back({{"model.pb", part.SerializeAsString()}});
  }
}

/// The mutator refits only raw data to a new shape or type.
void makeRaw(onnx::TensorProto& tensor) {
  const auto move = [&](auto& values) {
    if (values.empty()) return;
    tensor.set_raw_data(values.data(), values.size() * sizeof(values[0]));
    values.Clear();
  };
  move(*tensor.mutable_float_data());
  move(*tensor.mutable_int64_data());
  if (tensor.data_type() == onnx::TensorProto::INT32) move(*tensor.mutable_int32_data());
  if (tensor.int32_data().empty()) return;
  tensor.set_raw_data(std::string(tensor.int32_data().begin(), tensor.int32_data().end()));
  tensor.clear_int32_data();
}

/// A recorded case lists the interpreter's inputs and results last, as constants that nothing reads.
std::string withoutRecordings(const std::string& text) {
  nlohmann::json model = nlohmann::json::parse(text);
  nlohmann::json& tensors = model["subgraphs"][0]["tensors"];
  const auto isRecording = [](const std::string& name) {
    return name.starts_with("given ") || name.starts_with("expected ") || name == "slack";
  };
  for (; isRecording(tensors.back()["name"]); tensors.erase(tensors.size() - 1)) {
    if (tensors.back()["buffer"] == model["buffers"].size() - 1)
      model["buffers"].erase(model["buffers"].size() - 1);
  }
  return model.dump();
}

}  // namespace

std::string onnxFromText(const std::string& text) {
  onnx::ModelProto model;
  if (const auto status = onnx::OnnxParser::Parse(model, text.c_str()); !status.IsOK())
    throw std::logic_error(status.ErrorMessage());
  for (onnx::TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) makeRaw(tensor);
  return model.SerializeAsString();
}

std::vector<Case> onnxSeeds() {
  std::vector<Case> seeds;
  for (const std::string& file : filesIn("tests/fixtures/onnx", ".onnx"))
    addOnnxParts(contentOf(file), seeds);
  addOnnxParts(onnxFromText(contentOf("tests/fuzz/seeds/operators.onnxtxt")), seeds);
  return seeds;
}

std::vector<Case> tfLiteSeeds() {
  constexpr std::size_t kOneInBinary = 8;
  const auto arrays = readNpz(test::sourcePath("tests/core/lowering/tflite/reference_cases.npz"));
  const char* next = reinterpret_cast<const char*>(arrays.at(0).tensor.bytes());
  std::vector<Case> seeds;
  NameSet kinds;
  for (const std::int64_t length : arrays.at(1).tensor.toInts()) {
    const std::string flatbuffer(next, length);
    next += length;
    // Each is described as "OPERATOR kind seed".
    const std::string description = tflite::file::GetModel(flatbuffer.data())->description()->str();
    if (!kinds.insert(description.substr(0, description.rfind(' '))).second) continue;
    const std::string json = withoutRecordings(tfLiteToJson(flatbuffer));
    seeds.push_back({{"model.tflite.json", json}});
    if (kinds.size() % kOneInBinary == 0) seeds.push_back({{"model.tflite", tfLiteFromJson(json)}});
  }
  for (const std::string& file : filesIn("tests/fuzz/seeds", ".tflite.json"))
    seeds.push_back({{"weights.bin", std::string(16, '\1')}, {"model.tflite.json", contentOf(file)}});
  return seeds;
}

std::vector<Case> tensorFlowSeeds() {
  constexpr std::size_t kOneInText = 16;
  const std::string folder = "tests/fixtures/tensorflow/";
  std::vector<Case> seeds;
  for (const std::string& file : filesIn(folder, ".pb")) addTensorFlowParts(contentOf(file), seeds);
  for (std::size_t index = 0, count = seeds.size(); index < count; index += kOneInText) {
    tf::GraphDef graph;
    graph.ParseFromString(seeds[index][0].content);
    graph.DiscardUnknownFields();
    seeds.push_back({{"model.pbtxt", graph.ShortDebugString()}});
  }
  for (const std::string ending : {".pbtxt", ".meta"}) {
    seeds.push_back(bundleFiles(folder + "unfrozen/model.ckpt", "checkpoint"));
    seeds.back().push_back({"model" + ending, contentOf(filesIn(folder + "unfrozen", ending).at(0))});
  }
  seeds.push_back(bundleFiles(folder + "saved_model/variables/variables", "model/variables/variables"));
  seeds.back().push_back({"model/saved_model.pb", contentOf(folder + "saved_model/saved_model.pb")});
  return seeds;
}

std::vector<Case> quantizedPairs() {
  std::vector<Case> seeds;
  for (const std::string& file : filesIn("tests/fuzz/seeds", "_quantized.onnxtxt")) {
    const std::string reference = file.substr(0, file.rfind('_')) + ".onnxtxt";
    seeds.push_back({{"reference.onnx", onnxFromText(contentOf(reference))},
                     {"model.onnx", onnxFromText(contentOf(file))}});
  }
  return seeds;
}

std::vector<Case> pairSeeds() {
  constexpr std::size_t kOneAgainstItself = 6;
  std::vector<Case> seeds = quantizedPairs();
  for (const std::vector<Case>& models : {onnxSeeds(), tfLiteSeeds(), tensorFlowSeeds()}) {
    for (std::size_t index = 0; index < models.size(); index += kOneAgainstItself) {
      const File& model = models[index][0];
      if (models[index].size() == 1) seeds.push_back({{"reference " + model.name, model.content}, model});
    }
  }
  return seeds;
}

}  // namespace ql::fuzz
