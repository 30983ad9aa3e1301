#include "core/report/html/template.h"

#include <kainjow/mustache.hpp>

#include "core/base/error.h"
#include "core/report/html/section.h"

namespace ql {

std::string reportResource(const std::string& name) {
  return std::string(readFile(":/report/" + name).text());
}

std::string fillTemplate(const std::string& name, const std::map<std::string, std::string>& fields) {
  namespace mustache = kainjow::mustache;
  thread_local std::map<std::string, mustache::mustache> parsed;
  if (!parsed.contains(name))
    parsed.emplace(name, reportResource(name)).first->second.set_custom_escape(escapeForHtml);
  mustache::data data;
  for (const auto& [field, text] : fields) {
    if (!text.empty()) data.set(field, text);
  }
  return parsed.at(name).render(data);
}

}  // namespace ql
