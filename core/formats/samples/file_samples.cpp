#include "core/formats/samples/file_samples.h"

#include "core/base/error.h"
#include "core/base/progress.h"

namespace ql {

FileSamples::FileSamples(SampleFiles files, std::int64_t batch, const std::function<void(const Path&)>& check)
    : files_(std::move(files)), batch_(batch), notices_(noticesOfOtherKinds(files_)) {
  std::int64_t position = 0;
  for (std::string& name : std::exchange(files_.names, {})) {
    throwIfCancelled();
    try {
      check(files_.folder + name);
      files_.names.push_back(std::move(name));
    } catch (const Error& error) {
      leftOut_.push_back({.name = std::move(name), .cause = error.what(), .position = position});
    }
    ++position;
  }
  if (files_.names.empty()) throw Error(files_.folder + leftOut_.at(0).name + ": " + leftOut_[0].cause);

  constexpr std::size_t kNamed = 5;
  for (const LeftOutFile& file : std::span(leftOut_).first(std::min(kNamed, leftOut_.size())))
    say({.text = tr("{} is left out: {}.", file.name, file.cause), .warns = true});
  if (leftOut_.size() > kNamed)
    say({.text = tr("In all, {} of {} files are left out.", leftOut_.size(), position), .warns = true});
}

std::vector<SampleRow> FileSamples::rowsOf(std::int64_t index) const {
  require(index >= 0 && index < size(), "{}: there is no sample {}", files_.folder, index);
  std::vector<SampleRow> rows;
  for (std::int64_t file = index * batch_; file < std::min((index + 1) * batch_, fileCount()); ++file)
    rows.push_back({.name = files_.names[file]});
  return rows;
}

Tensors FileSamples::read(std::int64_t index) const {
  std::vector<Path> paths;
  for (const SampleRow& row : rowsOf(index)) paths.push_back(files_.folder + row.name);
  return inputsOf(paths);
}

std::string FileSamples::nameOf(std::int64_t index) const { return nameOfRows(rowsOf(index)); }

}  // namespace ql
