#include <QAbstractButton>
#include <QAbstractItemView>
#include <QAccessible>
#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QMenuBar>
#include <QProcess>
#include <QProgressBar>
#include <QSemaphore>
#include <QTest>
#include <QWindow>

#include <numeric>
#include <thread>

#include "core/layout/colors.h"
#include "tests/support/support.h"
#include "tests/views/driver/driver.h"
#include "views/charts/chart.h"
#include "views/shell/page_stack.h"
#include "views/widgets/parts.h"
#include "views/widgets/table_view.h"

namespace ql::test {
namespace {

using namespace std::chrono_literals;

/// Calls `act` in the turn of the event loop in which the comparison starts, so that it cannot have ended.
void dropAndCatchComparing(const Driver& app, const QStringList& names, const std::function<void()>& act) {
  bool acted = false;
  const auto once = QObject::connect(&app.documents(), &Documents::opened, [&] {
    acted = app.documents().comparing();
    act();
  });
  app.drop(names);
  QTRY_VERIFY_WITH_TIMEOUT(acted, 60000);
  QObject::disconnect(once);
}

/// A job that counts until it is cancelled.
void startEndlessJob(Workspace& workspace, bool& delivered) {
  const auto work = [](Job& job) {
    job.begin("Counting", 1000000);
    for (int step = 0; step < 1000000; ++step) {
      std::this_thread::sleep_for(5ms);
      job.advance();
    }
    return true;
  };
  workspace.jobs.start(&workspace, "count", "Counting", work, [&delivered](bool) { delivered = true; });
}

struct Run {
  int status = 0;
  QString errors;
};

Run runProgram(const QStringList& arguments, const QString& folder, const QString& scale = "1") {
  QProcess program;
  QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
  environment.insert("QT_SCALE_FACTOR", scale);
  program.setProcessEnvironment(environment);
  program.setWorkingDirectory(folder);
  program.start(QCoreApplication::applicationDirPath() + "/quantlens", arguments);
  const bool ended = program.waitForFinished(120000) && program.exitStatus() == QProcess::NormalExit;
  return {ended ? program.exitCode() : -1, program.readAllStandardError()};
}

double contrast(const QColor& first, const QColor& second) {
  return contrastBetween(Rgb::of(first.rgb()), Rgb::of(second.rgb()));
}

/// Jobs, settings, the keyboard and the command line.
class HabitsTest : public QObject {
  Q_OBJECT

 private slots:
  void showsProgressAndCancels() {
    const Driver app;
    bool delivered = false;
    startEndlessJob(app.workspace(), delivered);
    QTRY_VERIFY(app.visibleText().contains("min left"));
    QVERIFY(app.find<QProgressBar>("Progress"));
    QVERIFY(app.click("Stop") && app.settle());
    QVERIFY(!delivered && !app.find("Progress"));

    startEndlessJob(app.workspace(), delivered);
    app.press({"Esc"});
    QVERIFY(!app.workspace().jobs.busy());
  }

  void aNewerJobVoidsAnOlderOne() {
    Jobs jobs;
    auto owner = std::make_unique<QObject>();
    QSemaphore gate;
    QList<int> delivered;
    const auto start = [&](QObject* someOwner, int number) {
      const auto work = [&, number](Job& job) {
        gate.acquire();
        job.post([&, number] { delivered << -number; });
        return number;
      };
      jobs.start(someOwner, "lane", {}, work, [&](int result) { delivered << result; });
    };
    start(&jobs, 1);
    start(owner.get(), 2);
    start(&jobs, 3);
    owner.reset();
    gate.release(3);
    QTRY_VERIFY(!jobs.busy() && gate.available() == 0);
    QTest::qWait(50);
    QCOMPARE(delivered, QList({-3, 3}));
  }

  void aCancelledComparisonCanStartAgain() {
    const Driver app;
    dropAndCatchComparing(app, {"float.onnx", "quantized.onnx"}, [&] { app.workspace().jobs.cancelAll(); });
    QVERIFY(app.settle() && !app.documents().comparison());
    QVERIFY(app.visibleText().contains("cancelled"));
    QVERIFY(app.click("Compare") && app.settle());
    const auto generated = app.documents().comparison();
    QVERIFY(generated);

    dropAndCatchComparing(app, {"inputs.npz"}, [&] { app.workspace().jobs.cancelAll(); });
    QVERIFY(app.settle());
    QCOMPARE(app.documents().comparison(), generated);
    QVERIFY(app.find("Inputs: Generated"));
  }

  void newFilesInTheMiddleOfAJobWin() {
    const Driver app;
    app.write("other.onnx", app.read("quantized.onnx"));
    bool dropped = false;
    dropAndCatchComparing(app, {"float.onnx", "quantized.onnx", "inputs.npz"}, [&] {
      if (!std::exchange(dropped, true)) app.drop({"other.onnx"});
    });
    QVERIFY(app.settle());
    QCOMPARE(qs(app.documents().comparison()->models.quantized->file->path), app.path("other.onnx"));
    QCOMPARE(app.documents().comparison()->models, app.documents().models());
  }

  void closesInTheMiddleOfJobs() {
    Driver app;
    bool delivered = false;
    startEndlessJob(app.workspace(), delivered);
    dropAndCatchComparing(app, {"float.onnx", "quantized.onnx", "inputs.npz"}, [&] { app.window().close(); });
    app.restart();
    app.drop({"float.onnx", "quantized.onnx"});
    app.restart();
    QVERIFY(app.settle() && !delivered && !app.documents().hasModel());
  }

  void remembersPairsGeometryAndTheme() {
    Driver app;
    QVERIFY(app.openExample() && app.choose({"View", "Theme", "Dark"}));
    QVERIFY(colors().dark);
    // With a pair, the window may need more than the 800 pixels of the screen that tests have.
    app.press({"Ctrl+W"});
    QVERIFY(app.click("Close without saving") && app.settle());
    app.window().resize(780, 560);
    const QSize size = app.window().size();
    Theme::instance().choose(ThemeChoice::Light);
    app.restart();
    QCOMPARE(app.window().size(), size);
    QVERIFY(colors().dark);
    QVERIFY(app.click("float.onnx → quantized.onnx") && app.settle());
    QVERIFY(!app.documents().comparison()->inputsGenerated);
    app.press({"Ctrl+W"});
    QVERIFY(app.choose({"File", "Recent pairs", "float.onnx → quantized.onnx"}) && app.settle());
    QVERIFY(app.documents().comparison());
  }

  void readsSettingsOfVersionOne() {
    const QTemporaryDir folder;
    Settings::load(qs(sourcePath("tests/views/fixtures/settings-v1.ini"))).save(folder.filePath("copy.ini"));
    const Settings settings = Settings::load(folder.filePath("copy.ini"));
    QCOMPARE(settings.theme, ThemeChoice::Dark);
    QCOMPARE(settings.inspectorWidth, 420);
    QVERIFY(!settings.inspectorShown);
    QCOMPARE(settings.recentPairs.at(0).models.quantized, "/modèles/int8.onnx");
    const InputOptions inputs{.path = "/modèles/images",
                              .labels = "/modèles/labels.txt",
                              .dimensions = {{"height", 224}, {"width", 192}},
                              .images = {.fit = ImagePreparation::Fit::Crop,
                                         .cropShare = 0.875,
                                         .filter = ImagePreparation::Filter::Bicubic,
                                         .bgr = true,
                                         .pixelRange = 255,
                                         .mean = {103.5, 116.25, 123.75},
                                         .deviation = {57, 58, 59}},
                              .imageChoice = ImageChoice::All};
    QVERIFY(settings.recentPairs[0].inputs == inputs);
  }

  void leavesNewerSettingsAlone() {
    Driver app;
    const QByteArray newer = "[General]\nversion=2\n[window]\ntheme=dark\n";
    app.write("settings.ini", newer);
    app.restart();
    QCOMPARE(Theme::instance().choice(), ThemeChoice::System);
    QCOMPARE(app.read("settings.ini"), newer);
  }

  void followsTheSystemsTheme() {
    const Driver app;
    QVERIFY(!colors().dark);
    QPalette system(QColor("#303030"));
    Theme::instance().setSystemPalette([&system] { return system; });
    QEvent change(QEvent::ThemeChange);
    QCoreApplication::sendEvent(app.window().windowHandle(), &change);
    QTRY_VERIFY(colors().dark);
    QCOMPARE(app.window().grab().toImage().pixelColor(4, 400), colors().window);
    QVERIFY(app.choose({"View", "Theme", "Light"}));
    QCoreApplication::sendEvent(app.window().windowHandle(), &change);
    QCoreApplication::processEvents();
    QVERIFY(!colors().dark);
    Theme::instance().setSystemPalette(Theme::platformPalette);
  }

  void menusKeepOurFontWhereTheDesktopHasItsOwn() {
    Theme::instance().choose(ThemeChoice::Dark);
    QApplication::setFont(QFont("Serif", 20), "QMenuBar");
    Theme::instance().choose(ThemeChoice::Light);
    QCOMPARE(QApplication::font("QMenuBar"), QApplication::font());
  }

  void textIsReadableInBothThemes() {
    for (const ThemeChoice choice : {ThemeChoice::Dark, ThemeChoice::Light}) {
      Theme::instance().choose(choice);
      const Colors& all = colors();
      for (const QColor& text : {all.text, all.muted, all.accent, all.good, all.warning, all.danger}) {
        for (const QColor& ground : {all.window, all.surface, all.sunken, all.selection, all.goodFill,
                                     all.warningFill, all.dangerFill}) {
          QVERIFY2(contrast(text, ground) >= 4.5, qPrintable(text.name() + " on " + ground.name()));
        }
      }
      QVERIFY(contrast(all.onAccent, all.accent) >= 4.5);
    }
  }

  void offersToReloadAChangedFile() {
    const Driver app;
    QVERIFY(app.openExample());
    const ModelPtr before = app.documents().model(Side::Quantized);
    app.write("quantized.onnx", "half written");
    QTRY_VERIFY(app.find("changedOnDisk"));
    QVERIFY(app.click("Reload") && app.settle());
    QVERIFY(app.message().contains("quantized.onnx"));
    QCOMPARE(app.documents().model(Side::Quantized), before);

    app.find("changedOnDisk")->hide();
    QFile::remove(app.path("quantized.onnx"));
    QTest::qWait(400);
    app.write("quantized.onnx", app.read("float.onnx"));
    QTRY_VERIFY(app.find("changedOnDisk"));
    QVERIFY(app.click("Reload") && app.settle());
    QVERIFY(app.documents().model(Side::Quantized)->quantizers.empty());
    QVERIFY(!app.find("changedOnDisk") && app.message().isEmpty());
  }

  void worksByKeyboardAlone() {
    const Driver app;
    const auto tabTo = [&](const QString& name) {
      for (int presses = 0; presses < 60 && QApplication::focusWidget() != app.find(name); ++presses)
        app.press({"Tab"});
      return QApplication::focusWidget() == app.find(name);
    };
    QVERIFY(tabTo("Open the example"));
    app.press({"Return"});
    QVERIFY(app.settle());
    const auto layers = std::ranges::find(pageTable(), std::string_view("layers"), &PageEntry::key);
    app.press({QString("Ctrl+%1").arg(layers - pageTable().begin() + 1)});
    QVERIFY(tabTo("layerTable"));
    app.press({"Down"});
    QCOMPARE(app.workspace().selection.layer(), 1);
    app.press({"Alt+Down"});
    QCOMPARE(app.workspace().selection.layer(), 2);
    QVERIFY(tabTo("partner"));
    app.press({"Space"});
    QCOMPARE(app.workspace().selection.place().side, Side::Quantized);
    app.press({"F9"});
    QVERIFY(!app.find("inspector"));
  }

  void noTwoCommandsShareKeys() {
    const Driver app;
    QSet<QKeySequence> taken;
    for (const QAction* action : app.window().findChildren<QAction*>()) {
      for (const QKeySequence& keys : action->shortcuts()) {
        QVERIFY2(!taken.contains(keys), qPrintable(keys.toString()));
        taken << keys;
      }
    }
    QVERIFY(taken.contains(QKeySequence::Open) && taken.contains(QKeySequence::Find));
  }

  void everyControlHasAnAccessibleName() {
    const Driver app;
    const auto unnamed = [&] {
      QStringList found;
      for (QWidget* widget : app.window().findChildren<QWidget*>()) {
        if (!widget->isVisible() || (widget->focusPolicy() & Qt::TabFocus) == 0 ||
            widget->focusProxy() != nullptr)
          continue;
        const bool named = !QAccessible::queryAccessibleInterface(widget)->text(QAccessible::Name).isEmpty();
        if (!named && widget->accessibleName().isEmpty()) found << widget->metaObject()->className();
      }
      return found.join(' ');
    };
    QCOMPARE(unnamed(), "");
    QVERIFY(app.openExample());
    app.workspace().selection.selectLayer(1);
    for (const PageEntry& page : pageTable()) {
      if (page.available(app.documents())) QVERIFY(app.choose({"View", page.title}) && app.settle());
      QVERIFY2(unnamed().isEmpty(), qPrintable(page.key + (": " + unnamed())));
    }
  }

  void tablesSortNamesNaturallyAndKeepThemText() {
    const QStringList names{"conv10", "=cmd()", "conv2", "<b>x</b>"};
    const std::vector<double> figures{-1, NAN, 3, INFINITY};
    TableView table("Names");
    table.setContent(
        {.items = {0, 1, 2, 3},
         .columns = {
             {"name", "Name", Unit::Text, Detail::Brief, [&](int row) { return names[row].toStdString(); }},
             {"figure", "Figure", Unit::Number, Detail::Brief, [&](int row) { return figures[row]; }}}});
    QVERIFY(table.model()->index(3, 0).data(Qt::ToolTipRole).toString().contains("&lt;b&gt;"));
    table.sortByColumn(0, Qt::AscendingOrder);
    QVERIFY(table.content().positionOf(2) < table.content().positionOf(0));
    table.sortByColumn(1, Qt::DescendingOrder);
    table.selectAll();
    table.copy();
    QCOMPARE(QApplication::clipboard()->text(),
             "Name\tFigure\n<b>x</b>\tinf\nconv2\t3\nconv10\t-1\n'=cmd()\t–");
  }

  void aFigureThatSortingOrFilteringBringsUpIsNotCut() {
    Table counts{.items = std::vector<int>(1000),
                 .columns = {{"count", "N", Unit::Count, Detail::Brief,
                              [](int row) { return row == 600 ? 987'654'321 : 1; }}}};
    std::iota(counts.items.begin(), counts.items.end(), 0);
    for (const bool bySorting : {true, false}) {
      TableView table("Counts");
      table.setContent(counts);
      table.show();
      const int needed = table.fontMetrics().horizontalAdvance("987,654,321");
      QVERIFY(table.columnWidth(0) < needed);
      if (bySorting) {
        for (int click = 0; click < 2; ++click)
          QTest::mouseClick(table.horizontalHeader()->viewport(), Qt::LeftButton, {}, {8, 10});
      } else {
        table.setFilter("987");
      }
      QCOMPARE(table.content().rowAt(0), 600);
      QVERIFY(table.columnWidth(0) > needed);
    }
  }

  void anEmptyBinDrawsNoBar() {
    Chart chart({.series = {{.x = {0, 1, 2}, .y = {1, 0, 5}}}, .logarithmicFrom = 0.5});
    chart.resize(300, 200);
    chart.show();
    const QImage picture = chart.grab().toImage();
    const auto filledPixels = [&](int bin) {
      int count = 0;
      for (int y = 0; y < picture.height(); ++y) {
        count += picture.pixelColor(chart.positionOf(bin).x() + 9, y).saturation() > 80 ? 1 : 0;
      }
      return count;
    };
    QVERIFY(filledPixels(0) > 10 && filledPixels(2) > filledPixels(0));
    QCOMPARE(filledPixels(1), 0);
  }

  void takesScreenshotsAtHighDpi() {
    const Driver app;
    const Run run =
        runProgram({"float.onnx", "quantized.onnx", "--inputs", "inputs.npz", "--page", "layers", "--select",
                    "logits", "--theme", "dark", "--size", "1100x700", "--screenshot", "shot.png"},
                   app.path(""), "2");
    QVERIFY2(run.status == 0, qPrintable(run.errors));
    const QImage shot(app.path("shot.png"));
    QCOMPARE(shot.size(), QSize(2200, 1400));
    QVERIFY(shot.pixelColor(4, 1300).lightness() < 50);
  }

  void refusesBadArguments() {
    const Driver app;
    app.write("cut.onnx", app.read("float.onnx").left(9000));
    const std::vector<QStringList> calls{{"cut.onnx"},
                                         {"--page", "nowhere"},
                                         {"--size", "huge"},
                                         {"--theme", "pink"},
                                         {"float.onnx", "--select", "nothing"},
                                         {"float.onnx", "--page", "layers"},
                                         {"float.onnx", "--inputs", "absent.npz"}};
    for (const QStringList& arguments : calls) {
      const Run run = runProgram(arguments + QStringList{"--screenshot", "shot.png"}, app.path(""));
      QVERIFY2(run.status == 2 && run.errors.contains(arguments.last()), qPrintable(run.errors));
    }
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::HabitsTest)
#include "habits_test.moc"
