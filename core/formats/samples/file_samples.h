#pragma once

#include "core/formats/samples/sample_files.h"
#include "core/formats/samples/samples.h"

namespace ql {

/// Samples of which each row is a file: pictures or sounds.
class FileSamples : public Samples {
 public:
  std::int64_t size() const override { return (fileCount() + batch_ - 1) / batch_; }
  Tensors read(std::int64_t index) const override;
  std::string nameOf(std::int64_t index) const override;
  std::int64_t rowsPerSample() const override { return batch_; }
  std::vector<SampleRow> rowsOf(std::int64_t index) const override;
  InputNotices notices() const override { return notices_; }
  std::vector<LeftOutFile> leftOut() const override { return leftOut_; }

 protected:
  /// Leaves out the files for which `check` throws an Error, and throws if that is all of them.
  FileSamples(SampleFiles files, std::int64_t batch, const std::function<void(const Path&)>& check);

  /// The inputs for as many files as a batch holds, or for fewer.
  virtual Tensors inputsOf(const std::vector<Path>& paths) const = 0;

  const SampleFiles& files() const { return files_; }
  std::int64_t fileCount() const { return std::ssize(files_.names); }
  void say(InputNotice notice) { notices_.push_back(std::move(notice)); }

 private:
  SampleFiles files_;
  std::int64_t batch_;
  std::vector<LeftOutFile> leftOut_;
  InputNotices notices_;
};

}  // namespace ql
