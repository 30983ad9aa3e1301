#include "core/formats/checkpoint/sorted_table.h"

#include <QFile>
#include <QFileInfo>

#include <google/protobuf/io/coded_stream.h>
#include <leveldb/env.h>
#include <leveldb/options.h>
#include <leveldb/table.h>

#include "core/base/error.h"
#include "core/base/progress.h"

namespace ql {
namespace {

constexpr std::int64_t kFooterBytes = 48;
constexpr std::size_t kBlockTrailerBytes = 5;
constexpr std::string_view kMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

/// LevelDB's own maps the file and trusts the offsets in it.
class CheckedFile : public leveldb::RandomAccessFile {
 public:
  explicit CheckedFile(const Path& path) : file_(QString::fromStdString(path)) {
    require(file_.open(QIODevice::ReadOnly), "cannot be read: {}", file_.errorString().toStdString());
  }
  std::uint64_t size() const { return file_.size(); }

  leveldb::Status Read(std::uint64_t offset, std::size_t count, leveldb::Slice* result,
                       char* scratch) const override {
    const bool inside = count >= kBlockTrailerBytes && offset <= size() && count <= size() - offset;
    if (!inside || !file_.seek(static_cast<qint64>(offset)) ||
        file_.read(scratch, static_cast<qint64>(count)) != count)
      return leveldb::Status::Corruption("a block lies outside the file");
    *result = {scratch, count};
    return leveldb::Status::OK();
  }

 private:
  mutable QFile file_;
};

Bytes footerOf(const Path& file) {
  const std::int64_t size = QFileInfo(QString::fromStdString(file)).size();
  return size < kFooterBytes ? Bytes{} : readFile(file, size - kFooterBytes, kFooterBytes);
}

/// The footer has no checksum, and LevelDB allocates whatever size it names.
bool footerFits(const Bytes& footer, std::uint64_t fileSize) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(footer.data.get()),
                                                static_cast<int>(footer.size));
  for (int field = 0; field < 4; ++field) {
    std::uint64_t number = 0;
    if (!stream.ReadVarint64(&number) || number > fileSize) return false;
  }
  return true;
}

void check(const leveldb::Status& status) {
  if (!status.ok()) fail("the index is damaged: {}", status.ToString());
}

}  // namespace

bool isSortedTable(const Path& file) { return footerOf(file).text().ends_with(kMagic); }

void readSortedTable(const Path& file, const std::function<bool(std::string_view, std::string_view)>& visit) {
  CheckedFile source(file);
  require(isSortedTable(file) && footerFits(footerOf(file), source.size()),
          "the index is damaged or cut short");
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table* opened = nullptr;
  check(leveldb::Table::Open(options, &source, source.size(), &opened));
  const std::unique_ptr<leveldb::Table> table(opened);
  leveldb::ReadOptions reading;
  reading.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> entry(table->NewIterator(reading));
  for (entry->SeekToFirst(); entry->Valid() && entry->status().ok(); entry->Next()) {
    throwIfCancelled();
    if (!visit({entry->key().data(), entry->key().size()}, {entry->value().data(), entry->value().size()}))
      break;
  }
  check(entry->status());
}

}  // namespace ql
