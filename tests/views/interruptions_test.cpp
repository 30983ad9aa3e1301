#include <QAction>
#include <QFileDialog>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTest>

#include <csignal>

#include "core/request/saved/saved_file.h"
#include "tests/support/file_size_limit.h"
#include "tests/support/support.h"
#include "tests/views/driver/driver.h"
#include "views/graph/graph_pane.h"
#include "views/shell/page_stack.h"
#include "views/widgets/parts.h"
#include "views/widgets/table_view.h"

namespace ql::test {
namespace {

const QStringList kPair{"float.onnx", "quantized.onnx"};

QString fixture(const std::string& name) { return qs(sourcePath("tests/fixtures/" + name)); }
bool openPair(const Driver& app) {
  app.drop(kPair);
  return app.settle();
}

const QObject* pageOf(const Driver& app, const char* key) { return app.window().findChild<QWidget*>(key); }

GraphPane* firstPane(const Driver& app) { return app.window().findChild<GraphPane*>(); }

bool hasRows(const Driver& app, const QString& name) {
  const auto* table = app.find<QAbstractItemView>(name);
  return table != nullptr && table->model()->rowCount() > 0;
}

/// One kind of job, as a user meets it.
struct Work {
  using Step = std::function<bool(const Driver&)>;
  Step start;
  Step running;
  Step done;
  Step again;  ///< After cancelling.
};

Work::Step ownedByPage(const char* key) {
  return [key](const Driver& app) { return app.workspace().jobs.running(pageOf(app, key)); };
}

Work writing(const QStringList& entry, const QString& name) {
  const auto write = [=](const Driver& app) { return app.choose(entry) && app.answerFileDialog(name); };
  return {[=](const Driver& app) { return openPair(app) && write(app); },
          [](const Driver& app) { return app.workspace().jobs.running(&app.workspace().saving); },
          [=](const Driver& app) { return QFile::exists(app.path(name)); }, write};
}

const std::map<QString, Work>& allWork() {
  const auto compared = [](const Driver& app) { return app.documents().comparison() != nullptr; };
  const auto opening = [](const Driver& app) { return app.workspace().jobs.running(&app.documents()); };
  const auto analysing = [](const Driver& app) {
    return app.workspace().jobs.running(&app.workspace().analyses);
  };
  const auto complete = [](const Driver& app) { return app.click("Complete it"); };
  const auto reopen = [](const Driver& app) {
    app.drop({fixture("saved/version1.quantlens")});
    return true;
  };
  const auto measure = [](const Driver& app) { return app.click("Measure sensitivity"); };
  const auto tryOthers = [](const Driver& app) {
    if (!app.showPage("Layers")) return false;
    clickCell(app.find<TableView>("layerTable"), 1);
    return app.click("What if…");
  };
  static const std::map<QString, Work> kWork{
      {"opening", {openPair, opening, compared, openPair}},
      {"reopening", {reopen, opening, compared, reopen}},
      {"layout",
       {openPair, [](const Driver& app) { return app.workspace().jobs.running(firstPane(app)); },
        [](const Driver& app) { return firstPane(app)->sheet() != nullptr; },
        [](const Driver& app) { return app.showPage("Graphs") && app.click("Draw it"); }}},
      {"compare",
       {openPair, [](const Driver& app) { return app.documents().comparing(); }, compared,
        [](const Driver& app) { return app.click("Compare"); }}},
      {"names",
       {openPair, ownedByPage("names"),
        [](const Driver& app) { return app.showPage("Names") && hasRows(app, "nameTable"); }, complete}},
      {"quantizers",
       {openPair, ownedByPage("quantizers"),
        [](const Driver& app) { return app.showPage("Quantizers") && hasRows(app, "quantizerTable"); },
        complete}},
      {"sensitivity",
       {[=](const Driver& app) { return openPair(app) && app.showPage("Sensitivity") && measure(app); },
        analysing, [](const Driver& app) { return app.find("Accuracy against size") != nullptr; }, measure}},
      {"what-if",
       {[=](const Driver& app) { return openPair(app) && tryOthers(app); }, analysing,
        [](const Driver& app) { return hasRows(app, "Schemes"); }, tryOthers}},
      {"coverage",
       {[](const Driver& app) { return openPair(app) && app.showPage("Coverage"); }, analysing,
        [](const Driver& app) { return app.visibleText().contains("of operator types"); }, complete}},
      {"checkpoint",
       {[](const Driver& app) {
          app.drop({fixture("checkpoints/prefix.log")});
          return true;
        },
        analysing, [](const Driver& app) { return hasRows(app, "variables"); }, complete}},
      {"export", writing({"File", "Export", "HTML report…"}, "report.html")},
      {"save", writing({"File", "Save comparison…"}, "run.quantlens")},
  };
  return kWork;
}

/// Acts once, after a job has started and before its result can arrive, however quick the job is.
class Interruption : public QObject {
 public:
  Interruption(const Driver& app, const Work& work, std::function<void()> act) : act_(std::move(act)) {
    connect(&app.workspace().jobs, &Jobs::changed, this, [this, &app, &work] {
      if (work.running(app) && !std::exchange(posted_, true))
        QCoreApplication::postEvent(this, new QEvent(QEvent::User), Qt::HighEventPriority);
    });
    running_ = [&app, &work] { return work.running(app); };
  }
  bool caught() const { return caught_; }

 private:
  void customEvent(QEvent* /*event*/) override {
    caught_ = running_();
    act_();
  }

  std::function<void()> act_;
  std::function<bool()> running_;
  bool posted_ = false;
  bool caught_ = false;
};

bool interrupt(const Driver& app, const Work& work, const std::function<void()>& act) {
  const Interruption interruption(app, work, act);
  return work.start(app) && app.settle() && interruption.caught();
}

/// Without a turn of the event loop, in which the job could end.
void triggerCancel(const Driver& app) {
  for (QAction* action : app.window().findChildren<QAction*>()) {
    if (action->shortcut() == QKeySequence("Esc")) action->trigger();
  }
}

void listWork() {
  QTest::addColumn<QString>("name");
  for (const auto& [name, work] : allWork()) QTest::newRow(qPrintable(name)) << name;
}

/// What may happen in the middle of a job: a change of mind, a file overwritten, a full disk.
class InterruptionsTest : public QObject {
  Q_OBJECT

 private slots:
  void cancelledWorkCanBeDoneAfterAll_data() { listWork(); }
  void cancelledWorkCanBeDoneAfterAll() {
    QFETCH(const QString, name);
    const Work& work = allWork().at(name);
    const Driver app;
    QVERIFY(interrupt(app, work, [&] { triggerCancel(app); }));
    // A file may have been written by the time that the cancelling arrives.
    if (name == "export" || name == "save") {
      QTest::qWait(200);
      for (const char* file : {"report.html", "run.quantlens"}) QFile::remove(app.path(file));
    }
    QVERIFY(!work.done(app));
    QVERIFY(work.again(app) && app.settle());
    QVERIFY(work.done(app));
  }

  void newFilesWinAndNothingOldIsLeft_data() { listWork(); }
  void newFilesWinAndNothingOldIsLeft() {
    QFETCH(const QString, name);
    const Driver app;
    const QString sound = fixture("example/sound.onnx");
    QVERIFY(interrupt(app, allWork().at(name), [&] { app.drop({"float.onnx", sound}); }));
    QCOMPARE(app.documents().comparison()->models, app.documents().models());
    QVERIFY(app.showPage("Graphs"));
    QCOMPARE(firstPane(app)->sheet()->request.comparison, app.documents().comparison());
    QVERIFY(app.choose({"File", "Export", "JSON…"}) && app.answerFileDialog("now"));
    const QJsonObject report = QJsonDocument::fromJson(app.read("now.json")).object();
    QCOMPARE(report["models"]["quantized"]["file"].toString(), sound);
    for (const char* key : {"sensitivity", "missing", "saved"}) QVERIFY2(!report.contains(key), key);
  }

  void closingStopsAllButWriting_data() { listWork(); }
  void closingStopsAllButWriting() {
    QFETCH(const QString, name);
    const Work& work = allWork().at(name);
    Driver app;
    bool stopped = false;
    QVERIFY(interrupt(app, work, [&] { stopped = app.window().close() && !app.workspace().jobs.busy(); }));
    QVERIFY(!app.window().isVisible());
    QVERIFY(name == "export" || name == "save" ? work.done(app) : stopped);
    app.restart();  // Its threads may still be running.
    QVERIFY(app.settle() && !app.documents().hasModel());
  }

  void filesDroppedWhileOthersOpenAreAddedToThem() {
    const Driver app;
    app.write("broken.onnx", "no model");
    for (const char* name : {"float.onnx", "broken.onnx", "quantized.onnx", "inputs.npz"}) app.drop({name});
    QVERIFY(app.settle() && app.documents().comparison());
    QVERIFY(!app.documents().comparison()->inputsGenerated);
    QVERIFY(app.message().contains("broken.onnx"));
  }

  void anOverwrittenModelLeavesTheFiguresAloneAndGetsNoHash() {
    const Driver app;
    QVERIFY(openPair(app));
    const auto comparison = app.documents().comparison();
    // In place, as most exporters write.
    QFile file(app.path("quantized.onnx"));
    QVERIFY(file.open(QIODevice::WriteOnly) && file.write("overwritten") > 0 && file.flush());
    QTRY_VERIFY(app.find("changedOnDisk"));
    QVERIFY(app.click("Compare") && app.settle() && app.documents().comparison() != comparison);
    QCOMPARE(app.documents().comparison()->outputs[0].error.sqnrDb, comparison->outputs[0].error.sqnrDb);

    QVERIFY(app.choose({"File", "Export", "HTML report…"}) && app.answerFileDialog("report"));
    const auto reportHasHashOf = [&](const QString& name) {
      return app.read("report.html")
          .contains(fingerprintOf(app.path(name).toStdString(), SourceKind::File).sha256.c_str());
    };
    QVERIFY(reportHasHashOf("float.onnx") && !reportHasHashOf("quantized.onnx"));
    QVERIFY(app.choose({"File", "Save comparison…"}) && app.answerFileDialog("run"));
    app.drop({"run.quantlens"});
    QVERIFY(app.settle() && app.documents().stored());
    QVERIFY(app.find<Banner>("savedNotice")->message().contains("had already changed"));
  }

  void aFullDiskKeepsTheOldFileAndTheWindow() {
    std::signal(SIGXFSZ, SIG_IGN);  // As the program does.
    const Driver app;
    QVERIFY(openPair(app));
    // The table is small enough to wait in a buffer until the file is closed.
    for (const auto& [entry, name] :
         std::map<QStringList, QString>{{{"File", "Export", "CSV table…"}, "old.csv"},
                                        {{"File", "Export", "HTML report…"}, "old.html"},
                                        {{"File", "Save comparison…"}, "old.quantlens"}}) {
      QDir(app.path("out")).removeRecursively();
      app.write("out/" + name, "what was there");
      QVERIFY(app.choose(entry));
      app.find<QFileDialog>("QFileDialog")->setOption(QFileDialog::DontConfirmOverwrite);
      bool answered = false;
      {
        const Interruption closing(app, allWork().at("save"), [&] { app.window().close(); });
        const FileSizeLimit limit(1000);
        answered = app.answerFileDialog("out/" + name) && closing.caught();
      }
      QVERIFY(answered && app.window().isVisible());
      QVERIFY2(app.message().contains(name + ": cannot be written: File too large"),
               qPrintable(app.message()));
      QCOMPARE(app.read("out/" + name), "what was there");
      QCOMPARE(QDir(app.path("out")).entryList(QDir::Files | QDir::Hidden), QStringList{name});
    }
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::InterruptionsTest)
#include "interruptions_test.moc"
