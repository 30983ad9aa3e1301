#pragma once

#include "core/formats/samples/samples.h"

namespace ql {

/// The text at `options.path`, in windows of tokens. All else that the model takes is filled in.
std::shared_ptr<const Samples> openTextSamples(const InputOptions& options, const Model& model);

/// With the tokenizer of the first of the models that has one, unless one is named already.
InputOptions withTokenizerOf(InputOptions options, const std::vector<Path>& models);

/// For callers that were not told what `options.path` is: it is a text if it looks like one, and the graph
/// takes tokens.
InputOptions withTextRecognised(InputOptions options, const Graph& graph);

/// True for a file that starts as UTF-8 without control characters.
bool looksLikeText(const Path& path);
/// True for a text with sentences, as opposed to a list or a table.
bool readsLikeProse(const Path& path);

}  // namespace ql
