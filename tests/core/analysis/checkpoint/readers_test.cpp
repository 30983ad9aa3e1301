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
       {"plain.safetensors", "module.pt", "old.pth", "sharded", "sharded/model.safetensors.index.json",
        "sharded/model-00002-of-00002.safetensors"}) {
    EXPECT_EQ(listingAt(fixture("checkpoints/"s + name)), expected) << name;
  }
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

TEST(TrainingLogs, TheResultOfALenientLoadIsRead) {
  const TrainingLog log =
      parseTrainingLog("_IncompatibleKeys(missing_keys=['a.w', 'a.b'], unexpected_keys=['z.w'])");
  EXPECT_EQ(listingOf(log.missing), (Listing{{"a.w", ""}, {"a.b", ""}}));
  EXPECT_EQ(listingOf(log.unexpected), (Listing{{"z.w", ""}}));
}

}  // namespace
}  // namespace ql::test
