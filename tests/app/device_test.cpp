#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <filesystem>

#include "core/formats/samples/array_file.h"
#include "tests/app/cli_call.h"
#include "tests/support/support.h"

/// --on, as a script meets it. tools/oracles/check_runtimes.py tries the real runtimes.
namespace ql {
namespace {

class OnDevice : public testing::Test {
 protected:
  Answer compare(const std::vector<std::string>& options) const {
    std::vector<std::string> arguments{"compare", reference_, sound_, "--json", scratch_.path("r.json")};
    arguments.insert(arguments.end(), options.begin(), options.end());
    return call(arguments);
  }

  /// In a Python that is this shell script.
  Answer runIn(const std::string& script, std::vector<std::string> options = {}) const {
    const Path python = scratch_.write("python", "#!/bin/sh\n" + script + '\n');
    std::filesystem::permissions(python, std::filesystem::perms::owner_all);
    options.insert(options.end(),
                   {"--inputs", inputs_, "--samples", "16", "--on", "onnxruntime", "--python", python});
    return compare(options);
  }

  /// All tensors of a model on the first sample, its input included.
  Path dumpOf(const Path& model) const {
    const std::vector<NamedTensor> all = readNpz(inputs_);
    const NamedTensor& pictures =
        *std::ranges::max_element(all, {}, [](const auto& a) { return a.tensor.size(); });
    const NamedTensor input{pictures.name, pictures.tensor.row(0)};
    writeNpz(scratch_.path("x.npz"), {input});
    const Path dump = scratch_.path("dump.npz");
    EXPECT_EQ(
        call({"run", model, "--inputs", scratch_.path("x.npz"), "--output", dump, "--all-tensors"}).status,
        0);
    std::vector<NamedTensor> tensors = readNpz(dump);
    if (std::ranges::count(tensors, input.name, &NamedTensor::name) == 0) tensors.push_back(input);
    writeNpz(dump, tensors);
    return dump;
  }

  QJsonObject report() const {
    return QJsonDocument::fromJson(
               QByteArray::fromStdString(std::string(readFile(scratch_.path("r.json")).text())))
        .object();
  }

  test::Scratch scratch_;
  Path reference_ = test::sourcePath("resources/example/float.onnx");
  Path faulty_ = test::sourcePath("resources/example/quantized.onnx");
  Path sound_ = test::sourcePath("tests/fixtures/example/sound.onnx");
  Path inputs_ = test::sourcePath("resources/example/inputs.npz");
};

TEST_F(OnDevice, ARuntimeThatFailsIsToldAndOurFiguresStay) {
  const std::vector<std::pair<std::string, std::string>> failures{
      {R"(exec /usr/bin/python3 -I -S "$@")", "has no package onnxruntime"},
      {"echo 'Illegal instruction' >&2; kill -KILL $$", "it crashed: Illegal instruction"},
      {"exit 3", "ended with status 3"},
      {"exec sleep 600", "it hung for 2 s"}};
  for (const auto& [script, message] : failures) {
    const Answer answer = runIn(script, {"--timeout", script.ends_with("600") ? "2" : "100"});
    EXPECT_EQ(answer.status, 0) << answer.error;
    EXPECT_TRUE(holds(answer.out, message)) << answer.out;
    EXPECT_GT(report().value("outputs")[0]["sqnr_db"].toDouble(), 20);
    EXPECT_EQ(report().value("verdict")["answers"].toString(), "unknown");
  }
  EXPECT_TRUE(
      holds(compare({"--on", "onnxruntime", "--python", scratch_.path("none")}).out, "could not be started"));
  EXPECT_TRUE(holds(compare({"--on", "litert"}).out, "sound.onnx is none"));
}

TEST_F(OnDevice, NoGatePassesWithoutTheDevice) {
  for (const std::vector<std::string>& gate :
       {std::vector<std::string>{"--min-sqnr", "20"}, {"--min-agreement", "0.9"}, {"--strict"}})
    EXPECT_EQ(runIn("exit 3", gate).status, 1) << gate[0];
}

TEST_F(OnDevice, OptionsOfARuntimeNeedThatRuntime) {
  EXPECT_EQ(compare({"--python", "python3"}).status, 2);
  EXPECT_EQ(compare({"--on", "litert", "--provider", "CUDA"}).status, 2);
  EXPECT_EQ(compare({"--on", "onnxruntime", "--delegate", "none"}).status, 2);
  EXPECT_TRUE(holds(compare({"--on", scratch_.path("absent")}).error, scratch_.path("absent")));
}

TEST_F(OnDevice, ASavedComparisonStartsNoProgram) {
  const Path mark = scratch_.path("started");
  ASSERT_EQ(runIn("touch '" + mark + "'", {"--save", scratch_.path("run.quantlens")}).status, 0);
  ASSERT_TRUE(std::filesystem::remove(mark));
  const Answer shown = call({"show", scratch_.path("run.quantlens")});
  EXPECT_TRUE(holds(shown.out, "ONNX Runtime gave no results")) << shown.out << shown.error;
  EXPECT_FALSE(std::filesystem::exists(mark));
}

TEST_F(OnDevice, ADumpBringsItsInputsAndIsInEveryReport) {
  EXPECT_EQ(compare({"--on", dumpOf(sound_), "--min-sqnr", "20"}).status, 0);
  EXPECT_EQ(report().value("device")["outputs"][0]["sqnr_db"], report().value("outputs")[0]["sqnr_db"]);

  const Answer answer =
      compare({"--on", dumpOf(faulty_), "--min-sqnr", "20", "--html", scratch_.path("r.html"), "--csv",
               scratch_.path("r.csv"), "--save", scratch_.path("run.quantlens")});
  EXPECT_EQ(answer.status, 1) << answer.error;
  EXPECT_TRUE(holds(answer.out, "error [device-differs]")) << answer.out;
  EXPECT_TRUE(holds(readFile(scratch_.path("r.html")).text(), "id=\"device\""));
  EXPECT_TRUE(holds(readFile(scratch_.path("r.csv")).text(), "device_sqnr_db"));
  const QJsonObject measured = report();
  ASSERT_EQ(call({"show", scratch_.path("run.quantlens"), "--json", scratch_.path("r.json")}).status, 0);
  EXPECT_EQ(report().value("device"), measured["device"]);
  EXPECT_EQ(report().value("layers"), measured["layers"]);
}

TEST_F(OnDevice, ADumpStandsForTheQuantizedModelButCannotBeTuned) {
  const Path dump = dumpOf(faulty_);
  ASSERT_EQ(call({"compare", reference_, faulty_, "--inputs", scratch_.path("x.npz"), "--json",
                  scratch_.path("r.json")})
                .status,
            0);
  const double asWritten = report().value("outputs")[0]["sqnr_db"].toDouble();
  ASSERT_EQ(call({"compare", reference_, dump, "--json", scratch_.path("r.json")}).status, 0);
  EXPECT_NEAR(report().value("outputs")[0]["sqnr_db"].toDouble(), asWritten, 0.01);
  EXPECT_TRUE(holds(call({"compare", reference_, dump, "--sensitivity"}).error, "a dump has no quantizers"));
}

}  // namespace
}  // namespace ql
