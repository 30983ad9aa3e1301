// The output folder of qnn-net-run and snpe-net-run: Result_N/NAME.raw, where SNPE's names make folders.
#include "core/formats/dumps/dump_formats.h"

namespace ql {
namespace {

const QRegularExpression kQnnResult(R"(/(Result_(\d+))/(.+)\.raw$)");

Dump readQnn(const DumpFiles& files) {
  using enum DType;
  static const QRegularExpression kMarks("(_native|_nfc|_ncf|_nchw|_nhwc|_converted_\\w+|[:_]0)$");
  DumpRuns runs;
  for (const DumpFile& file : files.files) {
    const QRegularExpressionMatch match = kQnnResult.match(file.tail);
    if (!match.hasMatch()) continue;
    const QString name = match.captured(3);
    DumpedTensor tensor =
        rawDumpedTensor(file.path, name.endsWith("_native") ? std::vector{UInt8, UInt16, Float32, Float16}
                                                            : std::vector{Float32});
    tensor.label = name.toStdString() + ".raw";
    tensor.names = namesWithout(name, kMarks);
    runs.add(runNumberOf(match.captured(2)), match.captured(1).toStdString(), std::move(tensor));
  }
  return runs.finish({.tool = "QNN, SNPE"});
}

}  // namespace

DumpFormat qnnFormat() {
  return {[](const DumpFiles& files) { return files.anyMatches(kQnnResult); }, readQnn};
}

}  // namespace ql
