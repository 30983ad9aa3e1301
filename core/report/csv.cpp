#include "core/base/error.h"
#include "core/report/report.h"
#include "core/report/tables/tables.h"
#include "core/report/tables/writing.h"

namespace ql {

std::vector<std::string> csvTableNames() {
  std::vector<std::string> names;
  names.reserve(allTables().size());
  for (const NamedTable& table : allTables()) names.emplace_back(table.name);
  return names;
}

std::vector<std::string> csvTablesOf(const Results& results) {
  std::vector<std::string> names;
  for (const NamedTable& table : allTables()) {
    if (table.available(results)) names.emplace_back(table.name);
  }
  return names;
}

std::string toCsv(const Results& results, const std::string& table) {
  for (const auto& [name, available, make] : allTables()) {
    if (available(results) && (table.empty() || table == name)) return csvOf(make(results));
  }
  fail("this report has no table '{}'; it has {}", table, join(csvTablesOf(results), ", "));
}

}  // namespace ql
