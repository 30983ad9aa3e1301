#include "core/formats/gguf/read_gguf.h"

#include <QCryptographicHash>

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/formats/decoder/decoder_graph.h"
#include "core/formats/gguf/gguf_file.h"
#include "core/formats/gguf/recipes.h"
#include "core/tensor/convert.h"
#include "core/tensor/stored_rows.h"

namespace ql {
namespace {

constexpr std::size_t kLongestListShown = 8;

/// A long list is told by its length and a hash, which is enough to see that two differ.
std::string describeList(const std::vector<std::string>& items) {
  if (items.size() <= kLongestListShown) return '[' + join(items, ", ") + ']';
  QCryptographicHash hash(QCryptographicHash::Sha256);
  for (const std::string& item : items) hash.addData(QByteArrayView(item.c_str(), std::ssize(item) + 1));
  return fmt::format("[{} items, hash {}]", items.size(), hash.result().toHex().left(8).toStdString());
}

std::string describeEntry(const GgufFile::Entry& entry) {
  if (const auto* text = std::get_if<std::string>(&entry.value)) return *text;
  if (const auto* texts = std::get_if<std::vector<std::string>>(&entry.value)) return describeList(*texts);
  const auto& numbers = std::get<Tensor>(entry.value);
  requireMemory(numbers.size() * static_cast<std::int64_t>(sizeof(std::string)));
  std::vector<std::string> items;
  items.reserve(numbers.size());
  for (const double number : numbers.toDoubles())
    items.push_back(isFloat(numbers.type()) ? fmt::format("{:.7g}", number) : fmt::format("{:.0f}", number));
  return numbers.rank() == 0 ? items[0] : describeList(items);
}

StoredWeight weightOf(const GgufFile::TensorInfo& tensor) {
  StoredWeight weight{
      .name = tensor.name, .key = tensor.name, .shape = tensor.shape, .bytes = tensor.bytes.size};
  const GgmlType* type = ggmlTypeOf(tensor.type);
  weight.type = type != nullptr ? std::string(type->name) : fmt::format("#{}", tensor.type);
  weight.decodable = type != nullptr && type->decode != nullptr;
  if (type == nullptr) return weight;
  weight.values = inContext(tr("tensor '{}'", tensor.name),
                            [&] { return packedBlocks(*type, tensor.shape, tensor.bytes); });
  if (type->hasScales()) {
    weight.grid = Grid::ofBits(type->bits, true);
    weight.grid->blockSize = type->blockValues;
  }
  return weight;
}

class GgufSettings {
 public:
  GgufSettings(const GgufFile& header, WeightFile& file) : header_(header), file_(file) {}

  DecoderSettings read() {
    if (whole("attention.causal", 1) == 0) refuse("attention in both directions is not supported");
    DecoderSettings settings{.blocks = count("block_count"), .heads = count("attention.head_count")};
    settings.keyHeads = count("attention.head_count_kv", settings.heads);
    settings.normEpsilon = header_.real(keyFor("attention.layer_norm_rms_epsilon"));
    const std::int64_t share = count("embedding_length") / settings.heads;
    const std::int64_t headSize = count("attention.key_length", share);
    const std::int64_t rotated = count("rope.dimension_count", headSize);
    settings.scoreScale = 1 / std::sqrt(static_cast<double>(headSize));
    settings.rotation = rotationOf(rotated);
    if (file_.architecture == "llama") sortPairsIntoHalves(headSize, rotated);
    if (file_.architecture != "gemma3") return settings;

    // The file does not say it, and llama.cpp knows the 27B model by its blocks.
    constexpr std::int64_t kBlocksOfLargest = 62;
    if (settings.blocks == kBlocksOfLargest) settings.scoreScale = 1 / std::sqrt(static_cast<double>(share));
    settings.logitCap = real("final_logit_softcapping", 0);
    settings.window = whole("attention.sliding_window", 0);
    settings.windowedRotation = Rotation::plain(rotated, real("rope.freq_base_swa", 10000));
    const std::int64_t period = whole("attention.sliding_window_pattern", 6);
    for (std::int64_t block = 0; settings.window > 0 && block < settings.blocks; ++block)
      settings.windowed.push_back(period <= 0 || block % period < period - 1);
    return settings;
  }

 private:
  std::string keyFor(const char* name) const { return file_.architecture + '.' + name; }
  std::int64_t whole(const char* name, std::int64_t fallback) const {
    return header_.whole(keyFor(name), fallback);
  }
  double real(const char* name, double fallback) const { return header_.real(keyFor(name), fallback); }
  std::int64_t count(const char* name, std::optional<std::int64_t> fallback = {}) const {
    const std::int64_t value = header_.whole(keyFor(name), fallback);
    require(value > 0 && value <= limits::kNodes, "'{}' cannot be {}", keyFor(name), value);
    return value;
  }

  Rotation rotationOf(std::int64_t dimensions) {
    const double base = real("rope.freq_base", 10000);
    const double factor = real("rope.scaling.factor", real("rope.scale_linear", 0));
    const std::string scaling = header_.text(keyFor("rope.scaling.type"));
    Rotation rotation = Rotation::plain(dimensions, base);
    if (scaling == "yarn" && factor > 0) {
      rotation =
          Rotation::stretched(dimensions, base, factor,
                              real("rope.scaling.original_context_length", real("context_length", 0)), 32, 1);
      if (real("rope.scaling.yarn_log_multiplier", 0) != 0)
        refuse("the rotary scaling '{}' is not supported", "yarn_log_multiplier");
    } else if (scaling.empty() || scaling == "linear") {
      if (factor > 0) rotation.slowDown(factor);
    } else if (scaling != "none" && scaling != "yarn") {
      refuse("the rotary scaling '{}' is not supported", scaling);
    }
    rotation.magnitude *= real("rope.scaling.attn_factor", 1);

    // Llama 3 keeps a factor for each pair as a tensor.
    const auto factors = std::ranges::find(file_.weights, "rope_freqs.weight", &StoredWeight::name);
    if (factors == file_.weights.end() || file_.architecture != "llama") return rotation;
    require(factors->values.size() == std::ssize(rotation.angles), "the tensor '{}' has the shape {}",
            factors->name, formatShape(factors->shape));
    std::ranges::transform(rotation.angles, factors->values.toDoubles(), rotation.angles.begin(),
                           std::divides());
    factors->key.clear();
    return rotation;
  }

  /// Conversion makes neighbours of the rows that turn together. With that undone, the layers are those of
  /// the model that it was converted from.
  void sortPairsIntoHalves(std::int64_t headSize, std::int64_t rotated) {
    for (StoredWeight& weight : file_.weights) {
      const bool turns = weight.key.find(".attn_q.") != std::string::npos ||
                         weight.key.find(".attn_k.") != std::string::npos;
      if (!turns || !weight.decodable || weight.shape.size() > 2 || weight.values.size() == 0) continue;
      require(rotated <= headSize && weight.shape[0] % headSize == 0, "the tensor '{}' has the shape {}",
              weight.name, formatShape(weight.shape));
      requireMemory(weight.shape[0] * static_cast<std::int64_t>(sizeof(std::int64_t)));
      weight.rowsInFile.resize(weight.shape[0]);
      for (std::int64_t row = 0; row < weight.shape[0]; ++row) {
        const std::int64_t place = row % headSize;
        weight.rowsInFile[row] =
            place >= rotated ? row : row - place + place % (rotated / 2) * 2 + place / (rotated / 2);
      }
      const bool isBias = weight.shape.size() == 1;
      const Tensor matrix = isBias ? weight.values.reshaped({weight.shape[0], 1}) : weight.values;
      weight.values = withRowsInOrder(matrix, weight.rowsInFile).reshaped(weight.shape);
    }
  }

  const GgufFile& header_;
  WeightFile& file_;
};

}  // namespace

Model readGgufModel(const Path& path) {
  const GgufParts parts = readGgufParts(path);
  const GgufFile& header = parts.files.front();
  require(header.text("general.type") != "imatrix",
          "this is an importance matrix, not a model. Give it with --imatrix");
  Model model;
  for (const auto& [key, entry] : header.entries()) model.metadata[key] = describeEntry(entry);

  WeightFile file{.architecture = header.text("general.architecture")};
  if (const GgufRecipe* recipe = recipeOfFileType(header.whole("general.file_type", -1)))
    file.recipe = recipe->name;
  for (std::size_t index = 0; index < parts.files.size(); ++index) {
    model.fileBytes += parts.files[index].fileBytes();
    if (parts.paths[index] != path) model.companionFiles.push_back(fileNameOf(parts.paths[index]));
    for (const GgufFile::TensorInfo& tensor : parts.files[index].tensors())
      file.weights.push_back(weightOf(tensor));
    require(file.weights.size() <= limits::kNodes, "the model is past the limit of {} nodes", limits::kNodes);
  }
  require(!file.weights.empty(),
          "this GGUF file holds no tensors. If it holds a vocabulary, give it with --tokenizer");
  addDecoder(model, std::move(file),
             [&](WeightFile& weights) { return GgufSettings(header, weights).read(); });
  return model;
}

}  // namespace ql
