#pragma once

#include <string>
#include <utility>
#include <vector>

/// Replacements inside a variable's name.
namespace ql {

using NameEdit = std::pair<std::string, std::string>;

/// Replacements of a few words or signs, with and without their neighbours, that turn `from` into `to`.
/// None where that would renumber a layer, or take a weight for a bias.
std::vector<NameEdit> editsBetween(const std::string& from, const std::string& to);

/// Wherever `edit.first` stands as whole words.
std::string edited(const std::string& name, const NameEdit& edit);

/// Its numbers, which no edit changes.
std::string numbersIn(const std::string& name);

/// True when only signs and letter case differ.
bool isRespelling(const NameEdit& edit);

}  // namespace ql
