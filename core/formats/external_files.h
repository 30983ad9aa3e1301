#pragma once

#include <set>

#include "core/graph/model.h"

namespace ql {

/// The files beside a model that hold its weights.
class ExternalFiles {
 public:
  explicit ExternalFiles(Path folder) : folder_(std::move(folder)) {}

  /// Throws for a location that leaves the model's folder, or is missing.
  Bytes read(const std::string& location, std::int64_t offset, std::int64_t length);
  /// Adds the files that were read to the model's size, and lists them in its metadata.
  void recordIn(Model& model) const;

 private:
  Path folder_;
  std::set<std::string> names_;
};

}  // namespace ql
