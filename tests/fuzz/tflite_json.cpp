#include "tests/fuzz/tflite_json.h"

#include <flatbuffers/idl.h>
#include <tflite_generated.h>
#include <nlohmann/json.hpp>

#include "tests/fuzz/dice.h"
#include "tests/support/support.h"

namespace ql::fuzz {
namespace {

std::unique_ptr<flatbuffers::Parser> tfLiteParser() {
  static const std::string schema(readFile(test::sourcePath("core/formats/tflite/tflite.fbs")).text());
  auto parser = std::make_unique<flatbuffers::Parser>();
  parser->opts.allow_non_utf8 = true;
  parser->opts.output_default_scalars_in_json = true;
  parser->opts.no_warnings = true;
  parser->opts.indent_step = -1;
  if (!parser->Parse(schema.c_str())) throw std::logic_error(parser->error_);
  return parser;
}

/// The text form has no way to spell options whose table our schema leaves out.
void dropUnknownOptions(std::string& flatbuffer) {
  using tflite::file::Operator;
  for (const auto* subgraph : *tflite::file::GetModel(flatbuffer.data())->subgraphs()) {
    for (const Operator* op : *subgraph->operators()) {
      if (op->options() == nullptr || *EnumNameOptions(op->options_type()) != '\0') continue;
      const auto* vtable = reinterpret_cast<const flatbuffers::Table*>(op)->GetVTable();
      const std::size_t start = reinterpret_cast<const char*>(vtable) - flatbuffer.data();
      flatbuffer.replace(start + Operator::VT_OPTIONS_TYPE, 4, 4, '\0');
    }
  }
}

/// The text form has only six decimals.
void restoreScales(const std::string& flatbuffer, nlohmann::json& model) {
  const auto& subgraphs = *tflite::file::GetModel(flatbuffer.data())->subgraphs();
  for (unsigned graph = 0; graph < subgraphs.size(); ++graph) {
    for (unsigned tensor = 0; tensor < subgraphs[graph]->tensors()->size(); ++tensor) {
      const auto* quantization = subgraphs[graph]->tensors()->Get(tensor)->quantization();
      if (quantization == nullptr || quantization->scale() == nullptr) continue;
      model["subgraphs"][graph]["tensors"][tensor]["quantization"]["scale"] =
          std::vector<float>(quantization->scale()->begin(), quantization->scale()->end());
    }
  }
}

int bitsOf(const std::string& type) {
  const std::size_t digits = type.find_first_of("0123456789");
  return digits == std::string::npos ? 8 : std::stoi(type.substr(digits, 2));
}

}  // namespace

std::string tfLiteToJson(std::string flatbuffer) {
  static const auto parser = tfLiteParser();
  parser->opts.strict_json = true;
  dropUnknownOptions(flatbuffer);
  std::string json;
#if FLATBUFFERS_VERSION_MAJOR * 100 + FLATBUFFERS_VERSION_MINOR >= 2305
  const bool written = GenText(*parser, flatbuffer.data(), &json) == nullptr;
#else
  const bool written = GenerateText(*parser, flatbuffer.data(), &json);
#endif
  if (!written) throw std::logic_error("a seed has no text form");
  nlohmann::json model = nlohmann::json::parse(json);
  restoreScales(flatbuffer, model);
  return model.dump();
}

std::string tfLiteFromJson(const std::string& json) {
  static auto parser = tfLiteParser();
  if (parser->ParseJson(json.c_str()))
    return {reinterpret_cast<const char*>(parser->builder_.GetBufferPointer()), parser->builder_.GetSize()};
  parser = tfLiteParser();  // A failure leaves it in the middle of a table.
  return {};
}

void refitTfLiteBuffers(nlohmann::json& model) {
  for (const nlohmann::json& subgraph : model.at("subgraphs")) {
    for (const nlohmann::json& tensor : subgraph.at("tensors")) {
      nlohmann::json& buffer = model.at("buffers").at(tensor.value("buffer", 0U));
      const auto count = smallCountOf(tensor.value("shape", Ints{}));
      if (!buffer.contains("data") || buffer["data"].empty() || !count) continue;
      auto data = buffer["data"].get<std::vector<std::uint8_t>>();
      repeatTo(data, (*count * bitsOf(tensor.value("type", "FLOAT32")) + 7) / 8);
      buffer["data"] = data;
    }
  }
}

}  // namespace ql::fuzz
