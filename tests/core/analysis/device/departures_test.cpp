#include <algorithm>
#include <cmath>

#include "tests/core/analysis/device/device_scene.h"

namespace ql::test {
namespace {

constexpr int kSeeds = 6;

std::string told(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) text += finding.title + ' ' + finding.evidence + '\n';
  return text;
}

struct DeviceFault {
  const char* name;
  const char* words;
  void (*plant)(DeviceScene& scene, const std::string& layer);
};

const std::array kDeviceFaults{
    DeviceFault{"Truncation", "it truncates",
                [](DeviceScene& scene, const std::string& layer) {
                  scene.beforeRounding(layer, "Sub", {scene.stepOf(layer) / 2});
                }},
    DeviceFault{"Saturation", "It saturates",
                [](DeviceScene& scene, const std::string& layer) {
                  scene.beforeRounding(layer, "Min", {scene.stepOf(layer) * 60});
                }},
    DeviceFault{"PaddingSide", "padding lies on the other side",
                [](DeviceScene& scene, const std::string& layer) {
                  scene.device.operation(layer).attributes["pads"] = Ints{0, 0, 2, 2};
                }},
    DeviceFault{
        "Scale", "another scale: its values are 0.5",
        [](DeviceScene& scene, const std::string& layer) { scene.beforeRounding(layer, "Mul", {0.501}); }},
    DeviceFault{"Layout", "another layout", [](DeviceScene& scene, const std::string& layer) {
                  scene.beforeRounding(layer, "Transpose", {}, {{"perm", Ints{0, 1, 3, 2}}});
                }}};

class FaultOfDevice : public testing::TestWithParam<DeviceFault> {};

TEST_P(FaultOfDevice, IsToldOnceAtItsLayerWithItsManner) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    DeviceScene scene(seed);
    const std::string layer = scene.layers[2 + seed % 2];
    GetParam().plant(scene, layer);
    const std::vector<Finding> found = departuresIn(*scene.compare(scene.runs()));
    ASSERT_EQ(found.size(), 1) << "seed " << seed << ": " << told(found);
    EXPECT_EQ(found[0].reference, layer);
    EXPECT_TRUE(holds(found[0].evidence, GetParam().words)) << "seed " << seed << ": " << told(found);
    EXPECT_FALSE(holds(found[0].evidence, "Later tensors")) << "seed " << seed << ": " << told(found);
  }
}

INSTANTIATE_TEST_SUITE_P(All, FaultOfDevice, testing::ValuesIn(kDeviceFaults),
                         [](const auto& fault) { return std::string(fault.param.name); });

TEST(Device, FlippedCodesAreNoDepartureWhicheverTensorsWereDumped) {
  for (const Architecture architecture : kArchitectures) {
    for (int seed = 0; seed < kSeeds; ++seed) {
      DeviceScene scene(seed, architecture, {.symmetric = seed % 2 == 0});
      for (const std::string& layer : scene.layers) {
        // Half of the means of two codes are ties, so there this would be another rounding rule.
        if (!holds(layer, "/AveragePool")) scene.beforeRounding(layer, "Add", {0.02 * scene.stepOf(layer)});
      }
      std::vector<DeviceRun> runs = scene.runs();
      EXPECT_EQ(told(departuresIn(*scene.compare(runs))), "") << nameOf(architecture) << ", seed " << seed;
      for (DeviceRun& run : runs) run = {run.back()};
      EXPECT_EQ(told(departuresIn(*scene.compare(runs))), "") << nameOf(architecture) << ", seed " << seed;
    }
  }
}

TEST(Device, FiguresAreAgainstTheReferenceAndHarmMakesAnError) {
  DeviceScene scene(1);
  scene.beforeRounding(scene.layers[1], "Mul", {0.25});
  const auto comparison = scene.compare(scene.runs());
  const auto sqnrOf = [&](const std::string& layer) {
    return plainSqnrDb(runOn(*scene.reference.open("a"), scene.inputs, {layer})[layer],
                       runOn(*scene.device.open("b"), scene.inputs, {layer + "_dq"})[layer + "_dq"]);
  };
  ASSERT_EQ(comparison->layers.size(), scene.layers.size() - 1) << "Flatten makes no layer";
  EXPECT_TRUE(std::isnan(comparison->layers[0].deviceSqnrDb)) << "the input was dumped before its rounding";
  for (const LayerResult& layer : std::span(comparison->layers).subspan(1))
    EXPECT_NEAR(layer.deviceSqnrDb, sqnrOf(comparison->nameOf(layer, Side::Reference)), 0.01);
  EXPECT_NEAR(comparison->device->outputs.at(0).error.sqnrDb, sqnrOf(scene.layers.back()), 0.01);
  EXPECT_EQ(departuresIn(*comparison).at(0).severity, Severity::Error);
  EXPECT_NE(comparison->verdict.tone, Verdict::Tone::Sound);
}

TEST(Device, AFaultBetweenDumpedTensorsIsNotPinnedOnOne) {
  DeviceScene scene(2);
  scene.beforeRounding(scene.layers[1], "Mul", {0.5});
  std::vector<DeviceRun> runs = scene.runs();
  for (DeviceRun& run : runs) run = {run[0], run[3], run.back()};
  const std::vector<Finding> found = departuresIn(*scene.compare(runs));
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].reference, scene.layers[3]);
  EXPECT_TRUE(holds(found[0].title, "or before")) << told(found);
}

TEST(Device, AMisreadTensorIsListedAndIsNoFault) {
  const std::array<void (*)(DeviceRun&), 4> slips{
      [](DeviceRun& run) { std::ranges::reverse(run[2].values.mutableValues<float>()); },
      [](DeviceRun& run) {
        run[2].values = mapAlong(run[2].values, 0, [](double v, auto) { return v / 4; });
      },
      [](DeviceRun& run) {
        run[2].values = mapAlong(run[2].values, 0, [](double v, auto) { return v * 0.92; });
      },
      [](DeviceRun& run) { run[2].values = run[1].values; }};
  for (int seed = 0; seed < kSeeds; ++seed) {
    const DeviceScene scene(seed);
    std::vector<DeviceRun> runs = scene.runs();
    for (DeviceRun& run : runs) slips[seed % slips.size()](run);
    const auto comparison = scene.compare(runs);
    EXPECT_EQ(told(departuresIn(*comparison)), "") << "seed " << seed;
    ASSERT_EQ(comparison->device->unplaced.size(), 1) << "seed " << seed;
    EXPECT_EQ(comparison->device->unplaced[0].name, scene.layers[2]);
  }
}

TEST(Device, OtherInputsOrAnotherOrderAreNoErrorOfTheDevice) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    const DeviceScene scene(seed);
    std::vector<DeviceRun> runs = scene.runs();
    std::swap(runs[1], runs[2]);
    EXPECT_TRUE(failsWith([&] { scene.compare(runs); }, "board: 'x' is not sample 1"));
    for (DeviceRun& run : runs) run.erase(run.begin());
    const std::vector<Finding> found = departuresIn(*scene.compare(runs));
    ASSERT_EQ(found.size(), 1) << told(found);
    EXPECT_EQ(found[0].severity, Severity::Warning) << told(found);
    EXPECT_TRUE(holds(found[0].evidence, "another order")) << told(found);
  }
}

TEST(Device, ADumpAloneGivesLayersAndNamesTheOneThatStandsOut) {
  DeviceScene scene(3);
  const auto sound = scene.compareAlone(flatDumpOf(scene.runs()));
  EXPECT_EQ(told(sound->findings), "");
  EXPECT_EQ(sound->layers.size(), scene.layers.size() - 2) << "the input and Flatten make none";
  scene.beforeRounding(scene.layers[2], "Min", {scene.stepOf(scene.layers[2]) * 30});
  const auto clipped = scene.compareAlone(flatDumpOf(scene.runs()));
  ASSERT_EQ(clipped->findings.size(), 1);
  EXPECT_EQ(clipped->findings[0].kind, FindingKind::Clipping);
  EXPECT_EQ(clipped->findings[0].reference, scene.layers[2]);
}

}  // namespace
}  // namespace ql::test
