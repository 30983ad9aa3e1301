#include <QApplication>
#include <QClipboard>
#include <QFileDialog>
#include <QHeaderView>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLineEdit>
#include <QSpinBox>
#include <QTabBar>
#include <QTest>

#include <numeric>

#include "core/formats/samples/npy.h"
#include "tests/views/driver/driver.h"
#include "views/charts/chart.h"
#include "views/shell/page_stack.h"
#include "views/widgets/parts.h"
#include "views/widgets/table_view.h"

namespace ql::test {
namespace {

// The example has 200 samples, and its one bad layer is the seventh.
constexpr int kSamples = 200;
constexpr int kBadLayer = 6;

QString fileOn(const Driver& app, Side side) {
  const ModelPtr& model = app.documents().model(side);
  return model ? qs(fileNameOf(model->file->path)) : QString();
}

void clickTab(QTabBar* tabs, int tab) {
  QTest::mouseClick(tabs, Qt::LeftButton, {}, tabs->tabRect(tab).center());
}

/// Opening files, and the pages that show them.
class WindowTest : public QObject {
  Q_OBJECT

 private slots:
  void dropsAPairAndInspectsALayer() {
    const Driver app;
    QVERIFY(app.find("Reference model") && app.find("Quantized model"));
    QVERIFY(app.openExample());
    QCOMPARE(fileOn(app, Side::Reference), "float.onnx");
    QCOMPARE(fileOn(app, Side::Quantized), "quantized.onnx");
    const Comparison& comparison = *app.documents().comparison();
    QCOMPARE(app.find<QLabel>("verdict")->text(), qs(comparison.verdict.headline));
    QVERIFY(!app.find("generated"));

    QVERIFY(app.showPage("Layers"));
    clickCell(app.find<TableView>("layerTable"), 0);  // The largest share comes first.
    const LayerResult& layer = comparison.layers[kBadLayer];
    QCOMPARE(app.workspace().selection.layer(), kBadLayer);
    QCOMPARE(app.find("partner")->accessibleName(), "Conv in float.onnx");
    QVERIFY(app.visibleText(app.find("inspector")).contains(qs(layer.reason)));
    QVERIFY(app.find<QLabel>("formula")->text().startsWith("real = "));
    const std::vector<double>& counts = app.find<Chart>("errorHistogram")->plot().series[0].y;
    QCOMPARE(std::accumulate(counts.begin(), counts.end(), 0.0), 1.0 * kSamples * elementCount(layer.shape));
    const Plot& values = app.find<Chart>("valueHistogram")->plot();
    QVERIFY(values.band);
    QCOMPARE(values.series[0].width, values.series[1].width);
    QCOMPARE(std::ssize(app.find<Chart>("channelErrors")->plot().series[0].y), layer.shape[1]);
    QVERIFY(app.find("weightErrors"));

    QVERIFY(app.click("partner"));
    QCOMPARE(app.workspace().selection.place().side, Side::Reference);
    QCOMPARE(app.workspace().selection.layer(), kBadLayer);
  }

  void opensTheExampleFromTheStartPage() {
    const Driver app;
    QVERIFY(app.click("Open the example") && app.settle());
    QCOMPARE(app.documents().comparison()->samples.size(), kSamples);
    app.press({"Ctrl+W"});
    QVERIFY(app.find("start"));
  }

  void tellsFilesApartByContent() {
    const Driver app;
    app.write("in a folder/a.dat", app.read("quantized.onnx"));
    app.write("in a folder/b", app.read("float.onnx"));
    app.write("in a folder/c.onnx", app.read("inputs.npz"));
    app.drop({"in a folder/"});
    QVERIFY(app.settle());
    QCOMPARE(app.message(), "");
    QCOMPARE(fileOn(app, Side::Reference), "b");
    QCOMPARE(fileOn(app, Side::Quantized), "a.dat");
    QCOMPARE(app.documents().comparison()->samples.size(), kSamples);

    app.write("classes.txt", QByteArray("3\r\n").repeated(kSamples));
    app.drop({"classes.txt"});
    QVERIFY(app.settle());
    QCOMPARE(app.documents().comparison()->samples[17].label, 3);
  }

  void showsOneModelAloneThenGeneratesInputs() {
    const Driver app;
    app.drop({"quantized.onnx"});
    QVERIFY(app.settle());
    QCOMPARE(fileOn(app, Side::Quantized), "quantized.onnx");
    QVERIFY(!app.showPage("Layers"));
    QVERIFY(app.visibleText().contains("ONNX"));

    app.drop({"float.onnx"}, app.find("Reference model"));
    QVERIFY(app.settle() && app.showPage("Layers"));
    QVERIFY(app.find("generated"));
    clickCell(app.find<TableView>("layerTable"), 1);
    QVERIFY(app.visibleText(app.find("inspector")).contains("generated"));

    app.drop({"inputs.npz"}, app.find("search"));  // A text field must not take the drop for typing.
    QVERIFY(app.settle());
    QVERIFY(!app.find("generated"));
    QCOMPARE(app.workspace().selection.layer(), 1);
  }

  void aDropTargetOverrulesContentAndSwapUndoesIt() {
    const Driver app;
    app.drop({"quantized.onnx"}, app.find("Reference model"));
    QVERIFY(app.settle());
    QCOMPARE(fileOn(app, Side::Reference), "quantized.onnx");
    QVERIFY(app.click("Swap the models"));
    QCOMPARE(fileOn(app, Side::Quantized), "quantized.onnx");
    QVERIFY(app.click("Reference model") && app.answerFileDialog("float.onnx"));
    QVERIFY(app.documents().comparison());
  }

  void keepsWhatItHadWhenFilesAreBad() {
    const Driver app;
    QVERIFY(app.openExample());
    const auto comparison = app.documents().comparison();
    app.write("cut.onnx", app.read("float.onnx").left(9000));
    app.write("empty.onnx", {});
    app.write("<b>notes.onnx", "This is no model.");
    app.write("cut.npz", app.read("inputs.npz").left(3000));
    app.write("shape.npy", QByteArray::fromStdString(encodeNpy(Tensor::zeros(DType::Float32, {2, 5, 7}))));
    for (const QString name :
         {"cut.onnx", "empty.onnx", "<b>notes.onnx", "cut.npz", "shape.npy", "absent.onnx"}) {
      for (const QStringList& dropped : {QStringList{name}, QStringList{"quantized.onnx", name}}) {
        app.drop(dropped);
        QVERIFY(app.settle());
        QVERIFY2(app.message().contains(name), qPrintable(name + ": " + app.message()));
        QCOMPARE(app.documents().comparison(), comparison);
        QCOMPARE(qs(app.documents().inputs().path), app.path("inputs.npz"));
        QVERIFY(app.click("Dismiss"));
      }
    }
    app.drop({"float.onnx", "quantized.onnx", "float.onnx"});
    QVERIFY(app.settle());
    QVERIFY(app.message().contains("more than two models"));
    for (const QLabel* label : app.window().findChildren<QLabel*>())
      QCOMPARE(label->textFormat(), Qt::PlainText);
  }

  void sortsFiltersAndCopiesLayers() {
    const Driver app;
    QVERIFY(app.openExample() && app.showPage("Layers"));
    auto* table = app.find<TableView>("layerTable");
    const QString badName = cellText(table, 0, "Layer");
    clickCell(table, 0);
    QHeaderView* header = table->horizontalHeader();
    const QPoint own(header->sectionViewportPosition(columnTitled(table, "Own SQNR")) + 20, 10);
    QTest::mouseClick(header->viewport(), Qt::LeftButton, {}, own);
    QCOMPARE(cellText(table, 0, "Layer"), badName);
    QCOMPARE(table->currentIndex().row(), 0);

    app.press(QKeySequence::Copy);
    QCOMPARE(QApplication::clipboard()->text().split('\t').at(1), badName);
    app.press(QKeySequence::SelectAll);
    QVERIFY(app.choose({"Edit", "Copy"}));
    QCOMPARE(QApplication::clipboard()->text().count('\n'), table->model()->rowCount());

    app.press(QKeySequence::Find);
    QTest::keyClicks(QApplication::focusWidget(), "GEMM");
    QCOMPARE(table->model()->rowCount(), 1);
    QCOMPARE(cellText(table, 0, "Layer"), "head/fc");
    QCOMPARE(columnTitled(table, "Cosine"), -1);
    QVERIFY(app.click("All figures"));
    QVERIFY(cellText(table, 0, "Cosine").startsWith("0."));
  }

  void showsAttributesAndWeightsAndSavesATensor() {
    const Driver app;
    QVERIFY(app.openExample() && app.showPage("Layers"));
    app.workspace().selection.selectLayer(1, Side::Reference);
    clickTab(app.find<QTabBar>("Kind of details"), 1);
    QVERIFY(app.visibleText(app.find("inspector")).contains("kernel_shape"));

    const Graph& graph = app.documents().model(Side::Reference)->graph();
    const Tensor& weights =
        graph.values[graph.nodes[app.workspace().selection.place().node].inputs[1]].constant;
    clickTab(app.find<QTabBar>("Kind of details"), 2);
    QVERIFY(app.settle());
    QVERIFY(app.visibleText(app.find("tensorFacts")).contains(qs(formatShape(weights.shape()))));
    QVERIFY(app.find("tensorHistogram"));
    QCOMPARE(cellText(app.find<TableView>("tensorValues"), 4, "Index"), "[0, 0, 1, 1]");
    QCOMPARE(cellText(app.find<TableView>("tensorValues"), 4, "Value").toFloat(), weights.values<float>()[4]);
    QVERIFY(app.click("Save as .npy…") && app.answerFileDialog("weights"));
    QCOMPARE(app.read("weights.npy").toStdString(), encodeNpy(weights));
  }

  void theChartAndTheSummaryLeadToLayers() {
    const Driver app;
    QVERIFY(app.openExample());
    const QString title =
        QString("Largest shares of the loss, of %1 layers").arg(app.documents().comparison()->layers.size());
    clickCell(app.find<Card>(title)->findChild<TableView*>(), 0);
    QCOMPARE(app.workspace().selection.layer(), kBadLayer);
    QCOMPARE(app.window().pages().currentKey(), "graphs");

    QVERIFY(app.showPage("Layers"));
    auto* chart = app.find<Chart>("sqnrChart");
    QCOMPARE(chart->marked(), kBadLayer);
    QTest::mouseClick(chart, Qt::LeftButton, {}, chart->positionOf(2));
    QTest::keyClick(chart, Qt::Key_Right);
    QCOMPARE(app.workspace().selection.layer(), 3);
  }

  void listsQuantizers() {
    const Driver app;
    app.drop({"quantized.onnx"});
    QVERIFY(app.settle() && app.showPage("Quantizers"));
    const OpenModel& model = *app.documents().model(Side::Quantized);
    auto* table = app.find<TableView>("quantizerTable");
    QCOMPARE(table->model()->rowCount(), model.quantizers.size());
    QVERIFY(app.find<QLabel>("scheme")->text().contains("int8"));
    const int last = table->model()->rowCount() - 1;
    clickCell(table, last);
    QCOMPARE(app.workspace().selection.place().value, model.quantizers[last].tensor);
    // The scale and zero point of the example's output, as its file has them.
    QVERIFY(cellText(table, last, "Scale").startsWith("0.0788"));
    QCOMPARE(cellText(table, last, "Zero point"), "-39");
    QCOMPARE(cellText(table, last, "Symmetric"), "no");
    QTest::keyClick(table, Qt::Key_Return);
    QCOMPARE(app.find<QLabel>("formula")->text(), "real = (code + 39) × 0.07881");
  }

  void aFindingShowsItsEvidenceAndLinksToItsLayer() {
    const Driver app;
    QVERIFY(app.openExample());
    const Finding& finding = app.documents().comparison()->findings.at(0);
    const QWidget* card = app.find("finding");
    for (const std::string& text :
         {finding.title, finding.evidence, finding.advice, finding.proof.value().sentence}) {
      QVERIFY(app.visibleText(card).contains(qs(text)));
    }
    QCOMPARE(card->findChild<Chart*>()->plot().title, qs(finding.picture.value().title));
    QVERIFY(app.click("Show the layer"));
    QCOMPARE(app.workspace().selection.layer(), kBadLayer);
  }

  void measuresSensitivityAndExportsOverrides() {
    const Driver app;
    QVERIFY(app.openExample() && app.showPage("Sensitivity"));
    auto* table = app.find<TableView>("Sensitivity of layers");
    int updates = 0;
    const QObject counting;
    connect(table->model(), &QAbstractItemModel::modelReset, &counting, [&] { ++updates; });
    QVERIFY(!app.click("Export overrides…"));
    app.find<QDoubleSpinBox>("Target SQNR")->setValue(20);
    QVERIFY(app.click("Measure sensitivity") && app.settle());
    QVERIFY(updates > 1);
    const Plot& curve = app.find<Chart>("Accuracy against size")->plot();
    QCOMPARE(curve.band.value().from, 20);
    QVERIFY(curve.series[0].y.front() < 20 && curve.series[0].y.back() >= 20);
    app.workspace().selection.selectLayer(kBadLayer);
    QCOMPARE(cellText(table, table->currentIndex().row(), "Remark"), "keep precise");
    QVERIFY(app.click("Export overrides…") && app.answerFileDialog("overrides"));
    QVERIFY(app.read("overrides.json").contains("nodes_to_exclude"));
    QVERIFY(app.click("Swap the models") && app.settle());
    QCOMPARE(table->model()->rowCount(), 0);
  }

  void triesOtherSchemes() {
    const Driver app;
    QVERIFY(app.openExample() && app.showPage("Layers"));
    clickCell(app.find<TableView>("layerTable"), 1);
    QVERIFY(app.click("What if…") && app.settle());
    auto* table = app.find<TableView>("Schemes");
    QVERIFY(table);
    const int usual = table->model()->rowCount();
    QVERIFY(usual > 5 && cellText(table, table->currentIndex().row(), "Remark").contains("best"));
    app.find<QSpinBox>("Bit width")->setValue(3);
    QVERIFY(app.click("Try") && app.settle());
    QCOMPARE(table->currentIndex().row(), usual);
    const auto ownDb = [&](int row) {
      return cellText(table, row, "Own SQNR").section(' ', 0, 0).toDouble();
    };
    QVERIFY(ownDb(usual) > 0 && ownDb(usual) < ownDb(0) - 15);
    QVERIFY(!app.find<Chart>("Own error")->plot().series[1].y.empty());
    QCOMPARE(app.read("quantized.onnx"), app.read(":/example/quantized.onnx"));
  }

  void exportsReports() {
    const Driver app;
    QVERIFY(app.openExample());
    const std::size_t layers = app.documents().comparison()->layers.size();
    QVERIFY(app.choose({"File", "Export", "JSON…"}) && app.answerFileDialog("report"));
    QCOMPARE(QJsonDocument::fromJson(app.read("report.json"))["layers"].toArray().size(), layers);
    QVERIFY(app.message().contains("report.json"));
    QVERIFY(app.choose({"File", "Export", "CSV table…"}) && app.answerFileDialog("report"));
    QCOMPARE(app.read("report.csv").count('\n'), layers + 1);
    app.press({"Ctrl+E"});
    QVERIFY(app.answerFileDialog("report"));
    QVERIFY(app.read("report.html").contains("<svg"));
  }

  void neverExportsOverAnOpenFile() {
    const Driver app;
    app.drop({app.write("float.json", app.read("float.onnx")), "quantized.onnx"});
    QVERIFY(app.settle() && app.choose({"File", "Export", "JSON…"}));
    app.find<QFileDialog>("QFileDialog")->setOption(QFileDialog::DontConfirmOverwrite);
    QVERIFY(app.answerFileDialog("float.json"));
    QVERIFY(app.message().contains("not overwritten"));
    QCOMPARE(app.read("float.json"), app.read(":/example/float.onnx"));
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::WindowTest)
#include "window_test.moc"
