#include <algorithm>

#include "core/base/error.h"
#include "core/formats/checkpoint/training_log.h"
#include "core/formats/samples/array_file.h"
#include "core/formats/samples/zip_archive.h"
#include "tests/support/support.h"

namespace ql::test {
namespace {

using namespace std::string_literals;
using Listing = std::map<std::string, std::string>;

Path fixture(const std::string& name) { return sourcePath("tests/fixtures/" + name); }

Listing listingOf(const std::vector<Variable>& variables) {
  Listing listing;
  for (const Variable& variable : variables)
    listing[variable.name] = variable.shape ? formatShape(*variable.shape) : "";
  return listing;
}

Listing listingAt(const Path& path) { return listingOf(readCheckpoint(path).variables); }

Path writePickle(const Scratch& scratch, const std::string& pickle) {
  writeZip(scratch.path("made.pt"), {{"made/data.pkl", pickle}});
  return scratch.path("made.pt");
}

TEST(CheckpointReaders, EveryFormOfOneNetworkListsTheSame) {
  const Listing expected{
      {"conv.weight", "2×1×3×3"}, {"conv.bias", "2"},       {"bn.weight", "2"},
      {"bn.bias", "2"},           {"bn.running_mean", "2"}, {"bn.running_var", "2"},
      {"fc.weight", "3×2"},       {"fc.bias", "3"},         {"bn.num_batches_tracked", "scalar"}};
  for (const char* name :
       {"plain.safetensors", "no_checksums.pt", "module.pt", "old.pth", "sharded",
        "sharded/model.safetensors.index.json", "sharded/model-00002-of-00002.safetensors"}) {
    EXPECT_EQ(listingAt(fixture("checkpoints/"s + name)), expected) << name;
  }
}

TEST(CheckpointReaders, ADistributedFolderIsListedByItsIndex) {
  Listing expected;
  for (const auto& [name, shape] : listingAt(fixture("checkpoints/plain.safetensors")))
    expected["model." + name] = shape;
  for (const char* name : {"", "/.metadata", "/__0_0.distcp"})
    EXPECT_EQ(listingAt(fixture("checkpoints/distributed"s + name)), expected) << name;
  EXPECT_TRUE(readCheckpoint(fixture("checkpoints/distributed")).damagedFiles.empty());
  const Scratch scratch;
  scratch.write(".metadata", readFile(fixture("checkpoints/distributed/.metadata")).text());
  const Checkpoint alone = readCheckpoint(scratch.path(""));
  EXPECT_EQ(alone.damagedFiles.size(), 1);
  EXPECT_EQ(alone.variables.at(0).type, "float32");
}

TEST(CheckpointReaders, ShardsAreFoundByTheirIndexOrByAnyNumbering) {
  const Listing expected = listingAt(fixture("checkpoints/plain.safetensors"));
  const auto writeShards = [](const Scratch& scratch, const std::string& first, const std::string& second) {
    scratch.write(first, readFile(fixture("checkpoints/sharded/model-00001-of-00002.safetensors")).text());
    scratch.write(second, readFile(fixture("checkpoints/sharded/model-00002-of-00002.safetensors")).text());
  };
  for (const auto& [first, second] : {std::pair("m-00000-of-00001", "m-00001-of-00001"),
                                      {"m-00000-of-00002", "m-00001-of-00002"},
                                      {"m-00001-of-000002", "m-00002-of-000002"},
                                      {"m-1-of-2", "m-2-of-2"}}) {
    const Scratch scratch;
    writeShards(scratch, first + ".safetensors"s, second + ".safetensors"s);
    EXPECT_EQ(listingAt(scratch.path("")), expected) << first;
  }
  const Scratch scratch;
  writeShards(scratch, "body.safetensors", "head.safetensors");
  const std::string index =
      R"({"metadata": {"note": ")" + std::string(5000, 'x') +
      R"("}, "weight_map": {"conv.bias": "body.safetensors", "fc.bias": "head.safetensors"}})";
  scratch.write("model.safetensors.index.json", index);
  scratch.write("renamed.json", index);
  for (const char* name : {"", "head.safetensors", "model.safetensors.index.json", "renamed.json"})
    EXPECT_EQ(listingAt(scratch.path(name)), expected) << name;
}

TEST(CheckpointReaders, PyTorchTensorsOfEveryKindKeepTypeAndShape) {
  const Checkpoint checkpoint = readCheckpoint(fixture("checkpoints/types.pt"));
  ASSERT_EQ(checkpoint.variables.size(), 11);
  for (const Variable& variable : checkpoint.variables) {
    EXPECT_EQ(variable.type, variable.name);
    EXPECT_EQ(variable.shape, (Shape{2, 3})) << variable.name;
  }
}

TEST(CheckpointReaders, ATensorFlowCheckpointIsFoundByAnyOfItsNames) {
  const Listing expected{{"global_step", "scalar"},
                         {"net/fc/act_quant/max", "scalar"},
                         {"net/fc/act_quant/min", "scalar"},
                         {"net/fc/biases", "3"},
                         {"net/fc/weights", "4×3"},
                         {"net/fc/weights_quant/max", "scalar"},
                         {"net/fc/weights_quant/min", "scalar"}};
  for (const char* name : {"", "/", "/checkpoint", "/model.ckpt", "/model.ckpt.index", "/model.ckpt.meta",
                           "/model.ckpt.data-00000-of-00001"}) {
    EXPECT_EQ(listingAt(fixture("tensorflow/unfrozen"s + name)), expected) << name;
  }
  EXPECT_EQ(listingAt(fixture("tensorflow/saved_model")).size(), 5);
}

TEST(CheckpointReaders, AnIndexAloneIsListedAndItsDataCalledAbsent) {
  const Scratch scratch;
  scratch.write("model.ckpt.index", readFile(fixture("tensorflow/unfrozen/model.ckpt.index")).text());
  scratch.write("checkpoint", "model_checkpoint_path: \"C:\\\\old place\\\\model.ckpt\"\r\n");
  const Checkpoint checkpoint = readCheckpoint(scratch.path("checkpoint"));
  EXPECT_EQ(checkpoint.variables.size(), 7);
  EXPECT_EQ(checkpoint.damagedFiles.size(), 1);
}

TEST(CheckpointReaders, AnNpzIsACheckpointWhenGivenAsOne) {
  const Scratch scratch;
  writeNpz(scratch.path("weights.npz"), {{"dense/kernel", Tensor::zeros(DType::Float32, {4, 2})}});
  EXPECT_EQ(listingAt(scratch.path("weights.npz")), (Listing{{"dense/kernel", "4×2"}}));
  EXPECT_FALSE(looksLikeCheckpoint(scratch.path("weights.npz")));
}

TEST(CheckpointReaders, APickleIsNeverRun) {
  const Scratch scratch;
  const Path made = scratch.path("made by the pickle");
  const std::string call = "\x80\x02"s + "cos\nmkdir\nU" + static_cast<char>(made.size()) + made + "\x85R.";
  EXPECT_TRUE(failsWith([&] { readCheckpoint(writePickle(scratch, call)); }, "holds no tensors"));
  EXPECT_FALSE(isFolder(made));
}

TEST(CheckpointReaders, PicklesThatWouldNeverEndAreRefused) {
  const Scratch scratch;
  const auto read = [&](const std::string& pickle) {
    return [&, pickle] { readCheckpoint(writePickle(scratch, pickle)); };
  };
  std::string doubling = "]";
  for (int level = 0; level < 60; ++level) doubling += "2\x86";
  EXPECT_TRUE(failsWith(read(doubling + "."), "expands past the limit"));
  EXPECT_TRUE(failsWith(read("]" + std::string(100, '\x85') + "."), "nested past the limit"));
  EXPECT_TRUE(failsWith(read("]2a."), "holds no tensors"));
  EXPECT_TRUE(failsWith(read("]r\xff\xff\xff\x7f."), "past the limit"));
  EXPECT_TRUE(failsWith(read("X\xff\xff\xff\x7f"), "at byte 5: it is cut short"));
}

TEST(CheckpointReaders, DamageIsNamed) {
  const Scratch scratch;
  const auto cut = [&](const std::string& name, std::size_t less) {
    const Bytes bytes = readFile(fixture(name));
    const Path path = scratch.write(fileNameOf(name), bytes.text().substr(0, bytes.size - less));
    return [path] { readCheckpoint(path); };
  };
  EXPECT_TRUE(failsWith(cut("checkpoints/plain.safetensors", 4), "cut short"));
  EXPECT_TRUE(failsWith(cut("checkpoints/nested.pt", 400), "damaged or incomplete"));
  EXPECT_TRUE(failsWith(cut("tensorflow/unfrozen/model.ckpt.data-00000-of-00001", 0), "must lie beside it"));
  EXPECT_TRUE(failsWith(cut("tensorflow/unfrozen/model.ckpt.index", 9), "damaged or cut short"));
  EXPECT_TRUE(failsWith(cut("checkpoints/sharded/model-00001-of-00002.safetensors", 0), "00002-of-00002"));
  const Path list = scratch.write("list.json", R"({"weight_map": {"w": "../elsewhere.safetensors"}})");
  EXPECT_TRUE(failsWith([&] { readCheckpoint(list); }, "not a file beside the list"));
}

TEST(CheckpointReaders, ChangedBytesGiveAListOrAnError) {
  const Scratch scratch;
  std::mt19937 random(5);
  int refused = 0;
  for (const char* name :
       {"checkpoints/old.pth", "checkpoints/plain.safetensors", "tensorflow/unfrozen/model.ckpt.index"}) {
    const std::string original(readFile(fixture(name)).text());
    for (int trial = 0; trial < 100; ++trial) {
      std::string bytes = original;
      bytes[randomBetween(random, 0, std::ssize(bytes) - 1)] = static_cast<char>(random());
      try {
        EXPECT_FALSE(readCheckpoint(scratch.write(fileNameOf(name), bytes)).variables.empty());
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(TrainingLogs, TensorFlowsSentencesAreRead) {
  const TrainingLog log = parseTrainingLog(
      "ble [cut/at/the/start] is not available in checkpoint\r\n"
      "W0101 helper.py:141] Variable [a/weights] is not available in checkpoint\r\n"
      "WARNING:root:Variable [a/weights] is not available in checkpoint\r\n"
      "Variable [b/biases] is available in checkpoint, but has an incompatible shape with model variable. "
      "Checkpoint shape: [[546]], model variable shape: [[1, 18]]. This variable will not be initialized\n"
      "NotFoundError: Key c/gamma not found in checkpoint\n"
      "Tensor name \"d/beta\" not found in checkpoint files ./model.ckpt\n"
      "WARNING:root:Variable [e/cut/at/the");
  EXPECT_EQ(listingOf(log.missing), (Listing{{"a/weights", ""}, {"c/gamma", ""}, {"d/beta", ""}}));
  EXPECT_EQ(log.missing.size(), 3);
  ASSERT_EQ(log.mismatched.size(), 1);
  EXPECT_EQ(log.mismatched[0].first.shape, (Shape{1, 18}));
  EXPECT_EQ(log.mismatched[0].second.shape, Shape{546});
}

TEST(TrainingLogs, ALogCutAnywhereNamesNothingFalse) {
  const std::string whole(readFile(fixture("checkpoints/prefix.log")).text());
  const TrainingLog full = parseTrainingLog(whole);
  ASSERT_EQ(full.missing.size(), 8);
  ASSERT_EQ(full.unexpected.size(), 9);
  for (std::size_t length = 0; length < whole.size(); ++length) {
    const TrainingLog part = parseTrainingLog(whole.substr(0, length));
    EXPECT_TRUE(std::ranges::includes(listingOf(full.missing), listingOf(part.missing)));
    EXPECT_TRUE(std::ranges::includes(listingOf(full.unexpected), listingOf(part.unexpected)));
  }
}

std::string namesIn(const TrainingLog& log) {
  std::string names;
  for (const Variable& variable : log.missing) names += "-" + variable.name + ' ';
  for (const Variable& variable : log.unexpected) names += "+" + variable.name + ' ';
  for (const auto& [wanted, stored] : log.mismatched)
    names += fmt::format("{}:{}<{} ", wanted.name, formatShape(wanted.shape.value_or(Shape())),
                         formatShape(stored.shape.value_or(Shape())));
  return names;
}

/// As a terminal of that width shows it, or as an editor that breaks between words and indents.
std::string wrapped(const std::string& text, std::size_t width, bool betweenWords) {
  std::string result;
  std::size_t column = 0;
  for (const char letter : text) {
    const bool breaks = letter != '\n' && column >= width && (!betweenWords || letter == ' ');
    if (breaks) result += betweenWords ? "\n  " : "\n";
    column = breaks || letter == '\n' ? 0 : column;
    column += letter == '\n' ? 0 : 1;
    result += letter;
  }
  return result;
}

TEST(TrainingLogs, EachFrameworksLogReadsTheSameHoweverItWasWrapped) {
  const std::vector<std::pair<std::string, std::string>> logs{
      {std::string(readFile(fixture("checkpoints/classes.log")).text()), "fc.weight:10×2<3×2 fc.bias:10<3 "},
      {"Error(s) in loading state_dict for Net:\n\tMissing key(s) in state_dict: "
       "\x1B[32m\"layer1.0.conv1.weight\"\x1B[0m, "
       "\x1B[32m\"fc.bias\"\x1B[0m. \n\tUnexpected key(s) in state_dict: \"module.fc.bias\". \n",
       "-layer1.0.conv1.weight -fc.bias +module.fc.bias "},
      {"Some weights of the model checkpoint at bert were not used when initializing BertModel: ['cls.bias', "
       "'cls.w']\n"
       "- This IS expected if you are initializing BertModel from the checkpoint of another task.\n"
       "Some weights of BertModel were not initialized from the model checkpoint at bert and are newly "
       "initialized: "
       "['pooler.dense.bias']\nSome weights are newly initialized because the shapes did not match:\n"
       "- head.weight: found shape torch.Size([1000, 768]) in the checkpoint and torch.Size([10, 768]) in "
       "the model\n",
       "-pooler.dense.bias +cls.bias +cls.w head.weight:10×768<1000×768 "},
      {"01/02 10:00:00 - mmengine - WARNING - The model and loaded state dict do not match exactly\n\n"
       "unexpected key in source state_dict: backbone.layer4.2.conv3.weight, "
       "backbone.layer4.2.bn3.running_mean, "
       "backbone.layer4.2.bn3.running_var, neck.lateral_convs.0.conv.weight, fc.weight, fc.bias\n\n"
       "missing keys in source state_dict: head.fc.weight\n\nDone\n",
       "-head.fc.weight +backbone.layer4.2.conv3.weight +backbone.layer4.2.bn3.running_mean "
       "+backbone.layer4.2.bn3.running_var +neck.lateral_convs.0.conv.weight +fc.weight +fc.bias "},
      {"[0102 10:00:00 @sessinit.py:87] WRN The following variables are in the graph, but not found in the "
       "checkpoint: "
       "group-1/conv/W, linear/b\n[0102 10:00:00 @sessinit.py:87] WRN The following variables are in the "
       "checkpoint, but not "
       "found in the graph: group_1/conv/W:0\n[0102 10:00:01 @base.py:1] Start Epoch 1\n",
       "-group-1/conv/W -linear/b +group_1/conv/W "},
      {"W0101 helper.py:141] Variable [MobilenetV1/Conv2d_0/BatchNorm/beta] is not available in checkpoint\n",
       "-MobilenetV1/Conv2d_0/BatchNorm/beta "}};
  for (const auto& [log, names] : logs) {
    EXPECT_EQ(namesIn(parseTrainingLog(log)), names);
    for (const std::size_t width : {80, 100, 120})
      EXPECT_EQ(namesIn(parseTrainingLog(wrapped(log, width, false))), names) << width;
    for (std::size_t width = 20; width < 120; ++width) {
      ASSERT_EQ(namesIn(parseTrainingLog(wrapped(log, width, true))), names) << width;
      if (log.find("torch.Size") == std::string::npos && log.find('"') == std::string::npos) continue;
      ASSERT_EQ(namesIn(parseTrainingLog(wrapped(log, width, false))), names) << width;
    }
  }
  EXPECT_EQ(namesIn(parseTrainingLog("missing keys in source state_dict: a.weight, b.weight")),
            "-a.weight -b.weight ");
  EXPECT_EQ(namesIn(parseTrainingLog("missing keys in source state_dict: a.weight, b.wei")), "-a.weight ");
  EXPECT_EQ(namesIn(parseTrainingLog("Key | Status |\ncls.bias | UNEXPECTED |\nhead.w   | MISSING    |\n")),
            "-head.w +cls.bias ");
  EXPECT_EQ(namesIn(parseTrainingLog("Missing keys: none\n")), "");
}

TEST(TrainingLogs, TheResultOfALenientLoadIsRead) {
  const TrainingLog log =
      parseTrainingLog("_IncompatibleKeys(missing_keys=['a.w', 'a.b'], unexpected_keys=['z.w'])");
  EXPECT_EQ(listingOf(log.missing), (Listing{{"a.w", ""}, {"a.b", ""}}));
  EXPECT_EQ(listingOf(log.unexpected), (Listing{{"z.w", ""}}));
}

}  // namespace
}  // namespace ql::test
