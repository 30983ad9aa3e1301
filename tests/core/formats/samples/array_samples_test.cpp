#include <onnx/onnx_pb.h>

#include "core/formats/samples/run_inputs.h"
#include "core/formats/samples/single_sample.h"
#include "tests/core/formats/samples/sample_support.h"

namespace ql::test {
namespace {

class ArraySamples : public testing::Test {
 protected:
  std::shared_ptr<const Samples> open(std::vector<NamedTensor> arrays, const Model& model) const {
    writeNpz(scratch.path("data.npz"), std::move(arrays));
    return openSamples({.path = scratch.path("data.npz")}, model);
  }
  std::shared_ptr<const Samples> openFolder(const Model& model) const {
    return openSamples({.path = scratch.path("set/")}, model);
  }
  static std::string rawBytes(const Tensor& tensor) {
    return {reinterpret_cast<const char*>(tensor.bytes()), static_cast<std::size_t>(tensor.byteSize())};
  }
  static std::string tokensProto(const Ints& tokens) {
    onnx::TensorProto proto;
    proto.set_data_type(onnx::TensorProto::INT64);
    proto.add_dims(1);
    proto.add_dims(std::ssize(tokens));
    for (const std::int64_t token : tokens) proto.add_int64_data(token);
    return proto.SerializeAsString();
  }

  const Scratch scratch;
  const Model vision = modelTaking({{"image", DType::Float32, {freeAxis("batch"), {3}, {4}, {5}}}});
  const Model text = modelTaking({{"ids", DType::Int64, {freeAxis("batch"), freeAxis("sequence")}},
                                  {"mask", DType::Int64, {freeAxis("batch"), freeAxis("sequence")}}});
};

TEST_F(ArraySamples, CutsAxisZeroIntoBatchesOfOneInTheInputsType) {
  const auto samples = open({{"image", counting({6, 3, 4, 5}, DType::Float64)}}, vision);
  EXPECT_EQ(samples->description(), "6 samples from data.npz");
  EXPECT_FALSE(samples->generated());
  EXPECT_TRUE(identical(samples->read(4)[0], counting({6, 3, 4, 5}).row(4)));
}

TEST_F(ArraySamples, TakesOneSampleWithoutABatchAxisAndStackedBatches) {
  EXPECT_TRUE(identical(open({{"image", counting({3, 4, 5})}}, vision)->read(0)[0], counting({1, 3, 4, 5})));
  const auto stacked = open({{"image", counting({2, 1, 3, 4, 5})}}, vision);
  EXPECT_TRUE(identical(stacked->read(1)[0], counting({2, 3, 4, 5}).row(1)));
}

TEST_F(ArraySamples, FillsAFixedFirstAxisThatIsNoBatchAndSaysWhatIsLeft) {
  const auto samples = open({{"x", counting({5, 3})}}, modelTaking({{"x", DType::Float32, {{2}, {3}}}}));
  EXPECT_EQ(samples->description(), "2 full batches from data.npz, without the last 1 row");
  EXPECT_EQ(samples->read(1)[0].toInts(), (Ints{6, 7, 8, 9, 10, 11}));
}

TEST_F(ArraySamples, GivesEachRowOfAFixedBatchItsNameAndLabel) {
  const Model model = modelOfBatch(2, {3});
  auto samples = open({{"x", counting({5, 3})}, {"y", Tensor::list<std::int64_t>({2, 0, 1, 1, 0})}}, model);
  EXPECT_EQ(samples->description(), "5 samples from data.npz, in batches of 2");
  EXPECT_EQ(samples->rowsPerSample(), 2);
  EXPECT_EQ(labelsOf(*samples), (Ints{2, 0, 1, 1, 0}));
  EXPECT_EQ(samples->rowsOf(1).at(1).name, "3");
  EXPECT_EQ(findSample(*samples, "3"), 1);
  EXPECT_EQ(samples->read(2)[0].toInts(), (Ints{12, 13, 14, 12, 13, 14}));

  samples.reset();  // Windows replaces no file that is open.
  const auto stacked =
      open({{"x", counting({3, 2, 3})}, {"y", Tensor::of<float>({3, 2}, {0, 1, 1, 0, 2, 2})}}, model);
  EXPECT_EQ(labelsOf(*stacked), (Ints{0, 1, 1, 0, 2, 2}));
}

TEST_F(ArraySamples, TakesStackedBatchesRowByRow) {
  const auto samples = open({{"image", counting({3, 2, 3, 4, 5})}}, vision);
  EXPECT_EQ(samples->size(), 6);
  EXPECT_TRUE(identical(samples->read(3)[0], counting({6, 3, 4, 5}).row(3)));
}

TEST_F(ArraySamples, TakesTheOneArrayThatFitsAndTheOneThatFitsAsLabels) {
  const Tensor images = counting({2, 3, 4, 5});
  const Tensor labels = Tensor::list<std::int32_t>({2, 1});
  for (const auto& [input, label] :
       {std::pair("x", "y"), {"X_test", "Y_test"}, {"arr_0", "arr_1"}, {"data", "digit"}}) {
    const auto samples =
        open({{label, labels}, {input, images}, {"ids", counting({2}, DType::Int64)}}, vision);
    EXPECT_TRUE(identical(samples->read(1)[0], images.row(1)));
    EXPECT_EQ(labelsOf(*samples), (Ints{2, 1}));
    EXPECT_TRUE(notes(*samples, fmt::format("The array '{}' feeds the input 'image'", input)));
    EXPECT_TRUE(notes(*samples, fmt::format("Labels from the array '{}': 2 of 2", label)));
    EXPECT_TRUE(notes(*samples, "not used: ids."));
  }
  EXPECT_EQ(labelsOf(*open({{"x", images}, {"digit", labels}, {"writer", labels}}, vision)), (Ints{-1, -1}));
  EXPECT_TRUE(failsWith([&] { open({{"x_train", images}, {"x_test", images}}, vision); }, "both fit"));
  EXPECT_TRUE(failsWith([&] { open({{"a", counting({2, 2})}, {"b", counting({2, 2})}}, text); }, "both fit"));
}

TEST_F(ArraySamples, TakesEveryArrayOfAList) {
  const Model model = modelTaking({{"ids", DType::Int64, {freeAxis("batch"), freeAxis("sequence")}}});
  std::vector<NamedTensor> list;
  list.reserve(12);
  for (int index = 0; index < 12; ++index)
    list.push_back({fmt::format("arr_{}", index), counting({1, index + 1})});
  auto samples = open(list, model);
  ASSERT_EQ(samples->size(), 12);
  EXPECT_EQ(samples->read(11)[0].shape(), (Shape{1, 12}));
  EXPECT_EQ(samples->nameOf(11), "11");
  samples.reset();  // Windows replaces no file that is open.
  EXPECT_TRUE(failsWith([&] { open(list, text); }, "12 arrays without names"));
  EXPECT_TRUE(
      failsWith([&] { readRunInputs(scratch.path("data.npz"), *model.graph); }, "12 arrays without names"));
  list[7].tensor = counting({2, 2, 2, 2});
  EXPECT_TRUE(failsWith([&] { open(list, model); }, "array 'arr_7': the shape"));

  const Tensor image = counting({3, 4, 5});
  EXPECT_EQ(open({{"a.png", image}, {"b.png", image}, {"c.png", image}}, vision)->nameOf(2), "c.png");
}

TEST_F(ArraySamples, TakesLabelsFromEachBatchOfAFolder) {
  writeFile(scratch, "set/notes.txt", "");
  writeNpz(scratch.path("set/0.npz"),
           {{"x", counting({2, 3, 4, 5})}, {"y", Tensor::list<std::int64_t>({2, 1})}});
  writeNpz(scratch.path("set/1.npz"), {{"x", counting({1, 3, 4, 5})}});
  writeNpz(scratch.path("set/2.npz"),
           {{"x", counting({1, 3, 4, 5})}, {"y", Tensor::list<std::int64_t>({0})}});
  EXPECT_EQ(labelsOf(*openFolder(vision)), (Ints{2, 1, -1, 0}));
  EXPECT_TRUE(
      warns(*openFolder(vision), "3 of 4 samples have one. Accuracy leaves out the others, such as '1.npz'"));
}

TEST_F(ArraySamples, SharesASettingBetweenSamples) {
  const Model model =
      modelTaking({{"audio", DType::Float32, {freeAxis("batch"), {4}}}, {"rate", DType::Int64, {}}});
  const auto samples =
      open({{"rate", Tensor::scalar<std::int32_t>(16000)}, {"audio", counting({3, 4})}}, model);
  EXPECT_TRUE(identical(samples->read(2)[1], Tensor::scalar<std::int64_t>(16000)));
}

TEST_F(ArraySamples, FindsArraysByPlainNameOrByPosition) {
  const Model converted = modelTaking({{"serving_default_x:0", DType::Float32, {{1}, {2}}}});
  EXPECT_EQ(open({{"x", counting({7, 2})}}, converted)->size(), 7);
  const auto samples =
      open({{"arr_0", counting({1, 2})}, {"arr_1", Tensor::filled(DType::Int32, {1, 2}, 1)}}, text);
  EXPECT_EQ(samples->read(0)[1].toInts(), (Ints{1, 1}));
}

TEST_F(ArraySamples, KeepsRealValuesForAnInputThatTakesCodes) {
  const Model model = modelTaking({{"x", DType::Int8, {{1}, {1}}}}, [](GraphBuilder& builder) {
    builder.value(builder.valueNamed("x")).quantization = Quantization{.scale = Tensor::scalar(0.1F)};
  });
  const Tensor real = Tensor::of<float>({1, 1}, {0.25F});
  EXPECT_TRUE(identical(open({{"x", real}}, model)->read(0)[0], real));
  EXPECT_TRUE(failsWith([&] { open({{"ids", real}, {"mask", real}}, text); },
                        "the value 0.25 does not fit the model's input 'ids'"));
}

TEST_F(ArraySamples, NamesTheLikelyCauseOfAMisfit) {
  const std::vector<std::pair<Shape, std::string>> cases{
      {{2, 4, 5, 3}, "channels last"},
      {{4, 5, 3}, "channels last"},
      {{2, 3, 8, 8}, "another size"},
      {{2, 1, 4, 5}, "another number of channels"},
      {{2, 60}, "reshape it"},
      {{0, 3, 4, 5}, "no samples"},
      {{7},
       "data.npz, array 'image': the shape 7 does not fit the model's input 'image' (float32, "
       "batch×3×4×5)."}};
  for (const auto& misfit : cases) {
    EXPECT_TRUE(failsWith([&] { open({{"image", counting(misfit.first)}}, vision); }, misfit.second));
  }
  EXPECT_TRUE(failsWith([&] { open({{"pixels", counting({1, 3, 4})}, {"y", counting({1})}}, vision); },
                        "no array named 'image'. The file holds 'pixels' (1×3×4)"));
  EXPECT_TRUE(failsWith([&] { open({{"ids", counting({3, 2})}, {"mask", counting({1, 2})}}, text); },
                        "3 for 'ids' and 1 for 'mask'"));
  EXPECT_TRUE(failsWith([&] { openSamples({.path = scratch.path("absent.npz")}, text); },
                        "absent.npz: there is no such file"));
}

TEST_F(ArraySamples, ReadsAFolderInNaturalOrderWhateverTheShapes) {
  const Model model = modelTaking({{"ids", DType::Int64, {freeAxis("batch"), freeAxis("sequence")}}});
  writeFile(scratch, "set/s10.NPY", encodeNpy(counting({2, 9})));
  writeFile(scratch, "set/s2.npy", encodeNpy(counting({4})));
  writeFile(scratch, "set/._s2.npy", "left by macOS");
  writeFile(scratch, "set/labels.npy", encodeNpy(counting({3})));
  const auto samples = openFolder(model);
  EXPECT_EQ(samples->description(), "3 samples from set");
  EXPECT_EQ(samples->nameOf(0), "s2.npy");
  EXPECT_EQ(samples->nameOf(2), "s10.NPY #1");
  EXPECT_EQ(samples->read(0)[0].shape(), (Shape{1, 4}));
  EXPECT_EQ(samples->read(2)[0].at(0), 9);
}

TEST_F(ArraySamples, GroupsFilesOrFoldersNamedAfterInputs) {
  for (const char* name : {"a/ids.npy", "a/mask.npy", "ids/b.npy", "mask/b.npy"}) {
    writeFile(scratch, std::string("set/") + name, encodeNpy(counting({1, 2})));
  }
  const auto samples = openFolder(text);
  ASSERT_EQ(samples->size(), 2);
  EXPECT_EQ(samples->nameOf(1), "b");
  EXPECT_EQ(samples->read(1).size(), 2);
}

TEST_F(ArraySamples, ReadsOnnxTestDataSets) {
  writeFile(scratch, "set/test_data_set_0/input_0.pb", tokensProto({5, 6}));
  writeFile(scratch, "set/test_data_set_0/input_1.pb", tokensProto({1, 0}));
  writeFile(scratch, "set/test_data_set_0/output_0.pb", tokensProto({9}));
  writeFile(scratch, "set/test_data_set_1/input_0.pb", tokensProto({7}));
  writeFile(scratch, "set/test_data_set_1/input_1.pb", tokensProto({1}));
  const auto samples = openFolder(text);
  EXPECT_EQ(samples->nameOf(1), "test_data_set_1");
  EXPECT_EQ(samples->read(1)[0].toInts(), Ints{7});
  EXPECT_EQ(readRunInputs(scratch.path("set/test_data_set_0"), *text.graph)[1].toInts(), (Ints{1, 0}));
  EXPECT_TRUE(failsWith([&] { readRunInputs(scratch.path("set"), *text.graph); }, "2 sets of inputs"));
}

TEST_F(ArraySamples, ReadsRawFilesInTheInputsTypeAndShape) {
  const auto samples =
      openSamples({.path = scratch.write("x.bin", rawBytes(counting({2, 3, 4, 5})))}, vision);
  EXPECT_TRUE(identical(samples->read(1)[0], counting({2, 3, 4, 5}).row(1)));
  writeFile(scratch, "set/0.raw", rawBytes(counting({60})));
  writeFile(scratch, "set/1.raw", rawBytes(counting({60}, DType::Float64)));
  EXPECT_TRUE(failsWith([&] { openFolder(vision); }, "takes 240. It seems to hold 64-bit values."));
}

TEST_F(ArraySamples, GivesOneSampleAloneUnderItsOwnName) {
  const auto all =
      open({{"image", counting({3, 3, 4, 5})}, {"labels", Tensor::list<std::int64_t>({0, 0, 1})}}, vision);
  const auto one = singleSample(all, findSample(*all, "2"));
  EXPECT_EQ(one->description(), "sample 2 of 3 samples from data.npz");
  EXPECT_EQ(one->labelOf(0), 1);
  EXPECT_TRUE(identical(one->read(0)[0], all->read(2)[0]));
  EXPECT_TRUE(failsWith([&] { findSample(*all, "3"); }, "from '0' to '2'"));
}

TEST_F(ArraySamples, TellsSamplesFromOtherFiles) {
  EXPECT_TRUE(looksLikeSamples(scratch.write("renamed.dat", encodeNpy(counting({1})))));
  EXPECT_TRUE(looksLikeSamples(fixture("counting.npz")));
  EXPECT_TRUE(looksLikeSamples(fixture("")));
  EXPECT_FALSE(looksLikeSamples(":/example/float.onnx"));
  EXPECT_FALSE(looksLikeSamples(scratch.path("absent.npy")));
  writeFile(scratch, "set/saved_model.pb", "");
  EXPECT_FALSE(looksLikeSamples(scratch.path("set")));
}

}  // namespace
}  // namespace ql::test
