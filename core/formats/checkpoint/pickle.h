#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "core/tensor/shape.h"

namespace ql {

/// What a pickle describes. A call is only recorded: nothing is imported, built or run.
struct PickleObject {
  enum class Kind : std::uint8_t { Other, Integer, Text, Sequence, Dictionary, Global, Call, Persistent };

  Kind kind = Kind::Other;
  std::int64_t integer = 0;
  std::string_view text;  ///< Of a Global: its name, without the module.
  /// A Sequence's elements. Keys and values in turn for a Dictionary, or a Call that makes one.
  std::vector<const PickleObject*> items;
  const PickleObject* callee = nullptr;
  const PickleObject* arguments = nullptr;  ///< Of a Call; or a Persistent's identifier.
  const PickleObject* state = nullptr;

  /// An empty object where there is no such element, so that lookups can be chained.
  const PickleObject& at(std::size_t index) const;
  const PickleObject& argument(std::size_t index) const;
  /// The value under a text key, or null.
  const PickleObject* find(std::string_view key) const;
};

/// Of a tuple or a torch.Size. A length that is no number is -1.
Shape shapeOfPickledSize(const PickleObject& size);

/// Reads pickles of protocols 2 to 5 that follow one another. Objects may form cycles.
class PickleReader {
 public:
  /// `bytes` must outlive this and its objects.
  explicit PickleReader(std::string_view bytes) : rest_(bytes), size_(bytes.size()) {}

  const PickleObject& next();

 private:
  using Kind = PickleObject::Kind;

  void execute(unsigned char opcode);
  std::string_view take(std::uint64_t count);
  std::string_view takeLine();
  std::uint64_t takeNumber(int bytes);
  PickleObject& push(PickleObject object = {});
  PickleObject* pop();
  PickleObject& top();
  std::vector<const PickleObject*> popItems(std::size_t count);
  std::vector<const PickleObject*> popToMark();
  void extendTop(const std::vector<const PickleObject*>& items);
  void pushCall();
  void remember(std::uint64_t key);
  void recall(std::uint64_t key);

  std::string_view rest_;
  std::size_t size_;
  std::deque<PickleObject> objects_;
  std::vector<PickleObject*> stack_;
  std::vector<std::size_t> marks_;
  std::vector<PickleObject*> memo_;
};

}  // namespace ql
