#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace ql {

/// A new one compiles once it has a row here, in read_model.cpp and in lower_model.cpp.
enum class Format : std::uint8_t { Onnx, TfLite, TensorFlow, Gguf, Safetensors, Count };

/// Whose suffixes and prefixes a model's names are searched for.
enum class NameMarks : std::uint8_t { Unknown, OfOnnxTools, OfTensorFlowTools };

/// What code outside a format's reader and lowering may ask of it. The defaults assume nothing.
struct FormatInfo {
  Format format;
  const char* key;    ///< In target files and saved comparisons.
  const char* title;  ///< For people.
  NameMarks nameMarks = NameMarks::Unknown;
  /// Its weights go by the names that a checkpoint has for them.
  bool keepsWeightNames = false;
  /// A tensor holds codes only if it says so itself, whatever roundings are next to it.
  bool tensorsStateQuantization = false;
};

inline constexpr std::array kFormats{
    FormatInfo{.format = Format::Onnx,
               .key = "onnx",
               .title = "ONNX",
               .nameMarks = NameMarks::OfOnnxTools,
               .keepsWeightNames = true},
    FormatInfo{.format = Format::TfLite,
               .key = "tflite",
               .title = "TensorFlow Lite",
               .nameMarks = NameMarks::OfTensorFlowTools,
               .tensorsStateQuantization = true},
    FormatInfo{.format = Format::TensorFlow,
               .key = "tensorflow",
               .title = "TensorFlow",
               .nameMarks = NameMarks::OfTensorFlowTools,
               .keepsWeightNames = true},
    FormatInfo{.format = Format::Gguf, .key = "gguf", .title = "GGUF"},
    FormatInfo{.format = Format::Safetensors, .key = "safetensors", .title = "Safetensors"},
};

/// For a static_assert on any table whose rows have a `format`.
template <class Row, std::size_t Size>
consteval bool hasOneRowPerFormat(const std::array<Row, Size>& rows) {
  for (int format = 0; format < static_cast<int>(Format::Count); ++format) {
    if (std::ranges::count(rows, static_cast<Format>(format), &Row::format) != 1) return false;
  }
  return Size == static_cast<std::size_t>(Format::Count);
}
static_assert(hasOneRowPerFormat(kFormats), "each Format needs one description");

template <class Row, std::size_t Size>
constexpr const Row& rowOf(const std::array<Row, Size>& rows, Format format) {
  return *std::ranges::find(rows, format, &Row::format);
}

constexpr const FormatInfo& infoOf(Format format) { return rowOf(kFormats, format); }
constexpr std::string_view nameOf(Format format) { return infoOf(format).title; }

/// Null for a key that no format has.
constexpr const FormatInfo* findFormat(std::string_view key) {
  const auto found = std::ranges::find(kFormats, key, &FormatInfo::key);
  return found == kFormats.end() ? nullptr : &*found;
}

}  // namespace ql
