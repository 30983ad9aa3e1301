
#include "core/base/native_path.h"
#include "tests/core/analysis/device/device_scene.h"

namespace ql::test {
namespace {

class DumpOfTool : public testing::TestWithParam<DumpWriter> {
 protected:
  std::shared_ptr<const Comparison> compared() const {
    const Scratch scratch;
    return scene_.compare(readDump(writeToolFiles(scratch, GetParam().write(scene_.runs()))));
  }

  DeviceScene scene_{7, Architecture::Residual, {.symmetric = true}, 3};
};

TEST_P(DumpOfTool, IsPlacedWhollyAndEqualsTheFile) {
  const auto comparison = compared();
  const DeviceResult& device = *comparison->device;
  EXPECT_TRUE(departuresIn(*comparison).empty());
  for (const UnplacedTensor& tensor : device.unplaced) ADD_FAILURE() << tensor.name << ": " << tensor.reason;
  EXPECT_EQ(device.samples, GetParam().firstRunOnly ? 1 : 3);
  EXPECT_GE(device.tensors, GetParam().outputOnly ? 1 : comparison->layers.size() - 1);
  EXPECT_GT(device.outputs.at(0).againstFileDb, 100);
}

TEST_P(DumpOfTool, ShowsWhereTheDeviceDeparts) {
  const std::string layer = GetParam().outputOnly ? scene_.layers.back() : scene_.layers[2];
  scene_.beforeRounding(layer, "Mul", {0.5});
  const std::vector<Finding> found = departuresIn(*compared());
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].reference, layer);
  EXPECT_TRUE(holds(found[0].evidence, "another scale")) << found[0].evidence;
}

INSTANTIATE_TEST_SUITE_P(All, DumpOfTool, testing::ValuesIn(dumpWriters().begin(), dumpWriters().end()),
                         [](const auto& writer) { return std::string(writer.param.name); });

class QnnDump : public testing::Test {
 protected:
  DeviceScene scene_{4};
  Scratch scratch_;
  ToolFiles files_ =
      std::ranges::find(dumpWriters(), std::string_view("Qnn"), &DumpWriter::name)->write(scene_.runs());
  Path path_ = writeToolFiles(scratch_, files_);
};

TEST_F(QnnDump, AFileOfTheWrongSizeIsNamedInAnyRun) {
  for (const std::size_t run : {2, 0}) {
    const ToolFile& file = files_[run * scene_.layers.size() + 1 + run];
    scratch_.write(file.name, file.content.substr(0, 400));
    const auto comparison = scene_.compare(readDump(path_));
    EXPECT_TRUE(departuresIn(*comparison).empty());
    const UnplacedTensor& listed = comparison->device->unplaced.at(0);
    EXPECT_TRUE(listed.name.ends_with(fileNameOf(file.name))) << listed.name;
    EXPECT_TRUE(holds(listed.reason, "It holds 100 ")) << listed.reason;
  }
}

TEST_F(QnnDump, AMissingSampleIsNamedAndShiftsNoOther) {
  std::filesystem::remove_all(nativePathOf(path_ + "/Result_1"));
  const auto comparison = scene_.compare(readDump(path_));
  EXPECT_TRUE(departuresIn(*comparison).empty());
  EXPECT_EQ(comparison->device->samples, 3);
  EXPECT_TRUE(holds(join(comparison->device->notes, " "), "missing from the dump, 1 of 4: 1."));
}

TEST_F(QnnDump, AnyFolderOfItServes) {
  const auto comparison = scene_.compare(readDump(path_ + "/Result_2"));
  EXPECT_EQ(comparison->device->samples, 1);
  EXPECT_GT(comparison->device->outputs.at(0).againstFileDb, 100);
}

TEST_F(QnnDump, OfAnotherModelIsRefusedByName) {
  const DeviceScene other(4, Architecture::Gated);
  EXPECT_TRUE(failsWith([&] { other.compare(readDump(path_)); }, path_ + ": none of its tensors fits"));
}

TEST(SavedInputs, AreThoseThatTheToolWasGiven) {
  const DeviceScene scene(5);
  const ModelPtr model = scene.reference.open("float.onnx");
  for (const ToolFiles& files : {polygraphyInputs(scene.runs()), qnnInputList(scene.runs())}) {
    const Scratch scratch;
    const auto samples = openSamples({.path = writeToolFiles(scratch, files)}, *model->file);
    ASSERT_EQ(samples->size(), scene.inputs.size());
    for (std::int64_t sample = 0; sample < samples->size(); ++sample)
      EXPECT_TRUE(isClose(samples->read(sample).at(0), scene.inputs[sample], 0)) << files[0].name;
  }
}

}  // namespace
}  // namespace ql::test
