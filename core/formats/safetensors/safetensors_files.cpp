#include "core/formats/safetensors/safetensors_files.h"

#include <QDir>

#include <set>

#include "core/base/limits.h"
#include "core/formats/json/json_object.h"
#include "core/formats/mistaken_file.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

std::optional<DType> typeOfSafeCode(const std::string& code) {
  using enum DType;
  static const std::map<std::string, DType> kTypes{{"F64", Float64},
                                                   {"F32", Float32},
                                                   {"F16", Float16},
                                                   {"BF16", BFloat16},
                                                   {"F8_E4M3", Float8E4M3FN},
                                                   {"F8_E5M2", Float8E5M2},
                                                   {"I64", Int64},
                                                   {"I32", Int32},
                                                   {"I16", Int16},
                                                   {"I8", Int8},
                                                   {"U32", UInt32},
                                                   {"U8", UInt8},
                                                   {"BOOL", Bool}};
  return kTypes.contains(code) ? std::optional(kTypes.at(code)) : std::nullopt;
}

void addTensorsOf(const Path& path, SafeTensors& tensors) {
  constexpr std::int64_t kLengthBytes = 8;
  rejectFailedDownload(path);
  const auto file = std::make_shared<const OpenFile>(path);
  const std::int64_t length = unpack(DType::Int64, {}, file->read(0, kLengthBytes)).toInts()[0];
  require(length <= limits::kCheckpointIndexBytes, "the index is past the limit of {}",
          formatBytes(limits::kCheckpointIndexBytes));
  useJsonObject(file->read(kLengthBytes, length).text(), [&](const nlohmann::json& index) {
    const std::int64_t dataBytes = file->size() - kLengthBytes - length;
    std::int64_t room = dataBytes;
    for (const auto& [name, entry] : index.get_ref<const nlohmann::json::object_t&>()) {
      if (name == "__metadata__") continue;
      const auto wholes = [](const nlohmann::json& list) {
        require(std::ranges::all_of(list, &nlohmann::json::is_number_integer), "'{}' is not a whole number",
                list.dump());
        return list.get<Ints>();
      };
      SafeTensor tensor{.code = entry.at("dtype").get<std::string>(), .shape = wholes(entry.at("shape"))};
      tensor.type = typeOfSafeCode(tensor.code);
      const Ints ends = wholes(entry.at("data_offsets"));
      require(ends.size() == 2 && ends[0] >= 0 && ends[0] <= ends[1] && ends[1] <= dataBytes &&
                  ends[1] - ends[0] <= room,
              "the file is cut short: it ends before the values of '{}'", name);
      tensor.bytes = {file, kLengthBytes + length + ends[0], ends[1] - ends[0]};
      room -= tensor.bytes.size;
      const std::int64_t count = elementCount(tensor.shape);
      require(!tensor.type || packedByteSize(*tensor.type, count) == tensor.bytes.size,
              "the tensor '{}' has the shape {}, and {} bytes", name, formatShape(tensor.shape),
              tensor.bytes.size);
      require(tensors.emplace(name, std::move(tensor)).second, "tensor '{}' is defined twice", name);
      require(tensors.size() <= limits::kNodes, "the model is past the limit of {} nodes", limits::kNodes);
    }
  });
}

}  // namespace

Tensor SafeTensor::read() const {
  if (!type) refuse("weights of type {} cannot be decoded", code);
  return unpack(*type, shape, bytes.read());
}

std::vector<Path> safetensorsFilesIn(const Path& folder) {
  const QDir entries(QString::fromStdString(folder));
  std::set<std::string> names;
  const std::string index = "model.safetensors.index.json";
  if (entries.exists("model.safetensors")) {
    names = {"model.safetensors"};
  } else if (entries.exists(index.c_str())) {
    inContext(index, [&] {
      useJsonFile(folder + '/' + index, [&](const nlohmann::json& root) {
        for (const nlohmann::json& name : root.at("weight_map")) names.insert(name.get<std::string>());
      });
    });
  } else {
    for (const QString& name : entries.entryList({"*.safetensors"}, QDir::Files))
      names.insert(name.toStdString());
  }
  require(names.size() <= limits::kModelParts, "the model has more parts than the limit of {}",
          limits::kModelParts);
  std::vector<Path> files;
  for (const std::string& name : names) {
    require(name.find_first_of(std::string_view("/\\\0", 3)) == std::string::npos,
            "the external data's location '{}' is outside the model's folder", name);
    files.push_back(fmt::format("{}/{}", folder, name));
  }
  return files;
}

SafeTensors readSafeTensors(const std::vector<Path>& files) {
  SafeTensors tensors;
  for (const Path& file : files) inContext(fileNameOf(file), [&] { addTensorsOf(file, tensors); });
  return tensors;
}

}  // namespace ql
