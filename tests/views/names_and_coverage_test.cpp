#include <QClipboard>
#include <QComboBox>
#include <QLineEdit>
#include <QTabBar>
#include <QTest>

#include "tests/support/sketch.h"
#include "tests/views/driver/driver.h"
#include "views/graph/graph_view.h"
#include "views/widgets/parts.h"
#include "views/widgets/table_view.h"

namespace ql::test {
namespace {

const std::string kFused = "m/act/Relu;m/bn_3/FusedBatchNormV3;m/conv/BiasAdd;m/other/Conv2D;m/conv/Conv2D";

ModelPtr chainOf(const std::vector<std::string>& names) {
  Sketch sketch;
  std::string last = "x";
  sketch.declare(last, DType::Float32, {1, 4});
  for (const std::string& name : names) sketch.node("Tanh", name, {std::exchange(last, name)}, {name});
  return sketch.open();
}

QByteArray targetThatRequires(const QByteArray& condition) {
  return "{\"quantlens_target\": 1, \"name\": \"mine\", \"source\": \"\", \"version\": \"1\", \"formats\": "
         "[\"onnx\"],"
         "\"operators\": [\"Conv\"], \"rules\": [{\"rule\": \"<b>Narrow</b>\", \"require\": \"" +
         condition + "\"}]}";
}

class NamesAndCoverageTest : public QObject {
  Q_OBJECT

 private slots:
  void namesListsTheLayersOfADroppedModel() {
    const Driver driver;
    driver.drop({"quantized.onnx"});
    QVERIFY(driver.settle() && driver.showPage("Names") && driver.settle());
    auto* table = driver.find<TableView>("nameTable");
    const int layers = table->model()->rowCount();
    QVERIFY(layers > 1);
    clickCell(table, 1);
    const NodeId picked = driver.workspace().selection.place().node;
    QCOMPARE(cellText(table, 1, "Node"), qs(driver.documents().model(Side::Quantized)->names.ofNode(picked)));
    QVERIFY(driver.click("Quantizers and constants too") && driver.settle());
    QVERIFY(table->model()->rowCount() > layers);
  }

  void namesFindsWhereANameWentAndLinksToTheReference() {
    const Driver driver;
    driver.documents().setModels({chainOf({"m/conv/Conv2D"}), chainOf({"m/other/Conv2D", kFused})});
    QVERIFY(driver.settle() && driver.showPage("Names"));
    driver.press(QKeySequence::Find);
    QCOMPARE(driver.window().focusWidget(), driver.find("Where did an original name go?"));
    QTest::keyClicks(driver.window().focusWidget(), "bn_3");
    QVERIFY(driver.settle());
    QCOMPARE(driver.find<Banner>("nameAnswer")->message(),
             "m/bn_3/FusedBatchNormV3 was fused into conv/Conv2D.");
    QCOMPARE(cellText(driver.find<TableView>("nameTable"), 0, "Fuses"),
             "Conv2D + BiasAdd + BatchNorm + Relu");
    QTRY_VERIFY(driver.visibleText(driver.find("nameDetails")).contains("Not part of this layer"));
    QVERIFY(driver.click("Copy the full name"));
    QCOMPARE(QGuiApplication::clipboard()->text(), qs(kFused));
    QVERIFY(driver.click("In the reference"));
    QVERIFY(driver.workspace().selection.place().side == Side::Reference);
    QCOMPARE(driver.workspace().selection.place().node, NodeId(0));
  }

  void coverageGoesFromADroppedFileToItsBlockers() {
    const Driver driver;
    driver.drop({"quantized.onnx"});
    QVERIFY(driver.settle() && driver.showPage("Coverage") && driver.settle());
    QTRY_VERIFY(driver.find<QComboBox>("Target")->currentText().startsWith("ONNX Runtime"));
    QCOMPARE(driver.find<TableView>("Targets")->model()->rowCount(), 8);
    QTest::keyClicks(driver.find<QComboBox>("Target"), "Ai");
    QVERIFY(driver.settle());
    QTRY_VERIFY(driver.visibleText().contains("Aidge (C++ export) does not support"));
    auto* blockers = driver.find<TableView>("Blockers");
    QCOMPARE(cellText(blockers, 1, "Operator"), "DequantizeLinear");
    clickCell(blockers, 1);
    QTRY_VERIFY(driver.visibleText().contains("Way out: Import the float model"));
    const NodeId node = driver.workspace().selection.place().node;
    const GraphView* graph = driver.find<GraphView>("partitionGraph");
    const layout::Overlay& overlay = graph->sheet()->overlay;
    QVERIFY(qs(overlay.mark(overlay.ofNode[node])->text).endsWith("✕"));
    QCOMPARE(graph->hitOf(graph->highlights().current).node, node);
    auto* lists = driver.find<QTabBar>("List");
    QTest::mouseClick(lists, Qt::LeftButton, {}, lists->tabRect(1).center());
    QCOMPARE(cellText(driver.find<TableView>("Operators"), 0, "Operator"), "DequantizeLinear");
    QVERIFY(!driver.window().grab().isNull());
  }

  void anyTableOfTheReportCanBeExported() {
    const Driver driver;
    QVERIFY(driver.openExample());
    QVERIFY(driver.choose({"File", "Export", "Other CSV tables", "quantizers…"}));
    QVERIFY(driver.answerFileDialog("list.csv") && driver.settle());
    QCOMPARE(driver.read("list.csv").count('\n'),
             std::ssize(driver.documents().model(Side::Quantized)->quantizers) + 1);
    QVERIFY(driver.read("list.csv").contains("\"stored\""));
  }

  void coverageTakesAUsersTargetAndNamesItsMistake() {
    const Driver driver;
    driver.drop({"float.onnx"});
    QVERIFY(driver.settle() && driver.showPage("Coverage") && driver.settle());
    driver.write("mine.json", targetThatRequires("kernal < 1"));
    QVERIFY(driver.click("Open a target file…") && driver.answerFileDialog("mine.json") && driver.settle());
    QVERIFY(driver.find<Banner>("targetProblem")->message().contains("rule 1: \"require\": column 1"));
    driver.write("mine.json", targetThatRequires("kernel < 1"));
    QVERIFY(driver.click("Open a target file…") && driver.answerFileDialog("mine.json") && driver.settle());
    QCOMPARE(driver.find<QComboBox>("Target")->currentText(), "mine");
    QCOMPARE(cellText(driver.find<TableView>("Blockers"), 0, "Rule"), "<b>Narrow</b>");
    QVERIFY(!driver.find<Banner>("targetProblem"));
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::NamesAndCoverageTest)
#include "names_and_coverage_test.moc"
