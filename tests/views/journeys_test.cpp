// From a drop to a saved, repaired model. The files are dragged by the X server's own pointer.
#include <QDrag>
#include <QLabel>
#include <QMimeData>
#include <QPainter>
#include <QProcess>
#include <QTest>

#include "core/formats/write_model.h"
#include "tests/support/plain_quantizer.h"
#include "tests/support/support.h"
#include "tests/views/driver/driver.h"

namespace ql::test {
namespace {

/// Stands for a file manager.
class DragSource : public QWidget {
 public:
  explicit DragSource(const QList<QUrl>& files) : files_(files) {}
  std::optional<Qt::DropAction> outcome;

 private:
  void mousePressEvent(QMouseEvent* /*event*/) override {
    auto* dragged = new QMimeData;
    dragged->setUrls(files_);
    auto* drag = new QDrag(this);
    drag->setMimeData(dragged);
    outcome = drag->exec(Qt::CopyAction | Qt::MoveAction, Qt::MoveAction);
  }

  QList<QUrl> files_;
};

bool drag(const Driver& app, const QStringList& names) {
  QList<QUrl> files;
  for (const QString& name : names) files << QUrl::fromLocalFile(QDir(app.path("")).filePath(name));
  DragSource source(files);
  source.setGeometry(1450, 100, 100, 100);
  source.show();
  if (!QTest::qWaitForWindowExposed(&source)) return false;
  QProcess pointer;
  pointer.start("xdotool", QString("mousemove 1500 150 mousedown 1 sleep 0.5 mousemove 1460 160 sleep 0.2 "
                                   "mousemove 900 300 sleep 0.2 mousemove 700 400 sleep 0.2 mouseup 1")
                               .split(' '));
  const bool ended = QTest::qWaitFor([&] { return source.outcome.has_value(); }, 30000);
  pointer.waitForFinished();
  source.hide();
  app.window().activateWindow();
  return ended && source.outcome == Qt::CopyAction && app.settle() && app.documents().comparison();
}

/// One box for each bright square. Its int8 form gives boxes and scores one scale, as YOLO's exports do.
void writeDetector(const Driver& app) {
  constexpr int kSide = 64;
  constexpr int kCell = 8;
  constexpr int kCells = kSide / kCell;
  constexpr int kCandidates = kCells * kCells;
  std::mt19937 random(1);
  Tensors pictures;
  QDir().mkpath(app.path("pictures"));
  for (int index = 0; index < 24; ++index) {
    QImage picture(kSide, kSide, QImage::Format_RGB32);
    picture.fill(Qt::black);
    for (int square = 0; square < 4; ++square) {
      const int grey = static_cast<int>(randomBetween(random, 200, 255));
      QPainter(&picture).fillRect(kCell * (random() % kCells), kCell * (random() % kCells), kCell, kCell,
                                  QColor(grey, grey, grey));
    }
    QVERIFY(picture.save(app.path(QString("pictures/%1.png").arg(index))));
    std::vector<float> values(3 * kSide * kSide);
    for (int place = 0; place < values.size(); ++place)
      values[place] = picture.pixelColor(place % kSide, place / kSide % kSide).redF();
    pictures.push_back(Tensor::list(values).reshaped({1, 3, kSide, kSide}));
  }

  Network network{.input = {1, 3, kSide, kSide}};
  const std::string brightness = network.add(
      "Conv",
      {"x", network.constant(Tensor::filled(DType::Float32, {1, 3, kCell, kCell}, 8.0 / (3 * kCell * kCell))),
       network.constant(Tensor::filled(DType::Float32, {1}, -5))},
      {{"strides", Ints{kCell, kCell}}});
  const std::string scores = network.add(
      "Sigmoid",
      {network.add("Reshape", {brightness, network.constant(Tensor::list(Ints{1, 1, kCandidates}))})});
  // In pixels of a picture ten times as large.
  std::vector<float> anchors(4 * kCandidates, 10 * kCell);
  for (int cell = 0; cell < kCandidates; ++cell) {
    const auto [row, column] = std::div(cell, kCells);
    anchors[cell] = 10 * kCell * (column + 0.5F);
    anchors[kCandidates + cell] = 10 * kCell * (row + 0.5F);
  }
  const std::string boxes =
      network.add("Add", {scores, network.constant(Tensor::list(anchors).reshaped({1, 4, kCandidates}))});
  network.add("Concat", {boxes, scores}, {{"axis", std::int64_t{1}}}, "detections");
  const auto write = [&](const QString& name, const Network& each) {
    const auto file = each.open("model.onnx")->file;
    app.write(name, QByteArray::fromStdString(encodeModel({file, file, file}, "model.onnx").back().second));
  };
  write("detector.onnx", network);
  write("detector-int8.onnx", quantizeNetwork(network, calibrate(network, pictures)));
}

double lossOf(const Driver& app) { return app.documents().comparison()->judgement.loss(); }

class JourneysTest : public QObject {
  Q_OBJECT

  static void followTheFinding(const Driver& app, const QString& reference, const QString& inputs) {
    const Comparison& comparison = *app.documents().comparison();
    QVERIFY(app.find<QLabel>("verdict")->text().startsWith("The answers are lost"));
    QVERIFY(app.find("portrait"));
    const int layer = comparison.findings.at(0).layer;
    QVERIFY(app.showPage("Graphs"));
    QCOMPARE(app.workspace().selection.layer(), layer);
    QVERIFY(app.showPage("Summary") && app.click("Try this fix") && app.settle());
    QVERIFY2(app.visibleText().contains("The repaired model keeps the answers"),
             qPrintable(app.visibleText()));
    QVERIFY(app.click("Save the model…") && app.answerFileDialog("fixed v1.2"));
    QVERIFY(drag(app, {reference, "fixed v1.2.onnx", inputs}));
    QVERIFY(app.documents().comparison()->verdict.answers == Answers::Kept);
  }

 private slots:
  void aClassifier() {
    const Driver app;
    QVERIFY(drag(app, {"quantized.onnx", "inputs.npz", "float.onnx"}));
    followTheFinding(app, "float.onnx", "inputs.npz");
  }

  void aDetector() {
    const Driver app;
    writeDetector(app);
    QVERIFY2(drag(app, {"detector.onnx", "detector-int8.onnx", "pictures"}), qPrintable(app.message()));
    QVERIFY(app.documents().comparison()->judgement.tasks.at(0).kind == TaskKind::Boxes);
    QVERIFY(app.documents().comparison()->portraits.at(0).picture);
    followTheFinding(app, "detector.onnx", "pictures");
  }

  void aLanguageModel() {
    const Driver app;
    const auto fixture = [](const std::string& name) {
      return QString::fromStdString(sourcePath("tests/fixtures/language/" + name));
    };
    QVERIFY(drag(app, {fixture("llama.gguf"), fixture("llama-Q4_0.gguf"), fixture("text.txt")}));
    const double loss = lossOf(app);
    QVERIFY(app.find<QLabel>("verdict")->text().contains("KL"));
    QVERIFY2(!app.documents().comparison()->findings.empty(), qPrintable(app.visibleText()));
    QVERIFY(
        app.visibleText().contains(QString::fromStdString(app.documents().comparison()->findings[0].title)));
    QVERIFY(app.click("Repair the model") && app.settle());
    QVERIFY(app.click("Save the model…") && app.answerFileDialog("fixed"));
    QVERIFY(drag(app, {fixture("llama.gguf"), "fixed.gguf", fixture("text.txt")}));
    QVERIFY(lossOf(app) < loss);
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::JourneysTest)
#include "journeys_test.moc"
