#pragma once

#include "core/analysis/weights/tensor_report.h"
#include "core/report/tables/table.h"

namespace ql {

Table tensorTable(const TensorReportPtr& report);
/// The few that were measured worst, by the weighted figure where there is one.
Table worstTensorTable(const TensorReportPtr& report, std::size_t count);
Table metadataTable(const TensorReportPtr& report);

}  // namespace ql
