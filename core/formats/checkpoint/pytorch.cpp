#include <algorithm>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/formats/checkpoint/pickle.h"
#include "core/formats/checkpoint/readers.h"
#include "core/formats/samples/zip_archive.h"

namespace ql {
namespace {

using Kind = PickleObject::Kind;

/// The number that the older form pickles first.
constexpr std::string_view kOldMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

std::optional<std::size_t> pickleEntryOf(const ZipArchive& archive) {
  for (std::size_t index = 0; index < archive.entries().size(); ++index) {
    const std::string& name = archive.entries()[index].name;
    if (name.ends_with("/data.pkl") && std::ranges::count(name, '/') == 1) return index;
  }
  return {};
}

std::string typeOfStorage(const PickleObject& storage) {
  static const std::map<std::string_view, std::string> kTypes{{"Float", "float32"},
                                                              {"Double", "float64"},
                                                              {"Half", "float16"},
                                                              {"BFloat16", "bfloat16"},
                                                              {"Long", "int64"},
                                                              {"Int", "int32"},
                                                              {"Short", "int16"},
                                                              {"Char", "int8"},
                                                              {"Byte", "uint8"},
                                                              {"Bool", "bool"},
                                                              {"QInt8", "qint8"},
                                                              {"QUInt8", "quint8"},
                                                              {"QInt32", "qint32"},
                                                              {"QUInt4x2", "quint4x2"},
                                                              {"ComplexFloat", "complex64"},
                                                              {"ComplexDouble", "complex128"}};
  const std::string_view name = storage.argument(1).text;
  const std::string_view stem = name.substr(0, name.find("Storage"));
  const auto found = kTypes.find(stem);
  return found != kTypes.end() ? found->second : std::string(stem.substr(0, 32));
}

Variable tensorOf(const PickleObject& size, std::string type) {
  return {.shape = shapeOfPickledSize(size), .type = std::move(type)};
}

/// Shape and type, if calling `function` with `arguments` would make a tensor.
std::optional<Variable> tensorMadeBy(const PickleObject* function, const PickleObject* arguments,
                                     int depth = 0) {
  if (function == nullptr || arguments == nullptr || depth > limits::kNesting) return {};
  const std::string_view name = function->text;
  const PickleObject& first = arguments->at(0);
  const auto typeNamed = [](const PickleObject& type) { return std::string(type.text.substr(0, 32)); };
  if (name == "_rebuild_tensor" || name == "_rebuild_tensor_v2" || name == "_rebuild_qtensor")
    return tensorOf(arguments->at(2), typeOfStorage(first));
  if (name == "_rebuild_tensor_v3") return tensorOf(arguments->at(2), typeNamed(arguments->at(6)));
  if (name == "_rebuild_meta_tensor_no_storage") return tensorOf(arguments->at(1), typeNamed(first));
  if (name == "_rebuild_wrapper_subclass") return tensorOf(arguments->at(2), typeNamed(arguments->at(1)));
  if (name == "_rebuild_sparse_tensor")
    return tensorOf(arguments->at(1).at(2), typeOfStorage(arguments->at(1).at(1).argument(0)));
  if (name == "_rebuild_from_type" || name == "_rebuild_from_type_v2")
    return tensorMadeBy(&first, &arguments->at(2), depth + 1);
  if (name.starts_with("_rebuild_parameter") || name == "Parameter")
    return tensorMadeBy(first.callee, first.arguments, depth + 1);
  return {};
}

/// Lists the tensors below an object, with the keys that lead to each joined by dots.
class TensorFinder {
 public:
  Checkpoint find(const PickleObject& root) {
    if (auto tensor = tensorMadeBy(root.callee, root.arguments))
      fail("this file holds one tensor without a name, where a checkpoint is expected");
    visitContainer(root, "", false);
    return std::move(checkpoint_);
  }

 private:
  /// Below a pickled module, names run on as in its state_dict(), and no section begins.
  void visitContainer(const PickleObject& object, const std::string& prefix, bool inModule) {
    if (!open_.insert(&object).second) return;  // A cycle.
    require(open_.size() <= limits::kNesting, "containers are nested past the limit of {}", limits::kNesting);
    const std::size_t before = checkpoint_.variables.size();
    const bool isModule = object.state != nullptr && object.state->find("_modules") != nullptr;
    std::int64_t own = 0;
    if (isModule) {
      for (const char* key : {"_parameters", "_buffers", "_modules"}) {
        if (const PickleObject* members = object.state->find(key)) visitEntries(*members, prefix, true);
      }
      own = static_cast<std::int64_t>(checkpoint_.variables.size() - before);
    } else if (object.kind == Kind::Sequence) {
      for (std::size_t index = 0; index < object.items.size(); ++index)
        own += visit(object.at(index), prefix + std::to_string(index), inModule);
    } else if (object.find("param_groups") == nullptr) {  // An optimizer's state has numbers for names.
      const bool hasFields = object.items.empty() && object.state != nullptr;
      own = visitEntries(hasFields ? *object.state : object, prefix, inModule);
    }
    if (!inModule && checkpoint_.variables.size() > before) checkpoint_.sections.push_back({prefix, own});
    open_.erase(&object);
  }

  /// Gives the number of entries that are tensors.
  std::int64_t visitEntries(const PickleObject& dictionary, const std::string& prefix, bool inModule) {
    std::int64_t tensors = 0;
    const auto visitEntry = [&](const PickleObject& key, const PickleObject& value) {
      const std::string name =
          key.kind == Kind::Integer ? std::to_string(key.integer) : std::string(key.text);
      tensors += visit(value, prefix + name, inModule);
    };
    for (std::size_t index = 0; index + 1 < dictionary.items.size(); index += 2)
      visitEntry(dictionary.at(index), dictionary.at(index + 1));
    // Python 2 gave an OrderedDict its entries as an argument.
    if (dictionary.callee != nullptr && dictionary.callee->text == "OrderedDict") {
      for (const PickleObject* pair : dictionary.argument(0).items) visitEntry(pair->at(0), pair->at(1));
    }
    return tensors;
  }

  int visit(const PickleObject& object, const std::string& name, bool inModule) {
    // Shared containers are walked once for each way to them, and a small file can have very many ways.
    work_ += std::ssize(name) + kWorkPerVisit + std::ssize(object.items) +
             (object.state != nullptr ? std::ssize(object.state->items) : 0);
    require(work_ <= limits::kExpandedBytes, "the pickle expands past the limit of {}",
            formatBytes(limits::kExpandedBytes));
    if (auto tensor = tensorMadeBy(object.callee, object.arguments)) {
      tensor->name = name;
      addVariable(checkpoint_, std::move(*tensor));
      return 1;
    }
    if (object.kind == Kind::Sequence || object.kind == Kind::Dictionary || object.kind == Kind::Call)
      visitContainer(object, name + ".", inModule);
    return 0;
  }

  static constexpr std::int64_t kWorkPerVisit = 256;
  Checkpoint checkpoint_{.format = CheckpointFormat::PyTorch};
  std::set<const PickleObject*> open_;
  std::int64_t work_ = 0;
};

}  // namespace

bool isPyTorchFile(const Path& file) {
  const std::string start = readFileStart(file, 32);
  if (start.starts_with(kZipMagic)) return pickleEntryOf(ZipArchive(file)).has_value();
  return start.starts_with('\x80') && start.find(kOldMagic) != std::string::npos;
}

bool isExportedProgram(const Path& file) {
  if (readFileStart(file, kZipMagic.size()) != kZipMagic) return false;
  const ZipArchive archive(file);
  return std::ranges::any_of(archive.entries(), [](const ZipArchive::Entry& entry) {
    return entry.name.ends_with("archive_format") || entry.name.ends_with("serialized_exported_program.json");
  });
}

Checkpoint readPyTorch(const Path& file) {
  if (!readFileStart(file, kZipMagic.size()).starts_with(kZipMagic)) {
    const std::string start = readFileStart(file, limits::kCheckpointIndexBytes);
    PickleReader reader(start);
    // The magic number, the version of the format and facts about the machine come first.
    for (int skipped = 0; skipped < 3; ++skipped) reader.next();
    return TensorFinder().find(reader.next());
  }
  ZipArchive archive(file);
  const std::size_t entry = pickleEntryOf(archive).value();
  const std::int64_t size = archive.entries()[entry].size;
  require(size <= limits::kCheckpointIndexBytes, "the index is past the limit of {}",
          formatBytes(limits::kCheckpointIndexBytes));
  const Bytes pickle = archive.read(entry, 0, size);
  PickleReader reader(pickle.text());
  return TensorFinder().find(reader.next());
}

}  // namespace ql
