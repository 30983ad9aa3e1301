#include <QComboBox>
#include <QDialog>
#include <QDir>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QTest>

#include "core/formats/samples/array_file.h"
#include "core/graph/graph_builder.h"
#include "tests/views/driver/driver.h"
#include "views/widgets/parts.h"
#include "views/widgets/table_view.h"

namespace ql::test {
namespace {

/// The example's first digits as images in numbered class folders.
void writeDigitImages(const Driver& driver, int count) {
  const std::vector<NamedTensor> arrays = readNpz(":/example/inputs.npz");
  for (int sample = 0; sample < count; ++sample) {
    QByteArray image = "P5 8 8 255\n";
    for (const double value : arrays[0].tensor.row(sample).toDoubles())
      image += static_cast<char>(qRound(value * 255));
    const QString folder = QString("digits/%1").arg(arrays[1].tensor.at(sample));
    QDir().mkpath(driver.path(folder));
    driver.write(folder + QString("/%1.pgm").arg(sample), image);
  }
}

ModelPtr modelWithFreeLength(const std::string& dimension) {
  GraphBuilder builder;
  const ValueId input = builder.valueNamed("x");
  builder.value(input).type = DType::Float32;
  builder.value(input).shape = DeclaredShape{{1}, {.name = dimension}};
  builder.addInput(input);
  builder.addNode({.op = "Tanh", .inputs = {input}, .outputs = {builder.valueNamed("y")}});
  builder.addOutput(builder.valueNamed("y"));
  return openModel(
      std::make_shared<Model>(Model{.path = "free", .opsets = {{"", 17}}, .graph = builder.finish()}));
}

void retype(QWidget* field, const QString& text) {
  QTest::keySequence(field, QKeySequence::SelectAll);
  QTest::keyClicks(field, text);
}

QString statusOf(const Driver& driver) {
  const auto* status = driver.find<Banner>("inputsStatus");
  return status != nullptr ? status->message() : QString();
}

class InputsTest : public QObject {
  Q_OBJECT

 private slots:
  void listsChangedAnswersAndExaminesOneAlone() {
    const Driver driver;
    QVERIFY(driver.openExample() && driver.showPage("Samples"));
    const auto whole = driver.documents().comparison();
    QVERIFY(driver.click("portrait") && driver.settle() && driver.find("examining"));
    QCOMPARE(driver.documents().comparison()->samples.at(0).name, whole->portraits.at(0).name);
    QVERIFY(driver.click("Show all samples") && driver.showPage("Samples"));
    auto* views = driver.find<QTabBar>("sampleViews");
    QTest::mouseClick(views, Qt::LeftButton, {}, views->tabRect(1).center());
    auto* table = driver.find<TableView>("sampleTable");
    QCOMPARE(table->model()->rowCount(), 200);
    QVERIFY(driver.click("Only changed answers"));
    QCOMPARE(table->model()->rowCount(), 63);  // ONNX Runtime's top-1 agreement is 68.5%.
    QVERIFY(cellText(table, 0, "Reference") != cellText(table, 0, "Quantized"));

    const int worst = cellText(table, 0, "Sample").toInt();
    QVERIFY(whole->samples[worst].sqnrDb < whole->samples[cellText(table, 1, "Sample").toInt()].sqnrDb);
    clickCell(table, 0);
    QVERIFY(driver.click("Examine alone") && driver.settle());
    QCOMPARE(driver.documents().comparison()->samples.size(), 1);
    QVERIFY(std::abs(driver.documents().comparison()->outputs[0].error.sqnrDb -
                     whole->samples[worst].sqnrDb) < 1e-3);
    QVERIFY(driver.find<Banner>("examining")->message().contains(QString::number(worst)));

    QVERIFY(driver.showPage("Samples"));
    QCOMPARE(table->model()->rowCount(), 63);
    QVERIFY(driver.click("Show all samples"));
    QVERIFY(driver.documents().comparison() == whole);
    QVERIFY(driver.find("examining") == nullptr);
  }

  void preparesDroppedImagesWithAPreview() {
    const Driver driver;
    writeDigitImages(driver, 20);
    driver.drop({"float.onnx", "quantized.onnx", "digits"});
    QVERIFY2(driver.settle() && driver.documents().comparison(), qPrintable(driver.message()));
    QCOMPARE(driver.documents().comparison()->outputs[0].accuracy.reference, 1.0);

    const QString notices = driver.find<Banner>("inputNotices")->message();
    QVERIFY2(notices.contains("the preset 'unit'") && notices.contains("20 of 20 samples"),
             qPrintable(notices));
    QVERIFY(driver.click("Prepare inputs…") && driver.settle());
    QVERIFY(statusOf(driver).contains("20 images from digits"));
    QVERIFY(!driver.find<QLabel>("previewPicture")->pixmap().isNull());
    QVERIFY(driver.find<QLabel>("previewFacts")->text().startsWith("1×1×8×8, from 0 to"));
    auto* preset = driver.find<QComboBox>("preset");
    QTest::keyClick(preset, Qt::Key_Down);
    QTRY_VERIFY(driver.find<QLabel>("previewFacts")->text().contains("from -1 to"));

    retype(driver.find("mean0"), "127");
    QCOMPARE(preset->currentIndex(), -1);
    QTRY_VERIFY(statusOf(driver).contains("Check the pixel range"));
    QVERIFY(!driver.find("useInputs")->isEnabled());
    retype(driver.find("mean0"), "0.5");
    QCOMPARE(preset->currentIndex(), 1);
    QTRY_VERIFY(driver.find("useInputs")->isEnabled());
    QVERIFY(driver.click("Use these inputs") && driver.settle());
    QCOMPARE(driver.documents().samples()->read(0)[0].at(0), -1.0);
    QVERIFY(!driver.find<Banner>("inputNotices")->message().contains("preset"));
  }

  void warnsOfAPictureThatIsLeftOutUntilThatIsDismissed() {
    const Driver driver;
    writeDigitImages(driver, 20);
    driver.write("digits/empty.png", "");
    driver.drop({"float.onnx", "quantized.onnx", "digits"});
    QVERIFY2(driver.settle() && driver.documents().comparison(), qPrintable(driver.message()));
    auto* banner = driver.find<Banner>("inputNotices");
    QVERIFY(banner->message().startsWith("empty.png is left out"));
    banner->hide();
    driver.documents().examine(0);
    QVERIFY(driver.settle() && driver.find("inputNotices") == nullptr);
  }

  void setsTheRateOfDroppedSounds() {
    const Driver driver;
    driver.documents().setModels({modelWithFreeLength("frames"), modelWithFreeLength("frames")});
    QVERIFY(driver.settle());
    // Sun's format: the data's offset and size, 8-bit samples, 8000 Hz and one channel.
    driver.write("tone.au", QByteArray::fromHex("2e736e64 00000018 00000320 00000002 00001f40 00000001") +
                                QByteArray(800, 64));
    driver.drop({"tone.au"});
    QVERIFY2(driver.settle() && driver.documents().comparison(), qPrintable(driver.message()));
    QCOMPARE(driver.documents().samples()->read(0)[0].shape(), (Shape{1, 1600}));
    QVERIFY(driver.click("Prepare inputs…") && driver.settle());
    retype(driver.find<QSpinBox>("sampleRate"), "8000");
    QTRY_VERIFY(statusOf(driver).contains("at 8000 Hz") && driver.find("useInputs")->isEnabled());
    QVERIFY(driver.click("Use these inputs") && driver.settle());
    QCOMPARE(driver.documents().samples()->read(0)[0].toDoubles(), std::vector<double>(800, 0.5));
  }

  void checksLabelsAndChangesNothingOnCancel() {
    const Driver driver;
    QVERIFY(driver.openExample());
    const auto before = driver.documents().comparison();
    QVERIFY(driver.choose({"File", "Inputs", "Prepare and preview…"}) && driver.settle());
    QVERIFY(driver.find("preset") == nullptr);
    driver.find<QLineEdit>("labelsPath")->insert(driver.write("short.txt", "1\n2\n"));
    QTRY_VERIFY(statusOf(driver).contains("2 labels for 200 samples"));
    QTest::keyClick(driver.find("inputsDialog"), Qt::Key_Escape);
    QVERIFY(driver.settle() && driver.find("inputsDialog") == nullptr);
    QVERIFY(driver.documents().comparison() == before);
  }

  void setsAFreeDimensionAndForgetsItWithItsModel() {
    const Driver driver;
    driver.documents().setModels({modelWithFreeLength("frames"), modelWithFreeLength("frames")});
    QVERIFY(driver.settle() && driver.choose({"File", "Inputs", "Prepare and preview…"}) && driver.settle());
    retype(driver.find<QSpinBox>("frames"), "37");
    QTRY_VERIFY(driver.find("useInputs")->isEnabled());
    QVERIFY(driver.click("Use these inputs") && driver.settle());
    QCOMPARE(driver.documents().samples()->read(0)[0].shape(), (Shape{1, 37}));

    driver.drop({"float.onnx", "quantized.onnx"});
    QVERIFY(driver.settle() && driver.documents().comparison());
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::InputsTest)
#include <QTabBar>
#include "inputs_test.moc"
