#include <QTest>

#include "tests/views/driver/driver.h"
#include "views/widgets/number_field.h"

namespace ql::test {
namespace {

class LongRunsTest : public QObject {
  Q_OBJECT

 private slots:
  void stopKeepsWhatWasMeasured() {
    const Driver app;
    // So many that the run cannot end first.
    constexpr std::int64_t kSamples = 100000;
    app.documents().open(
        {.models = {app.path("float.onnx").toStdString(), app.path("quantized.onnx").toStdString()},
         .inputs = InputOptions{.generatedCount = kSamples}});
    QVERIFY(QTest::qWaitFor([&] { return app.documents().provisional(); }, 60000));
    QVERIFY(app.find("verdict"));
    QVERIFY(app.click("Stop") && app.settle());
    QVERIFY(app.documents().stopped());
    const auto measured = std::ssize(app.documents().comparison()->samples);
    QVERIFY(measured > 0 && measured < kSamples);
    QVERIFY(app.documents().comparison()->findings.empty());
    QVERIFY(app.click("Find the causes on these") && app.settle());
    QCOMPARE(std::ssize(app.documents().comparison()->samples), measured);
    QVERIFY(!app.documents().comparison()->findings.empty());
  }

  void closingAnUnsavedResultAsksFirst() {
    const Driver app;
    QVERIFY(app.openExample());
    QVERIFY(!app.window().close());
    QVERIFY(app.click("Save…") && app.answerFileDialog("run v1.2"));
    QVERIFY(QFile::exists(app.path("run v1.2.quantlens")));
    QVERIFY(app.window().close());
  }

  void aCommaMarksDecimalsInAnyLocale() {
    for (const QLocale::Language language : {QLocale::German, QLocale::English}) {
      QLocale::setDefault(language);
      for (const char* typed : {"0,5", "0.5"}) {
        NumberField field;
        field.selectAll();
        QTest::keyClicks(&field, typed);
        QTest::keyClick(&field, Qt::Key_Return);
        QCOMPARE(field.value(), 0.5);
      }
    }
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::LongRunsTest)
#include "long_runs_test.moc"
