#pragma once

#include "core/report/tables/table.h"
#include "core/request/spelling/archive.h"

namespace ql {

/// The title, then the columns aligned under their headings. Nothing for no rows.
std::string textOf(const Table& table, std::size_t mostRows = 10, Detail detail = Detail::Brief);
std::string csvOf(const Table& table);
/// An object for each row.
Json jsonOf(const Table& table);

}  // namespace ql
