#include "core/layout/metrics.h"
#include "core/layout/overlay.h"
#include "core/layout/scene.h"
#include "core/layout/search.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"
#include "tests/support/transformer.h"

namespace ql::layout {
namespace {

using test::Sketch;

// One line for each card: "Conv [W 4×3×1×1 int8] +Relu >int8".
std::string summaryOf(const Drawing& drawing) {
  std::vector<std::string> lines;
  for (const Card& card : drawing.cards) {
    std::string& line = lines.emplace_back(card.title);
    for (const Row& row : card.rows)
      line += " [" + row.label + " " + row.text + (row.badge ? " " + row.badge->text : "") + "]";
    for (const Segment& segment : card.segments) line += " +" + segment.op;
    for (const Badge& badge : card.badges) line += " >" + badge.text;
  }
  return join(lines, "\n");
}

ModelPtr floatBlock() {
  return Sketch()
      .declare("x", DType::Float32, {1, 3, 2, 2})
      .constant("w", Tensor::filled(DType::Float32, {4, 3, 1, 1}, 0.03))
      .node("Conv", "conv", {"x", "w"}, {"c"}, {{"strides", Ints{1, 1}}})
      .node("Relu", "relu", {"c"}, {"y"})
      .open();
}

ModelPtr quantizedBlock() {
  return Sketch()
      .declare("x", DType::Float32, {1, 3, 2, 2})
      .qdq("x")
      .quantizedWeights("w", {4, 3, 1, 1})
      .node("Conv", "conv", {"x_dq", "w"}, {"y"})
      .qdq("y", -128)
      .open();
}

TEST(Drawing, AQuantizedGraphLinesUpWithItsTwin) {
  EXPECT_EQ(summaryOf(drawModel(floatBlock(), Spelling::Folded)), "Input\nConv [W 4×3×1×1] +Relu\nOutput");
  const Drawing drawing = drawModel(quantizedBlock(), Spelling::Folded);
  EXPECT_EQ(summaryOf(drawing), "Input >int8\nConv [W 4×3×1×1 int8] >int8\nOutput");
  EXPECT_EQ(drawing.cardOfNode, (ById<NodeId, int>{0, 0, 1, 1, 1, 1}));
}

TEST(Drawing, AsWrittenHasEveryNode) {
  const Drawing drawing = drawModel(quantizedBlock(), Spelling::AsWritten);
  ASSERT_EQ(drawing.cards.size(), 8);
  for (const NodeId node : drawing.cardOfNode.ids())
    EXPECT_EQ(drawing.cards[drawing.cardOfNode[node]].node, node);
  EXPECT_EQ(drawing.edges.size(), 7);
}

TEST(Drawing, ARoundingForOneReaderStaysOnItsEdge) {
  const Drawing drawing =
      drawModel(Sketch().qdq("x").node("Add", "add", {"x", "x_dq"}, {"y"}).open(), Spelling::Folded);
  EXPECT_TRUE(drawing.cards[0].badges.empty());
  EXPECT_TRUE(drawing.edges[0].badges.empty());
  EXPECT_EQ(drawing.edges[1].badges.size(), 1);
}

TEST(Drawing, AResultThatOthersReadKeepsItsOwnCard) {
  Sketch sketch;
  sketch.node("MatMul", "", {"a", "b"}, {"c"})
      .node("Relu", "", {"c"}, {"r"})
      .node("Sub", "", {"c", "r"}, {"y"});
  EXPECT_EQ(summaryOf(drawModel(sketch.open(), Spelling::Folded)), "Input\nInput\nMatMul\nRelu\nSub\nOutput");
}

TEST(Drawing, ShowsWhatTfLiteAttachesAndFuses) {
  Sketch sketch(Format::TfLite);
  sketch.quantized("x", DType::Int8, {1, 4}, {0.1F}).quantized("y", DType::Int8, {1, 4}, {0.2F});
  sketch.node("ADD", "", {"x", "x"}, {"y"}, {{"fused_activation_function", std::string("RELU")}});
  EXPECT_EQ(summaryOf(drawModel(sketch.open(), Spelling::Folded)), "Input >int8\nADD +RELU >int8\nOutput");
}

TEST(Scopes, ComeFromNamesAndSkipWhatGroupsNothing) {
  const Drawing drawing = drawModel(test::openTransformer(2, false), Spelling::Folded);
  std::vector<std::string> paths;
  paths.reserve(drawing.scopes.size());
  for (const Scope& scope : drawing.scopes) paths.push_back(scope.path);
  EXPECT_EQ(join(paths, " "), "layer0 layer0/attention layer0/feed layer1 layer1/attention layer1/feed");
  EXPECT_EQ(drawing.scopes[2].name, "feed");
  EXPECT_EQ(drawing.scopes[2].cardCount, 4);
}

TEST(Scopes, LikeBlocksInARowShareOne) {
  Sketch sketch;
  std::string last = "x";
  for (int node = 0; node < 6 * 3; ++node) {
    const std::string name = fmt::format("/layers.{}/step{}", node / 3, node % 3);
    sketch.node("Sin", name, {last}, {name + "_out"});
    last = name + "_out";
  }
  const Drawing drawing = drawModel(sketch.open(), Spelling::Folded);
  ASSERT_EQ(drawing.scopes.size(), 7);
  EXPECT_EQ(drawing.scopes[0].name, "layers.0 … layers.5 (×6)");
  EXPECT_EQ(std::ranges::count(drawing.scopes, 0, &Scope::parent), 6);
}

TEST(Scopes, ComeFromPyTorchsModules) {
  Sketch sketch;
  sketch.node("Sin", "node_1", {"x"}, {"a"})
      .metadata("pkg.torch.onnx.name_scopes", "['', 'net', 'net.0', 'sin']");
  sketch.node("Cos", "node_2", {"a"}, {"b"})
      .metadata("pkg.torch.onnx.name_scopes", "['', 'net', 'net.0', 'cos']");
  sketch.node("Abs", "node_3", {"b"}, {"c"})
      .metadata("pkg.torch.onnx.name_scopes", "['', 'net', 'net.0', 'abs']");
  const Drawing drawing = drawModel(sketch.node("Exp", "node_4", {"c"}, {"y"}).open(), Spelling::Folded);
  ASSERT_EQ(drawing.scopes.size(), 1);
  EXPECT_EQ(drawing.scopes[0].name, "net/0");
}

TEST(Scene, OpensAsManyLevelsAsFitAndFramesOnlyTheirOwn) {
  const auto drawing = std::make_shared<Drawing>(drawModel(test::openTransformer(3, true), Spelling::Folded));
  constexpr int kEnds = 3;
  EXPECT_EQ(layOut(drawing, {.mostShown = 0}).items.size(), kEnds + 3);
  EXPECT_EQ(layOut(drawing, {.mostShown = 9}).items.size(), kEnds + 6);
  EXPECT_EQ(layOut(drawing, {.mostShown = 0, .chosen = {{"layer1", true}}}).items.size(), kEnds + 4);
  const Scene open = layOut(drawing, {});
  EXPECT_EQ(open.items.size(), drawing->cards.size());
  EXPECT_GE(open.frames.size(), 6);
  for (const Scene::Frame& frame : open.frames) {
    for (int item = 0; item < open.items.size(); ++item)
      EXPECT_EQ(frame.rect.intersects(open.items[item].rect),
                drawing->liesIn(open.scopeAround(item), frame.scope));
  }
}

TEST(Overlay, AGroupShowsItsWorstError) {
  Comparison comparison =
      *test::compareOnce({test::openTransformer(2, false), test::openTransformer(2, true)});
  for (LayerResult& layer : comparison.layers) layer.own = {.outcome = Outcome::Measured, .sqnrDb = 40};
  comparison.layers.front().own = {};
  comparison.layers.back().own.sqnrDb = 7;
  const Drawing drawing = drawModel(comparison.models.quantized, Spelling::Folded);
  const Overlay overlay = makeOverlay(drawing, ColorMode::OwnError, {&comparison, nullptr, Side::Quantized});
  std::vector<std::string> texts;
  texts.reserve(drawing.scopes.size());
  for (const int mark : overlay.worstOfScope) texts.push_back(overlay.marks.at(mark).text);
  EXPECT_EQ(join(texts, ", "), "40.0 dB, 40.0 dB, 40.0 dB, 7.0 dB, 40.0 dB, 7.0 dB");
}

TEST(Overlay, PrecisionNeedsNoComparison) {
  const Overlay overlay =
      makeOverlay(drawModel(quantizedBlock(), Spelling::Folded), ColorMode::Precision, {});
  EXPECT_EQ(overlay.marks.at(overlay.ofCard[1]).text, "W8 A8");
}

TEST(Difference, SumsUpWhatChanged) {
  const auto summary = [](ModelPtr reference, ModelPtr quantized) {
    return findDifference(*test::compareOnce({std::move(reference), std::move(quantized)})).summary;
  };
  EXPECT_EQ(summary(floatBlock(), floatBlock()), "No node was added, removed, fused or changed.");
  EXPECT_EQ(summary(floatBlock(), quantizedBlock()),
            "Added: 3 DequantizeLinear, 2 QuantizeLinear. Fused: 1 Relu.");
  EXPECT_EQ(summary(test::openTransformer(2, false), test::openTransformer(2, true)),
            "Only 8 DequantizeLinear, 8 QuantizeLinear nodes were added.");
}

TEST(Search, FindsNamesOperatorsAndAttributesInAnyCase) {
  const SearchIndex index(drawModel(floatBlock(), Spelling::Folded));
  for (const char* query : {"CONV", "relu", " strides=[1, conv "})
    EXPECT_EQ(index.find(query), std::vector{1}) << query;
  for (const char* query : {"", "conv pool"}) EXPECT_TRUE(index.find(query).empty()) << query;
}

TEST(Metrics, ElidingKeepsBothEndsAndWholeCharacters) {
  EXPECT_EQ(elideMiddle("short", Font::Body, 100), "short");
  EXPECT_EQ(elideMiddle("一二三四五六七八九十", Font::Body, 5.5 * infoOf(Font::Body).pixels), "一二…九十");
}

}  // namespace
}  // namespace ql::layout
