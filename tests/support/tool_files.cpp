#include "tests/support/tool_files.h"

#include <flatbuffers/flatbuffers.h>
#include <fmt/ranges.h>
#include <QByteArray>

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/native_path.h"
#include "core/formats/samples/npy.h"
#include "core/formats/samples/zip_archive.h"

namespace ql::test {
namespace {

using DeviceRuns = std::vector<DeviceRun>;

std::string rawOf(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes()), static_cast<std::size_t>(tensor.byteSize())};
}

std::string rawWithChannelsLast(const Tensor& tensor) {
  std::string raw = rawOf(tensor);
  if (tensor.rank() != 4) return raw;
  const std::int64_t width = tensor.byteSize() / tensor.size();
  const std::int64_t positions = tensor.dim(2) * tensor.dim(3);
  std::string turned;
  for (std::int64_t position = 0; position < positions; ++position) {
    for (std::int64_t channel = 0; channel < tensor.dim(1); ++channel)
      turned += raw.substr((channel * positions + position) * width, width);
  }
  return turned;
}

std::string asFileName(std::string name) {
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

std::string polygraphyArray(const Tensor& values) {
  return fmt::format(R"({{"array": "{}", "polygraphy_class": "ndarray"}})",
                     QByteArray::fromStdString(encodeNpy(values)).toBase64().toStdString());
}

std::string polygraphyResults(std::span<const DeviceRun> runs) {
  std::vector<std::string> calls;
  for (const DeviceRun& run : runs) {
    std::vector<std::string> arrays;
    for (const DeviceTensor& each : std::span(run).subspan(1))
      arrays.push_back(fmt::format(R"("{}": {{"values": {}}})", each.name, polygraphyArray(each.values)));
    calls.push_back(R"({"outputs": {)" + join(arrays, ", ") + "}}");
  }
  return R"({"lst": [["trt-runner", [)" + join(calls, ", ") + R"(]]], "polygraphy_class": "RunResults"})";
}

ToolFiles writePolygraphy(const DeviceRuns& runs) { return {{"dump.json", polygraphyResults(runs)}}; }

ToolFiles writePolygraphyFolder(const DeviceRuns& runs) {
  ToolFiles files;
  for (const DeviceRun& run : runs)
    files.push_back({fmt::format("dump/{:010}.json", files.size()), polygraphyResults({&run, 1})});
  return files;
}

ToolFiles writeTrtexecJson(const DeviceRuns& runs) {
  const DeviceTensor& output = runs[0].back();
  return {
      {"dump.json", fmt::format("[\n  {{ \"name\" : \"{}\"\n  , \"dimensions\" : \"{}\"\n  , \"values\" : "
                                "[ {:.6g} ]\n  }}\n]\n",
                                output.name, fmt::join(output.values.shape(), "x"),
                                fmt::join(output.values.toDoubles(), ", "))}};
}

ToolFiles writeTrtexecRaw(const DeviceRuns& runs) {
  const auto binding = [](const DeviceTensor& tensor, const char* end) {
    return ToolFile{fmt::format("dump/{}.{}.{}.fp32.raw", asFileName(tensor.name), end,
                                fmt::join(tensor.values.shape(), ".")),
                    rawOf(tensor.values)};
  };
  return {binding(runs[0].front(), "input"), binding(runs[0].back(), "output")};
}

template <class Write>
ToolFiles fileForEach(std::span<const DeviceRun> runs, const Write& write) {
  ToolFiles files;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const DeviceTensor& tensor : runs[run]) files.push_back(write(run, tensor));
  }
  return files;
}

ToolFiles writeQnn(const DeviceRuns& runs) {
  return fileForEach(runs, [](std::size_t run, const DeviceTensor& tensor) {
    return ToolFile{fmt::format("dump/Result_{}/{}.raw", run, asFileName(tensor.name)),
                    rawWithChannelsLast(tensor.values)};
  });
}

ToolFiles writeQnnNative(const DeviceRuns& runs) {
  return fileForEach(runs, [](std::size_t run, const DeviceTensor& tensor) {
    std::string raw = rawWithChannelsLast(tensor.codes);
    for (char& code : raw) code = static_cast<char>(tensor.codes.type() == DType::Int8 ? code ^ 0x80 : code);
    return ToolFile{fmt::format("dump/Result_{}/{}_native.raw", run, asFileName(tensor.name)), raw};
  });
}

ToolFiles writeSnpe(const DeviceRuns& runs) {
#ifdef _WIN32
  static constexpr char kColon = '_';  // What unpacking makes of it there.
#else
  static constexpr char kColon = ':';
#endif
  return fileForEach(runs, [](std::size_t run, const DeviceTensor& tensor) {
    return ToolFile{fmt::format("dump/Result_{}/{}{}0.raw", run, tensor.name, kColon),
                    rawWithChannelsLast(tensor.values)};
  });
}

ToolFiles writeDecentQ(const DeviceRuns& runs) {
  return fileForEach(runs, [](std::size_t run, const DeviceTensor& tensor) {
    const std::string stem = fmt::format("dump/dump_results_{}/{}_aquant", run, asFileName(tensor.name));
    return tensor.codes.rank() == 4
               ? ToolFile{stem + ".bin", rawOf(tensor.codes)}
               : ToolFile{stem + ".txt", fmt::format("{}\n", fmt::join(tensor.codes.toInts(), "\n"))};
  });
}

ToolFiles writeVitisBoard(const DeviceRuns& runs) {
  return fileForEach(runs, [](std::size_t run, const DeviceTensor& tensor) {
    return ToolFile{fmt::format("dump/subgraph_net/internal/{}.{}_fix.bin", run, asFileName(tensor.name)),
                    rawWithChannelsLast(tensor.codes)};
  });
}

ToolFiles writeXdputil(const DeviceRuns& runs) {
  ToolFiles files;
  for (const DeviceRun& run : runs)
    files.push_back(
        {fmt::format("dump/{}.{}.bin", files.size(), asFileName(run.back().name)), rawOf(run.back().codes)});
  return files;
}

ToolFiles writeRknn(const DeviceRuns& runs) {
  std::string names = "layer_name    file_name\n------------------------\n";
  ToolFiles files;
  for (const DeviceTensor& tensor : runs[0]) {
    const std::string stem = asFileName(tensor.name);
    names += fmt::format("{}    {}.txt\n", tensor.name, stem);
    files.push_back({"dump/simulator/npy/" + stem + ".npy", encodeNpy(tensor.values)});
  }
  files.push_back({"dump/map_name_to_file.txt", names});
  return files;
}

ToolFiles writeTidl(const DeviceRuns& runs) {
  std::string names;
  ToolFiles files;
  for (const DeviceTensor& tensor : runs[0]) {
    const std::size_t dataId = files.size() + 7;
    Shape shape = tensor.values.shape();
    shape.resize(4, 1);
    names += fmt::format("{} {} {}\n", files.size(), dataId, tensor.name);
    const std::string stem = fmt::format("dump/tidl_trace_subgraph_0_{:04}_0001_0001_0001_{:05}_{:05}x{:05}",
                                         dataId, shape[1], shape[3], shape[2]);
    files.push_back(dataId % 2 == 0 ? ToolFile{stem + ".y", rawOf(tensor.codes)}
                                    : ToolFile{stem + "_float.bin", rawOf(tensor.values)});
  }
  files.push_back({"dump/subgraph_0_tidl_net.bin.layer_info.txt", names});
  return files;
}

Tensor stackedRuns(const DeviceRuns& runs, std::size_t index, Tensor DeviceTensor::* which) {
  const Tensor& first = runs[0][index].*which;
  Shape shape = first.shape();
  shape[0] = std::ssize(runs);
  Tensor all(first.type(), shape);
  for (std::size_t run = 0; run < runs.size(); ++run)
    std::copy_n((runs[run][index].*which).bytes(), first.byteSize(),
                all.mutableBytes() + run * first.byteSize());
  return all;
}

ToolFiles writeStEdgeAi(const DeviceRuns& runs) {
  const Tensor codes = stackedRuns(runs, runs[0].size() - 1, &DeviceTensor::codes);
  return {{"dump.npz!m_inputs_1.npy", encodeNpy(stackedRuns(runs, 0, &DeviceTensor::values))},
          {"dump.npz!c_outputs_1.npy", encodeNpy(codes.reshaped({codes.dim(0), 1, 1, codes.dim(1)}))}};
}

ToolFiles writePlainNpz(const DeviceRuns& runs) {
  ToolFiles files;
  for (std::size_t index = 0; index < runs[0].size(); ++index)
    files.push_back({"dump.npz!" + runs[0][index].name + ".npy",
                     encodeNpy(stackedRuns(runs, index, &DeviceTensor::values))});
  return files;
}

ToolFiles writePlainFolder(const DeviceRuns& runs) {
  return fileForEach(runs, [](std::size_t run, const DeviceTensor& tensor) {
    const std::string stem = fmt::format("dump/sample_{}/{}", run, asFileName(tensor.name));
    return tensor.values.rank() == 4 ? ToolFile{stem + ".npy", encodeNpy(tensor.values)}
                                     : ToolFile{stem + ".bin", rawOf(tensor.values)};
  });
}

}  // namespace

std::span<const DumpWriter> dumpWriters() {
  static constexpr auto kWriters = std::to_array<DumpWriter>({
      {"Polygraphy", writePolygraphy},
      {"PolygraphyFolder", writePolygraphyFolder},
      {.name = "TrtexecJson", .write = writeTrtexecJson, .firstRunOnly = true, .outputOnly = true},
      {.name = "TrtexecRaw", .write = writeTrtexecRaw, .firstRunOnly = true, .outputOnly = true},
      {"Qnn", writeQnn},
      {"QnnNative", writeQnnNative},
      {"Snpe", writeSnpe},
      {.name = "DecentQ", .write = writeDecentQ, .signedCodes = true},
      {.name = "VitisBoard", .write = writeVitisBoard, .signedCodes = true},
      {.name = "Xdputil", .write = writeXdputil, .outputOnly = true, .signedCodes = true},
      {.name = "Rknn", .write = writeRknn, .firstRunOnly = true},
      {.name = "Tidl", .write = writeTidl, .firstRunOnly = true},
      {.name = "StEdgeAi", .write = writeStEdgeAi, .outputOnly = true},
      {"PlainNpz", writePlainNpz},
      {"PlainFolder", writePlainFolder},
  });
  return kWriters;
}

ToolFiles polygraphyInputs(const DeviceRuns& runs) {
  std::vector<std::string> calls;
  for (const DeviceRun& run : runs)
    calls.push_back(fmt::format(R"({{"{}": {}}})", run[0].name, polygraphyArray(run[0].values)));
  return {{"inputs.json", '[' + join(calls, ", ") + ']'}};
}

ToolFiles qnnInputList(const DeviceRuns& runs) {
  ToolFiles files{{"inputs.txt", '%' + runs[0].back().name + '\n'}};
  for (const DeviceRun& run : runs) {
    const std::string name = fmt::format("raw/{}.raw", files.size());
    files[0].content += fmt::format("{}:=board/{}\n", run[0].name, name);
    files.push_back({name, rawWithChannelsLast(run[0].values)});
  }
  return files;
}

Path writeToolFiles(const Scratch& scratch, const ToolFiles& files) {
  std::map<std::string, std::vector<ZipContent>> archives;
  for (const auto& [name, content] : files) {
    if (const std::size_t mark = name.find('!'); mark != std::string::npos) {
      archives[name.substr(0, mark)].push_back({name.substr(mark + 1), content});
    } else {
      std::filesystem::create_directories(nativePathOf(folderOf(scratch.path(name))));
      scratch.write(name, content);
    }
  }
  for (const auto& [name, entries] : archives) writeZip(scratch.path(name), entries);
  return scratch.path(files[0].name.substr(0, files[0].name.find_first_of("/!")));
}

std::string flatTableOf(const std::string& name, const std::string& limit) {
  flatbuffers::FlatBufferBuilder builder;
  const std::array texts{builder.CreateString(name), builder.CreateString(limit)};
  auto start = builder.StartTable();
  builder.AddOffset(4, texts[0]);
  builder.AddOffset(6, texts[1]);
  const auto pairs =
      builder.CreateVector(std::vector{flatbuffers::Offset<flatbuffers::Table>(builder.EndTable(start))});
  start = builder.StartTable();
  builder.AddOffset(4, pairs);
  builder.Finish(flatbuffers::Offset<flatbuffers::Table>(builder.EndTable(start)));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace ql::test
