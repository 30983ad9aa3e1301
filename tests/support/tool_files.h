#pragma once

#include "tests/support/support.h"

// Plain writers of what vendors' tools leave on the disk, with none of the product's readers in them.
namespace ql::test {

/// A tensor on a device. One of rank 4 has its channels first.
struct DeviceTensor {
  std::string name;
  Tensor values;  ///< float32.
  Tensor codes;   ///< int8 or uint8.
};
/// One sample: the input first, and the output last.
using DeviceRun = std::vector<DeviceTensor>;

/// "a.npz!entry" is an entry of a zip archive.
struct ToolFile {
  std::string name;
  std::string content;
};
using ToolFiles = std::vector<ToolFile>;

struct DumpWriter {
  const char* name;
  /// The files' names start with "dump".
  ToolFiles (*write)(const std::vector<DeviceRun>& runs);
  bool firstRunOnly = false;
  bool outputOnly = false;
  bool signedCodes = false;  ///< It holds int8 codes, whatever the model's are.
};
std::span<const DumpWriter> dumpWriters();

/// The runs' inputs as a tool keeps them. The first file is the one to give.
ToolFiles polygraphyInputs(const std::vector<DeviceRun>& runs);
ToolFiles qnnInputList(const std::vector<DeviceRun>& runs);

/// Gives the first file, or the topmost folder that it is in.
Path writeToolFiles(const Scratch& scratch, const ToolFiles& files);

/// ONNX Runtime's calibration.flatbuffers, of one tensor.
std::string flatTableOf(const std::string& name, const std::string& limit);

}  // namespace ql::test
