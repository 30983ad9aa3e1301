#include "core/formats/samples/array_file.h"

#include <QFileInfo>

#include <algorithm>

#include "core/base/error.h"
#include "core/formats/mistaken_file.h"
#include "core/formats/samples/zip_archive.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

constexpr std::string_view kNpySuffix = ".npy";

StoredArray openNpy(std::string name, const std::string& place, std::int64_t size,
                    const StoredArray::Reader& reader) {
  const std::int64_t headerSize = npyHeaderSize(reader(0, std::min(size, kNpyPreambleBytes)).text());
  NpyHeader header = parseNpyHeader(reader(0, std::min(size, headerSize)).text());
  const std::int64_t expected = packedByteSize(header.type, elementCount(header.shape));
  require(size - headerSize >= expected, "the file is incomplete: {} {} values take {} bytes, but it has {}",
          formatShape(header.shape), nameOf(header.type), expected, size - headerSize);
  return {std::move(name), place, std::move(header), reader};
}

std::vector<StoredArray> openNpz(const Path& path) {
  const auto archive = inContext(path, [&] { return std::make_shared<ZipArchive>(path); });
  std::vector<StoredArray> arrays;
  std::string whyLeftOut;
  for (std::size_t index = 0; index < archive->entries().size(); ++index) {
    const ZipArchive::Entry& entry = archive->entries()[index];
    if (!entry.name.ends_with(kNpySuffix)) continue;
    const std::string name = entry.name.substr(0, entry.name.size() - kNpySuffix.size());
    const std::string place = tr("{}, array '{}'", path, name);
    const auto reader = [archive, index](std::int64_t offset, std::int64_t length) {
      return archive->read(index, offset, length);
    };
    try {
      arrays.push_back(inContext(place, [&] { return openNpy(name, place, entry.size, reader); }));
    } catch (const Unsupported& error) {
      whyLeftOut = error.what();
    }
  }
  if (arrays.empty() && !whyLeftOut.empty()) throw Unsupported(whyLeftOut);
  require(!arrays.empty(), "{}: this archive holds no NumPy arrays", path);
  return arrays;
}

}  // namespace

struct StoredArray::Whole {
  std::mutex mutex;
  Tensor tensor;
};

StoredArray::StoredArray(std::string name, std::string place, NpyHeader header, Reader reader)
    : name_(std::move(name)),
      place_(std::move(place)),
      header_(std::move(header)),
      reader_(std::move(reader)) {
  if (header_.fortranOrder) whole_ = std::make_shared<Whole>();
}

StoredArray::StoredArray(std::string name, std::string place, const Tensor& tensor)
    : name_(std::move(name)),
      place_(std::move(place)),
      header_{.type = tensor.type(), .shape = tensor.shape()},
      whole_(std::make_shared<Whole>()) {
  whole_->tensor = tensor;
}

StoredArray StoredArray::renamed(std::string name) const {
  StoredArray copy = *this;
  copy.name_ = std::move(name);
  return copy;
}

StoredArray StoredArray::unstacked() const {
  Shape rows(shape().begin() + 1, shape().end());
  rows.at(0) = productOf(shape(), 0, 2);
  if (whole_) return {name_, place_, read().reshaped(rows)};
  StoredArray copy = *this;
  copy.header_.shape = rows;
  return copy;
}

Tensor StoredArray::read() const {
  if (!reader_) return whole_->tensor;
  return inContext(place_, [&] {
    return decodeNpyValues(header_,
                           reader_(header_.dataOffset, packedByteSize(type(), elementCount(shape()))));
  });
}

Tensor StoredArray::readRow(std::int64_t index) const {
  require(!shape().empty() && index >= 0 && index < shape()[0], "{}: there is no sample {}", place_, index);
  if (whole_) {
    const std::lock_guard lock(whole_->mutex);
    if (!whole_->tensor) whole_->tensor = read();
    return whole_->tensor.row(index);
  }
  NpyHeader row = header_;
  row.shape[0] = 1;
  const std::int64_t rowBytes = packedByteSize(type(), elementCount(row.shape));
  return inContext(
      place_, [&] { return decodeNpyValues(row, reader_(row.dataOffset + index * rowBytes, rowBytes)); });
}

bool isArrayFile(const Path& path) {
  const std::string start = readFileStart(path, kNpyPreambleBytes);
  if (!start.starts_with(kZipMagic)) return start.starts_with(kNpyMagic);
  const ZipArchive archive(path);
  return std::ranges::all_of(archive.entries(),
                             [](const ZipArchive::Entry& entry) { return entry.name.ends_with(kNpySuffix); });
}

std::vector<StoredArray> openArrays(const Path& path) {
  const std::string start = inContext(path, [&] { return readFileStart(path, kNpyPreambleBytes); });
  if (start.starts_with(kZipMagic)) return openNpz(path);
  return inContext(path, [&] {
    rejectFailedDownload(path);
    require(start.starts_with(kNpyMagic), "this is not a NumPy .npy or .npz file");
    const auto reader = [path](std::int64_t offset, std::int64_t length) {
      return readFile(path, offset, length);
    };
    return std::vector{openNpy({}, path, QFileInfo(QString::fromStdString(path)).size(), reader)};
  });
}

std::vector<NamedTensor> readNpz(const Path& path) {
  std::vector<NamedTensor> tensors;
  for (const StoredArray& array : openArrays(path)) tensors.push_back({array.name(), array.read()});
  return tensors;
}

void writeNpz(const Path& path, std::vector<NamedTensor> tensors) {
  require(!tensors.empty(), "{}: there is no tensor to write", path);
  std::vector<ZipContent> contents;
  contents.reserve(tensors.size());
  for (NamedTensor& named : tensors) {
    contents.push_back({named.name + std::string(kNpySuffix), encodeNpy(named.tensor)});
    named.tensor = {};
  }
  writeZip(path, contents);
}

}  // namespace ql
