#pragma once

#include <map>
#include <memory>

#include "tests/fuzz/dice.h"

namespace google::protobuf {
class Descriptor;
class Message;
}  // namespace google::protobuf

namespace ql::fuzz {

/// Changes a field of a protocol buffer: a number, a list's length, the tensor that a node reads.
class MessageMutator {
 public:
  using Message = google::protobuf::Message;

  /// Parts of `example` can then be grafted: an operator's name, an attribute, a shape.
  void learn(std::shared_ptr<Message> example);
  void mutate(Message& root, Dice& dice) const;

 private:
  std::vector<std::shared_ptr<Message>> examples_;
  std::map<const google::protobuf::Descriptor*, std::vector<const Message*>> donors_;
};

}  // namespace ql::fuzz
