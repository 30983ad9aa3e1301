// The time from opening ResNet-18 in the window to its first figures, against that of four samples, on one
// core.

#include <sched.h>

#include <QApplication>
#include <QElapsedTimer>
#include <QTest>

#include "core/analysis/pair/comparison.h"
#include "views/shell/main_window.h"

namespace ql {
namespace {

bool showsFiguresSoon(const Path& folder) {
  require(isFolder(folder), "{} is missing. ./dev bench compare_speed makes it", folder);
  MainWindow window;
  window.show();
  Workspace& workspace = window.workspace();
  QCoreApplication::processEvents();
  QElapsedTimer clock;
  double first = 0;
  QObject::connect(&workspace.documents, &Documents::comparisonChanged, [&] {
    if (first == 0 && workspace.documents.comparison()) first = 1e-3 * static_cast<double>(clock.elapsed());
  });
  clock.start();
  workspace.documents.open({.unsorted = {folder + "/float.onnx", folder + "/int8.onnx"},
                            .inputs = InputOptions{.path = folder + "/inputs.npz"}});
  require(QTest::qWaitFor([&] { return first > 0 && !workspace.jobs.busy(); }, 60000), "no figures came");
  const double whole = 1e-3 * static_cast<double>(clock.elapsed());
  const double four = 4 * whole / static_cast<double>(workspace.documents.comparison()->samples.size());
  fmt::print("First figures after {:.2f} s. The whole takes {:.2f} s, which is {:.2f} s for four samples.\n",
             first, whole, four);
  return first <= four;
}

}  // namespace
}  // namespace ql

int main(int argc, char** argv) try {
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  return ql::showsFiguresSoon(QCoreApplication::applicationDirPath().toStdString() + "/../bench/resnet18")
             ? 0
             : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
