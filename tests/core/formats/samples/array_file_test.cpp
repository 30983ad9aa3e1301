#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/tensor/convert.h"
#include "tests/core/formats/samples/sample_support.h"

namespace ql::test {
namespace {

TEST(ArrayFile, ReadsEveryTypeAndOrderThatNumPyWrites) {
  const std::vector<StoredArray> arrays = openArrays(fixture("counting.npz"));
  EXPECT_EQ(arrays.size(), 14) << "the array of text is left out";
  for (const StoredArray& array : arrays) {
    const Tensor expected = counting({2, 3, 4}, array.type());
    EXPECT_TRUE(identical(array.read(), expected)) << array.name();
    EXPECT_TRUE(identical(array.readRow(1), expected.row(1))) << array.name();
    EXPECT_TRUE(identical(array.readRow(0), expected.row(0))) << array.name();
  }
  EXPECT_TRUE(identical(openArrays(fixture("version3.npy"))[0].read(), counting({2, 3, 4})));
}

TEST(ArrayFile, ReadsBackWhatItWrote) {
  const Scratch scratch;
  const std::vector<NamedTensor> tensors{{"/block/Conv_output:0", counting({2, 3}, DType::Float16)},
                                         {"größe", Tensor::scalar<std::int64_t>(-7)},
                                         {"empty", counting({0, 4})},
                                         {"flags", counting({2}, DType::Bool)}};
  writeNpz(scratch.path("a.npz"), tensors);
  const std::vector<NamedTensor> read = readNpz(scratch.path("a.npz"));
  ASSERT_EQ(read.size(), tensors.size());
  for (std::size_t index = 0; index < read.size(); ++index) {
    EXPECT_EQ(read[index].name, tensors[index].name);
    EXPECT_TRUE(identical(read[index].tensor, tensors[index].tensor)) << read[index].name;
  }
}

TEST(ArrayFile, WidensTypesThatNumPyLacks) {
  const Scratch scratch;
  for (const auto& [narrow, wide] : {std::pair{DType::BFloat16, DType::Float32},
                                     {DType::Int4, DType::Int8},
                                     {DType::UInt4, DType::UInt8}}) {
    writeFileAtomically(scratch.path("a.npy"), encodeNpy(counting({5}, narrow)));
    EXPECT_TRUE(identical(openArrays(scratch.path("a.npy"))[0].read(), counting({5}, wide)));
  }
}

TEST(ArrayFile, StreamsACompressedArrayToSeveralThreadsInLessMemoryThanItTakes) {
  const StoredArray images = openArrays(":/example/inputs.npz")[0];
  const Tensor whole = images.read();
  const std::int64_t limit = memoryLimit();
  setMemoryLimit(memoryInUse() + whole.byteSize() / 10);
  EXPECT_THROW(images.read(), Error);
  const Progress progress;
  forEachInParallel(whole.dim(0), 3, progress, [&](int, std::int64_t row) {
    EXPECT_TRUE(identical(images.readRow(row), whole.row(row)));
  });
  setMemoryLimit(limit);
}

TEST(ArrayFile, NamesWhatIsWrongWithAFile) {
  const Scratch scratch;
  const std::string npy = encodeNpy(counting({4, 4}));
  EXPECT_TRUE(failsWith([&] { openArrays(scratch.write("cut.npy", npy.substr(0, npy.size() - 1))); },
                        "cut.npy: the file is incomplete"));
  EXPECT_TRUE(failsWith([&] { openArrays(fixture("objects.npy")); }, "Python objects"));
  EXPECT_TRUE(
      failsWith([&] { openArrays(scratch.write("cut.npz", readFileStart(fixture("counting.npz"), 500))); },
                "damaged or incomplete"));
  EXPECT_TRUE(failsWith([&] { writeNpz(scratch.path("absent/a.npz"), {{"x", counting({1})}}); },
                        "a.npz: cannot be written"));

  writeNpz(scratch.path("a.npz"), {{"x", counting({64})}});
  std::string flipped(readFile(scratch.path("a.npz")).text());
  flipped[flipped.find(kNpyMagic) + 200] ^= 1;
  EXPECT_TRUE(failsWith([&] { readNpz(scratch.write("flipped.npz", flipped)); }, "CRC"));
}

TEST(ArrayFile, EitherReadsOrRefusesADamagedFile) {
  const Scratch scratch;
  std::mt19937 random(1);
  int refused = 0;
  for (const char* name : {"counting.npz", "version3.npy"}) {
    const std::string original(readFile(fixture(name)).text());
    for (int trial = 0; trial < 100; ++trial) {
      std::string damaged = original;
      for (int change = 0; change < 3; ++change)
        damaged[random() % damaged.size()] = static_cast<char>(random());
      try {
        readNpz(scratch.write(name, damaged));
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace ql::test
