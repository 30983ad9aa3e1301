#pragma once

#include <map>
#include <string>

namespace ql {

/// A file of resources/report.
std::string reportResource(const std::string& name);

/// Fills in one of them with Mustache. {{field}} stays text, {{{field}}} is markup, and
/// {{#field}}...{{/field}} shows unless the field is empty. Words come as fields too, so that they are
/// translated like all others.
std::string fillTemplate(const std::string& name, const std::map<std::string, std::string>& fields);

}  // namespace ql
