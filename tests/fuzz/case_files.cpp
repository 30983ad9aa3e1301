#include "tests/fuzz/case_files.h"

#include <leveldb/env.h>
#include <leveldb/table_builder.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "core/base/error.h"
#include "core/formats/samples/zip_archive.h"
#include "tests/fuzz/tflite_json.h"

namespace ql::fuzz {
namespace {

constexpr std::string_view kNameBegins = "\n==> ";
constexpr std::string_view kNameEnds = " <==\n";

struct StringFile : leveldb::WritableFile {
  leveldb::Status Append(const leveldb::Slice& data) override {
    content.append(data.data(), data.size());
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }
  std::string content;
};

std::string sortedTableOf(const std::vector<ZipContent>& entries) {
  std::map<std::string, std::string> sorted;
  for (const auto& [key, value] : entries) sorted[key] = value;
  StringFile file;
  leveldb::TableBuilder table({}, &file);
  for (const auto& [key, value] : sorted) table.Add(key, value);
  table.Finish();
  return file.content;
}

}  // namespace

std::string pack(const Case& files) {
  std::string bytes;
  for (const File& file : files)
    bytes.append(kNameBegins).append(file.name).append(kNameEnds) += file.content;
  return bytes;
}

Case unpack(std::string_view bytes) {
  Case files;
  while (bytes.starts_with(kNameBegins) && bytes.find(kNameEnds) != std::string_view::npos) {
    bytes.remove_prefix(kNameBegins.size());
    const std::string name(bytes.substr(0, bytes.find(kNameEnds)));
    bytes.remove_prefix(std::min(bytes.size(), name.size() + kNameEnds.size()));
    const std::string content(bytes.substr(0, bytes.find(kNameBegins)));
    bytes.remove_prefix(content.size());
    if (name.substr(0, name.find('!')).find("..") == std::string::npos) files.push_back({name, content});
  }
  return files;
}

CaseFolder::CaseFolder(const Case& files) {
  std::map<std::string, std::vector<ZipContent>> containers;
  for (const auto& [name, content] : files) {
    if (const std::size_t mark = name.find('!'); mark != std::string::npos) {
      containers[name.substr(0, mark)].push_back({name.substr(mark + 1), content});
    } else if (name.ends_with(".tflite.json")) {
      write(name.substr(0, name.rfind('.')), tfLiteFromJson(content));
    } else {
      write(name, content);
    }
  }
  for (const auto& [name, entries] : containers) {
    if (name.ends_with(".index")) {
      write(name, sortedTableOf(entries));
    } else {
      write(name, {});
      writeZip(scratch_.path(name), entries);
    }
  }
}

void CaseFolder::write(const std::string& name, std::string_view content) {
  names_.push_back(name.substr(0, name.find('/')));
  writeQuickly(scratch_.path(name), content);
}

Path CaseFolder::find(std::string_view role) const {
  for (const std::string& name : names_) {
    if (name.starts_with(role)) return scratch_.path(name);
  }
  return {};
}

void writeQuickly(const Path& path, std::string_view content) {
  std::error_code failure;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), failure);
  std::ofstream file(path, std::ios::binary);
  require(static_cast<bool>(file << content), "{}: cannot be written: {}", path, failure.message());
}

}  // namespace ql::fuzz
