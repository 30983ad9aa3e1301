#include <set>

#include "core/analysis/names/name_origins.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"

namespace ql {
namespace {

using test::Sketch;
using Strings = std::vector<std::string>;

// As the TensorFlow Lite converter writes them: the bias has the plain name, the result a further "1".
const std::string kFirst =
    "model/activation/Relu;model/batch_normalization/FusedBatchNormV3;model/conv2d/BiasAdd/ReadVariableOp/"
    "resource;"
    "model/conv2d/BiasAdd;model/conv2d_2/Conv2D;model/conv2d/Conv2D";
const std::string kSecond =
    "model/batch_normalization_3/FusedBatchNormV3;model/conv2d_2/BiasAdd;model/conv2d_2/Conv2D";

/// Names need no plan, and these sketches could not run.
ModelPtr named(Sketch& sketch) {
  const auto file = sketch.model();
  return std::make_shared<const OpenModel>(OpenModel{.file = file, .names = ReadableNames(*file)});
}

ModelPtr tfLiteModel() {
  Sketch sketch(Format::TfLite);
  sketch.constant("model/conv2d/Conv2D").constant(kFirst).constant("tfl.pseudo_qconst3");
  sketch.node("CONV_2D", "", {"input", "model/conv2d/Conv2D", kFirst}, {kFirst + "1"});
  sketch.node("CONV_2D", "", {kFirst + "1", "tfl.pseudo_qconst3"}, {kSecond});
  return named(sketch.node("SOFTMAX", "", {kSecond}, {"Identity"}));
}

ModelPtr tf2onnxModel() {
  const std::string t = kFirst + "1";
  Sketch sketch;
  sketch.constant(kFirst).constant("const_fold_opt__9").constant("scale__3").constant("zero_point__4");
  sketch.node("Transpose", t + "_prequant__73", {"input"}, {t + "_prequant__73:0"});
  sketch.node("Conv", t + "_prequant", {t + "_prequant__73:0", "const_fold_opt__9", kFirst},
              {t + "_prequant"});
  sketch.node("Relu", "Relu__5", {t + "_prequant"}, {"Relu__5:0"});
  sketch.node("QuantizeLinear", t + "_quantize", {"Relu__5:0", "scale__3", "zero_point__4"}, {t});
  return named(sketch.node("Conv", kSecond + "_prequant", {t}, {"out"}));
}

Strings nodeNames(const OpenModel& model) {
  Strings names;
  for (const NodeId node : model.graph().nodes.ids()) names.push_back(model.names.ofNode(node));
  return names;
}

std::string valueName(const OpenModel& model, const std::string& name) {
  return model.names.ofValue(model.graph().findValue(name));
}

Strings originsOf(const NodeOrigins& node, Origin::Kind kind) {
  Strings names;
  for (const Origin& origin : node.origins) {
    if (origin.kind == kind) names.push_back(origin.name);
  }
  return names;
}

Strings marksOf(const NodeOrigins& node) {
  Strings marks;
  for (const NameMark& mark : node.marks) marks.push_back(mark.text + " by " + mark.tool);
  return marks;
}

TEST(ReadableNames, NameATfLiteLayerAfterItsOwnConvolution) {
  const ModelPtr model = tfLiteModel();
  EXPECT_EQ(nodeNames(*model), (Strings{"conv2d/Conv2D", "conv2d_2/Conv2D", "Identity"}));
  EXPECT_EQ(valueName(*model, kFirst + "1"), "conv2d/Conv2D");
  EXPECT_EQ(valueName(*model, kFirst), "conv2d/bias");
  EXPECT_EQ(valueName(*model, "model/conv2d/Conv2D"), "conv2d/weights");
  EXPECT_EQ(valueName(*model, "tfl.pseudo_qconst3"), "conv2d_2/weights");
}

TEST(ReadableNames, FindTheOwnConvolutionWithoutABias) {
  Sketch sketch(Format::TfLite);
  sketch.node("CONV_2D", "", {"x"}, {"m/bn/FusedBatchNormV3;m/a/Conv2D;m/c/Conv2D"});
  sketch.node("CONV_2D", "", {"x"}, {"m/bn_1/FusedBatchNormV3;m/c/Conv2D;m/b/Conv2D"});
  sketch.node("CONV_2D", "", {"x"}, {"m/bn_2/FusedBatchNormV3;m/c/Conv2D"});
  EXPECT_EQ(nodeNames(*named(sketch)), (Strings{"a/Conv2D", "b/Conv2D", "c/Conv2D"}));
}

TEST(ReadableNames, NameWhatTf2onnxAddedAfterItsLayer) {
  const ModelPtr model = tf2onnxModel();
  EXPECT_EQ(nodeNames(*model), (Strings{"conv2d/Transpose", "conv2d/Conv2D", "conv2d/Relu", "conv2d/Relu (Q)",
                                        "conv2d_2/Conv2D"}));
  EXPECT_EQ(valueName(*model, "Relu__5:0"), "conv2d/Relu");
  EXPECT_EQ(valueName(*model, "scale__3"), "conv2d/Relu (scale)");
  EXPECT_EQ(valueName(*model, "const_fold_opt__9"), "conv2d/weights");
}

TEST(ReadableNames, UseTheModulesOfBothPyTorchExporters) {
  Sketch sketch;
  sketch.constant("onnx::Conv_123");
  sketch.node("Conv", "/blocks/blocks.0/conv/Conv", {"x", "onnx::Conv_123"},
              {"/blocks/blocks.0/conv/Conv_output_0"});
  sketch.node("MatMul", "node_MatMul_41", {"/blocks/blocks.0/conv/Conv_output_0"}, {"val_43"})
      .metadata("namespace", ": Net/layers.0: Block/layers.0.query: Linear/linear: aten.linear.default");
  const ModelPtr model = named(sketch.node("Relu", "/head/Relu", {"val_43"}, {"y"}));
  EXPECT_EQ(nodeNames(*model), (Strings{"blocks.0/conv/Conv", "layers.0.query/MatMul", "head/Relu"}));
  EXPECT_EQ(valueName(*model, "val_43"), "layers.0.query/MatMul");
  EXPECT_EQ(valueName(*model, "onnx::Conv_123"), "blocks.0/conv/weights");
}

TEST(ReadableNames, LeaveWordsAloneThatOnlyLookLikeMarks) {
  Sketch sketch;
  sketch.constant("layer_scale").node("Mul", "pre_quant", {"data_0", "layer_scale"}, {"y"});
  const ModelPtr model = named(sketch);
  EXPECT_EQ(model->names.ofNode(NodeId(0)), "pre_quant");
  EXPECT_EQ(valueName(*model, "layer_scale"), "layer_scale");
  EXPECT_TRUE(traceNames(model).nodes[NodeId(0)].marks.empty());
}

TEST(ReadableNames, AreShortUniqueAndNeverEmptyWhateverTheFileHolds) {
  const Strings pieces{"a",
                       "/",
                       ";",
                       "_",
                       "1",
                       "__2",
                       ":0",
                       "Conv2D",
                       "Relu",
                       "_quantized",
                       " #2",
                       "node_",
                       "é",
                       "/aquant",
                       "val_3",
                       "BiasAdd",
                       std::string(70, 'x')};
  const Strings ops{"Conv", "Relu", "Add", "DequantizeLinear"};
  std::mt19937 random(4);
  const auto someName = [&] {
    std::string name;
    for (auto count = random() % 6; count > 0; --count) name += pieces[random() % pieces.size()];
    return name;
  };
  for (int round = 0; round < 30; ++round) {
    Sketch sketch(kFormats[round % kFormats.size()].format);
    std::string last = "input";
    for (std::set<std::string> used{""}; used.size() < 60;) {
      const std::string output = someName();
      if (!used.insert(output).second) continue;
      sketch.node(ops[random() % ops.size()], someName(), {last}, {output});
      last = output;
    }
    const ModelPtr model = named(sketch);
    Strings values;
    for (const Value& value : model->graph().values) values.push_back(valueName(*model, value.name));
    for (const Strings& names : {nodeNames(*model), values}) {
      EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size());
      for (const std::string& name : names) EXPECT_TRUE(!name.empty() && name.size() < 120) << name;
    }
    EXPECT_EQ(findOriginalName(traceNames(model, model), "").nodes.size(), model->graph().nodes.size());
  }
}

TEST(NameOrigins, ListFusedOperatorsInOrderAndSetTheStrayOneApart) {
  const NodeOrigins conv = traceNames(tfLiteModel()).nodes[NodeId(0)];
  EXPECT_EQ(originsOf(conv, Origin::Kind::Operator),
            (Strings{"model/conv2d/Conv2D", "model/conv2d/BiasAdd",
                     "model/batch_normalization/FusedBatchNormV3", "model/activation/Relu"}));
  EXPECT_EQ(conv.fusion, "Conv2D + BiasAdd + BatchNorm + Relu");
  EXPECT_EQ(originsOf(conv, Origin::Kind::Foreign), Strings{"model/conv2d_2/Conv2D"});
  EXPECT_EQ(conv.origins.back().elsewhere, NodeId(1));
  EXPECT_EQ(marksOf(conv), (Strings{"; by TensorFlow Lite converter", "1 by TensorFlow Lite converter"}));
}

TEST(NameOrigins, KnowThatTf2onnxSplitsTheActivationOff) {
  const NameOrigins names = traceNames(tf2onnxModel());
  EXPECT_EQ(originsOf(names.nodes[NodeId(1)], Origin::Kind::SplitOff), Strings{"model/activation/Relu"});
  EXPECT_EQ(names.nodes[NodeId(1)].fusion, "Conv2D + BiasAdd + BatchNorm");
  EXPECT_EQ(findOriginalName(names, "activation").nodes.front(), NodeId(2));
  EXPECT_EQ(marksOf(names.nodes[NodeId(0)]).back(), "__73 by tf2onnx");
}

TEST(NameOrigins, LinkWhatOnnxRuntimeFoldedAndAbsorbedToTheReference) {
  Sketch reference;
  reference.constant("stem.1.bias").node("Conv", "/stem.0/Conv", {"x"}, {"a"});
  reference.node("BatchNormalization", "/stem.1/BatchNormalization", {"a", "stem.1.bias"}, {"b"});
  reference.node("Clip", "/stem.2/Clip", {"b"}, {"/stem.2/Clip_output_0"});
  Sketch quantized;
  quantized.constant("ConvBnFusion_BN_B_stem.1.bias_quantized");
  quantized.node("QLinearConv", "/stem.0/Conv_quant", {"x", "ConvBnFusion_BN_B_stem.1.bias_quantized"},
                 {"/stem.2/Clip_output_0_quantized"});
  const NameOrigins names = traceNames(named(quantized), named(reference));
  ASSERT_EQ(names.nodes[NodeId(0)].origins.size(), 3);
  for (int index = 0; index < 3; ++index)
    EXPECT_EQ(names.nodes[NodeId(0)].origins[index].referenceNode, NodeId(index));
  EXPECT_EQ(findOriginalName(names, "stem.1/BatchNorm").answer, "stem.1 was fused into stem.0/Conv.");
}

TEST(NameOrigins, ReadNamesThatAidgeRewrote) {
  Sketch sketch;
  sketch.node("Conv",
              "model_batch_normalization_3_FusedBatchNormV3;model_conv2d_2_BiasAdd;model_conv2d_2_Conv2D",
              {"x"}, {"a"});
  sketch.node("Round", "act_RoundQuant_1", {"a"}, {"b"});
  const NameOrigins names = traceNames(named(sketch), tfLiteModel());
  EXPECT_EQ(nodeNames(*names.model), (Strings{"model_conv2d_2/Conv2D", "act (round)"}));
  EXPECT_EQ(names.nodes[NodeId(0)].origins[0].referenceNode, NodeId(1));
  EXPECT_EQ(marksOf(names.nodes[NodeId(1)]).front(), "_RoundQuant by Aidge");
}

TEST(NameOrigins, ExplainVitisQuantizers) {
  Sketch sketch(Format::TensorFlow);
  const NameOrigins names =
      traceNames(named(sketch.node("FixNeuron", "relu/aquant", {"relu"}, {"relu/aquant"})));
  EXPECT_EQ(names.model->names.ofNode(NodeId(0)), "relu (aquant)");
  EXPECT_EQ(marksOf(names.nodes[NodeId(0)]), Strings{"/aquant by Vitis AI"});
}

TEST(NameSearch, SaysWhereAnOriginalNameWent) {
  const NameOrigins names = traceNames(tfLiteModel());
  EXPECT_EQ(findOriginalName(names, "Batch_Normalization_3").answer,
            "model/batch_normalization_3/FusedBatchNormV3 was fused into conv2d_2/Conv2D.");
  EXPECT_EQ(findOriginalName(names, "conv2d_2").nodes, (std::vector{NodeId(1), NodeId(0)}));
  EXPECT_EQ(findOriginalName(names, "batch_normalization").nodes, (std::vector{NodeId(0), NodeId(1)}));
  EXPECT_EQ(findOriginalName(names, "dense").answer, "No name holds “dense”.");
}

}  // namespace
}  // namespace ql
