#include "core/formats/checkpoint/pickle.h"

#include <ranges>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/progress.h"

namespace ql {
namespace {

const PickleObject kNothing;

/// Under the names that Python's pickletools gives them.
// clang-format off
enum Opcode : unsigned char {
  Mark = '(', Stop = '.', Pop = '0', PopMark = '1', Dup = '2', BinFloat = 'G', Int = 'I', BinInt = 'J',
  BinInt1 = 'K', Long = 'L', BinInt2 = 'M', None = 'N', BinPersId = 'Q', Reduce = 'R', BinString = 'T',
  ShortBinString = 'U', BinUnicode = 'X', BinBytes = 'B', ShortBinBytes = 'C', Append = 'a', Build = 'b',
  Global = 'c', Dict = 'd', EmptyDict = '}', Appends = 'e', BinGet = 'h', LongBinGet = 'j', List = 'l',
  EmptyList = ']', BinPut = 'q', LongBinPut = 'r', SetItem = 's', Tuple = 't', EmptyTuple = ')',
  SetItems = 'u', Proto = 0x80, NewObj, Ext1, Ext2, Ext4, Tuple1, Tuple2, Tuple3, NewTrue, NewFalse, Long1,
  Long4, ShortBinUnicode, BinUnicode8, BinBytes8, EmptySet, AddItems, FrozenSet, NewObjEx, StackGlobal,
  Memoize, Frame, ByteArray8,
};
// clang-format on

std::uint64_t littleEndian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : std::views::reverse(bytes)) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

}  // namespace

const PickleObject& PickleObject::at(std::size_t index) const {
  return index < items.size() ? *items[index] : kNothing;
}

const PickleObject& PickleObject::argument(std::size_t index) const {
  return arguments != nullptr ? arguments->at(index) : kNothing;
}

const PickleObject* PickleObject::find(std::string_view key) const {
  for (std::size_t index = 0; index + 1 < items.size(); index += 2) {
    if (items[index]->kind == Kind::Text && items[index]->text == key) return items[index + 1];
  }
  return nullptr;
}

Shape shapeOfPickledSize(const PickleObject& size) {
  // torch.Size is pickled as a call with the tuple as its argument.
  const PickleObject& lengths = size.kind == PickleObject::Kind::Call ? size.argument(0) : size;
  require(lengths.items.size() <= limits::kRank, "a shape is past the limit of {} axes", limits::kRank);
  Shape shape;
  for (const PickleObject* length : lengths.items)
    shape.push_back(length->kind == PickleObject::Kind::Integer ? length->integer : -1);
  return shape;
}

const PickleObject& PickleReader::next() {
  stack_.clear();
  marks_.clear();
  memo_.clear();
  try {
    for (std::int64_t steps = 0;; ++steps) {
      require(steps <= limits::kPickleSteps && objects_.size() <= limits::kPickleObjects,
              "it is past the limit of {} objects", limits::kPickleObjects);
      if (steps % 4096 == 0) throwIfCancelled();
      const auto opcode = static_cast<unsigned char>(takeNumber(1));
      if (opcode == Stop) return *pop();
      execute(opcode);
    }
  } catch (const Error& error) {
    fail("the pickle cannot be read at byte {}: {}", size_ - rest_.size(), error.what());
  }
}

void PickleReader::execute(unsigned char opcode) {
  const auto pushInteger = [&](std::uint64_t number) {
    push({.kind = Kind::Integer, .integer = static_cast<std::int64_t>(number)});
  };
  const auto pushText = [&](int lengthBytes) {
    push({.kind = Kind::Text, .text = take(takeNumber(lengthBytes))});
  };
  // clang-format off
  switch (opcode) {
    case Proto: take(1); break;
    case Frame: take(8); break;
    case Mark: marks_.push_back(stack_.size()); break;
    case Pop: pop(); break;
    case PopMark: popToMark(); break;
    case Dup: stack_.push_back(&top()); break;
    case None: case NewTrue: case NewFalse: push(); break;
    case BinFloat: push({.text = take(8)}); break;
    case Int: case Long: push({.text = takeLine()}); break;
    case BinInt: pushInteger(static_cast<std::int32_t>(takeNumber(4))); break;
    case BinInt1: pushInteger(takeNumber(1)); break;
    case BinInt2: pushInteger(takeNumber(2)); break;
    case Long1: pushInteger(littleEndian(take(takeNumber(1)))); break;
    case Long4: push({.text = take(takeNumber(4))}); break;
    case ShortBinString: case ShortBinBytes: case ShortBinUnicode: pushText(1); break;
    case BinString: case BinBytes: case BinUnicode: pushText(4); break;
    case BinUnicode8: case BinBytes8: case ByteArray8: pushText(8); break;
    case EmptyTuple: case EmptyList: case EmptySet: push({.kind = Kind::Sequence}); break;
    case Tuple1: case Tuple2: case Tuple3: push({.kind = Kind::Sequence, .items = popItems(opcode - Tuple1 + 1)}); break;
    case Tuple: case List: case FrozenSet: push({.kind = Kind::Sequence, .items = popToMark()}); break;
    case EmptyDict: push({.kind = Kind::Dictionary}); break;
    case Dict: push({.kind = Kind::Dictionary, .items = popToMark()}); break;
    case Append: extendTop(popItems(1)); break;
    case SetItem: extendTop(popItems(2)); break;
    case Appends: case SetItems: case AddItems: extendTop(popToMark()); break;
    case Global: takeLine(); push({.kind = Kind::Global, .text = takeLine()}); break;
    case StackGlobal: push({.kind = Kind::Global, .text = popItems(2)[1]->text}); break;
    case Reduce: case NewObj: pushCall(); break;
    case NewObjEx: pop(); pushCall(); break;
    case Build: { const PickleObject* state = pop(); top().state = state; break; }
    case BinPersId: push({.kind = Kind::Persistent, .arguments = pop()}); break;
    case BinPut: remember(takeNumber(1)); break;
    case LongBinPut: remember(takeNumber(4)); break;
    case Memoize: remember(memo_.size()); break;
    case BinGet: recall(takeNumber(1)); break;
    case LongBinGet: recall(takeNumber(4)); break;
    default: fail("instruction {:#04x} is not supported", opcode);
  }
  // clang-format on
}

std::string_view PickleReader::take(std::uint64_t count) {
  require(count <= rest_.size(), "it is cut short");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::string_view PickleReader::takeLine() {
  const std::string_view line = take(rest_.find('\n'));
  take(1);
  return line;
}

std::uint64_t PickleReader::takeNumber(int bytes) { return littleEndian(take(bytes)); }

PickleObject& PickleReader::push(PickleObject object) {
  return *stack_.emplace_back(&objects_.emplace_back(std::move(object)));
}

PickleObject& PickleReader::top() {
  require(!stack_.empty(), "it uses an object that is not there");
  return *stack_.back();
}

PickleObject* PickleReader::pop() {
  PickleObject* object = &top();
  stack_.pop_back();
  return object;
}

std::vector<const PickleObject*> PickleReader::popItems(std::size_t count) {
  require(count <= stack_.size(), "it uses an object that is not there");
  std::vector<const PickleObject*> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
  stack_.resize(stack_.size() - count);
  return items;
}

std::vector<const PickleObject*> PickleReader::popToMark() {
  require(!marks_.empty() && marks_.back() <= stack_.size(), "it uses an object that is not there");
  const std::size_t count = stack_.size() - marks_.back();
  marks_.pop_back();
  return popItems(count);
}

void PickleReader::extendTop(const std::vector<const PickleObject*>& items) {
  top().items.insert(top().items.end(), items.begin(), items.end());
}

void PickleReader::pushCall() {
  const auto operands = popItems(2);
  push({.kind = Kind::Call, .callee = operands[0], .arguments = operands[1]});
}

void PickleReader::remember(std::uint64_t key) {
  require(key <= limits::kPickleObjects, "it is past the limit of {} objects", limits::kPickleObjects);
  if (key >= memo_.size()) memo_.resize(key + 1);
  memo_[key] = &top();
}

void PickleReader::recall(std::uint64_t key) {
  require(key < memo_.size() && memo_[key] != nullptr, "it uses an object that is not there");
  stack_.push_back(memo_[key]);
}

}  // namespace ql
