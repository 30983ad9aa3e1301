#pragma once

#include "core/base/files.h"

/// Both judge by content, and throw an Error that says what the file is and what to do about it.
/// Messages do not name the file: use inContext().
namespace ql {

/// For what a failed download leaves: nothing, zeros, a web page, a Git LFS pointer.
void rejectFailedDownload(const Path& path);

/// For those, and for other tools' files that people take for a model. Lets a folder pass.
void rejectMistakenModel(const Path& path);

}  // namespace ql
