#pragma once

#include <optional>
#include <vector>

#include "core/base/files.h"
#include "core/formats/samples/input_notice.h"

namespace ql {

enum class SampleKind : std::uint8_t { OnnxTensors, Arrays, Images, Raw, Sounds };

/// The files of one kind that hold samples.
struct SampleFiles {
  SampleKind kind = SampleKind::Arrays;
  Path folder;
  /// Relative to the folder, with slashes, and in natural order: 2 comes before 10.
  std::vector<std::string> names;
  std::vector<std::string> otherKinds;   ///< Files that could be samples too, but are of a rarer kind.
  std::vector<std::string> labelArrays;  ///< Those that are named as labels are.

  Path pathOf(std::size_t index) const { return folder + names.at(index); }
};

/// For a file, that file. For a folder, the kind of file that it and the folders in it have most of,
/// leaving out hidden files and labels. No names when there is nothing.
SampleFiles findSampleFiles(const Path& path, const Path& labels = {});

/// Tells of `otherKinds`, if there are any.
InputNotices noticesOfOtherKinds(const SampleFiles& files);

/// Quick, whatever the size of the folder.
bool hasSampleFiles(const Path& path);

/// In lower case, without the dot. Also for formats that cannot be read, so that such files are told of.
bool isImageSuffix(std::string_view suffix);
/// True for what people call an array of labels: "labels", "y_test".
bool isLabelsName(std::string_view name);

/// The last part of a path, even if it ends in a slash or is ".".
std::string shortNameOf(const Path& path);
/// "cat/01.png" is in "cat", and has the stem "01".
std::string parentOf(const std::string& name);
std::string stemOf(const std::string& name);

}  // namespace ql
