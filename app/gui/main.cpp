#include <QApplication>
#include <QBuffer>
#include <QCommandLineParser>
#include <QRegularExpression>
#include <QTimer>

#include <iostream>

#include "core/base/bundle.h"
#include "core/base/system.h"
#include "core/report/escape.h"
#include "views/shell/main_window.h"
#include "views/shell/page_stack.h"
#include "views/theme/language.h"
#include "views/theme/text.h"

namespace ql {
namespace {

constexpr int kRefused = 2;

struct Options {
  OpenRequest request;
  std::string target;
  QString page;
  std::string select;
  std::optional<ThemeChoice> theme;
  QString language;
  QSize size;
  Path screenshot;

  bool opensFiles() const {
    return request.replaceAll || !request.unsorted.empty() || request.inputs || !request.checkpoint.empty();
  }
};

void complain(const std::string& message) {
  std::cerr << "quantlens: " << escapeForTerminal(message) << '\n';
}

QSize parseSize(const QString& text) {
  const auto match = QRegularExpression(R"(^([1-9]\d{2,3})[xX]([1-9]\d{2,3})$)").match(text);
  require(match.hasMatch(),
          "--size takes a width and a height from 100 to 9999, such as 1366x768, not \"{}\"", text);
  return {match.captured(1).toInt(), match.captured(2).toInt()};
}

Choices parseChoices(const QCommandLineParser& parser) {
  Choices choices;
  for (const QString& name : parser.values("outputs")) choices.outputs.push_back(name.toStdString());
  for (const QString& entry : parser.values("set")) {
    bool valid = false;
    choices.inputValues[entry.section('=', 0, -2).toStdString()] = entry.section('=', -1).toLongLong(&valid);
    require(valid && entry.contains('='), "--set takes NAME=NUMBER, not \"{}\"", entry);
  }
  return choices;
}

/// Read ahead of the other arguments, so that --help and complaints about them are translated.
QString chooseLanguage() {
  QCommandLineParser parser;
  parser.addOptions({{"language", "", "CODE"}, {"screenshot", "", "FILE"}});
  parser.parse(QCoreApplication::arguments());
  if (!parser.isSet("language"))
    return Settings::load(parser.isSet("screenshot") ? QString() : Settings::defaultPath()).language;
  const QString code = languageServing(parser.value("language"));
  require(!code.isEmpty(), "there is no language \"{}\"; the languages are {}", parser.value("language"),
          languageCodes().join(", "));
  return code;
}

/// Needs no display, so that --help works anywhere.
Options parseArguments(int argc, char** argv) {
  const QCoreApplication console(argc, argv);
  QCoreApplication::setApplicationName("QuantLens");
  QCoreApplication::setApplicationVersion(qs(productVersion()));
  const QString language = chooseLanguage();
  useLanguage(language);
  QStringList pages;
  for (const PageEntry& page : pageTable()) pages << page.key;
  QCommandLineParser parser;
  parser.setApplicationDescription(qtr("QuantLens finds where a quantized neural network lost accuracy."));
  parser.addPositionalArgument(
      "MODEL", qtr("A reference and a quantized model, in any order; one of them; or a saved comparison."),
      "[MODEL [MODEL]]");
  parser.addOptions({
      {{"h", "help"}, qtr("Show this help.")},
      {"version", qtr("Show the version.")},
      {"example", qtr("Open the example.")},
      {"inputs", qtr("A file or folder of inputs. Without it, some are generated."), "PATH"},
      {"samples", qtr("Use only the first N of the inputs."), "N"},
      {"context", qtr("Cut the text of --inputs into windows of N tokens."), "N"},
      {"labels", qtr("The inputs' true classes."), "FILE"},
      {"classes", qtr("The names of the model's classes, in order."), "FILE"},
      {"on", qtr("Also measure a device: a dump of its tensors, onnxruntime or litert."), "DEVICE"},
      {"python", qtr("The Python that has the runtime."), "PROGRAM"},
      {"checkpoint", qtr("A checkpoint to check against the graph."), "PATH"},
      {"outputs", qtr("Take this tensor as an output. Repeat it for several."), "NAME"},
      {"set", qtr("Fill an input with a number, such as w_bit_list=4. Repeat it for several."), "NAME=N"},
      {"target", qtr("The target for the Coverage page."), "NAME|FILE"},
      {"page", qtr("The page to show: {}.", pages.join(", ")), "PAGE"},
      {"select", qtr("The tensor or node to select."), "NAME"},
      {"theme", qtr("light, dark or system."), "THEME"},
      {"language", qtr("The language of the window: {}.", languageCodes().join(", ")), "CODE"},
      {"size", qtr("The size of the window."), "WxH"},
      {"screenshot", qtr("Wait until all work is done, save the window as a PNG file and exit."), "FILE"},
  });
  require(parser.parse(QCoreApplication::arguments()), "{} Try --help.", parser.errorText());
  if (parser.isSet("help")) parser.showHelp();
  if (parser.isSet("version")) parser.showVersion();

  const auto text = [&](const char* name) { return parser.value(name).toStdString(); };
  Options options{.target = text("target"),
                  .page = parser.value("page"),
                  .select = text("select"),
                  .language = language,
                  .screenshot = text("screenshot")};
  if (parser.isSet("example")) options.request = exampleRequest();
  for (const QString& path : parser.positionalArguments())
    options.request.unsorted.push_back(path.toStdString());
  if (parser.isSet("inputs")) options.request.inputs = InputOptions{.path = text("inputs")};
  if (parser.isSet("labels") || parser.isSet("classes")) {
    require(options.request.inputs.has_value(), "--labels and --classes need --inputs");
    options.request.inputs->classes = text("classes");
    options.request.inputs->labels = text("labels");
  }
  if (parser.isSet("context")) {
    const std::int64_t context = parser.value("context").toLongLong();
    require(options.request.inputs && context > 0,
            "--context takes a number of tokens, and needs a text as --inputs");
    options.request.inputs->text = TextOptions{.context = context};
  }
  if (parser.isSet("samples")) {
    options.request.subset.first = parser.value("samples").toLongLong();
    require(options.request.inputs && options.request.subset.first > 0,
            "--samples takes a number from 1 up, and needs --inputs");
  }
  options.request.checkpoint = text("checkpoint");
  if (parser.isSet("on") || parser.isSet("python"))
    options.request.device = DeviceChoice{.on = text("on"), .python = text("python")};
  if (parser.isSet("outputs") || parser.isSet("set")) {
    require(parser.isSet("example") || !options.request.unsorted.empty(), "--outputs and --set need a model");
    options.request.choices = parseChoices(parser);
  }
  require(options.page.isEmpty() || pages.contains(options.page), "there is no page \"{}\"; the pages are {}",
          options.page, pages.join(", "));
  if (parser.isSet("theme")) {
    options.theme = themeNamed(parser.value("theme"));
    require(options.theme.has_value(), "--theme takes light, dark or system, not \"{}\"", text("theme"));
  }
  if (parser.isSet("size")) options.size = parseSize(parser.value("size"));
  return options;
}

/// Qt would abort without a display.
void choosePlatform([[maybe_unused]] const Options& options) {
#if defined(Q_OS_UNIX) && !defined(Q_OS_MACOS)
  for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) {
    if (!qEnvironmentVariableIsEmpty(name)) return;
  }
  require(!options.screenshot.empty(),
          "there is no display. quantlens-cli and --screenshot work without one.");
  qputenv("QT_QPA_PLATFORM", "offscreen");
#endif
}

void showWhatWasAsked(MainWindow& window, const Options& options) {
  Workspace& workspace = window.workspace();
  // A saved comparison brings a target of its own.
  if (!options.target.empty()) workspace.documents.setTarget(options.target);
  if (!options.page.isEmpty() && !window.pages().showPage(options.page)) {
    emit workspace.documents.failed(
        qtr("The page \"{}\" has nothing to show for these files.", options.page));
  }
  if (!options.select.empty() && !workspace.selection.selectByName(options.select)) {
    emit workspace.documents.failed(qtr("No tensor or node is named \"{}\".", options.select));
  }
}

void saveScreenshot(MainWindow& window, const Path& path) {
  // One job's result may start the next, and a page may start one when it is first laid out.
  constexpr int kQuietTicks = 4;
  QEventLoop loop;
  QTimer ticker;
  int quiet = 0;
  QObject::connect(&ticker, &QTimer::timeout, [&] {
    quiet = window.workspace().jobs.busy() ? 0 : quiet + 1;
    if (quiet == kQuietTicks) loop.quit();
  });
  ticker.start(50);
  loop.exec();
  for (const Path& source : window.workspace().documents.paths()) {
    require(!isSameFile(path, source), "{} is open in QuantLens, so it was not overwritten.", path);
  }
  QBuffer png;
  window.grab().save(&png, "PNG");
  writeFileAtomically(path, png.data().toStdString());
}

int run(int argc, char** argv) {
  const Options options = parseArguments(argc, argv);
  choosePlatform(options);
  const QApplication application(argc, argv);
  useLanguage(options.language);
  QApplication::setDesktopFileName("quantlens");
  // A screenshot must not depend on the user's settings, nor change them.
  MainWindow window(options.screenshot.empty() ? Settings::defaultPath() : QString());
  if (options.theme) Theme::instance().choose(*options.theme);
  if (!options.screenshot.empty()) window.resize(1440, 900);
  if (options.size.isValid()) window.resize(options.size);

  Workspace& workspace = window.workspace();
  bool failed = false;
  const auto onFailure = [&failed](const QString& message) {
    complain(message.toStdString());
    failed = true;
  };
  QObject::connect(&workspace.documents, &Documents::failed, onFailure);
  QObject::connect(&workspace.jobs, &Jobs::failed, onFailure);
  workspace.documents.setTarget(options.target);
  if (options.opensFiles()) {
    QObject::connect(
        &workspace.documents, &Documents::opened, &window, [&] { showWhatWasAsked(window, options); },
        Qt::SingleShotConnection);
    workspace.documents.open(options.request);
  } else {
    showWhatWasAsked(window, options);
  }
  window.show();
  if (options.screenshot.empty()) return QApplication::exec();
  saveScreenshot(window, options.screenshot);
  return failed ? kRefused : 0;
}

}  // namespace
}  // namespace ql

int main(int argc, char** argv) {
  ql::os::prepareOutput();
  ql::useBundledFiles();
  try {
    return ql::run(argc, argv);
  } catch (const std::exception& error) {
    ql::complain(error.what());
    return ql::kRefused;
  }
}
