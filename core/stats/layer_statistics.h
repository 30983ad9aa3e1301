#pragma once

#include <optional>

#include "core/stats/error_sums.h"
#include "core/stats/reference_values.h"
#include "core/stats/row_sums.h"
#include "core/tensor/quantization.h"

namespace ql {

/// All that is gathered about one layer while its tensors are at hand.
class LayerStatistics {
 public:
  /// `quantization` is the layer's, if it has fixed parameters.
  LayerStatistics(int channelAxis, const std::optional<Quantization>& quantization);

  /// All are float32, of one shape. `own` is the reference recomputed from the quantized model's upstream
  /// layers.
  void add(const Tensor& reference, const Tensor& own, const Tensor& quantized, std::int64_t sample);
  /// The same three again, for sums that leave out the values before `first`.
  void addScored(const Tensor& reference, const Tensor& own, const Tensor& quantized, std::int64_t first);
  void merge(const LayerStatistics& other);

  std::int64_t samples() const { return samples_; }
  const ErrorSums& accumulated() const { return accumulated_; }
  const ErrorSums& own() const { return own_; }
  /// NaN unless addScored() was called.
  double scoredSqnrDb() const;
  double scoredOwnSqnrDb() const;
  const Histogram& errors() const { return errors_; }
  const ReferenceValues& reference() const { return reference_; }
  /// All that the search for causes needs, with the channels' sizes filled in. The rest is freed.
  ReferenceValues takeReference() &&;
  Histogram quantizedValues() const;
  double saturatedShare() const;
  std::int64_t levels() const { return std::ssize(codeCounts_); }
  std::int64_t levelsUsed() const;

 private:
  void addErrors(const Tensor& reference, const Tensor& quantized);
  void addLevels(const Tensor& own, const Tensor& quantized);

  std::int64_t samples_ = 0;
  ErrorSums accumulated_;
  ErrorSums own_;
  RowSums scored_;
  RowSums scoredOwn_;
  Histogram errors_;
  ReferenceValues reference_;
  Histogram quantizedValues_;
  /// With one scale, counting the codes gives both the levels and the histogram.
  Counts codeCounts_;
  float scale_ = 0;
  float lowest_ = 0;
  float highest_ = 0;
  std::int64_t saturated_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace ql
