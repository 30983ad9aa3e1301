#include <QComboBox>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QTest>
#include <QXmlStreamReader>

#include "tests/support/sketch.h"
#include "tests/support/transformer.h"
#include "tests/views/driver/driver.h"
#include "views/graph/graph_view.h"
#include "views/graph/hit_text.h"

using namespace ql;

namespace {

class GraphsTest : public QObject {
  Q_OBJECT

  std::unique_ptr<test::Driver> driver_;

  GraphView* reference() const { return driver_->find<GraphView>("Reference graph"); }
  GraphView* quantized() const { return driver_->find<GraphView>("Quantized graph"); }
  Selection& selection() const { return driver_->workspace().selection; }
  const Comparison& comparison() const { return *driver_->documents().comparison(); }

  bool showExample() const { return driver_->openExample() && driver_->showPage("Graphs"); }
  bool show(const Sided<ModelPtr>& models) const {
    driver_->documents().setModels(models);
    return driver_->settle() && driver_->showPage("Graphs");
  }
  static const layout::Rect& rectOf(const GraphView* view, int item) {
    return view->sheet()->scene->items[item].rect;
  }
  static QPoint headerOf(const GraphView* view, int item) {
    return view->toWidget({rectOf(view, item).center().x, rectOf(view, item).y + 10}).toPoint();
  }
  static QString current(const GraphView* view) {
    return fullNameOf(*view->sheet(), view->hitOf(view->highlights().current));
  }
  static bool showsCurrent(const GraphView* view) {
    const int item = view->highlights().current;
    return item != kNone && view->visibleArea().contains(rectOf(view, item).center());
  }
  static QString markOfCurrent(const GraphView* view) {
    const Sheet& sheet = *view->sheet();
    return QString::fromStdString(
        sheet.overlay.marks.at(sheet.overlay.ofCard[sheet.cardOfItem(view->highlights().current)]).text);
  }
  static void turnWheel(GraphView* view, int notches, Qt::KeyboardModifiers keys = {}) {
    QWheelEvent event(QPointF(50, 60), {}, {}, {0, 120 * notches}, {}, keys, Qt::NoScrollPhase, false);
    QCoreApplication::sendEvent(view, &event);
  }
  bool chooseMore(const char* name) const {
    QMenu* menu = driver_->find<QPushButton>("More")->menu();
    menu->popup({});
    test::clickEntry(menu, menu->findChild<QAction*>(name));
    return driver_->settle();
  }
  bool pressInModes(Qt::Key key) const {
    QTest::keyClick(driver_->find<QComboBox>("colorMode"), key);
    return driver_->settle();
  }

 private slots:
  void init() { driver_ = std::make_unique<test::Driver>(); }
  void cleanup() { driver_.reset(); }

  void clickingACardRevealsItsPartnerLevelWithIt() {
    QVERIFY(showExample());
    QTest::mouseClick(reference(), Qt::LeftButton, {}, headerOf(reference(), 1));
    QCOMPARE(selection().layer(), 1);
    QCOMPARE(current(quantized()), "/stem/conv/Conv");
    QVERIFY(quantized()->highlights().currentIsPartner);
    const auto height = [](GraphView* view) { return view->toWidget(rectOf(view, 1).center()).y(); };
    QVERIFY(std::abs(height(quantized()) - height(reference())) < 1);
    QTest::mouseClick(reference(), Qt::LeftButton, {}, {3, 3});
    QVERIFY(!selection().place());
    QCOMPARE(quantized()->highlights().current, kNone);
  }

  void aBadgeSelectsItsTensor() {
    QVERIFY(showExample());
    const layout::Rect card = rectOf(quantized(), 1);
    const double firstRow = card.y + 53;
    QTest::mouseClick(quantized(), Qt::LeftButton, {},
                      quantized()->toWidget({card.right() - 16, firstRow}).toPoint());
    const int weights = comparison().layers[1].weights->quantizer;
    QCOMPARE(selection().place().value, comparison().models.quantized->quantizers[weights].tensor);
  }

  void aNodeWithoutAPartnerSaysSo() {
    const auto network = [](bool longer) {
      test::Sketch sketch;
      sketch.declare("x", DType::Float32, {1, 8}).node("Tanh", "tanh", {"x"}, {"y"});
      return longer ? sketch.node("Sin", "extra", {"x"}, {"z"}).open() : sketch.qdq("y").open();
    };
    QVERIFY(show({network(true), network(false)}));
    QVERIFY(selection().selectByName("extra"));
    QVERIFY(driver_->find("noPartner"));
    QVERIFY(selection().selectByName("tanh"));
    QVERIFY(!driver_->find("noPartner"));
  }

  void graphsNeedNoComparison() {
    QVERIFY(show({nullptr, test::openTransformer(2, true)}));
    QVERIFY(!reference());
    QCOMPARE(quantized()->sheet()->overlay.mode, layout::ColorMode::Precision);
    // A cancelled comparison stands for one that takes long.
    driver_->documents().setModels({test::openTransformer(2, false), test::openTransformer(2, true)});
    driver_->workspace().jobs.cancelAll();
    QVERIFY(!reference()->sheet());
    QVERIFY(driver_->click("Draw it") && driver_->click("Draw it") && driver_->settle());
    QVERIFY(reference()->sheet() && quantized()->sheet());
    QVERIFY(!driver_->documents().comparison());
  }

  void pansZoomsAndFollows() {
    QVERIFY(showExample());
    const double top = reference()->center().y;
    QTest::mousePress(reference(), Qt::LeftButton, {}, {20, 250});
    QTest::mouseMove(reference(), {20, 50});
    QTest::mouseRelease(reference(), Qt::LeftButton, {}, {20, 50});
    QVERIFY(std::abs(reference()->center().y - top - 200 / reference()->zoom()) < 1);

    turnWheel(reference(), -6);
    const auto middle = [](GraphView* view) { return view->sheet()->scene->itemNearest(view->center()); };
    QVERIFY(middle(reference()) > 3);
    QCOMPARE(middle(quantized()), middle(reference()));

    const double zoom = reference()->zoom();
    const layout::Rect area = reference()->visibleArea();
    const layout::Point under{area.x + 50 / zoom, area.y + 60 / zoom};
    turnWheel(reference(), 1, Qt::ControlModifier);
    QCOMPARE(quantized()->zoom(), zoom * 1.25);
    QCOMPARE(reference()->toWidget(under).toPoint(), QPoint(50, 60));

    QVERIFY(chooseMore("follow"));
    QVERIFY(driver_->click("fit"));
    QVERIFY(reference()->visibleArea().height >= reference()->sheet()->scene->bounds.height - 1);
    QCOMPARE(quantized()->zoom(), zoom * 1.25);
  }

  void theMinimapJumps() {
    QVERIFY(showExample());
    QWidget* minimap = driver_->find("minimap");
    QTest::mouseClick(minimap, Qt::LeftButton, {}, {15, minimap->height() - 4});
    QVERIFY(reference()->visibleArea().intersects(reference()->sheet()->scene->items.back().rect));
  }

  void keysWalkTheGraphAndTheWorstLayers() {
    QVERIFY(showExample());
    quantized()->setFocus();
    for (const Qt::Key key : {Qt::Key_Home, Qt::Key_Down, Qt::Key_Down, Qt::Key_Up}) driver_->press(key);
    QCOMPARE(current(quantized()), "/stem/conv/Conv");
    QVERIFY(quantized()->accessibleDescription().contains("kernel_shape"));
    driver_->press(Qt::Key_End);
    QVERIFY(showsCurrent(quantized()) && showsCurrent(reference()));

    selection().clear();
    const std::vector<int> worst = worstLayers(comparison(), 2);
    driver_->press(Qt::Key_N);
    QCOMPARE(current(reference()), "/block2/depthwise/conv/Conv");
    QVERIFY(showsCurrent(quantized()) && showsCurrent(reference()));
    QVERIFY(driver_->click("nextWorst"));
    QCOMPARE(selection().layer(), worst[1]);
    driver_->press(Qt::Key_P);
    QCOMPARE(selection().layer(), worst[0]);
  }

  void colourModesChangeMarksButNoPosition() {
    QVERIFY(showExample());
    selection().selectLayer(7);
    const LayerResult& layer = comparison().layers[7];
    const auto scene = quantized()->sheet()->scene;
    QCOMPARE(markOfCurrent(quantized()).toStdString(), formatShare(layer.share));
    QVERIFY(pressInModes(Qt::Key_Down));
    QCOMPARE(markOfCurrent(quantized()).toStdString(), layer.own.text());
    QVERIFY(pressInModes(Qt::Key_Down));
    QCOMPARE(markOfCurrent(quantized()).toStdString(), layer.accumulated.text());
    QVERIFY(pressInModes(Qt::Key_End));
    QVERIFY(driver_->visibleText().contains("Fused: 7 BatchNormalization, 7 Relu."));
    QVERIFY(driver_->find("legend")->accessibleDescription().contains("removed"));
    QVERIFY(pressInModes(Qt::Key_Up));
    QCOMPARE(markOfCurrent(quantized()), "W8 A8");
    QVERIFY(quantized()->sheet()->scene == scene);
  }

  void asWrittenShowsEveryNodeAndKeepsThePlace() {
    QVERIFY(showExample());
    selection().selectLayer(6);
    const QPoint before = headerOf(quantized(), quantized()->highlights().current);
    QVERIFY(driver_->click("asWritten") && driver_->settle());
    QCOMPARE(quantized()->sheet()->scene->items.size(),
             comparison().models.quantized->graph().nodes.size() + 2);
    QCOMPARE(headerOf(quantized(), quantized()->highlights().current), before);
  }

  void groupsOpenAndClose() {
    QVERIFY(show({test::openTransformer(3, false), test::openTransformer(3, true)}));
    const auto shown = [this] { return driver_->settle() ? quantized()->sheet()->scene->items.size() : 0; };
    const std::size_t all = shown();
    QVERIFY(chooseMore("closeGroups"));
    QCOMPARE(shown(), 6);
    QTest::mouseDClick(reference(), Qt::LeftButton, {}, headerOf(reference(), 2));
    QCOMPARE(shown(), 7);
    QTest::keyClick(reference(), Qt::Key_Return);
    QVERIFY(shown() > 15);
    QTest::keyClick(reference(), Qt::Key_Backspace);
    QCOMPARE(shown(), 7);
    QVERIFY(chooseMore("openGroups"));
    QCOMPARE(shown(), all);
  }

  void searchMarksAsOneTypesAndOpensWhatIsChosen() {
    QVERIFY(show({test::openTransformer(3, false), test::openTransformer(3, true)}));
    QVERIFY(chooseMore("closeGroups"));
    auto* field = driver_->find<QLineEdit>("search");
    driver_->window().activateWindow();
    field->setFocus();
    QTest::keyClicks(field, "perm");
    QVERIFY(driver_->visibleText().contains("6 found"));
    QCOMPARE(std::ranges::count(reference()->highlights().found, true), 3);
    QTest::keyClicks(field, " LAYER2");
    QTest::keyClick(field, Qt::Key_Return);
    QVERIFY(driver_->settle());
    QVERIFY(driver_->visibleText().contains("1 of 2"));
    for (const GraphView* view : {reference(), quantized()}) {
      QCOMPARE(current(view), "/layer2/attention/turn");
      QVERIFY(showsCurrent(view));
    }
    QTest::keyClick(field, Qt::Key_Escape);
    QVERIFY(reference()->highlights().found.empty());
  }

  void subgraphsAndFunctionsCanBeEntered() {
    const auto body = [](const char* op) { return test::Sketch().node(op, op, {"a"}, {"b"}).model()->graph; };
    test::Sketch sketch;
    sketch.node("If", "choice", {"x"}, {"y"}, {{"else_branch", body("Cos")}, {"then_branch", body("Sin")}});
    Model model = *sketch.node("Mine", "call", {"y"}, {"z"}).model();
    model.functions[{"", "Mine", ""}].body = body("Exp");
    QVERIFY(show({openModel(std::make_shared<Model>(model)), nullptr}));
    const auto secondCard = [this] {
      return driver_->settle() ? reference()->sheet()->drawing().cards[1].title : "";
    };

    QTest::mouseDClick(reference(), Qt::LeftButton, {}, headerOf(reference(), 2));
    QCOMPARE(secondCard(), "Exp");
    QTest::keyClick(reference(), Qt::Key_Backspace);
    QCOMPARE(secondCard(), "If");
    QCOMPARE(current(reference()), "call");

    QTest::mouseDClick(reference(), Qt::LeftButton, {}, headerOf(reference(), 1));
    auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
    QVERIFY(menu);
    test::clickEntry(menu, menu->actions()[1]);
    QCOMPARE(secondCard(), "Sin");
    QVERIFY(driver_->visibleText().contains("choice · then_branch"));
    QVERIFY(driver_->click("back"));
    QCOMPARE(secondCard(), "If");
  }

  void exportsSvgWithNamesAsTextAndPng() {
    QVERIFY(show({test::Sketch().node("Relu", "<a>&\x01", {"x"}, {"y"}).open(), nullptr}));
    QVERIFY(chooseMore("exportSvg") && driver_->answerFileDialog("graph.svg"));
    QXmlStreamReader svg(driver_->read("graph.svg"));
    QString text;
    while (!svg.atEnd()) {
      if (svg.readNext() == QXmlStreamReader::Characters) text += svg.text();
    }
    QVERIFY2(!svg.hasError() && text.contains("<a>&") && text.contains("Relu"),
             qPrintable(text.simplified()));

    QVERIFY(showExample());
    QVERIFY(chooseMore("exportPng") && driver_->answerFileDialog("graph.png"));
    const QImage picture(driver_->path("graph.png"));
    QVERIFY(picture.height() > 2 * reference()->sheet()->scene->bounds.height);
    const QRgb worst = 0xff000000 | legendOf(layout::ColorMode::Share, Scheme::Light)[0].color.packed();
    const auto* pixels = reinterpret_cast<const QRgb*>(picture.constBits());
    QVERIFY(std::count(pixels, pixels + picture.width() * picture.height(), worst) > 1000);
  }
};

}  // namespace

QTEST_MAIN(GraphsTest)
#include "graphs_test.moc"
