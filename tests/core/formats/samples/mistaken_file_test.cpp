#include "core/formats/read_model.h"
#include "core/formats/samples/zip_archive.h"
#include "tests/core/formats/samples/sample_support.h"

namespace ql::test {
namespace {

using namespace std::string_literals;

const std::string kLfsPointer =
    "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 90387606\n";

TEST(MistakenFile, IsToldByContentWhateverItsName) {
  const Scratch scratch;
  const std::string model(readFile(":/example/float.onnx").text());
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "model.onnx: this file is empty"},
      {std::string(4096, '\0'), "unfinished download"},
      {model.substr(0, model.size() / 2), "half downloaded"},
      {kLfsPointer, "git lfs pull"},
      {"\n\n<!DOCTYPE html>\n<html>", "web page"},
      {"\x89HDF\r\n\x1A\n"s, "from_keras_model"},
      {"\x80\x02\x8A\x0A"s, "torch.onnx.export"},
      {"\x80\x02\0\0\0\0\0\0{\"weight\":"s, "safetensors"},
      {"GGUF\x03"s, "cut short"},
      {"\x1F\x8B\x08"s, "Unpack it"},
      {"PK\x03\x04 and no more"s, "damaged or incomplete"},
      {encodeNpy(counting({1})), "NumPy arrays"}};
  for (const auto& mistake : cases) {
    EXPECT_TRUE(failsWith([&] { readModel(scratch.write("model.onnx", mistake.first)); }, mistake.second));
  }
}

TEST(MistakenFile, TellsArchivesApartByTheirEntries) {
  const Scratch scratch;
  const Path path = scratch.path("model");
  for (const auto& [entry, advice] : {std::pair{"resnet/data.pkl", "PyTorch"},
                                      {"model.weights.h5", "Keras"},
                                      {"model.onnx", "Unpack it"}}) {
    writeZip(path, {{"version", "3"}, {entry, "content"}});
    EXPECT_TRUE(failsWith([&] { readModel(path); }, advice));
    EXPECT_FALSE(looksLikeSamples(path));
  }
}

TEST(MistakenFile, AFolderOfSamplesIsNoModel) {
  EXPECT_FALSE(detectModelFormat(fixture("")));
  EXPECT_TRUE(failsWith([] { readModel(fixture("")); }, "not a SavedModel"));
}

TEST(MistakenFile, IsNamedAmongInputsToo) {
  const Scratch scratch;
  EXPECT_TRUE(
      failsWith([&] { openSamples({.path = scratch.write("inputs.npz", kLfsPointer)}, modelTaking({})); },
                "git lfs pull"));
}

}  // namespace
}  // namespace ql::test
