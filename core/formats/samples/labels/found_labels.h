#pragma once

#include "core/formats/samples/samples.h"

namespace ql {

constexpr std::int64_t kNoLabel = -1;

/// Labels as a source gave them, before they are held against the samples and the model.
struct FoundLabels {
  Ints classes;        ///< For each row in order; negative where it has none. Empty if there are no labels.
  std::string source;  ///< For "from {}": "the column 'label' of val.csv".
  InputNotices notices;
  NamesOfClasses names;
};

/// Samples, and the labels that lie in the same files.
struct SamplesAndLabels {
  std::shared_ptr<const Samples> samples;
  FoundLabels labels;
};

}  // namespace ql
