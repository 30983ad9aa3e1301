#pragma once

#include <cstdint>
#include <string>

namespace ql {

/// What a table's column holds, which decides how it is shown and sorted.
enum class Unit : std::uint8_t {
  Text,
  Name,  ///< Text of any length, which gets the room that other columns leave.
  Word,  ///< A fixed English word for scripts, which is translated for people.
  Flag,
  Count,
  Size,      ///< In bytes.
  Sqnr,      ///< In dB, with a bar on the error scale.
  Decibels,  ///< The same without a bar.
  Share,     ///< From 0 to 1, shown as a percentage.
  Loss,      ///< The same, with a bar that grows with it.
  Number,
  Cosine,
};

/// How much of a table is shown. Each level includes those before it.
enum class Detail : std::uint8_t {
  Brief,  ///< In a terminal and in summaries.
  Usual,
  Full,
  Data,  ///< In CSV and JSON only.
};

// Each gives a dash for NaN.
/// Four significant digits.
std::string formatNumber(double number);
/// "12.5%". Only none and all make "0%" and "100%".
std::string formatShare(double share);
std::string formatCosine(double cosine);
/// "12,345".
std::string formatCount(std::int64_t count);

}  // namespace ql
