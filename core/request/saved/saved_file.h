#pragma once

#include "core/request/source_files.h"

namespace ql {

struct Fingerprint {
  std::int64_t bytes = 0;
  std::string sha256;  ///< Empty when the content that was used is not known.
  bool operator==(const Fingerprint&) const = default;
};

/// Of one file, what sha256sum gives. Of several, the SHA-256 of a line for each; see
/// docs/manual/saved-comparisons.md. Unknown if there is none, or one cannot be read.
Fingerprint fingerprintOf(const Path& path, SourceKind kind);

/// A file or folder that a saved comparison refers to.
struct SavedFile {
  struct External {
    std::string name;  ///< Relative to the model's folder.
    Fingerprint content;
  };
  Path path;      ///< Absolute; empty for no file.
  Path relative;  ///< To the saved comparison's folder.
  Fingerprint content;
  std::vector<External> external;
};

/// Leaves a compiled-in resource, and an empty path, as they are.
Path absolutePathOf(const Path& path);

struct Whereabouts {
  enum class State : std::uint8_t { Same, Moved, Changed, Missing };
  State state = State::Missing;
  Path path;     ///< Where it is now; for a missing one, where it was.
  Path changed;  ///< What lies in its place with other content, even if the original was found elsewhere.

  bool found() const { return state == State::Same || state == State::Moved; }
};

/// Looks for the same content: by the relative path from `folder`, by the absolute one, among `offered`, and
/// under any name in the folders of those.
Whereabouts locate(const SavedFile& file, SourceKind kind, const Path& folder,
                   const std::vector<Path>& offered = {});

}  // namespace ql
