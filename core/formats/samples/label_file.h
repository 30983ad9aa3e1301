#pragma once

#include "core/base/files.h"
#include "core/tensor/shape.h"

namespace ql {

/// The class of each sample, or -1 for one that the file does not list. The file has one of:
/// a number for each sample, in order; rows of a sample's name and its class; or the names of the model's
/// classes, in order, for samples in class folders. Messages name the line, but not the file.
Ints readLabelFile(const Path& path, const std::vector<std::string>& sampleNames, std::int64_t classCount);

/// The folder that a sample's name starts with, or nothing.
std::string classFolderOf(const std::string& sampleName);

/// Numbers stand for themselves. Other names count in alphabetical order, as training tools number them,
/// which is right only if all classes are there. Empty when they are not; `classCount` is 0 when unknown.
Ints numberClasses(const std::vector<std::string>& classes, std::int64_t classCount);

}  // namespace ql
