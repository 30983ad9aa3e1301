#pragma once

#include <QObject>

#include "core/analysis/pair/comparison.h"
#include "core/request/saved/pair_settings.h"
#include "core/request/source_files.h"

namespace ql {

class Jobs;
struct Opened;
struct Reopened;
struct Sensitivity;

/// Files to open. Whatever is left empty stays as it is.
struct OpenRequest {
  Sided<Path> models;
  /// Told apart by content: models, inputs, labels, a checkpoint, a saved comparison.
  std::vector<Path> unsorted;
  std::optional<Side> side;  ///< Where the model among those goes, if there is just one.
  std::optional<InputOptions> inputs;
  Path checkpoint;
  Path log;  ///< Or a second checkpoint: what wants the variables, in the model's place.
  bool preparationChosen = false;  ///< The user has seen how `inputs` prepares images.
  bool replaceAll = false;         ///< Keep nothing of what is open.
  SampleSubset subset;             ///< Of `inputs`.
  std::optional<Choices> choices;
};

/// The example that is compiled into the program.
OpenRequest exampleRequest();

/// Compares a saved comparison's files as they are now, with its settings.
OpenRequest rerunRequest(const Reopened& reopened);

/// Other inputs, prepared the same way. Labels belong to the inputs they were given with, and are left
/// behind.
InputOptions withPath(InputOptions options, const Path& path);

/// What is open. A request that fails changes none of it.
struct OpenFiles {
  Sided<ModelPtr> models;
  InputOptions inputs;
  Path checkpoint;
  Path log;
  SampleSubset subset;
  Choices choices;
  std::map<ModelPtr, Stamps> stamps;  ///< Of each model's files, from when it was read.
  /// A saved comparison whose models changed or are gone. Nothing else is open then.
  std::shared_ptr<const Reopened> stored;
};

/// Owns the open files and their comparison, which starts by itself once there are two models.
class Documents : public QObject {
  Q_OBJECT

 public:
  explicit Documents(Jobs& jobs);

  /// Either may be null.
  const Sided<ModelPtr>& models() const { return files_.models; }
  const ModelPtr& model(Side side) const { return files_.models[side]; }
  bool hasModel() const { return model(Side::Reference) || model(Side::Quantized); }
  bool hasPair() const { return model(Side::Reference) && model(Side::Quantized); }
  /// The side for a page that tells of one model: the quantized one, if it is open.
  Side mainSide() const { return model(Side::Quantized) ? Side::Quantized : Side::Reference; }
  const InputOptions& inputs() const { return files_.inputs; }
  const Path& checkpoint() const { return files_.checkpoint; }
  const Path& log() const { return files_.log; }
  const Choices& choices() const { return files_.choices; }
  const std::shared_ptr<const Reopened>& stored() const { return files_.stored; }
  /// Of all the above.
  std::vector<Path> paths() const;
  /// A target's name or file; empty for the default.
  const std::string& target() const { return target_; }

  /// Null until there is one. It always belongs to models() and to samples().
  const std::shared_ptr<const Comparison>& comparison() const { return comparison_; }
  const std::shared_ptr<const Samples>& samples() const { return samples_; }
  /// comparison(), or the one on all samples while one is examined alone.
  const std::shared_ptr<const Comparison>& wholeComparison() const { return whole_; }
  bool examining() const { return comparison_ != whole_; }
  /// Those of comparison(). They differ from inputs() while new ones are being compared.
  const InputOptions& comparedInputs() const { return comparedInputs_; }
  /// All that wholeComparison() was made with.
  PairSettings comparedSettings() const;
  /// Of the models' files and the compared inputs, from when they were read.
  Stamps stamps() const;
  /// Where wholeComparison() or stored() came from; null if it was run here.
  const std::shared_ptr<const Reopened>& reopened() const { return reopened_; }
  /// What was saved with comparison(), if anything.
  std::shared_ptr<const Sensitivity> savedSensitivity() const;
  bool comparing() const;
  /// Why a pair has no comparison, if it failed.
  const QString& failure() const { return failure_; }

  /// Waits for its turn if files are being opened, unless it replaces them all.
  void open(OpenRequest request);
  /// For models that are already read.
  void setModels(const Sided<ModelPtr>& models);
  void setTarget(const std::string& target);
  void reload();
  void swap();
  void close(Side side);
  void closeAll();
  void compare();
  /// Makes comparison() that of one of wholeComparison()'s samples.
  void examine(std::int64_t sample);
  void showAllSamples();

 signals:
  /// comparison() is null by then, and comparisonChanged() follows.
  void modelsChanged();
  /// Also when one starts, fails or is cancelled; comparison() may then be the same as before.
  void comparisonChanged();
  /// Or the log.
  void checkpointChanged();
  void targetChanged();
  /// A request succeeded.
  void opened();
  /// Something was done otherwise than the user may expect.
  void noticed(const QString& message);
  /// After opened(): new images were given, and nobody said how to prepare them.
  void imagesGuessed();
  void failed(const QString& message);

 private:
  void finishOpening(const Opened& result);
  void openNext(std::vector<OpenRequest> waiting);
  void adopt(Opened opened);
  void compareOn(std::shared_ptr<const Samples> samples);
  void abandonComparison();

  Jobs& jobs_;
  OpenFiles files_;
  std::string target_;
  std::shared_ptr<const Comparison> comparison_;
  std::shared_ptr<const Samples> samples_;
  std::shared_ptr<const Comparison> whole_;
  std::shared_ptr<const Samples> allSamples_;
  InputOptions comparedInputs_;
  SampleSubset comparedSubset_;
  Stamps inputStamps_;
  std::shared_ptr<const Reopened> reopened_;
  std::vector<OpenRequest> waiting_;
  QString unsaid_;  ///< Why a request failed that had others waiting behind it.
  QString failure_;
};

}  // namespace ql
