#pragma once

#include "core/formats/json/json_file.h"
#include "core/formats/scales/side_file.h"

namespace ql {

struct SideContent {
  std::string_view text;
  ForeignJson json;  ///< Null unless the text is a JSON object.
};

/// A new one is a file in this folder, and a row in side_file.cpp.
struct SideFormat {
  bool (*recognizes)(const SideContent&);
  SideFile (*read)(const SideContent&);
  std::string (*rewrite)(const SideContent&, const std::vector<ScaleEntry>&) = nullptr;
};

SideFormat aimetListsFormat();
SideFormat aimetOnnxLikeFormat();
SideFormat encodingsByNameFormat();
SideFormat ncnnTableFormat();
SideFormat ortCacheFormat();
SideFormat ortFlatBufferFormat();
SideFormat ortJsonFormat();
SideFormat ppqFormat();
SideFormat ppqRangesFormat();
SideFormat tensorRtCacheFormat();
SideFormat vitisQuantInfoFormat();

// What the formats share.

/// Calls `read` with each line that is not blank, trimmed. An Error gets the line's number.
void forEachTextLine(std::string_view text, const std::function<void(std::string_view)>& read);
std::optional<double> parseDecimal(std::string_view text);
/// int8 without a zero point.
ScaleEntry symmetricEntry(std::string name, double step);
Grid gridOfWidth(const ForeignJson& bits, bool isSigned);
/// Absent from 32 bits on.
std::optional<Quantization> floatOfWidth(const ForeignJson& bits);
/// From AIMET's and QNN's unsigned codes, where real = (code + offset) * scale.
Quantization fromOffsets(const ForeignJson& bits, bool symmetric, const Tensor& scales,
                         const Tensor& offsets);
/// The reverse: one offset for each scale.
std::vector<double> offsetsOf(const Quantization& quantization);
bool hasCentredZero(const Quantization& quantization);
/// The scales or zero points of a blocked matrix, by output channel and then by block.
std::vector<double> byChannelThenBlock(const Quantization& quantization, std::vector<double> values);

}  // namespace ql
