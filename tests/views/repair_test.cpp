#include <QCheckBox>
#include <QTest>

#include "core/repair/repair.h"
#include "tests/views/driver/driver.h"

namespace ql::test {
namespace {

bool hasFix(const Driver& app, FixKind kind) {
  return std::ranges::any_of(app.workspace().repairing.outcome()->fixes,
                             [&](const repair::Entry& entry) { return entry.fix.kind == kind; });
}

class RepairTest : public QObject {
  Q_OBJECT

 private slots:
  void aFindingLeadsToASavedModelThatKeepsTheAnswers() {
    const Driver app;
    QVERIFY(app.openExample());
    QVERIFY(app.click("Try this fix") && app.settle());
    QVERIFY(app.visibleText().contains("The repaired model keeps the answers"));
    QCOMPARE(app.workspace().repairing.outcome()->fixes.size(), 2);
    QVERIFY(hasFix(app, FixKind::PerChannel));
    QVERIFY(app.click("Save the model…") && app.answerFileDialog("fixed") && app.settle());
    QVERIFY(app.click("Export the report…") && app.answerFileDialog("repair") && app.settle());
    QVERIFY(app.read("repair.html").contains("id=\"repair\""));

    app.drop({"float.onnx", "fixed.onnx", "inputs.npz"});
    QVERIFY(app.settle());
    QVERIFY(app.documents().comparison()->verdict.answers == Answers::Kept);
    QVERIFY(!app.workspace().repairing.outcome());
  }

  void aFixCanBeSwitchedOffAndTheSearchStopped() {
    const Driver app;
    QVERIFY(app.openExample() && app.showPage("Repair"));
    QVERIFY(app.click("Find the best repair") && app.click("Stop, and keep the best so far") && app.settle());
    QVERIFY(app.visibleText().contains("The search was stopped early."));
    QVERIFY(hasFix(app, FixKind::PerChannel));

    auto* box = app.find<QCheckBox>("per-channel");
    QTest::keyClick(box, Qt::Key_Space);
    QVERIFY(app.click("Repair with these") && app.settle());
    QVERIFY(!hasFix(app, FixKind::PerChannel));
    QVERIFY(app.workspace().repairing.results().command.ends_with("--without per-channel"));
  }

  void oneFloatModelAndItsInputsGiveAQuantizedOne() {
    const Driver app;
    app.drop({"float.onnx", "inputs.npz"});
    QVERIFY(app.settle() && app.showPage("Repair"));
    QVERIFY(app.click("Find the best repair") && app.settle());
    QVERIFY(app.visibleText().contains("The repaired model keeps the answers"));
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::RepairTest)
#include "repair_test.moc"
