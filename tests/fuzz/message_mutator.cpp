#include "tests/fuzz/message_mutator.h"

#include <google/protobuf/reflection.h>
#include <onnx/onnx_pb.h>
#include <tensorflow.pb.h>

#include "core/formats/tensorflow/attributes.h"
#include "core/graph/onnx_types.h"
#include "core/tensor/convert.h"

namespace ql::fuzz {
namespace {

using google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;

std::vector<const Field*> presentFieldsOf(const Message& message) {
  std::vector<const Field*> fields;
  message.GetReflection()->ListFields(message, &fields);
  return fields;
}

void collectMessages(Message& message, std::vector<Message*>& all) {
  all.push_back(&message);
  const auto& access = *message.GetReflection();
  for (const Field* field : presentFieldsOf(message)) {
    if (field->cpp_type() != Field::CPPTYPE_MESSAGE) continue;
    if (!field->is_repeated()) collectMessages(*access.MutableMessage(&message, field), all);
    for (int index = 0; field->is_repeated() && index < access.FieldSize(message, field); ++index)
      collectMessages(*access.MutableRepeatedMessage(&message, field, index), all);
  }
}

std::vector<Message*> messagesIn(Message& root) {
  std::vector<Message*> all;
  collectMessages(root, all);
  return all;
}

/// The values of a tensor, where they are kept as bytes.
struct RawTensor {
  std::string* bytes = nullptr;
  DType type = DType::UInt8;
  Shape shape;
};

RawTensor rawTensorIn(Message& message) {
  if (auto* tensor = dynamic_cast<onnx::TensorProto*>(&message);
      tensor != nullptr && tensor->has_raw_data()) {
    return {tensor->mutable_raw_data(), typeOfOnnxCode(tensor->data_type()).value_or(DType::UInt8),
            Shape(tensor->dims().begin(), tensor->dims().end())};
  }
  auto* tensor = dynamic_cast<tf::TensorProto*>(&message);
  if (tensor == nullptr || tensor->tensor_content().empty()) return {};
  RawTensor raw{tensor->mutable_tensor_content(), tf::elementTypeOf(tensor->dtype()).value_or(DType::UInt8)};
  for (const auto& dimension : tensor->tensor_shape().dim()) raw.shape.push_back(dimension.size());
  return raw;
}

std::vector<std::string> tensorNamesIn(const std::vector<Message*>& messages) {
  std::vector<std::string> names{""};
  for (const Message* message : messages) {
    if (const auto* node = dynamic_cast<const tf::NodeDef*>(message)) names.push_back(node->name());
    if (const auto* node = dynamic_cast<const onnx::NodeProto*>(message)) {
      names.insert(names.end(), node->input().begin(), node->input().end());
      names.insert(names.end(), node->output().begin(), node->output().end());
    }
  }
  return names;
}

/// One change to one field.
class FieldChange {
 public:
  FieldChange(Message& message, const Field* field, const Message& donor, Dice& dice)
      : message_(message), access_(*message.GetReflection()), field_(field), donor_(donor), dice_(dice) {}

  void apply(const std::vector<std::string>& tensorNames) {
    if (!field_->is_repeated() && dice_.percent(5)) return access_.ClearField(&message_, field_);
    if (field_->is_repeated() && access_.FieldSize(message_, field_) > 0 && dice_.percent(25)) {
      const int size = access_.FieldSize(message_, field_);
      access_.SwapElements(&message_, field_, static_cast<int>(dice_.below(size)), size - 1);
      if (dice_.percent(80)) access_.RemoveLast(&message_, field_);
      return;
    }
    const auto integer = [&](auto old) { return dice_.integerNear(static_cast<std::int64_t>(old)); };
    const auto real = [&](double old) { return dice_.realNear(old); };
    // clang-format off
    switch (field_->cpp_type()) {
      case Field::CPPTYPE_INT32: return change<std::int32_t>(&Access::GetInt32, &Access::SetInt32, integer);
      case Field::CPPTYPE_INT64: return change<std::int64_t>(&Access::GetInt64, &Access::SetInt64, integer);
      case Field::CPPTYPE_UINT32: return change<std::uint32_t>(&Access::GetUInt32, &Access::SetUInt32, integer);
      case Field::CPPTYPE_UINT64: return change<std::uint64_t>(&Access::GetUInt64, &Access::SetUInt64, integer);
      case Field::CPPTYPE_FLOAT: return change<float>(&Access::GetFloat, &Access::SetFloat, real);
      case Field::CPPTYPE_DOUBLE: return change<double>(&Access::GetDouble, &Access::SetDouble, real);
      case Field::CPPTYPE_BOOL: return change<bool>(&Access::GetBool, &Access::SetBool, std::logical_not());
      case Field::CPPTYPE_ENUM: return changeEnum();
      case Field::CPPTYPE_STRING: return changeText(tensorNames);
      case Field::CPPTYPE_MESSAGE: return graft();
    }
    // clang-format on
  }

 private:
  using Access = google::protobuf::Reflection;

  template <class T, class Get, class Set, class Next>
  void change(Get get, Set set, Next next) {
    if (!field_->is_repeated())
      return (access_.*set)(&message_, field_, static_cast<T>(next((access_.*get)(message_, field_))));
    const auto list = access_.GetMutableRepeatedFieldRef<T>(&message_, field_);
    const bool grows = list.empty() || dice_.percent(25);
    if (grows) list.Add(list.empty() ? T{} : list.Get(0));
    const int index = grows ? list.size() - 1 : static_cast<int>(dice_.below(list.size()));
    list.Set(index, static_cast<T>(next(list.Get(index))));
  }

  void changeEnum() {
    const auto* type = field_->enum_type();
    change<int>(&Access::GetEnumValue, &Access::SetEnumValue, [&](int) {
      return type->value(static_cast<int>(dice_.below(type->value_count())))->number();
    });
  }

  void changeText(const std::vector<std::string>& tensorNames) {
    using SetText = void (Access::*)(Message*, const Field*, std::string) const;
    change<std::string>(&Access::GetString, static_cast<SetText>(&Access::SetString), [&](std::string text) {
      if (field_->name() == "input" || field_->name() == "output")
        return dice_.oneOf(tensorNames) + (dice_.percent(5) ? ":1" : "");
      if (!field_->is_repeated() && dice_.percent(75)) return access_.GetString(donor_, field_);
      dice_.changeBytes(text);
      return text;
    });
  }

  void graft() {
    if (!field_->is_repeated())
      return access_.MutableMessage(&message_, field_)->CopyFrom(access_.GetMessage(donor_, field_));
    const int size = access_.FieldSize(donor_, field_);
    if (size == 0) return;
    access_.AddMessage(&message_, field_)
        ->CopyFrom(access_.GetRepeatedMessage(donor_, field_, static_cast<int>(dice_.below(size))));
  }

  Message& message_;
  const Access& access_;
  const Field* field_;
  const Message& donor_;
  Dice& dice_;
};

/// Most changes to a name or to the frame round a graph end in the same few refusals.
bool isDull(const Message& message, const Field* field) {
  const std::string_view name = field->name();
  const bool isFrame = message.GetDescriptor() == onnx::ModelProto::descriptor() || name == "elem_type";
  return isFrame || name == "name" || name == "key" || name == "domain" || name == "type" ||
         (field->cpp_type() == Field::CPPTYPE_MESSAGE && !field->is_repeated());
}

}  // namespace

void MessageMutator::learn(std::shared_ptr<Message> example) {
  for (const Message* part : messagesIn(*example)) donors_[part->GetDescriptor()].push_back(part);
  examples_.push_back(std::move(example));
}

void MessageMutator::mutate(Message& root, Dice& dice) const {
  const std::vector<Message*> messages = messagesIn(root);
  while (true) {
    Message& message = *dice.oneOf(messages);
    if (const RawTensor raw = rawTensorIn(message); raw.bytes != nullptr && dice.percent(50))
      return dice.changeElement(*raw.bytes, std::max(infoOf(raw.type).bits / 8, 1), isFloat(raw.type));
    const auto* type = message.GetDescriptor();
    const std::vector<const Field*> present = presentFieldsOf(message);
    const Field* field = !present.empty() && dice.percent(90)
                             ? dice.oneOf(present)
                             : type->field(static_cast<int>(dice.below(type->field_count())));
    if (isDull(message, field) && dice.percent(85)) continue;
    const std::unique_ptr<Message> blank(message.New());
    const Message& donor = donors_.contains(type) ? *dice.oneOf(donors_.at(type)) : *blank;
    FieldChange(message, field, donor, dice).apply(tensorNamesIn(messages));
    break;
  }
  if (dice.percent(3)) return;
  for (Message* message : messagesIn(root)) {
    const RawTensor raw = rawTensorIn(*message);
    if (const auto count = smallCountOf(raw.shape); count && raw.bytes != nullptr)
      repeatTo(*raw.bytes, packedByteSize(raw.type, *count));
  }
}

}  // namespace ql::fuzz
