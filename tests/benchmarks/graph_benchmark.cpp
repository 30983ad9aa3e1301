// The graph view and matching on a transformer of 2,000 and of 20,000 nodes. See
// docs/contributing/performance.md.

#include <sys/resource.h>

#include <QApplication>
#include <QProcess>
#include <QPushButton>
#include <QTest>
#include <QTimer>

#include <ctime>

#include "tests/support/transformer.h"
#include "views/graph/graph_view.h"
#include "views/shell/main_window.h"
#include "views/shell/page_stack.h"

namespace ql {
namespace {

double millisecondsOn(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
}
double processTime() { return millisecondsOn(CLOCK_PROCESS_CPUTIME_ID); }
double threadTime() { return millisecondsOn(CLOCK_THREAD_CPUTIME_ID); }

double peakMegabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

void print(const char* what, double value, const char* unit = "ms") {
  fmt::print("  {:<52}{:>9.1f} {}\n", what, value, unit);
}

/// Notes the longest that one event holds the GUI thread.
class Application : public QApplication {
 public:
  using QApplication::QApplication;
  bool notify(QObject* receiver, QEvent* event) override {
    const double start = threadTime();
    const bool handled = QApplication::notify(receiver, event);
    longestEvent = std::max(longestEvent, threadTime() - start);
    return handled;
  }
  double longestEvent = 0;
};

void measureMatching(int layers) {
  const double memory = peakMegabytes();
  const Sided<ModelPtr> models{test::openTransformer(layers, false), test::openTransformer(layers, true)};
  double matched = 0;
  Progress progress([&](const ProgressReport& report) {
    if (matched == 0 && report.stage.starts_with("Measuring")) matched = processTime();
  });
  const double start = processTime();
  test::compareOnce(models, &progress);
  print("Matching", matched - start);
  print("Whole comparison, one sample", processTime() - start);
  print("Memory for both models and their comparison", peakMegabytes() - memory, "MiB");
}

void measureFrames(GraphView& view, const char* what, const std::function<void(int)>& move) {
  constexpr int kFrames = 60;
  std::vector<double> times;
  for (int frame = 0; frame < kFrames; ++frame) {
    const double start = threadTime();
    move(frame);
    view.parentWidget()->repaint(view.geometry().adjusted(0, 0, 40, 0));
    times.push_back(threadTime() - start);
  }
  std::ranges::sort(times);
  fmt::print("  {:<52}{:>9.1f} ms a frame, {:.1f} at worst\n", what, times[kFrames / 2], times.back());
}

void measureView(Application& application, int layers) {
  MainWindow window;
  window.resize(1920, 1080);
  window.show();
  Workspace& workspace = window.workspace();
  const auto settle = [&] {
    require(QTest::qWaitFor([&] { return !workspace.jobs.busy(); }, 600000), "the window stays busy");
    QCoreApplication::processEvents();
  };
  // A small model first, so that fonts and pages are ready and not counted.
  workspace.documents.setModels({test::openTransformer(1, false), nullptr});
  window.pages().showPage("graphs");
  settle();
  const double memory = peakMegabytes();
  ModelPtr model = test::openTransformer(layers, false);
  auto& view = *window.findChild<QWidget*>("referencePane")->findChild<GraphView*>();

  application.longestEvent = 0;
  const auto timed = [&](const char* what, const std::function<void()>& work) {
    const double start = processTime();
    const double guiStart = threadTime();
    work();
    application.longestEvent = std::max(application.longestEvent, threadTime() - guiStart);
    settle();
    print(fmt::format("{} ({} cards)", what, view.sheet()->scene->items.size()).c_str(),
          processTime() - start);
  };
  timed("On screen as it opens", [&] { workspace.documents.setModels({model, nullptr}); });
  timed("On screen as written, all open", [&] {
    window.findChild<QPushButton*>("asWritten")->click();
    window.findChild<QAction*>("openGroups")->trigger();
  });

  const layout::Point middle = view.sheet()->scene->bounds.center();
  for (const auto& [what, zoom] :
       {std::pair{"Panning at full size", 1.0}, {"Panning at the smallest size with text", 0.43}}) {
    view.lookAt(middle, zoom);
    measureFrames(view, what, [&](int frame) { view.steerTo({middle.x, middle.y + 90 * frame}); });
  }
  view.lookAt(middle, 2);
  measureFrames(view, "Zooming out to the whole graph", [&](int) { view.zoomBy(0.87); });
  print("Longest hold of the GUI thread", application.longestEvent);
  print("Memory for the model and its pages", peakMegabytes() - memory, "MiB");

  ModelPtr twin = test::openTransformer(layers, true);
  application.longestEvent = 0;
  workspace.documents.setModels({model, twin});
  settle();
  require(workspace.documents.comparison() != nullptr, "the pair was not compared");
  print("Longest hold while a pair is compared and shown", application.longestEvent);

  model = twin = nullptr;
  application.longestEvent = 0;
  QTimer::singleShot(0, &window, [&] { workspace.documents.closeAll(); });
  QTest::qWait(1500);
  print("Longest hold while it is closed", application.longestEvent);
}

}  // namespace
}  // namespace ql

// Each part runs in a process of its own, which has its own peak of memory.
int main(int argc, char** argv) try {
  qputenv("QT_QPA_PLATFORM", "offscreen");
  ql::Application application(argc, argv);
  const QStringList arguments = QCoreApplication::arguments();
  if (arguments.size() == 3) {
    const int layers = arguments[2].toInt() / ql::test::kNodesInTransformerLayer;
    fmt::print("{}, {} nodes\n", argv[1], argv[2]);
    arguments[1] == "view" ? ql::measureView(application, layers) : ql::measureMatching(layers);
    return 0;
  }
  for (const char* part : {"view", "matching"}) {
    for (const char* nodes : {"2000", "20000"}) {
      if (QProcess::execute(arguments[0], {part, nodes}) != 0) return 1;
    }
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
