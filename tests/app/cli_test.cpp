#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QRegularExpression>

#include <filesystem>

#include "tests/app/cli_call.h"
#include "tests/support/file_size_limit.h"
#include "tests/support/support.h"

/// The command line as a script meets it: exit statuses, messages and files.
namespace ql {
namespace {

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

TEST_F(Cli, TheReportShowsSamplesUnlessTheyAreHidden) {
  const Path report = scratch_.path("r.html");
  const Path names =
      scratch_.write("names.txt", "zero\none\ntwo\nthree\nfour\nfive\nsix\nseven\n<eight>\nnine\n");
  ASSERT_EQ(compare(faulty_, {"--html", report, "--classes", names}).status, 0);
  EXPECT_TRUE(holds(readFile(report).text(), "data:image/png") &&
              holds(readFile(report).text(), "&lt;eight&gt;"));
  EXPECT_FALSE(holds(readFile(report).text(), "<eight>"));
  EXPECT_FALSE(holds(readFile(report).text(), "no input data"));
  ASSERT_EQ(compare(faulty_, {"--html", report, "--hide-samples"}).status, 0);
  EXPECT_FALSE(holds(readFile(report).text(), "data:image"));
}

TEST_F(Cli, EmptyPathsAreRefused) { EXPECT_EQ(call({"compare", "", ""}).status, 2); }

TEST_F(Cli, AFindingsFixIsWrittenAlone) {
  const Path report = scratch_.path("r.json");
  const auto repair = [&](const std::string& fix) {
    return call({"repair", reference_, faulty_, "--inputs", inputs_, "--samples", "24", "--output",
                 scratch_.path("fixed.onnx"), "--json", report, "--fix", fix});
  };
  ASSERT_EQ(compare(faulty_, {"--json", report}).status, 0);
  const QJsonDocument fix(jsonIn(report).value("findings")[0]["fixes"][0].toObject());
  ASSERT_EQ(repair(fix.toJson().toStdString()).status, 0);
  const QJsonObject json = jsonIn(report);
  EXPECT_EQ(json["after"]["verdict"]["answers"].toString(), "kept");
  EXPECT_EQ(json["fixes"].toArray().size(), 2);
  EXPECT_EQ(json["fixes"][1]["kind"].toString(), "per-channel");
  for (const char* wrong :
       {"per-chanel", R"({"kind": "per-channel", "tensors": ["nowhere"]})", R"({"kind": 3})",
        R"({"kind": "tensor-scheme", "tensors": ["logits"], "scheme": "bits=16"})"})
    EXPECT_EQ(repair(wrong).status, 2) << wrong;
}

TEST_F(Cli, RepairWritesAModelThatPassesTheGates) {
  const auto repair = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {"repair", reference_, faulty_, "--inputs", inputs_, "--samples", "24"});
    return call(options);
  };
  const Path output = scratch_.path("fixed.onnx");
  const Answer answer = repair({"--output", output, "--json", scratch_.path("r.json"), "--html",
                                scratch_.path("r.html"), "--min-sqnr", "25"});
  ASSERT_EQ(answer.status, 0) << answer.error;
  const QJsonObject json = jsonIn(scratch_.path("r.json"));
  EXPECT_EQ(json["after"]["verdict"]["answers"].toString(), "kept");
  EXPECT_EQ(json["before"]["findings"][0]["kind"].toString(), "channel-imbalance");
  EXPECT_EQ(json["fixes"][0]["kind"].toString(), "rebuild");
  EXPECT_TRUE(holds(readFile(scratch_.path("r.html")).text(), "id=\"repair\""));
  EXPECT_EQ(compare(output, {"--strict", "--min-sqnr", "25"}).status, 0);

  EXPECT_EQ(repair({"--output", output, "--max-size", "1K"}).status, 1);
  EXPECT_TRUE(holds(repair({}).error, "--output"));
  EXPECT_TRUE(holds(repair({"--output", faulty_}).error, "not overwritten"));
  EXPECT_TRUE(holds(repair({"--output", output, "--without", "magic"}).error, "per-channel"));
}

TEST_F(Cli, TheScriptHasThePlanAndTheQuantizersOptions) {
  ASSERT_EQ(compare(faulty_, {"--script", scratch_.path("again.py")}).status, 0);
  const Bytes script = readFile(scratch_.path("again.py"));
  EXPECT_TRUE(holds(script.text(), R"(\"nodes_to_exclude\":[\"/block2/depthwise/)"));
  EXPECT_TRUE(holds(script.text(), R"(\"per_channel\":false)"));
}

TEST_F(Cli, GatesFailWithStatusOne) {
  EXPECT_EQ(compare(faulty_, {"--strict"}).status, 1);
  EXPECT_EQ(compare(faulty_, {"--min-sqnr", "20"}).status, 1);
  EXPECT_EQ(compare(sound_, {"--strict", "--min-sqnr", "20"}).status, 0);
}

TEST_F(Cli, TheTasksGatesPassOnlyWhatWasMeasured) {
  for (const std::vector<std::string>& gate :
       {std::vector<std::string>{"--min-agreement", "0.9"}, {"--max-kl", "0.05"}}) {
    EXPECT_EQ(compare(faulty_, gate).status, 1) << gate[0];
    EXPECT_EQ(compare(sound_, gate).status, 0) << gate[0];
    EXPECT_EQ(call({"compare", reference_, sound_, gate[0], gate[1]}).status, 1) << "on generated inputs";
  }
  EXPECT_TRUE(holds(compare(sound_, {"--task", "values", "--max-kl", "1"}).error, "no KL divergence"));
  EXPECT_EQ(compare(sound_, {"--task", "boxes"}).status, 2);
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

TEST_F(Cli, AFolderOfInputsTakesReportsButKeepsItsSamples) {
  std::filesystem::create_directory(scratch_.path("data"));
  const std::string content(readFile(inputs_).text());
  const Path sample = scratch_.write("data/one.npz", content);
  const auto writing = [&](const Path& output) {
    return call({"compare", reference_, sound_, "--inputs", scratch_.path("data"), "--json", output});
  };
  EXPECT_TRUE(holds(writing(sample).error, "is not overwritten"));
  EXPECT_EQ(readFile(sample).text(), content);
  EXPECT_FALSE(holds(writing(scratch_.write("data/report.json", "{}")).error, "is not overwritten"));
}

TEST_F(Cli, InspectNeedsNoReferenceToSeeUnevenChannels) {
  EXPECT_TRUE(holds(call({"inspect", faulty_}).out, "warning [channel-imbalance]"));
  EXPECT_FALSE(holds(call({"inspect", sound_}).out, "warning ["));
}

Path fixture(const std::string& name) { return test::sourcePath("tests/fixtures/" + name); }

TEST_F(Cli, ShowGivesWhatCompareGave) {
  const Path saved = scratch_.path("run.quantlens");
  const Answer first = compare(
      faulty_, {"--save", saved, "--sensitivity", "--target", "tensorrt", "--json", scratch_.path("a.json")});
  const Answer second = call({"show", saved, "--json", scratch_.path("b.json")});
  ASSERT_EQ(second.status, 0) << first.error << second.error;
  EXPECT_TRUE(holds(second.out, first.out));
  QJsonObject shown = jsonIn(scratch_.path("b.json"));
  EXPECT_TRUE(shown.take("saved")["with_models"].toBool());
  EXPECT_TRUE(shown == jsonIn(scratch_.path("a.json")));
  EXPECT_EQ(call({"show", saved, "--html", saved}).status, 2);
  EXPECT_EQ(compare(faulty_, {"--save", saved, "--baseline", saved}).status, 2);
}

TEST_F(Cli, ShowNeedsNoModelsAndRefusesWhatItCannotRead) {
  const std::string content(readFile(fixture("saved/version1.quantlens")).text());
  const Path alone = scratch_.write("alone.quantlens", content);
  const Answer answer =
      call({"show", alone, "--csv", scratch_.path("r.csv"), "--html", scratch_.path("r.html")});
  EXPECT_EQ(answer.status, 0);
  EXPECT_TRUE(holds(answer.out, "The reference is gone") && holds(answer.out, "error [channel-imbalance]"));
  EXPECT_TRUE(holds(readFile(scratch_.path("r.csv")).text(), "/block2/depthwise/relu/Relu_output_0"));
  EXPECT_TRUE(
      holds(call({"show", alone, "--locate", fixture("saved/float.onnx")}).out, "The reference has moved"));

  for (const Path& bad : {scratch_.write("cut", content.substr(0, 3000)), faulty_,
                          scratch_.write("newer", R"({"format":"quantlens-comparison","version":99})")}) {
    for (const Answer& refusal : {call({"show", bad}), compare(faulty_, {"--baseline", bad})}) {
      EXPECT_EQ(refusal.status, 2);
      EXPECT_TRUE(holds(refusal.error, bad)) << refusal.error;
    }
  }
}

TEST_F(Cli, ABaselineNamesTheLayerThatGotWorseAndGates) {
  const Path good = scratch_.path("good.quantlens");
  const Path bad = scratch_.path("bad.quantlens");
  ASSERT_EQ(compare(sound_, {"--save", good}).status, 0);
  const Answer answer =
      compare(faulty_, {"--baseline", good, "--save", bad, "--json", scratch_.path("r.json"), "--csv",
                        scratch_.path("r.csv"), "--html", scratch_.path("r.html")});
  EXPECT_EQ(answer.status, 0);
  EXPECT_TRUE(holds(answer.out, "Layers whose own error changed") && !holds(answer.out, "Caution"));
  const QJsonObject json = jsonIn(scratch_.path("r.json"));
  const QJsonValue layer = json["baseline"]["layers"][6];
  EXPECT_EQ(layer["reference"], json["findings"][0]["reference"]);
  EXPECT_EQ(layer["change"], "worse");
  EXPECT_EQ(layer["own_after_db"], json["layers"][6]["own_sqnr_db"]);
  EXPECT_EQ(json["baseline"]["findings"][0]["change"], "new");
  EXPECT_TRUE(
      holds(readFile(scratch_.path("r.csv")).text(), "/block2/depthwise/relu/Relu_output_0\",worse,"));
  EXPECT_TRUE(holds(readFile(scratch_.path("r.html")).text(), "id=\"baseline\""));

  const Answer gated = call({"show", bad, "--baseline", good, "--fail-if-worse", "outputs"});
  EXPECT_EQ(gated.status, 1);
  EXPECT_TRUE(holds(gated.error, "went from") && holds(gated.error, "new error"));
  EXPECT_FALSE(
      holds(call({"show", bad, "--baseline", good, "--fail-if-worse", "layers", "--tolerance", "90"}).error,
            "went from"));
  EXPECT_EQ(compare(faulty_, {"--baseline", good, "--fail-if-worse", "layers"}).status, 1);
  EXPECT_EQ(compare(sound_, {"--baseline", good, "--fail-if-worse", "layers"}).status, 0);
  EXPECT_EQ(compare(sound_, {"--baseline", bad, "--fail-if-worse", "outputs"}).status, 0);
  EXPECT_TRUE(
      holds(call({"compare", reference_, sound_, "--baseline", good}).out, "Caution: The inputs are not"));
  EXPECT_EQ(compare(sound_, {"--fail-if-worse", "layers"}).status, 2);
  EXPECT_EQ(compare(sound_, {"--baseline", good, "--tolerance", "-1"}).status, 2);
}

TEST_F(Cli, AFullDiskKeepsTheOldFileAndIsNamed) {
  const Path old = scratch_.write("old", "what was there");
  const Path graph = fixture("tensorflow/layers.pb");
  std::vector<Answer> answers;
  {
    const test::FileSizeLimit limit(100);
    for (const char* option : {"--json", "--csv", "--html", "--overrides", "--save"})
      answers.push_back(compare(faulty_, {option, old}));
    answers.push_back(call({"run", graph, "--inputs", fixture("tensorflow/layers.npz"), "--output", old}));
  }
  for (const Answer& answer : answers) {
    EXPECT_EQ(answer.status, 2);
    EXPECT_TRUE(holds(answer.error, old + ": cannot be written") && holds(answer.error, "File too large"))
        << answer.error;
  }
  EXPECT_EQ(readFile(old).text(), "what was there");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folderOf(old)), {}), 1);
}

TEST_F(Cli, SetGivesABitWidthAndIsSaved) {
  const Path graph = fixture("tensorflow/bit_list.pb");
  EXPECT_TRUE(holds(call({"inspect", graph}).out, "--set a_bit_list=8"));
  const Path saved = scratch_.path("run.quantlens");
  ASSERT_EQ(call({"compare", graph, graph, "--set", "a_bit_list=4", "--strict", "--save", saved}).status, 0);
  ASSERT_EQ(call({"show", saved, "--json", scratch_.path("r.json")}).status, 0);
  const QJsonObject json = jsonIn(scratch_.path("r.json"));
  EXPECT_TRUE(json["layers"][0]["quantizer"]["type"].toString().contains('4'));
  for (const char* wrong : {"a_bit_list", "a_bit_list=many", "other=4"})
    EXPECT_EQ(call({"inspect", graph, "--set", wrong}).status, 2);
}

TEST_F(Cli, OutputsNamesAGraphsOutputs) {
  const Path graph = fixture("tensorflow/movement.pb");
  ASSERT_EQ(call({"inspect", graph, "--outputs", "out/tile:0", "--outputs", "out/branch", "--json",
                  scratch_.path("r.json")})
                .status,
            0);
  const QJsonArray outputs = jsonIn(scratch_.path("r.json"))["outputs"].toArray();
  ASSERT_EQ(outputs.size(), 2);
  EXPECT_EQ(outputs[0]["name"], "out/tile");
  EXPECT_TRUE(holds(call({"inspect", graph, "--outputs", "nothing"}).error, "no tensor named 'nothing'"));
}

TEST_F(Cli, CompareHoldsTheQuantizedModelToATarget) {
  EXPECT_EQ(compare(sound_, {"--target", "ort-cpu", "--strict"}).status, 0);
  EXPECT_EQ(
      compare(sound_, {"--target", "aidge-export-cpp", "--strict", "--json", scratch_.path("r.json")}).status,
      1);
  call({"coverage", sound_, "--target", "aidge-export-cpp", "--json", scratch_.path("alone.json")});
  const QJsonArray operators = jsonIn(scratch_.path("r.json"))["operators"].toArray();
  EXPECT_FALSE(operators.isEmpty());
  EXPECT_TRUE(operators == jsonIn(scratch_.path("alone.json"))["operators"].toArray());
  EXPECT_TRUE(holds(compare(sound_, {"--target", "abacus"}).error, "neither a file nor one of the targets"));
}

TEST_F(Cli, CompareFillsVariablesFromACheckpointThatASavedComparisonWatches) {
  std::filesystem::copy(fixture("tensorflow/unfrozen"), scratch_.path("net"));
  const Path graph = scratch_.path("net/graph.pbtxt");
  const Path saved = scratch_.path("run.quantlens");
  const Answer answer =
      call({"compare", graph, graph, "--checkpoint", scratch_.path("net/model.ckpt"), "--save", saved});
  ASSERT_EQ(answer.status, 0) << answer.error;
  EXPECT_TRUE(holds(answer.out, "[initial-range]"));
  EXPECT_FALSE(holds(call({"show", saved}).out, "warning: "));
  const std::string shard = "net/model.ckpt.data-00000-of-00001";
  scratch_.write(shard, std::string(readFile(scratch_.path(shard)).size, '\1'));
  EXPECT_TRUE(holds(call({"show", saved}).out, "The checkpoint has changed"));
  EXPECT_TRUE(
      holds(call({"inspect", sound_, "--checkpoint", scratch_.path("net")}).error, "there are none here"));
}

TEST_F(Cli, InspectFlagsAnUntrainedRange) {
  const Answer answer = call({"inspect", fixture("tensorflow/unfrozen/graph.pbtxt"), "--checkpoint",
                              fixture("tensorflow/unfrozen/model.ckpt")});
  EXPECT_TRUE(holds(answer.out, "warning [initial-range]")) << answer.out << answer.error;
}

TEST_F(Cli, OneReportHoldsTheComparisonCoverageAndCheckpoint) {
  const Path labels = scratch_.write("labels.csv",
                                     "\xEF\xBB\xBF"
                                     "0;1\r\n\r\n1;2\r\n");
  const Answer answer = compare(sound_, {"--checkpoint", fixture("checkpoints/plain.safetensors"), "--labels",
                                         labels, "--strict", "--html", scratch_.path("r.html")});
  EXPECT_EQ(answer.status, 1);
  EXPECT_TRUE(holds(answer.error, "a serious variable does not load")) << answer.error;
  const std::string page(readFile(scratch_.path("r.html")).text());
  for (const char* part : {"id=\"layers\"", "id=\"coverage\"", "id=\"checkpoint\"", ">labels.csv<"})
    EXPECT_TRUE(holds(page, part)) << part;
}

TEST_F(Cli, CoverageIsStrictOnlyWhenAskedAndWritesAnyTable) {
  const Path table = scratch_.path("t.csv");
  EXPECT_EQ(call({"coverage", sound_, "--strict"}).status, 0);
  EXPECT_EQ(call({"coverage", sound_, "--target", "aidge-export-cpp", "--strict"}).status, 1);
  for (const char* name : {"blockers", "slowdowns"}) {
    EXPECT_EQ(
        call({"coverage", sound_, "--target", "aidge-export-cpp", "--csv", table, "--table", name}).status,
        0);
    EXPECT_TRUE(readFile(table).text().starts_with("name,node,"));
  }
}

TEST_F(Cli, ALogReadsTheSameWithAByteOrderMarkAndOtherLineEnds) {
  const auto text = QString::fromStdString(std::string(readFile(fixture("checkpoints/prefix.log")).text()));
  const auto missingIn = [&](const QString& content) {
    call({"checkpoint", scratch_.write("train.log", content.toStdString()), "--json",
          scratch_.path("r.json")});
    return jsonIn(scratch_.path("r.json"))["missing"].toArray();
  };
  const QJsonArray plain = missingIn(text);
  EXPECT_FALSE(plain.isEmpty());
  std::filesystem::remove(scratch_.path("r.json"));
  EXPECT_TRUE(missingIn(QChar(0xFEFF) + QString(text).replace("\n", "\r\n\r\n")) == plain);
}

TEST_F(Cli, ANameCannotSteerTheTerminal) {
  std::string model(readFile(faulty_).text());
  for (std::size_t at = 0; (at = model.find("block", at)) != std::string::npos;)
    model.replace(at, 5, "\x1B[31m");
  const Answer answer = call({"inspect", scratch_.write("red.onnx", model)});
  EXPECT_TRUE(holds(answer.out, "[31m")) << answer.error;
  EXPECT_FALSE(holds(answer.out, "\x1B"));
}

TEST_F(Cli, AdviceIsInTheQuantizersOwnWords) {
  EXPECT_TRUE(holds(compare(faulty_, {"--only-sample", "3"}).out, "per_channel=True"));
}

TEST_F(Cli, CheckpointIsStrictOnlyWhenAsked) {
  const Path graph = fixture("tensorflow/unfrozen/graph.pbtxt");
  const Path foreign = fixture("tensorflow/saved_model/variables/variables");
  EXPECT_EQ(call({"checkpoint", graph, fixture("tensorflow/unfrozen/model.ckpt"), "--strict"}).status, 0);
  EXPECT_EQ(call({"checkpoint", graph, foreign}).status, 0);
  const Answer answer = call({"checkpoint", graph, foreign, "--strict"});
  EXPECT_EQ(answer.status, 1);
  EXPECT_TRUE(holds(answer.error, "--strict fails"));
}

TEST_F(Cli, TheManualPageHasEveryOption) {
  const QString page =
      QString::fromStdString(std::string(readFile(test::sourcePath("packaging/man/quantlens-cli.1")).text()))
          .remove('\\');
  for (const char* command : {"compare", "show", "coverage", "inspect", "checkpoint", "run"}) {
    const QString help = QString::fromStdString(call({command, "--help"}).out);
    static const QRegularExpression option(R"(\n {2,10}(--[a-z-]+))");
    EXPECT_TRUE(help.contains(option));
    for (const auto& match : option.globalMatch(help))
      EXPECT_TRUE(page.contains(QRegularExpression(R"(\.BI? )" + match.captured(1) + R"(\s)")))
          << match.captured(1).toStdString();
  }
}

}  // namespace
}  // namespace ql
