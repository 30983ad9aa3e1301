#include <onnx/onnx_pb.h>
#include <nlohmann/json.hpp>

#include <filesystem>

#include "core/formats/checkpoint/sorted_table.h"
#include "core/formats/samples/npy.h"
#include "core/formats/samples/zip_archive.h"
#include "tests/fuzz/seeds.h"

namespace ql::fuzz {
namespace {

Case joined(Case first, const Case& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The entries of an archive that end so.
Case zipEntries(const std::string& projectFile, const std::string& name, std::string_view ending) {
  ZipArchive archive(test::sourcePath(projectFile));
  Case files;
  for (std::size_t index = 0; index < archive.entries().size(); ++index) {
    const ZipArchive::Entry& entry = archive.entries()[index];
    if (entry.name.ends_with(ending))
      files.push_back({name + "!" + entry.name, std::string(archive.read(index, 0, entry.size).text())});
  }
  return files;
}

File classifierOf(const std::string& inputs) {
  return {"model.onnx", onnxFromText("<ir_version: 8, opset_import: [\"\": 13]> g (" + inputs +
                                     ") => (float[1, 3] y) { y = Identity(x) }")};
}

std::string npyOf(DType type, const Shape& shape) { return encodeNpy(Tensor::filled(type, shape, 1)); }

void addArraySeeds(std::vector<Case>& seeds) {
  const File one = classifierOf("float[N, 2] x");
  const File two = classifierOf("float[N, 2] x, int64[N, length] attention_mask");
  const std::string rows = npyOf(DType::Float32, {3, 2});
  for (const DType type : {DType::Float16, DType::Float64, DType::UInt8, DType::Int64, DType::Bool})
    seeds.push_back({one, {"inputs.npy", npyOf(type, {3, 2})}});
  seeds.push_back({one, {"inputs.bin", std::string(24, '\1')}});
  seeds.push_back({one, {"inputs.npz!labels.npy", npyOf(DType::Int32, {3})}, {"inputs.npz!x.npy", rows}});
  seeds.push_back(
      {two, {"inputs.npz!x.npy", rows}, {"inputs.npz!attention_mask.npy", npyOf(DType::Int64, {3, 4})}});
  seeds.push_back(
      {two, {"inputs/x/0.npy", rows}, {"inputs/attention_mask/0.npy", npyOf(DType::Int64, {3, 4})}});
  seeds.push_back(
      {one, {"inputs.npz!arr_0.npy", rows}, {"inputs.npz!arr_1.npy", rows}, {"inputs.npz!arr_2.npy", rows}});
  seeds.push_back({one, {"inputs.npz!data.npy", rows}, {"inputs.npz!digit.npy", npyOf(DType::Int32, {3})}});
  onnx::TensorProto tensor;
  tensor.set_data_type(onnx::TensorProto::FLOAT);
  for (const int length : {1, 2}) tensor.add_dims(length);
  tensor.set_raw_data(std::string(8, '\1'));
  seeds.push_back({one, {"inputs/test_data_set_0/input_0.pb", tensor.SerializeAsString()}});

  const File any = classifierOf("float[] x");
  const std::string folder = "tests/fixtures/samples/";
  for (const File& array : zipEntries(folder + "counting.npz", "", ".npy"))
    seeds.push_back({any, {"inputs.npy", array.content}});
  seeds.push_back({any, {"inputs.npy", contentOf(folder + "version3.npy")}});
  seeds.push_back({any, {"inputs.npz", contentOf(folder + "counting.npz")}});
}

void addImageSeeds(std::vector<Case>& seeds) {
  using namespace std::string_literals;
  const Case images{{"inputs.png", contentOf("tests/fixtures/samples/noise.png")},
                    {"inputs.jpg", contentOf("tests/fixtures/samples/turned.jpg")},
                    {"inputs.ppm", "P6 2 2 255\nabcdefghijkl"},
                    {"inputs.bmp", "BM\x1E\0\0\0\0\0\0\0\x1A\0\0\0\x0C\0\0\0\1\0\1\0\1\0\x18\0abc\0"s}};
  for (const File& image : images) {
    for (const char* input : {"float[1, 3, 8, 8] x", "uint8[N, height, width, 1] x"})
      seeds.push_back({classifierOf(input), image});
  }
}

void addSoundSeeds(std::vector<Case>& seeds) {
  using namespace std::string_literals;
  const std::string wave =
      "RIFF\x34\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x40\x1F\0\0\0\x7D\0\0\4\0\x10\0data\x10\0\0\0"s +
      "0123456789abcdef";
  for (const char* inputs :
       {"float[1, 256] x", "float[N, length] x, int64[N, length] attention_mask, int64[1] sr"})
    seeds.push_back({classifierOf(inputs), {"inputs.wav", wave}});
}

void addLabelSeeds(std::vector<Case>& seeds) {
  const std::string sample = npyOf(DType::Float32, {1, 2});
  const Case samples{
      classifierOf("float[1, 2] x"), {"inputs/ant/a.npy", sample}, {"inputs/bee/b.npy", sample}};
  for (const std::string& labels : std::vector<std::string>{
           "2\n0\n", "\xEF\xBB\xBF# classes\r\n2.0e+00, 0\r\n", "a.npy 1\nb 0\n", "ant\nbee\ncat\n",
           ",path,label\n0,\"val/a.npy\",2\n1,val/b.npy,0\n", "Label;Image\n2;A.NPY\n0;b\n",
           npyOf(DType::UInt8, {2}), "sep=;\nTitle\nid;digit;fold\n1;2,0;0\n2;0;1\n",
           R"({"a.npy": 1, "b": 0})", R"({"file": "a.npy", "label": 1} {"file": "b.npy", "label": [0]})"}) {
    seeds.push_back(joined(samples, {{"labels", labels}}));
    seeds.push_back({samples[0], {"inputs.npy", npyOf(DType::Float32, {2, 2})}, {"labels", labels}});
  }
  for (const char* classes :
       {"0: ant\n1: bee\n2: cat\n", R"({"id2label": {"0": "ant", "1": "bee, wasp", "2": "cat"}})"})
    seeds.push_back(joined(samples, {{"labels", "a,cat\nb,ant\n"}, {"classes", classes}}));
}

}  // namespace

std::string contentOf(const std::string& projectFile) {
  return std::string(readFile(test::sourcePath(projectFile)).text());
}

std::vector<std::string> filesIn(const std::string& projectFolder, std::string_view ending) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(test::sourcePath(projectFolder))) {
    const std::string name = entry.path().filename();
    if (name.ends_with(ending)) files.push_back(std::filesystem::path(projectFolder) / name);
  }
  std::ranges::sort(files);
  return files;
}

Case bundleFiles(const std::string& projectPrefix, const std::string& name) {
  const std::string data = ".data-00000-of-00001";
  Case files{{name + data, contentOf(projectPrefix + data)}};
  readSortedTable(test::sourcePath(projectPrefix + ".index"),
                  [&](std::string_view key, std::string_view value) {
                    files.push_back({name + ".index!" + std::string(key), std::string(value)});
                    return true;
                  });
  return files;
}

std::vector<Case> checkpointSeeds() {
  const std::string folder = "tests/fixtures/checkpoints/";
  const std::string unfrozen = "tests/fixtures/tensorflow/unfrozen/model.ckpt";
  const File plain{"source.safetensors", contentOf(folder + "plain.safetensors")};
  const Case bundle = bundleFiles(unfrozen, "checkpoint");
  std::vector<Case> seeds{
      {plain, {"checkpoint.safetensors", plain.content}},
      {plain, {"checkpoint.pth", contentOf(folder + "old.pth")}},
      {plain, {"checkpoint.npz!bias.npy", npyOf(DType::Float32, {3})}},
      {{"checkpoint.index", contentOf(unfrozen + ".index")}},
      joined({{"source.meta", contentOf(unfrozen + ".meta")}}, bundle),
      joined({{"checkpoint/checkpoint", "model_checkpoint_path: \"a\"\n"}},
             bundleFiles(unfrozen, "checkpoint/a")),
      bundleFiles("tests/fixtures/tensorflow/saved_model/variables/variables", "checkpoint"),
      {{"source.log",
        "RuntimeError: Missing key(s) in state_dict: \"a.weight\", \"a.bias\".\n"
        "Unexpected key(s) in state_dict: \"module.a.weight\", \"module.a.bias\".\n"
        "size mismatch for fc.bias: copying a param with shape torch.Size([10]) from checkpoint, the shape "
        "in "
        "current model is torch.Size([5]).\n"}},
      {plain}};
  for (const std::string& shard : filesIn(folder + "sharded", ""))
    seeds.back().push_back({"checkpoint " + fileNameOf(shard), contentOf(shard)});
  seeds.push_back({plain, {"checkpoint/.metadata", contentOf(folder + "distributed/.metadata")}});
  for (const char* log :
       {"\x1B[31mWRN\x1B[0m are in the graph, but not found in the checkpoint: a-1/W, a-2/\nW, a-3/b\n"
        "are in the checkpoint, but not found in the graph: a_1/W:0, a_2/W:0\n",
        "missing keys in source state_dict: a.qweight, b.attn.w\n\nunexpected key in source state_dict: "
        "a.weight",
        "are newly initialized: ['a.w']\n- b: found shape torch.Size([1]) in the checkpoint and "
        "torch.Size([2])\nc | MISSING |"})
    seeds.push_back({{"source.log", log}});
  for (const std::string& file : filesIn(folder, ".pt")) {
    seeds.push_back({{"checkpoint.pt", contentOf(file)}});
    seeds.push_back(joined({plain}, zipEntries(file, "checkpoint.pt", "data.pkl")));
  }
  for (const std::string& file : filesIn(folder, ".log")) {
    seeds.push_back({{"source.log", contentOf(file)}});
    seeds.push_back(joined(bundle, seeds.back()));
  }
  return seeds;
}

std::vector<Case> sampleSeeds() {
  std::vector<Case> seeds;
  addArraySeeds(seeds);
  addImageSeeds(seeds);
  addSoundSeeds(seeds);
  addLabelSeeds(seeds);
  return seeds;
}

std::vector<Case> targetSeeds() {
  constexpr std::size_t kRulesPerSeed = 6;
  const File onnx{"model.onnx", onnxFromText(contentOf("tests/fuzz/seeds/convolutions_quantized.onnxtxt"))};
  const std::vector<Case> tfLite = tfLiteSeeds();
  const std::vector<Case> tensorFlow = tensorFlowSeeds();
  std::vector<Case> seeds;
  for (const std::string& file : filesIn("resources/targets", ".json")) {
    nlohmann::json target = nlohmann::json::parse(contentOf(file));
    const nlohmann::json rules = target["rules"];
    for (std::size_t first = 0; first < rules.size(); first += kRulesPerSeed) {
      const auto at = [&](std::size_t index) { return rules.begin() + std::min(index, rules.size()); };
      target["rules"] = nlohmann::json(at(first), at(first + kRulesPerSeed));
      const std::string format = target["formats"][0];
      const std::vector<Case>& models = format == "tflite" ? tfLite : tensorFlow;
      seeds.push_back({format == "onnx" ? onnx : models[seeds.size() * 7 % (models.size() / 2)][0],
                       {"target.json", target.dump()}});
    }
  }
  return seeds;
}

}  // namespace ql::fuzz
