#pragma once

#include <optional>
#include <vector>

#include "core/base/files.h"

namespace ql {

enum class SampleKind : std::uint8_t { OnnxTensors, Arrays, Images, Raw };

/// The files of one kind that hold samples.
struct SampleFiles {
  SampleKind kind = SampleKind::Arrays;
  Path folder;
  /// Relative to the folder, with slashes, and in natural order: 2 comes before 10.
  std::vector<std::string> names;

  Path pathOf(std::size_t index) const { return folder + names.at(index); }
};

/// For a file, that file. For a folder, the kind of file that it and the folders in it have most of,
/// leaving out hidden files and labels. No names when there is nothing.
SampleFiles findSampleFiles(const Path& path, const Path& labels = {});

/// Quick, whatever the size of the folder.
bool hasSampleFiles(const Path& path);

/// In lower case, without the dot.
bool isImageSuffix(std::string_view suffix);
/// True for what people call an array of labels: "labels", "y_test".
bool isLabelsName(std::string_view name);

/// The last part of a path, even if it ends in a slash or is ".".
std::string shortNameOf(const Path& path);
/// "cat/01.png" is in "cat", and has the stem "01".
std::string parentOf(const std::string& name);
std::string stemOf(const std::string& name);

}  // namespace ql
