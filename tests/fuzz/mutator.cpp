#include "tests/fuzz/mutator.h"

#include <onnx/onnx_pb.h>
#include <tensorflow.pb.h>

#include "core/formats/tensorflow/graph_file.h"
#include "tests/fuzz/json_mutator.h"
#include "tests/fuzz/message_mutator.h"
#include "tests/fuzz/tflite_json.h"

namespace ql::fuzz {
namespace {

constexpr std::size_t kSafetensorsLengthBytes = 8;

std::shared_ptr<google::protobuf::Message> blankMessageFor(const std::string& name) {
  if (name.ends_with(".onnx")) return std::make_shared<onnx::ModelProto>();
  if (name.ends_with("input_0.pb")) return std::make_shared<onnx::TensorProto>();
  if (name.ends_with("saved_model.pb")) return std::make_shared<tf::SavedModel>();
  if (name.ends_with(".pb")) return std::make_shared<tf::GraphDef>();
  if (name.ends_with(".meta")) return std::make_shared<tf::MetaGraphDef>();
  if (name.ends_with(".index!")) return std::make_shared<tf::BundleHeader>();
  if (name.find(".index!") != std::string::npos) return std::make_shared<tf::BundleEntry>();
  return nullptr;
}

std::shared_ptr<google::protobuf::Message> messageIn(const File& file) {
  const auto message = blankMessageFor(file.name);
  return message && tf::parseQuietly(file.content, *message) ? message : nullptr;
}

/// Discarded if the file holds none.
nlohmann::json jsonIn(const File& file) {
  std::string_view text = file.content;
  if (file.name.ends_with(".safetensors") && text.size() > kSafetensorsLengthBytes) {
    std::uint64_t length = 0;
    std::memcpy(&length, text.data(), sizeof length);
    text = text.substr(kSafetensorsLengthBytes, length);
  } else if (!file.name.ends_with(".json")) {
    text = {};
  }
  return nlohmann::json::parse(text, nullptr, false);
}

void storeJson(const nlohmann::json& json, File& file) {
  const std::string text = json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  if (!file.name.ends_with(".safetensors")) {
    file.content = text;
    return;
  }
  const std::uint64_t length = text.size();
  constexpr std::size_t kRoomForValues = 512;
  file.content = std::string(reinterpret_cast<const char*>(&length), sizeof length) + text +
                 std::string(kRoomForValues, '\0');
}

/// For numbers in text: shapes in an array's header, labels, logs.
bool changeDigits(std::string& text, Dice& dice) {
  constexpr const char* kDigits = "0123456789";
  const std::size_t start =
      text.find_first_of(kDigits, dice.below(std::min<std::size_t>(text.size(), 4096) + 1));
  if (start == std::string::npos) return false;
  const std::size_t length = std::min(text.find_first_not_of(kDigits, start), text.size()) - start;
  const std::string number = std::to_string(dice.integerNear(text[start] - '0'));
  text.replace(start, length, number);
  // The header of an array keeps its length by its padding.
  const std::size_t padding = text.find(std::string(number.size(), ' ') + '\n', start);
  if (text.starts_with("\x93NUMPY") && padding != std::string::npos)
    text.replace(padding, number.size(), length, ' ');
  return true;
}

/// Most of a GGUF is weights, which any bytes suit. What follows a key or a tensor's name is worth changing.
void changeGgufHeader(std::string& bytes, Dice& dice) {
  constexpr std::size_t kReach = 48;
  const std::size_t header = std::min(bytes.rfind(".weight"), bytes.size());
  const std::size_t start = std::min(bytes.find('.', dice.below(header + 1)), header);
  std::string part = bytes.substr(start, kReach);
  const std::size_t length = part.size();
  dice.changeBytes(part);
  part.resize(length);
  bytes.replace(start, length, part);
}

}  // namespace

struct Mutator::Structures {
  MessageMutator messages;
  JsonMutator json;
};

Mutator::Mutator(const std::vector<Case>& seeds) : structures_(std::make_unique<Structures>()) {
  for (const Case& seed : seeds) {
    for (const File& file : seed) {
      if (const auto message = messageIn(file)) structures_->messages.learn(message);
      if (const nlohmann::json json = jsonIn(file); !json.is_discarded()) structures_->json.learn(json);
    }
  }
}

Mutator::~Mutator() = default;

void Mutator::mutate(Case& files, Dice& dice) const {
  if (files.empty()) return;
  // The last file is the one that the target is about.
  File& file = dice.percent(50) ? files.back() : dice.oneOf(files);
  if (dice.percent(95) && mutateStructure(file, dice)) return;
  if (file.name.ends_with(".gguf") && dice.percent(80)) return changeGgufHeader(file.content, dice);
  if (dice.percent(25) && changeDigits(file.content, dice)) return;
  if (dice.percent(20)) return dice.changeElement(file.content, 4, dice.percent(20));
  dice.changeBytes(file.content);
}

bool Mutator::mutateStructure(File& file, Dice& dice) const {
  if (const auto message = messageIn(file)) {
    structures_->messages.mutate(*message, dice);
#if GOOGLE_PROTOBUF_VERSION < 4022000
    const google::protobuf::LogSilencer silencer;
#endif
    return message->SerializeToString(&file.content);
  }
  nlohmann::json json = jsonIn(file);
  if (json.is_discarded()) return false;
  try {
    structures_->json.mutate(json, dice);
    if (file.name.ends_with(".tflite.json") && dice.percent(97)) refitTfLiteBuffers(json);
  } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch)
    // An earlier change left no model to refit, which is a case too.
  }
  storeJson(json, file);
  return true;
}

}  // namespace ql::fuzz
