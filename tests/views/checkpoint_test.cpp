#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QLabel>
#include <QLineEdit>
#include <QTest>
#include <QTreeView>

#include "tests/support/support.h"
#include "tests/views/driver/driver.h"
#include "views/shell/page_stack.h"

namespace ql::test {
namespace {

QString fixture(const std::string& name) {
  return QString::fromStdString(sourcePath("tests/fixtures/" + name));
}

/// The first column of every row, depth first.
QStringList rowsOf(const QAbstractItemModel& model, const QModelIndex& parent = {}) {
  QStringList rows;
  for (int row = 0; row < model.rowCount(parent); ++row) {
    const QModelIndex index = model.index(row, 0, parent);
    rows << index.data().toString() << rowsOf(model, index);
  }
  return rows;
}

QStringList listed(const Driver& driver) {
  const auto* tree = driver.find<QTreeView>("variables");
  return tree != nullptr ? rowsOf(*tree->model()) : QStringList();
}

class CheckpointTest : public QObject {
  Q_OBJECT

 private slots:
  void aDroppedLogAndCheckpointGiveTheListAndTheFix() {
    Driver driver;
    driver.drop({fixture("checkpoints/prefix.log"), fixture("checkpoints/nested.pt")});
    QVERIFY(driver.settle());
    QCOMPARE(driver.window().pages().currentKey(), "checkpoint");
    QVERIFY(driver.visibleText().contains("under “module.”"));
    QCOMPARE(listed(driver).mid(0, 4), QStringList({"Serious: Missing", "conv.", "weight", "bias"}));
    auto* tree = driver.find<QTreeView>("variables");
    tree->setFocus();
    tree->setCurrentIndex(tree->model()->index(0, 0, tree->model()->index(0, 0)));
    driver.press(QKeySequence::Copy);
    QCOMPARE(QGuiApplication::clipboard()->text(), "conv.weight\nconv.bias");

    driver.press(QKeySequence::Find);
    QTest::keyClicks(driver.window().focusWidget(), "RUNNING_VAR");
    QVERIFY(driver.settle());
    QCOMPARE(listed(driver),
             QStringList({"Serious: Missing", "bn.running_var", "Normal: Unused", "module.bn.running_var"}));
    auto* preview = driver.window().findChild<QCheckBox*>("previewRenames");
    QTest::keyClick(preview, Qt::Key_Space);
    QVERIFY(driver.settle());
    QCOMPARE(listed(driver), QStringList());

    QVERIFY(driver.click("Export the map…"));
    QVERIFY(driver.answerFileDialog("renames.json"));
    QVERIFY(driver.settle());
    QVERIFY(driver.read("renames.json").contains(R"("fc.bias": "module.fc.bias")"));
  }

  void aPastedLogIsEnough() {
    Driver driver;
    QApplication::clipboard()->setText("shopping list");
    driver.press(QKeySequence::Paste);
    QVERIFY(driver.settle());
    QVERIFY(driver.message().contains("names no variable"));
    QApplication::clipboard()->setText(
        "Variable [net/conv/weights] is not available in checkpoint\nVariable [net/co");
    driver.press(QKeySequence::Paste);
    QVERIFY(driver.settle());
    QCOMPARE(listed(driver), QStringList({"Serious: Missing", "net/conv/weights"}));
    QVERIFY(driver.choose({"File", "Export", "CSV table…"}));
    QVERIFY(driver.answerFileDialog("list.csv"));
    QVERIFY(driver.settle());
    QVERIFY(driver.read("list.csv").contains("net/conv/weights"));
  }

  void aMissingVariableLeadsToItsTensor() {
    Driver driver;
    driver.drop({fixture("checkpoints/plain.safetensors")});
    QVERIFY(driver.settle());
    QVERIFY(driver.visibleText().contains("What should load from plain.safetensors?"));
    driver.drop({fixture("tensorflow/unfrozen/graph.pbtxt")});
    QVERIFY(driver.settle());
    auto* tree = driver.find<QTreeView>("variables");
    QVERIFY(tree != nullptr);
    const auto found =
        tree->model()->match(tree->model()->index(0, 0), Qt::DisplayRole, "biases", 1, Qt::MatchRecursive);
    QTest::mouseClick(tree->viewport(), Qt::LeftButton, {}, tree->visualRect(found.value(0)).center());
    const Place place = driver.workspace().selection.place();
    QVERIFY(place);
    QCOMPARE(driver.documents().model(place.side)->graph().values[place.value].name, "net/fc/biases");
  }

  void anUnfrozenPairIsComparedWithItsCheckpoint() {
    Driver driver;
    driver.drop({fixture("tensorflow/unfrozen/graph.pbtxt"), fixture("tensorflow/unfrozen/model.ckpt.meta"),
                 fixture("tensorflow/unfrozen/model.ckpt.index"),
                 fixture("tensorflow/unfrozen/model.ckpt.data-00000-of-00001")});
    QVERIFY(driver.settle());
    QVERIFY(driver.documents().comparison());
    // Both models have the range, and it is told once.
    QCOMPARE(std::ranges::count(driver.documents().comparison()->findings, FindingKind::InitialRange,
                                &Finding::kind),
             1);
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::CheckpointTest)
#include "checkpoint_test.moc"
