#pragma once

#include "core/analysis/pair/prepared_pair.h"
#include "core/formats/write_model.h"

/// For quantized models that are not built again: only their quantizers' ranges are rewritten.
namespace ql::repair {

/// New roundings, by the index of the quantizer.
using NewRanges = std::map<int, Quantization>;

bool isRepairedInPlace(const Model& quantized);

/// The sets worth trying: those of the activations, those of the weights, and both. A range is in them only
/// if it suits the reference's values clearly less than a new one would, and is at a place of `only`, if that
/// is given.
std::vector<NewRanges> rangesWorthTrying(const PreparedPair& pair, const Comparison& comparison,
                                         const Fixes& only);

/// The content of the model's file, or of its side file, with those.
std::string withNewRanges(const OpenModel& quantized, const NewRanges& ranges);

}  // namespace ql::repair
