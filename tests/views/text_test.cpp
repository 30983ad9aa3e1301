#include <QTableView>
#include <QTest>
#include <QTextBlock>
#include <QTextEdit>

#include "tests/support/support.h"
#include "tests/views/driver/driver.h"

namespace ql::test {
namespace {

QString languageFixture(const std::string& name) {
  return QString::fromStdString(sourcePath("tests/fixtures/language/" + name));
}

class TextTest : public QObject {
  Q_OBJECT

 private slots:
  void aDroppedTextIsShownTokenByToken() {
    const Driver app;
    app.drop({languageFixture("text.txt"), languageFixture("llama-Q4_0.gguf"),
              languageFixture("imatrix.gguf"), languageFixture("llama.gguf")});
    QVERIFY2(app.settle() && app.documents().comparison(), qPrintable(app.message()));
    QVERIFY(app.documents().model(Side::Quantized)->file->path.ends_with("Q4_0.gguf"));
    QVERIFY(app.showPage("Text"));
    const QTextEdit* text = app.find<QTextEdit>("shadedText");
    QVERIFY(text->toPlainText().startsWith("The ferry leaves at 7:45"));
    QVERIFY(text->toPlainText().contains("渡轮每天早上出发"));
    QTextCursor cursor(text->document());
    cursor.setPosition(12);
    QVERIFY(cursor.charFormat().toolTip().contains("\nReference: “"));
    QCOMPARE(app.find<QTableView>("Shares of the loss by block")->model()->rowCount(), 2);
    QVERIFY(app.showPage("Tensors"));
    QVERIFY(columnTitled(app.find<QTableView>("Tensors"), "Weighted") >= 0);
  }

  void foldersOfAHubOpenWithATokenizer() {
    const Driver app;
    app.drop({languageFixture("gptq"), languageFixture("llama"), languageFixture("text.txt"),
              languageFixture("bytes.json")});
    QVERIFY2(app.settle() && app.documents().comparison(), qPrintable(app.message()));
    QVERIFY(app.documents().model(Side::Quantized)->file->path.ends_with("gptq"));
    QVERIFY(app.documents().comparison()->judgement.tasks.at(0).text);
    // What belongs to a language model does not keep another network from opening.
    app.drop({"float.onnx", "quantized.onnx", "inputs.npz"});
    QVERIFY2(app.settle() && app.documents().comparison(), qPrintable(app.message()));
    QVERIFY(!app.documents().inputs().text && !app.showPage("Text") && !app.showPage("Tensors"));
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::TextTest)
#include "text_test.moc"
