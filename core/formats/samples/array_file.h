#pragma once

#include <functional>

#include "core/formats/samples/npy.h"

namespace ql {

/// An array that stays in its file until it, or a row of it, is read. Any thread may call.
class StoredArray {
 public:
  using Reader = std::function<Bytes(std::int64_t offset, std::int64_t length)>;

  /// `place` starts each message.
  StoredArray(std::string name, std::string place, NpyHeader header, Reader reader);
  /// One that is in memory already.
  StoredArray(std::string name, std::string place, const Tensor& tensor);

  /// Its key in an .npz; empty for a file of one array.
  const std::string& name() const { return name_; }
  const std::string& place() const { return place_; }
  DType type() const { return header_.type; }
  const Shape& shape() const { return header_.shape; }

  StoredArray renamed(std::string name) const;
  /// With its first two axes as one: stacked batches as a list of their rows.
  StoredArray unstacked() const;

  Tensor read() const;
  /// Row `index` along axis 0, keeping that axis with length 1.
  Tensor readRow(std::int64_t index) const;

 private:
  struct Whole;
  std::string name_;
  std::string place_;
  NpyHeader header_;
  Reader reader_;
  std::shared_ptr<Whole> whole_;  ///< For arrays whose rows do not lie one after another in a file.
};

/// True for the content of an .npy file, or of a zip file that holds nothing else.
bool isArrayFile(const Path& path);

/// The arrays of an .npy or .npz file, in its order. Those of an .npz that hold no numbers, such as
/// file names, are left out. Messages name the file.
std::vector<StoredArray> openArrays(const Path& path);

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

std::vector<NamedTensor> readNpz(const Path& path);
/// Atomically. See encodeNpy() for the types.
void writeNpz(const Path& path, std::vector<NamedTensor> tensors);

}  // namespace ql
