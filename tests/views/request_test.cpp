#include <QClipboard>
#include <QComboBox>
#include <QGuiApplication>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QSpinBox>
#include <QTest>

#include "core/report/report.h"
#include "tests/views/driver/driver.h"
#include "views/pages/page.h"

namespace ql::test {
namespace {

/// Without the one figure that differs between runs.
QJsonObject reportIn(const Driver& app, const QString& name) {
  QJsonObject report = QJsonDocument::fromJson(app.read(name)).object();
  report.remove("seconds");
  return report;
}

QJsonObject exported(const Driver& app) {
  QFile::remove(app.path("window.json"));
  const bool done = app.choose({"File", "Export", "JSON…"}) && app.answerFileDialog("window") && app.settle();
  return done ? reportIn(app, "window.json") : QJsonObject();
}

QJsonObject fromCopiedCommand(const Driver& app) {
  if (!app.choose({"File", "Copy the command"})) return {};
  QProcess shell;
  QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
  environment.insert("PATH", QCoreApplication::applicationDirPath() + ':' + environment.value("PATH"));
  shell.setProcessEnvironment(environment);
  shell.setWorkingDirectory(app.path(""));
  shell.start("sh", {"-c", QGuiApplication::clipboard()->text() + " --json command.json"});
  return shell.waitForFinished(120'000) && shell.exitCode() == 0 ? reportIn(app, "command.json")
                                                                 : QJsonObject();
}

void visitEveryPage(const Driver& app) {
  for (const PageEntry& page : pageTable()) {
    if (page.available(app.documents())) QVERIFY(app.choose({"View", page.title}) && app.settle());
  }
}

class RequestTest : public QObject {
  Q_OBJECT

 private slots:
  void theCommandGivesTheSameJsonWhicheverPagesWereSeen() {
    const Driver app;
    app.write("it's a set.npz", app.read("inputs.npz"));
    app.drop({"float.onnx", "quantized.onnx", "it's a set.npz"});
    QVERIFY(app.settle());
    const QJsonObject unseen = exported(app);
    QVERIFY(unseen.contains("layers") && unseen.contains("difference"));
    app.workspace().selection.selectLayer(2);
    visitEveryPage(app);
    QVERIFY(app.workspace().analyses.coverage() && app.workspace().analyses.whatIf());
    QVERIFY(exported(app) == unseen);
    QVERIFY(fromCopiedCommand(app) == unseen);
  }

  void theCommandHasEveryOption() {
    const Driver app;
    app.documents().open(
        {.models = {app.path("float.onnx").toStdString(), app.path("quantized.onnx").toStdString()},
         .inputs = InputOptions{.path = app.path("inputs.npz").toStdString()},
         .subset = {.first = 6}});
    app.documents().setTarget("tensorrt");
    QVERIFY(app.settle() && app.showPage("Sensitivity") && app.click("Measure sensitivity") && app.settle());
    app.workspace().selection.selectLayer(2);
    QVERIFY(app.showPage("What if") && app.settle());
    QTest::keyClick(app.find<QSpinBox>("Bit width"), Qt::Key_Down);
    QVERIFY(app.click("Try") && app.settle() && app.click("Include in reports"));
    QVERIFY(app.showPage("Layers"));
    app.workspace().selection.selectLayer(4);

    const QJsonObject report = exported(app);
    for (const char* key : {"sensitivity", "what_if", "coverage"}) QVERIFY2(report.contains(key), key);
    QVERIFY(report["command"].toString().contains("--scheme bits=7"));
    QVERIFY(fromCopiedCommand(app) == report);
  }

  void theTaskCanBeChosen() {
    const Driver app;
    app.drop({"float.onnx", "quantized.onnx", "inputs.npz"});
    QVERIFY(app.settle() && app.showPage("Summary"));
    QTest::keyClick(app.find<QComboBox>("Task"), Qt::Key_End);
    QVERIFY(app.settle());
    const QJsonObject report = exported(app);
    QCOMPARE(report["task"]["kind"].toString(), "values");
    QVERIFY(fromCopiedCommand(app) == report);

    // One that no output fits is refused, and changes nothing.
    app.documents().setTask(TaskKind::Boxes);
    QVERIFY(app.settle());
    QCOMPARE(app.find<QComboBox>("Task")->currentText(), "Task: values");
  }

  void oneModelHasACommandToo() {
    const Driver app;
    app.drop({"quantized.onnx"});
    app.documents().setTarget("ort-cpu");
    QVERIFY(app.settle());
    const QJsonObject report = exported(app);
    QVERIFY(report.contains("coverage") && report.contains("quantizers"));
    QVERIFY(fromCopiedCommand(app) == report);
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::RequestTest)
#include "request_test.moc"
