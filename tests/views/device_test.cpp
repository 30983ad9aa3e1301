#include <QCheckBox>
#include <QComboBox>
#include <QTest>

#include "core/runtime/execution.h"
#include "tests/support/support.h"
#include "tests/views/driver/driver.h"
#include "views/pages/page.h"
#include "views/theme/text.h"
#include "views/widgets/table_view.h"

namespace ql::test {
namespace {

QString soundModel() { return qs(sourcePath("tests/fixtures/example/sound.onnx")); }

/// What qnn-net-run would leave in "output" if it ran the example's faulty model on the first samples.
void writeFaultyDump(const Driver& app) {
  const ModelPtr model = openModel(app.path("quantized.onnx").toStdString());
  const auto samples = openSamples({.path = app.path("inputs.npz").toStdString()}, *model->file);
  const ValueId output = model->graph().outputs.at(0);
  for (int sample = 0; sample < 8; ++sample) {
    const Tensor scores = runPlan(*model->plan, samples->read(sample), {output})[0];
    app.write(QString("output/Result_%1/%2.raw").arg(sample).arg(qs(model->graph().values[output].name)),
              QByteArray(reinterpret_cast<const char*>(scores.bytes()), scores.byteSize()));
  }
}

QByteArray encodingsOfInput(const Driver& app) {
  const ModelPtr model = openModel(app.path("float.onnx").toStdString());
  return QByteArray::fromStdString(
      R"({"version": "2.0.0", "encodings": [{"name": "gone", "output_dtype": "int8", "y_scale": 1}, {"name": ")" +
      model->graph().values[model->graph().inputs.at(0)].name +
      R"(", "output_dtype": "int8", "y_scale": 0.15}]})");
}

void visitPages(const Driver& app) {
  for (const PageEntry& page : pageTable()) {
    if (page.available(app.documents()) && (page.hasNews == nullptr || page.hasNews(app.documents())))
      QVERIFY2(app.showPage(page.title) && app.settle(), page.title);
  }
  QCOMPARE(app.message(), "");
}

class DeviceTest : public QObject {
  Q_OBJECT

 private slots:
  void aSideFileIsDroppedLikeAModel() {
    const Driver app;
    app.write("scales.json", encodingsOfInput(app));
    app.drop({"scales.json", "inputs.npz", "float.onnx"});
    QVERIFY(app.settle() && app.documents().comparison());
    QCOMPARE(app.documents().model(Side::Quantized)->quantizers.size(), 1);
    QVERIFY(app.visibleText().contains("fit no tensor, and were left out: gone"));
    visitPages(app);
  }

  void aSideFileBesideTheModelCanBeLeftOut() {
    const Driver app;
    app.write("export.onnx", app.read("float.onnx"));
    app.write("export.encodings", encodingsOfInput(app));
    app.drop({"export.onnx", "export.encodings", "float.onnx", "inputs.npz"});
    QVERIFY(app.settle() && app.documents().comparison());
    QVERIFY(app.documents().model(Side::Quantized)->file->path.ends_with("export.onnx"));
    QCOMPARE(app.documents().model(Side::Quantized)->quantizers.size(), 1);
    QVERIFY(app.choose({"File", "Outputs and fixed inputs…"}));
    QVERIFY(app.click("Apply the file of scales that lies beside the model") && app.click("Apply") &&
            app.settle());
    QCOMPARE(app.documents().model(Side::Quantized)->quantizers.size(), 0);
  }

  void aDumpDroppedOnAPairIsItsDevice() {
    const Driver app;
    writeFaultyDump(app);
    app.drop({"float.onnx", soundModel(), "inputs.npz"});
    app.drop({"output"});
    QVERIFY(app.settle() && app.documents().comparison()->device);
    QCOMPARE(app.documents().comparison()->findings.at(0).kind, FindingKind::DeviceDiffers);
    QVERIFY(app.find("Run on: output"));
    QVERIFY(app.showPage("Layers"));
    QVERIFY(columnTitled(app.find<TableView>("layerTable"), "On device") >= 0);
    QVERIFY(app.showPage("Graphs") && app.settle());
    QVERIFY(app.find<QComboBox>("colorMode")->findText("On device") >= 0);

    QVERIFY(app.choose({"Compare", "Run on", "No device"}) && app.settle());
    QVERIFY(!app.documents().comparison()->device);
    QCOMPARE(app.find<QComboBox>("colorMode")->findText("On device"), -1);
  }

  void aDumpDroppedOnOneModelStandsForTheOther() {
    const Driver app;
    writeFaultyDump(app);
    app.drop({"float.onnx", "output", "inputs.npz"});
    QVERIFY(app.settle() && app.documents().comparison()->isOfDump());
    visitPages(app);
    QVERIFY(!app.showPage("Sensitivity"));
  }

  void runOnOffersWhatThePythonHasAndASavedFileStartsNothing() {
    const Driver app;
    const QString python = app.write("python", R"sh(#!/bin/sh
touch "$0.started"
cd "$(dirname "$1")"
grep -q '"list"' job.json && echo '{"onnxruntime": "1.2.3"}' > answer.json
)sh");
    QFile::setPermissions(python, QFile::ReadOwner | QFile::ExeOwner);
    QVERIFY(app.openExample());
    QVERIFY(app.choose({"Compare", "Run on", "Choose another Python…"}) && app.answerFileDialog("python"));
    QVERIFY(app.choose({"Compare", "Run on", "No device"}) && app.settle());
    QVERIFY(app.choose({"Compare", "Run on", "ONNX Runtime 1.2.3"}) && app.settle());
    QVERIFY(app.visibleText().contains("ONNX Runtime gave no results"));
    QVERIFY(!app.documents().comparison()->layers.empty());

    app.press({"Ctrl+S"});
    QVERIFY(app.answerFileDialog("run") && QFile::remove(python + ".started"));
    app.drop({"run.quantlens"});
    QVERIFY(app.settle() && app.documents().reopened());
    visitPages(app);
    QVERIFY(!QFile::exists(python + ".started"));
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::DeviceTest)
#include "device_test.moc"
