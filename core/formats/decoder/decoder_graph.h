#pragma once

#include <functional>

#include "core/formats/decoder/decoder_settings.h"
#include "core/graph/model.h"
#include "core/graph/weight_file.h"

namespace ql {

/// Gives `model` its weights and a graph from tokens to logits. `readSettings` may rearrange the weights. If
/// it throws, or the weights are not exactly those of the architecture, the graph is one node that says why
/// it cannot run. A weight without a key is no part of the decoder.
void addDecoder(Model& model, WeightFile file,
                const std::function<DecoderSettings(WeightFile&)>& readSettings);

}  // namespace ql
