#include "core/formats/safetensors/read_safetensors_model.h"

#include <QDir>

#include "core/formats/decoder/decoder_graph.h"
#include "core/formats/safetensors/hub_config.h"
#include "core/formats/safetensors/packings.h"
#include "core/tensor/convert.h"
#include "core/tensor/stored_rows.h"

namespace ql {
namespace {

bool existsIn(const Path& folder, const char* name) {
  return QDir(QString::fromStdString(folder)).exists(name);
}

nlohmann::json objectIn(const Path& folder, const char* name) {
  nlohmann::json object;
  inContext(name,
            [&] { useJsonFile(folder + '/' + name, [&](const nlohmann::json& root) { object = root; }); });
  return object;
}

/// Older quantizers keep theirs in a file of its own.
constexpr std::array<std::pair<const char*, const char*>, 2> kQuantizerFiles{
    {{"quantize_config.json", "gptq"}, {"quant_config.json", "awq"}}};

nlohmann::json quantizationConfigOf(const Path& folder, const nlohmann::json& config) {
  for (const char* key : {"quantization_config", "compression_config"}) {
    if (config.contains(key)) return config.at(key);
  }
  for (const auto& [name, method] : kQuantizerFiles) {
    if (!existsIn(folder, name)) continue;
    nlohmann::json own = objectIn(folder, name);
    own.emplace("quant_method", method);
    return own;
  }
  return {};
}

void addFlattened(const nlohmann::json& object, const std::string& prefix,
                  std::map<std::string, std::string>& metadata) {
  for (const auto& [key, value] : object.get_ref<const nlohmann::json::object_t&>()) {
    if (value.is_object()) {
      addFlattened(value, prefix + key + '.', metadata);
    } else {
      metadata[prefix + key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
}

StoredWeight plainWeightOf(const SafeTensor& tensor) {
  StoredWeight weight{.type = tensor.code,
                      .shape = tensor.shape.empty() ? Shape{1} : tensor.shape,
                      .bytes = tensor.bytes.size};
  const GgmlType* type = ggmlTypeNamed(tensor.code);
  weight.decodable = type != nullptr && type->decode != nullptr && !type->hasScales();
  if (weight.decodable) weight.values = packedBlocks(*type, weight.shape, tensor.bytes);
  return weight;
}

/// Numbers count as numbers, so that block 10 follows block 9.
std::string naturalOrderOf(const std::string& name) {
  constexpr std::size_t kDigits = 8;
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) key.append(kDigits - std::min(digits, kDigits), '0');
    key += name.substr(std::exchange(at, at + std::max<std::size_t>(digits, 1)),
                       std::max<std::size_t>(digits, 1));
  }
  return key;
}

class FolderReader {
 public:
  explicit FolderReader(const Path& folder) : folder_(folder), config_(objectIn(folder, "config.json")) {}

  Model read() {
    Model model;
    addFlattened(config_, "", model.metadata);

    if (model.metadata.contains("transformers_version"))
      model.producer = "transformers " + model.metadata.at("transformers_version");
    const std::vector<Path> files = safetensorsFilesIn(folder_);
    for (const Path& file : files) model.fileBytes += QFileInfo(QString::fromStdString(file)).size();
    inContext("config.json", [&] {
      withJsonErrors([&] {
        file_.architecture = architectureIn(config_);
        quantization_ = quantizationConfigOf(folder_, config_);
      });
    });
    addWeights(readSafeTensors(files));
    addDecoder(model, std::move(file_), [&](WeightFile& file) { return settingsFor(file); });
    return model;
  }

 private:
  void addWeights(const SafeTensors& tensors) {
    std::map<std::string, std::pair<std::string, ModuleTensors>> modules;
    for (const auto& [name, tensor] : tensors) {
      const std::string prefix = name.substr(0, name.rfind('.') + 1);
      auto& module = modules[naturalOrderOf(prefix) + ' ' + prefix];
      module.first = prefix;
      module.second.emplace(name.substr(prefix.size()), tensor);
    }
    for (auto& [order, module] : modules) {
      auto& [prefix, parts] = module;
      takePacked(prefix, parts);
      for (const auto& [part, tensor] : parts) add(prefix + part, plainWeightOf(tensor));
    }
  }

  /// A packing that we do not know leaves its tensors as they are, and keeps the model from running.
  void takePacked(const std::string& prefix, ModuleTensors& parts) {
    const std::string module = prefix.substr(0, prefix.size() - 1);
    ModuleTensors rest = parts;
    std::optional<PackedModule> packed;
    try {
      inContext(module,
                [&] { withJsonErrors([&] { packed = takePackedWeights(module, rest, quantization_); }); });
    } catch (const Unsupported& error) {
      if (unsupported_.empty()) unsupported_ = error.what();
    }
    if (!packed) return;
    parts = std::move(rest);
    add(prefix + "weight", std::move(packed->weight));
    if (packed->inputRounding) inputRoundings_[file_.weights.back().key] = *packed->inputRounding;
  }

  void add(const std::string& name, StoredWeight weight) {
    weight.name = name;
    weight.key = ggufKeyOf(name, file_.architecture);
    // Gemma's norms multiply by one more than they store. GGUF has that added.
    if (file_.architecture == "gemma3" && weight.key.ends_with("norm.weight") && weight.decodable) {
      weight.values = toFloat(weight.values);
      for (float& value : weight.values.mutableValues<float>()) value += 1;
    }
    file_.weights.push_back(std::move(weight));
  }

  DecoderSettings settingsFor(WeightFile& file) const {
    if (!unsupported_.empty()) throw Unsupported(unsupported_);
    DecoderSettings settings;
    withJsonErrors([&] {
      const std::string method = memberOr<std::string>(quantization_, "quant_method", "");
      if (!method.empty() && method != "gptq" && method != "awq" && method != "compressed-tensors")
        refuse("the packing '{}' is not supported", method);
      for (const char* key : {"transform_config", "kv_cache_scheme"}) {
        if (!memberOf(quantization_, key).empty()) refuse("the packing '{}' is not supported", key);
      }
      settings = decoderSettingsIn(config_);
      const auto head = std::ranges::find(file.weights, "output.weight", &StoredWeight::key);
      const bool tied = memberOr(config_, "tie_word_embeddings", file.architecture == "gemma3");
      require(tied || head != file.weights.end(), "the tensor '{}' is missing", "lm_head.weight");
    });
    settings.inputRoundings = inputRoundings_;
    return settings;
  }

  const Path& folder_;
  nlohmann::json config_;
  nlohmann::json quantization_;
  WeightFile file_;
  std::map<std::string, InputRounding> inputRoundings_;
  std::string unsupported_;
};

}  // namespace

bool isSafetensorsModel(const Path& path) {
  return isFolder(path) && existsIn(path, "config.json") &&
         !QDir(QString::fromStdString(path)).entryList({"*.safetensors"}, QDir::Files).isEmpty();
}

bool isRunnableSafetensorsModel(const Path& path) {
  if (!isSafetensorsModel(path)) return false;
  std::string architecture;
  inContext(path,
            [&] { withJsonErrors([&] { architecture = architectureIn(objectIn(path, "config.json")); }); });
  return findDecoderFamily(architecture) != nullptr;
}

std::vector<Path> filesOfSafetensorsModel(const Path& folder) {
  std::vector<Path> files = safetensorsFilesIn(folder);
  for (const char* name :
       {"config.json", "model.safetensors.index.json", kQuantizerFiles[0].first, kQuantizerFiles[1].first}) {
    if (existsIn(folder, name)) files.push_back(folder + '/' + name);
  }
  return files;
}

Model readSafetensorsModel(const Path& folder) { return FolderReader(folder).read(); }

}  // namespace ql
