#pragma once

namespace ql {

/// In a portable bundle, points Qt and the libraries under it to the files that came along, in place of those
/// of the machine that built them. Elsewhere it does nothing. Call it before anything else of Qt.
void useBundledFiles();

}  // namespace ql
