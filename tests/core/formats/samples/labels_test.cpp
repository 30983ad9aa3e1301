#include "tests/core/formats/samples/sample_support.h"

namespace ql::test {
namespace {

class Labels : public testing::Test {
 protected:
  void writeSamples(const std::vector<std::string>& names) const {
    for (const std::string& name : names) writeFile(scratch, "set/" + name, encodeNpy(counting({1, 2})));
  }
  Ints labelsOf(const InputOptions& options) const {
    const auto samples = openSamples(options, model);
    Ints labels;
    for (std::int64_t index = 0; index < samples->size(); ++index)
      labels.push_back(samples->labelOf(index).value_or(-1));
    return labels;
  }
  Ints labelsFrom(std::string_view content) const {
    return labelsOf({.path = scratch.path("set"), .labels = scratch.write("labels.txt", content)});
  }

  const Scratch scratch;
  const Model model = modelTaking({{"x", DType::Float32, {{1}, {2}}}});
};

TEST_F(Labels, ReadsTheSameHoweverTheFileWasSaved) {
  writeSamples({"a 1.npy", "b.npy", "é.npy"});
  using namespace std::string_literals;
  for (const std::string& content : {
           "2\n0\n1"s,
           "\xEF\xBB\xBF"
           "2\r\n\r\n0\r\n1\r\n\r\n"s,
           "\xFF\xFE"
           "2\0\n\0"
           "0\0\n\0"
           "1\0"s,
           "2\r0\r1\r"s,
           "2, 0, 1\n"s,
           "# classes\n2.0e+00\n0.0e+00\n1.0e+00\n"s,
           "é.npy 1\na 1.npy 2\nb.npy 0\nabsent.npy 1\n"s,
           "file,class number\n\"a 1.npy\",2\nb.npy,0\né.npy,1\n"s,
           "Label;Image\n2;A 1.NPY\n0;b\n1;C:\\data\\é.npy\n"s,
           ",path,label\n0,val/a 1.npy,2\n1,val/b.npy,0\n2,val/é.npy,1\n"s,
           "a 1.npy\tzebra\nb.npy\tant\né.npy\tcat\n"s,
           encodeNpy(Tensor::list<std::uint8_t>({2, 0, 1})),
           encodeNpy(Tensor::of<float>({3, 3}, {0, 0, 1, 1, 0, 0, 0, 1, 0})),
       }) {
    EXPECT_EQ(labelsFrom(content), (Ints{2, 0, 1})) << content;
  }
  EXPECT_EQ(labelsFrom("b.npy 2"), (Ints{-1, 2, -1}));
}

TEST_F(Labels, RefusesLabelsThatDoNotFit) {
  writeSamples({"a.npy", "b.npy", "c.npy"});
  const std::vector<std::pair<std::string, std::string>> cases{
      {"0\n1\n", "labels.txt: there are 2 labels for 3 samples"},
      {"1\n2\n3\n", "count from 1"},
      {"0\n1\n7\n", "the model has 3 classes"},
      {"0\n\n1.5\n2\n", "line 3: '1.5'"},
      {"x.npy,1\ny.npy,2\n", "no line names one of the samples"},
      {"a.npy,1\na.npy,2\n", "line 2 gives 'a.npy' a second class"},
      {"a.npy,cat\nb.npy,dog\n", "given by name"},
      {"ant\nbee\ncat\n", "given by name"},
      {"\n", "no labels"}};
  for (const auto& wrong : cases)
    EXPECT_TRUE(failsWith([&] { labelsFrom(wrong.first); }, wrong.second)) << wrong.first;
}

TEST_F(Labels, NumbersClassFoldersOnlyWhenAllClassesAreThere) {
  writeSamples({"dog/1.npy", "cat/1.npy"});
  EXPECT_EQ(labelsOf({.path = scratch.path("set")}), (Ints{-1, -1}));
  EXPECT_EQ(labelsFrom("dog hound, canine\nant\ncat feline"), (Ints{2, 0}));
  writeSamples({"ant/1.npy"});
  EXPECT_EQ(labelsOf({.path = scratch.path("set")}), (Ints{0, 1, 2}));
}

TEST_F(Labels, TakesNumberedFoldersAtTheirWord) {
  writeSamples({"0/1.npy", "2/1.npy"});
  EXPECT_EQ(labelsOf({.path = scratch.path("set")}), (Ints{0, 2}));
}

TEST_F(Labels, ComeWithAnNpzWhenTheyFit) {
  writeNpz(scratch.path("a.npz"), {{"x", counting({2, 2})}, {"labels", Tensor::list<std::int64_t>({2, 1})}});
  EXPECT_EQ(labelsOf({.path = scratch.path("a.npz")}), (Ints{2, 1}));
  writeNpz(scratch.path("a.npz"), {{"x", counting({2, 2})}, {"y", Tensor::list<float>({0.5F, 1.5F})}});
  EXPECT_EQ(labelsOf({.path = scratch.path("a.npz")}), (Ints{-1, -1}));
}

}  // namespace
}  // namespace ql::test
