#pragma once

#include "core/formats/samples/array_file.h"
#include "core/graph/graph.h"

namespace ql {

/// Arrays that feed all inputs of a graph, cut into samples. Any thread may call.
class ArrayBatch {
 public:
  /// Checks names and shapes. `place` starts messages, and the graph must outlive this.
  ArrayBatch(const std::vector<StoredArray>& arrays, const Graph& graph, const std::string& place);

  std::int64_t size() const { return size_; }
  /// As Samples::rowsPerSample().
  std::int64_t rowsPerSample() const { return rowsPerSample_; }
  /// Of all samples together. The last sample has what is left of them.
  std::int64_t rowCount() const { return size_ * rowsPerSample_ - rowsRepeated_; }
  /// Rows at the end that do not fill an input whose first axis is fixed, but is no batch.
  std::int64_t rowsLeftOut() const { return rowsLeftOut_; }
  /// The name of the array that feeds each input.
  std::vector<std::string> arrayNames() const;
  /// As Samples::read().
  Tensors read(std::int64_t index) const;

 private:
  struct Source {
    StoredArray array;
    const Value* input = nullptr;
    Shape sampleShape;
    std::int64_t rowsPerSample = 0;  ///< 0 when the whole array is one sample.
    std::int64_t size = 1;
  };
  Source cut(const StoredArray& array, const Value& input) const;

  const Graph& graph_;
  std::vector<Source> sources_;
  std::int64_t size_ = 1;
  std::int64_t rowsPerSample_;
  std::int64_t rowsRepeated_ = 0;
  std::int64_t rowsLeftOut_ = 0;
};

}  // namespace ql
