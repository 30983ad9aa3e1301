#pragma once

#include "tests/support/support.h"

namespace ql::fuzz {

/// Three kinds of name stand for a part of a file, so that a change gets past checksums and offsets:
/// "a.npz!entry" is in a zip archive, "a.index!key" in a sorted table, and "a.tflite.json" a flatbuffer.
struct File {
  std::string name;
  std::string content;
};

/// The files of one call of the program.
using Case = std::vector<File>;

/// As the one string of bytes that libFuzzer keeps: each file follows a line "==> NAME <==".
std::string pack(const Case& files);
/// Leaves out a file whose name would leave its folder.
Case unpack(std::string_view bytes);

/// A case on the disk.
class CaseFolder {
 public:
  explicit CaseFolder(const Case& files);
  /// The first file or folder whose name starts with `role`; empty if there is none.
  Path find(std::string_view role) const;

 private:
  void write(const std::string& name, std::string_view content);

  test::Scratch scratch_;
  std::vector<std::string> names_;
};

/// Unlike writeFileAtomically(), does not wait for the disk. Makes the folders on the way.
void writeQuickly(const Path& path, std::string_view content);

}  // namespace ql::fuzz
