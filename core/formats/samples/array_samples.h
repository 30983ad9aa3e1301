#pragma once

#include "core/formats/samples/array_file.h"
#include "core/formats/samples/labels/found_labels.h"
#include "core/formats/samples/sample_files.h"

namespace ql {

/// For every kind of file but images and sounds.
SamplesAndLabels openArraySamples(const SampleFiles& files, const InputOptions& options, const Model& model);

/// The arrays of files that feed the graph once, named so that arraysForInputs() finds them.
std::vector<StoredArray> openArraysOfOneRun(const SampleFiles& files, const Graph& graph);

}  // namespace ql
