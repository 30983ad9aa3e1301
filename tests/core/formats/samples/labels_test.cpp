#include "tests/core/formats/samples/sample_support.h"

namespace ql::test {
namespace {

class Labels : public testing::Test {
 protected:
  void writeSamples(const std::vector<std::string>& names) const {
    for (const std::string& name : names) writeFile(scratch, "set/" + name, encodeNpy(counting({1, 2})));
  }
  Ints labelsOf(const InputOptions& options) const { return test::labelsOf(*openSamples(options, model)); }
  std::shared_ptr<const Samples> openWith(std::string_view content, const std::string& inputs = "set") const {
    return openSamples({.path = scratch.path(inputs), .labels = scratch.write("labels.txt", content)}, model);
  }
  Ints labelsFrom(std::string_view content, const std::string& inputs = "set") const {
    return test::labelsOf(*openWith(content, inputs));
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
           "digit,file\n2,a 1.npy\n0,b.npy\n1,é.npy\n"s,
           "2 a 1.npy\n0 b.npy\n1 é.npy\n"s,
           "a 1.npy 2 0.5\nb.npy 0 0.25\né.npy 1 0.75\n"s,
           "sep=|\r\nfile|digit\r\na 1.npy|2\r\nb.npy|0\r\né.npy|1\r\n"s,
           "Validation set, 2024\n\nfile;label\na 1.npy;2,0\nb.npy;0,0\né.npy;1,0\n;\n"s,
           "Our labels,,\n,,\nfile,digit,fold\na 1.npy,2,0\nb.npy,0,1\né.npy,1,2\n"s,
           "Labels of the set\ndigit\n2\n0\n1\n"s,
           "file,label,note\na 1.npy,2,\"two\nlines, \"\"quoted\"\"\"\nb.npy,0,\né.npy,1,\n"s,
           "file,animal,number\na 1.npy,ant,2\nb.npy,cat,0\né.npy,bee,1\n"s,
           "0 0 1\n1 0 0\n0 1 0\n"s,
           "[2, 0, 1]"s,
           R"({"labels": [2, 0, 1], "made by": "us"})"s,
           R"({"é.npy": 1, "a 1.npy": 2, "b.npy": 0})"s,
           R"([["a 1.npy", 2], ["b.npy", 0], ["é.npy", 1]])"s,
           R"({"file": ["b.npy", "a 1.npy", "é.npy"], "label": [0, 2, 1]})"s,
           R"({"file_name": "a 1.npy", "label": 2, "box": [1, 2]}
              {"file_name": "b.npy", "label": 0}
              {"file_name": "é.npy", "label": 1})"s,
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
      {"a.npy,0\r\ncaf\xE9.npy,1\r\n", "line 2 is not valid UTF-8"},
      {"file,digit,writer\na.npy,0,1\nb.npy,1,1\nc.npy,2,0\n", "in column 'digit' or in column 'writer'"},
      {"a.npy,0,1\nb.npy,1,1\nc.npy,2,0\n", "in column 2 or in column 3"},
      {"a.npy,0\n\"b.npy,1\nc.npy,2\n", "line 2: a quotation mark is never closed"},
      {"[0,\n1,\n2,]", "line 3 is not valid JSON"},
      {"[]", "no labels"},
      {"\n", "no labels"}};
  for (const auto& wrong : cases)
    EXPECT_TRUE(failsWith([&] { labelsFrom(wrong.first); }, wrong.second)) << wrong.first;
}

TEST_F(Labels, SayWhereTheyComeFromAndWhatMatchesNothing) {
  writeSamples({"a.npy", "b.npy", "c.npy"});
  const auto partial = openWith("file,digit\na.npy,1\nx.npy,2\nc.npy,\n");
  EXPECT_TRUE(warns(*partial, "Labels from the column 'digit' of labels.txt: 1 of 3 samples have one"));
  EXPECT_TRUE(warns(*partial, "1 of the 3 rows of labels.txt match no sample, such as line 3: 'x.npy,2'"));
  EXPECT_TRUE(notes(*openWith("a.npy,1\nb.npy,0\nc.npy,2\nd.npy,2\n"), "1 of the 4 rows"));
}

TEST_F(Labels, AreNeverShiftedByIdsThatCountFromOne) {
  scratch.write("x.npy", encodeNpy(counting({4, 2})));
  for (const char* table :
       {"ImageId,Label\n1,2\n2,0\n3,1\n4,1\n", "3,1\n2,1\n1,0\n0,2\n", ",0\n0,2\n1,0\n2,1\n3,1\n",
        "digit,id\n2,1\n0,2\n1,3\n1,4\n0,5\n", R"({"1": 2, "2": 0, "3": 1, "4": 1})",
        "file,label\nd.png,2\nc.png,0\nb.png,1\na.png,1\n"})
    EXPECT_EQ(labelsFrom(table, "x.npy"), (Ints{2, 0, 1, 1})) << table;
  EXPECT_TRUE(failsWith([&] { labelsFrom("id,label\n1,2\n2,0\n3,1\n", "x.npy"); }, "from 0 or from 1"));

  writeSamples({"000.npy", "001.npy", "002.npy"});
  EXPECT_EQ(labelsFrom("id,label\n2,1\n1,0\n0,2\n"), (Ints{2, 0, 1}));
  EXPECT_TRUE(failsWith([&] { labelsFrom("id,label\n1,2\n2,0\n3,1\n"); }, "from 0 or from 1"));
}

TEST_F(Labels, ThatAreNamesGetTheirNumbersFromAListOfClasses) {
  writeSamples({"a.npy", "b.npy"});
  const auto labelsWith = [&](std::string_view labels, std::string_view classes) {
    return labelsOf({.path = scratch.path("set"),
                     .labels = scratch.write("labels.txt", labels),
                     .classes = scratch.write("classes.txt", classes)});
  };
  for (const char* classes :
       {"zebra\nsea lion\nant\n", "id,name\n2,ant\n0,zebra\n1,sea_lion\n", R"(["Zebra", "Sea Lion", "Ant"])",
        R"({"ant": 2, "sea lion": 1, "zebra": 0})",
        R"({"0": ["n01", "zebra"], "1": ["n02", "sea_lion"], "2": ["n03", "ant"]})",
        R"({"model_type": "vit", "id2label": {"0": "zebra", "1": "sea lion, seal", "2": "ant"}})"}) {
    EXPECT_EQ(labelsWith("b.npy,zebra\na.npy,sea lion\n", classes), (Ints{1, 0})) << classes;
    EXPECT_EQ(labelsWith("ant\nzebra\n", classes), (Ints{2, 0})) << classes;
  }
  EXPECT_TRUE(failsWith([&] { labelsWith("ant\nbat\n", "ant\nbee\ncat"); }, "has no 'bat'"));
  EXPECT_TRUE(failsWith([&] { labelsWith("ant\nbee\n", "background\nant\nbee\ncat"); }, "names 4 classes"));
}

TEST_F(Labels, ComeFromClassFoldersDespiteAStrayFileAndFoldersAboveThem) {
  writeSamples({"val/ant/1.npy", "val/bee/1.npy", "train/cat/1.npy", "stray.npy"});
  const auto samples = openSamples({.path = scratch.path("set")}, model);
  EXPECT_EQ(test::labelsOf(*samples), (Ints{-1, 2, 0, 1}));
  EXPECT_TRUE(warns(*samples, "such as 'stray.npy'"));
  EXPECT_TRUE(notes(*samples, "alphabetical order"));
}

TEST_F(Labels, ComeFromAnArrayOfThatNameInTheFolder) {
  writeSamples({"a.npy", "b.npy"});
  writeFile(scratch, "set/labels.npy", encodeNpy(Tensor::list<std::int64_t>({2, 0})));
  EXPECT_EQ(labelsOf({.path = scratch.path("set")}), (Ints{2, 0}));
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
  EXPECT_TRUE(
      notes(*openSamples({.path = scratch.path("a.npz")}, model), "no labels from the array 'y': row 0"));
}

}  // namespace
}  // namespace ql::test
