#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>

#include "tests/support/support.h"

/// The command line as a script meets it: exit statuses, messages and files.
namespace ql {
namespace {

struct Answer {
  int status;
  std::string out;
  std::string error;
};

Answer call(const std::vector<std::string>& arguments) {
  QStringList words;
  for (const std::string& argument : arguments) words << QString::fromStdString(argument);
  QProcess process;
  process.start(QUANTLENS_CLI, words);
  process.waitForFinished(-1);
  return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
          process.readAllStandardOutput().toStdString(), process.readAllStandardError().toStdString()};
}

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

QJsonObject jsonIn(const Path& path) {
  return QJsonDocument::fromJson(QByteArray::fromStdString(std::string(readFile(path).text()))).object();
}

class Cli : public testing::Test {
 protected:
  Answer compare(const Path& quantized, const std::vector<std::string>& options = {}) const {
    std::vector<std::string> arguments{"compare", reference_,  quantized, "--inputs",
                                       inputs_,   "--samples", "16"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    return call(arguments);
  }

  test::Scratch scratch_;
  Path reference_ = test::sourcePath("resources/example/float.onnx");
  Path faulty_ = test::sourcePath("resources/example/quantized.onnx");
  Path sound_ = test::sourcePath("tests/fixtures/example/sound.onnx");
  Path inputs_ = test::sourcePath("resources/example/inputs.npz");
};

TEST_F(Cli, AFaultIsReportedInEveryFormatAndIsNoFailure) {
  const Answer answer =
      compare(faulty_, {"--json", scratch_.path("r.json"), "--csv", scratch_.path("r.csv"), "--html",
                        scratch_.path("r.html"), "--overrides", scratch_.path("o.json")});
  ASSERT_EQ(answer.status, 0) << answer.error;
  EXPECT_TRUE(holds(answer.out, "error [channel-imbalance]"));
  const QJsonObject json = jsonIn(scratch_.path("r.json"));
  EXPECT_EQ(json["schema"].toInt(), 1);
  EXPECT_EQ(json["findings"][0]["reference"].toString().toStdString(),
            "/block2/depthwise/relu/Relu_output_0");
  EXPECT_EQ(json["layers"][1]["samples"].toInt(), 16);
  EXPECT_TRUE(json["sensitivity"]["plan"]["reached"].toBool());
  EXPECT_EQ(jsonIn(scratch_.path("o.json"))["nodes_to_exclude"].toArray().size(), 1);
  EXPECT_EQ(std::ranges::count(readFile(scratch_.path("r.csv")).text(), '\n'),
            json["layers"].toArray().size() + 1);
  EXPECT_TRUE(holds(readFile(scratch_.path("r.html")).text(), "id=\"sensitivity\""));
}

TEST_F(Cli, GatesFailWithStatusOne) {
  EXPECT_EQ(compare(faulty_, {"--strict"}).status, 1);
  EXPECT_EQ(compare(faulty_, {"--min-sqnr", "20"}).status, 1);
  EXPECT_EQ(compare(sound_, {"--strict", "--min-sqnr", "20"}).status, 0);
}

TEST_F(Cli, AnExactMatchPassesAnyGateAndIsNullInJson) {
  const Path copy = scratch_.write("copy.ONNX", readFile(reference_).text());
  EXPECT_EQ(compare(copy, {"--min-sqnr", "1000", "--json", scratch_.path("r.json")}).status, 0);
  const QJsonObject output = jsonIn(scratch_.path("r.json"))["outputs"].toArray()[0].toObject();
  EXPECT_TRUE(output["sqnr_db"].isNull());
  EXPECT_EQ(output["outcome"].toString().toStdString(), "exact");
}

TEST_F(Cli, BadInputIsRefusedWithStatusTwoAndItsName) {
  const Path half = scratch_.write("half.onnx", readFile(faulty_).text().substr(0, 5000));
  for (const Path& path : {half, scratch_.path("absent.onnx"), inputs_}) {
    const Answer answer = compare(path);
    EXPECT_EQ(answer.status, 2);
    EXPECT_TRUE(holds(answer.error, path)) << answer.error;
  }
  EXPECT_EQ(compare(sound_, {"--threads", "0"}).status, 2);
  EXPECT_EQ(call({}).status, 2);
  EXPECT_TRUE(holds(compare(sound_, {"--max-memory", "1K"}).error, "memory limit"));
}

TEST_F(Cli, AnInputIsNeverOverwritten) {
  const std::string content(readFile(sound_).text());
  const Path copy = scratch_.write("model.onnx", content);
  for (const char* option : {"--json", "--csv", "--html", "--overrides"})
    EXPECT_EQ(compare(copy, {option, copy}).status, 2);
  EXPECT_EQ(call({"run", copy, "--inputs", inputs_, "--output", copy}).status, 2);
  EXPECT_EQ(readFile(copy).text(), content);
}

TEST_F(Cli, InspectNeedsNoReferenceToSeeUnevenChannels) {
  EXPECT_TRUE(holds(call({"inspect", faulty_}).out, "warning [channel-imbalance]"));
  EXPECT_FALSE(holds(call({"inspect", sound_}).out, "warning ["));
}

}  // namespace
}  // namespace ql
