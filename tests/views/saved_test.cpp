#include <QJsonDocument>
#include <QJsonObject>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QProcess>
#include <QTest>

#include "core/request/saved/reopen.h"
#include "tests/support/support.h"
#include "tests/views/driver/driver.h"
#include "views/widgets/parts.h"
#include "views/widgets/table_view.h"

namespace ql::test {
namespace {

QString fixture(const std::string& name) { return qs(sourcePath("tests/fixtures/" + name)); }

QString bannerText(const Driver& app, const QString& name) {
  const auto* banner = app.find<Banner>(name);
  return banner != nullptr ? banner->message() : QString();
}

QJsonObject exportedJson(const Driver& app) {
  QFile::remove(app.path("report.json"));
  if (!app.choose({"File", "Export", "JSON…"}) || !app.answerFileDialog("report")) return {};
  return QJsonDocument::fromJson(app.read("report.json")).object();
}

bool saveAndClose(const Driver& app) {
  app.press({"Ctrl+S"});
  return app.answerFileDialog("run") && app.choose({"File", "Close"}) && !app.documents().hasModel();
}

int statusOfWindow(const Driver& app, const QStringList& arguments) {
  return QProcess::execute(QCoreApplication::applicationDirPath() + "/quantlens",
                           arguments + QStringList{"--screenshot", app.path("shot.png")});
}

/// Saved comparisons, and the choices that they keep.
class SavedTest : public QObject {
  Q_OBJECT

 private slots:
  void savesAndReopensWithoutRunning() {
    Driver app;
    QVERIFY(!app.choose({"File", "Save comparison…"}));
    QVERIFY(app.openExample() && app.showPage("Sensitivity") && app.click("Measure sensitivity"));
    app.documents().setTarget("tensorrt");
    QVERIFY(app.settle());
    const QJsonObject before = exportedJson(app);
    QVERIFY(before["command"].toString().contains("--target tensorrt --sensitivity"));
    QVERIFY(saveAndClose(app));

    app.restart();
    QVERIFY(app.choose({"File", "Recent pairs", "run.quantlens"}) && app.settle());
    QVERIFY(bannerText(app, "savedNotice").contains("not run again"));
    QJsonObject after = exportedJson(app);
    QVERIFY(after.take("saved").toObject()["with_models"].toBool());
    QVERIFY(after == before);  // The seconds that it took included.
    QVERIFY(app.showPage("Sensitivity") &&
            app.find<TableView>("Sensitivity of layers")->model()->rowCount() > 0);

    QVERIFY(app.click("Compare") && app.settle());
    QVERIFY(!app.find("savedNotice") && !exportedJson(app).contains("sensitivity"));
  }

  void keepsTheSampleCountUntilOtherInputsCome() {
    const Driver app;
    app.drop({fixture("saved/version1.quantlens"), "inputs.npz"});
    QVERIFY(app.settle() && app.documents().reopened());
    QVERIFY(app.click("Compare") && app.settle() && !app.documents().reopened());
    QCOMPARE(app.documents().comparison()->samples.size(), 4);
    app.drop({"inputs.npz"});
    QVERIFY(app.settle());
    QCOMPARE(app.documents().comparison()->samples.size(), 200);
  }

  void showsStoredFiguresApartFromAChangedModel() {
    const Driver app;
    QVERIFY(app.openExample());
    const auto before = app.documents().comparison();
    QVERIFY(saveAndClose(app));
    app.write("quantized.onnx", app.read("float.onnx"));
    app.press({"Ctrl+O"});
    QVERIFY(app.answerFileDialog("run.quantlens"));
    QVERIFY(bannerText(app, "savedNotice").contains("The quantized model has changed"));
    QVERIFY(!app.documents().hasModel() && !app.find("navigation"));
    QCOMPARE(app.find<QLabel>("storedVerdict")->text(), qs(before->verdict.headline));
    QCOMPARE(cellText(app.find<TableView>("Saved layers"), 6, "Own SQNR"), qs(before->layers[6].own.text()));
    QCOMPARE(exportedJson(app).value("saved")["quantized"]["state"].toString(), "changed");

    QVERIFY(app.click("Compare the files as they are now") && app.settle());
    QCOMPARE(app.documents().comparison()->outputs[0].error.outcome, Outcome::Exact);
    QVERIFY(!app.find("savedNotice") && !app.find("storedVerdict"));
  }

  void takesLostModelsBackOneByOne() {
    const Driver app;
    QVERIFY(app.openExample() && saveAndClose(app));
    for (const QString name : {"float.onnx", "quantized.onnx"}) {
      app.write("away/" + name, app.read(name));
      QFile::remove(app.path(name));
    }
    app.drop({"run.quantlens"});
    QVERIFY(app.settle() && bannerText(app, "savedNotice").count("is gone") == 2);
    QVERIFY(app.click("Locate the models…") && app.answerFileDialog("away/float.onnx"));
    QCOMPARE(bannerText(app, "savedNotice").count("is gone"), 1);
    app.drop({"away/quantized.onnx"});
    QVERIFY(app.settle() && app.documents().reopened() && app.find("verdict"));
    QCOMPARE(bannerText(app, "savedNotice").count("has moved"), 2);
  }

  void aDamagedFileChangesNothing() {
    const Driver app;
    QVERIFY(app.openExample());
    const auto before = app.documents().comparison();
    app.write("cut", QByteArray::fromStdString(
                         readFileStart(sourcePath("tests/fixtures/saved/version1.quantlens"), 900)));
    app.drop({"cut"});
    QVERIFY(app.settle() && app.message().contains("cut short"));
    QCOMPARE(app.documents().comparison(), before);
    QCOMPARE(statusOfWindow(app, {app.path("cut")}), 2);
    QCOMPARE(statusOfWindow(app, {fixture("saved/version1.quantlens"), "--page", "layers"}), 0);
  }

  void asksForBitWidthsAndOutputsAndKeepsThem() {
    Driver app;
    app.drop({fixture("tensorflow/bit_list.pb")});
    QVERIFY(app.settle() && app.click("Give the bit widths…"));
    QTest::keyClicks(app.find<QLineEdit>("a_bit_list"), "4");
    QTest::keyClicks(app.find<QPlainTextEdit>("Outputs"), "out/z");
    QVERIFY(app.click("Apply") && app.settle());
    QVERIFY(bannerText(app, "choicesProblem").contains("no tensor named 'out/z'"));
    app.find<QPlainTextEdit>("Outputs")->setPlainText("out/y");
    QVERIFY(app.click("Apply") && app.settle());
    QVERIFY(!app.find("choicesDialog") && !app.find("placeholder"));
    const auto bits = [&] {
      return app.documents().model(Side::Quantized)->quantizers.at(0).quantization.grid.bits();
    };
    QCOMPARE(bits(), 4);

    app.drop({fixture("tensorflow/bit_list.pb")});
    QVERIFY(app.settle() && app.documents().comparison());
    QVERIFY(exportedJson(app)["command"].toString().contains("--outputs out/y --set a_bit_list=4"));
    QVERIFY(saveAndClose(app));
    for (const QString entry : {"run.quantlens", "bit_list.pb → bit_list.pb"}) {
      app.restart();
      QVERIFY(app.choose({"File", "Recent pairs", entry}) && app.settle() && app.documents().comparison());
      QCOMPARE(bits(), 4);
    }
    QVERIFY(app.openExample() && app.message().contains("put aside"));
  }

  void takesChoicesFromTheCommandLine() {
    const Driver app;
    const QString graph = fixture("tensorflow/bit_list.pb");
    QCOMPARE(statusOfWindow(app, {graph, graph, "--set", "a_bit_list=4", "--outputs", "out/y"}), 0);
    QCOMPARE(statusOfWindow(app, {graph, "--set", "a_bit_list"}), 2);
    QCOMPARE(statusOfWindow(app, {graph, "--set", "other=4"}), 2);
    QCOMPARE(statusOfWindow(app, {graph, "--outputs", "nothing"}), 2);
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::SavedTest)
#include "saved_test.moc"
