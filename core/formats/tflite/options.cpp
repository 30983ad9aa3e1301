#include "core/formats/tflite/options.h"

#include <flatbuffers/flexbuffers.h>
#include <flatbuffers/reflection.h>
#include <tflite_bfbs_generated.h>

#include "core/base/error.h"

namespace ql::tflite {
namespace {

const reflection::Schema& schema() { return *reflection::GetSchema(file::ModelBinarySchema::data()); }

/// Null for a kind of options that our schema lacks.
const reflection::Object* describe(file::Options kind) {
  const reflection::Enum& kinds = *schema().enums()->LookupByKey("ql.tflite.file.Options");
  const reflection::EnumVal* entry = kinds.values()->LookupByKey(static_cast<std::int64_t>(kind));
  return entry != nullptr ? schema().objects()->Get(entry->union_type()->index()) : nullptr;
}

Attribute readField(VerifiedFile& source, const flatbuffers::Table& table, const reflection::Field& field) {
  switch (field.type()->base_type()) {
    case reflection::Float:
      return double{flatbuffers::GetFieldF<float>(table, field)};
    case reflection::Int:
      return std::int64_t{flatbuffers::GetFieldI<std::int32_t>(table, field)};
    case reflection::Bool:
      return std::int64_t{flatbuffers::GetFieldI<std::uint8_t>(table, field) != 0};
    case reflection::String:
      return source.text(flatbuffers::GetFieldS(table, field));
    case reflection::Vector:
      return source.integers(flatbuffers::GetFieldV<std::int32_t>(table, field));
    default: {  // Every byte among the options is an enum.
      const std::int64_t number{flatbuffers::GetFieldI<std::int8_t>(table, field)};
      const reflection::EnumVal* entry =
          schema().enums()->Get(field.type()->index())->values()->LookupByKey(number);
      return entry != nullptr ? entry->name()->str() : std::to_string(number);
    }
  }
}

void readBuiltinOptions(VerifiedFile& source, const file::Operator& op, Node& node) {
  if (op.options_type() == file::Options::NONE || op.options() == nullptr) return;
  const auto& table = *static_cast<const flatbuffers::Table*>(op.options());
  flatbuffers::voffset_t knownFields = 0;
  if (const reflection::Object* description = describe(op.options_type())) {
    knownFields = description->fields()->size();
    for (const reflection::Field* field : *description->fields()) {
      if (!field->deprecated()) node.attributes[field->name()->str()] = readField(source, table, *field);
    }
  } else {
    source.verifyTable(table);
  }
  const auto tableEnd = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable());
  source.countCopy(tableEnd);
  for (int entry = flatbuffers::FieldIndexToOffset(knownFields); entry < tableEnd; entry += 2) {
    if (table.CheckField(entry))
      node.attributes["unknown_options"] = static_cast<std::int64_t>(op.options_type());
  }
}

/// False unless the bytes are a flexbuffer map of numbers, strings and lists of whole numbers, as most custom
/// operators have.
bool readCustomOptions(VerifiedFile& source, const Bytes& bytes, Node& node) {
  // Flexbuffers are aligned to their own start, which the file does not align.
  source.countCopy(bytes.size);
  const Bytes copy = Bytes::copyOf(bytes.text());
  const auto* data = reinterpret_cast<const std::uint8_t*>(copy.data.get());
  std::vector<std::uint8_t> visited;
  if (copy.size >= FLATBUFFERS_MAX_BUFFER_SIZE || !flexbuffers::VerifyBuffer(data, copy.size, &visited))
    return false;
  const flexbuffers::Reference root = flexbuffers::GetRoot(data, copy.size);
  if (!root.IsMap()) return false;
  const flexbuffers::TypedVector keys = root.AsMap().Keys();
  const flexbuffers::Vector values = root.AsMap().Values();
  if (keys.size() != values.size()) return false;
  // The verifier does not insist that a key ends inside the buffer.
  const auto textAt = [&](const char* first) {
    const std::string_view rest = copy.text().substr(first - copy.text().data());
    const std::string_view text = rest.substr(0, rest.find('\0'));
    source.countCopy(std::ssize(text));
    return std::string(text);
  };
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const flexbuffers::Reference value = values[index];
    if (value.IsUntypedVector()) {
      const flexbuffers::Vector items = value.AsVector();
      source.countCopy(static_cast<std::int64_t>(items.size() * sizeof(std::int64_t)));
      Ints numbers;
      for (std::size_t item = 0; item < items.size() && items[item].IsIntOrUint(); ++item)
        numbers.push_back(items[item].AsInt64());
      if (numbers.size() < items.size()) return false;
      node.attributes[textAt(keys[index].AsKey())] = std::move(numbers);
      continue;
    }
    if (!value.IsNumeric() && !value.IsBool() && !value.IsString()) return false;
    Attribute& attribute = node.attributes[textAt(keys[index].AsKey())];
    if (value.IsString()) {
      attribute = textAt(value.AsString().c_str());
    } else if (value.IsFloat()) {
      attribute = value.AsDouble();
    } else {
      attribute = value.AsInt64();
    }
  }
  return true;
}

}  // namespace

void readOptions(VerifiedFile& source, const file::Operator& op, Node& node) {
  readBuiltinOptions(source, op, node);
  if (op.second_options_type() != 0)
    node.attributes["unknown_options"] = std::int64_t{op.second_options_type()};
  const Bytes custom = op.large_custom_options_offset() > 1
                           ? source.appended(op.large_custom_options_offset(), op.large_custom_options_size())
                           : source.bytesOf(op.custom_options());
  if (!node.domain.empty() && custom.size > 0 && !readCustomOptions(source, custom, node))
    node.attributes["custom_options_bytes"] = custom.size;
}

flatbuffers::Offset<void> copyOptions(flatbuffers::FlatBufferBuilder& builder, const file::Operator& op) {
  if (op.options_type() == file::Options::NONE || op.options() == nullptr) return {};
  const reflection::Object* description = describe(op.options_type());
  if (description == nullptr) return builder.EndTable(builder.StartTable());
  const auto& table = *static_cast<const flatbuffers::Table*>(op.options());
  return flatbuffers::CopyTable(builder, schema(), *description, table).o;
}

}  // namespace ql::tflite
