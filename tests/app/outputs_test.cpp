#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <csignal>
#include <filesystem>

#include "core/formats/samples/array_file.h"
#include "tests/app/cli_call.h"
#include "tests/support/support.h"

/// Where the command line puts its results, and what it leaves behind when that goes wrong.
namespace ql {
namespace {

class Outputs : public testing::Test {
 protected:
  Answer compare(const std::vector<std::string>& options, const std::function<void()>& prepare = {}) const {
    std::vector<std::string> arguments{"compare",  example_ + "float.onnx", example_ + "quantized.onnx",
                                       "--inputs", example_ + "inputs.npz", "--samples",
                                       "2"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    return call(arguments, prepare);
  }

  test::Scratch scratch_;
  Path example_ = test::sourcePath("resources/example/");
};

TEST_F(Outputs, ADashIsTheStandardOutputAndHoldsNothingElse) {
  const Answer answer = compare({"--json", "-"});
  ASSERT_EQ(answer.status, 0) << answer.error;
  const QJsonObject inputs =
      QJsonDocument::fromJson(QByteArray::fromStdString(answer.out))["inputs"].toObject();
  EXPECT_EQ(inputs["samples"].toInt(), 2);
  const std::string notice = inputs["notices"][0]["text"].toString().toStdString();
  EXPECT_TRUE(holds(notice, "200 of 200 samples"));
  EXPECT_TRUE(holds(answer.error, "note: " + notice));
  EXPECT_TRUE(holds(compare({"--html", "-"}).out, "200 of 200 samples"));
}

TEST_F(Outputs, AreCheckedBeforeAnyModelIsRead) {
  const Path report = scratch_.path("r.json");
  std::filesystem::create_symlink(report, scratch_.path("link.csv"));
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"--json", scratch_.path("")}, "this is a folder"},
      {{"--html", scratch_.path("absent/r.html")}, "the folder does not exist"},
      {{"--json", scratch_.path(std::string(300, 'a'))}, "cannot be written"},
      {{"--json", report, "--save", scratch_.path("./r.json")}, "both --save and --json"},
      {{"--json", report, "--csv", scratch_.path("link.csv")}, "both --json and --csv"},
      {{"--json", "-", "--csv", "-"}, "both --json and --csv"}};
  for (const auto& [options, cause] : cases) {
    std::vector<std::string> arguments{"compare", "absent.onnx", "absent too.onnx"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    const Answer answer = call(arguments);
    EXPECT_EQ(answer.status, 2);
    EXPECT_TRUE(holds(answer.error, cause)) << answer.error;
  }
}

TEST_F(Outputs, AClosedPipeLosesNoReportAndNoGate) {
  const auto closePipe = [] {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0 || close(ends[0]) != 0 || dup2(ends[1], STDOUT_FILENO) < 0) _exit(3);
    std::signal(SIGPIPE, SIG_DFL);  // Qt ignores it, and a child inherits that.
  };
  EXPECT_EQ(compare({"--json", scratch_.path("r.json"), "--min-sqnr", "99"}, closePipe).status, 1);
  EXPECT_TRUE(holds(readFile(scratch_.path("r.json")).text(), "\"layers\""));
  EXPECT_EQ(compare({"--json", "-", "--csv", scratch_.path("r.csv")}, closePipe).status, 0);
  EXPECT_TRUE(holds(readFile(scratch_.path("r.csv")).text(), "sqnr_db"));
}

TEST_F(Outputs, ANamedPipeIsWrittenToAndNotReplaced) {
  const Path path = scratch_.path("pipe");
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  const int reader = open(path.c_str(), O_RDONLY | O_NONBLOCK);
  EXPECT_EQ(compare({"--csv", path}).status, 0);
  std::string text(1 << 16, ' ');
  EXPECT_GT(read(reader, text.data(), text.size()), 0);
  close(reader);
  EXPECT_TRUE(holds(text, "sqnr_db"));
  EXPECT_TRUE(std::filesystem::is_fifo(path));
}

TEST_F(Outputs, AnInterruptLeavesNoTemporaryFile) {
  writeNpz(scratch_.path("x.npz"), {{"arr_0", Tensor::zeros(DType::Float32, {1000, 1, 8, 8})}});
  const Path folder = scratch_.path("out");
  std::filesystem::create_directory(folder);
  const int watch = inotify_init1(IN_CLOEXEC);
  ASSERT_GE(inotify_add_watch(watch, folder.c_str(), IN_CREATE), 0);
  QProcess process;
  process.setChildProcessModifier([] { std::signal(SIGINT, SIG_DFL); });
  process.start(QUANTLENS_CLI, {"run", QString::fromStdString(example_ + "float.onnx"), "--all-tensors",
                                "--inputs", QString::fromStdString(scratch_.path("x.npz")), "--output",
                                QString::fromStdString(folder + "/y.npz")});
  pollfd created{.fd = watch, .events = POLLIN};
  ASSERT_EQ(poll(&created, 1, 120'000), 1) << process.readAllStandardError().toStdString();
  kill(static_cast<pid_t>(process.processId()), SIGINT);
  process.waitForFinished(-1);
  close(watch);
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    EXPECT_EQ(entry.path().filename(), "y.npz");
}

}  // namespace
}  // namespace ql
