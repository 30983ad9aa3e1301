#pragma once

#include <QObject>

#include "core/analysis/pair/comparison.h"
#include "views/state/open_files.h"

namespace ql {

class Jobs;

/// Owns the open files and their comparison, which starts by itself once there are two models.
class Documents : public QObject {
  Q_OBJECT

 public:
  explicit Documents(Jobs& jobs);

  /// Either may be null.
  Sided<ModelPtr> models() const { return opened_.models(); }
  const ModelPtr& model(Side side) const { return opened_.sources[side].model; }
  /// Of a model that is open: its file's name, and a folder where the other has that name too.
  std::string titleOf(Side side) const;
  bool hasModel() const { return model(Side::Reference) || model(Side::Quantized); }
  bool hasPair() const { return model(Side::Reference) && model(Side::Quantized); }
  Side mainSide() const { return opened_.request.mainSide(); }
  const InputOptions& inputs() const { return opened_.request.inputs; }
  const SampleSubset& subset() const { return opened_.request.subset; }
  const Path& checkpoint() const { return opened_.request.checkpoint; }
  const Path& log() const { return opened_.request.log; }
  const Choices& choices() const { return opened_.request.choices; }
  const DeviceChoice& device() const { return opened_.request.device; }
  /// False where a side file or a dump stands for the quantized model.
  bool canSwap() const { return hasModel() && !opened_.sources.quantized.lacksGraph(); }
  /// A dump stands for the quantized model.
  bool isOfDump() const { return opened_.sources.quantized.dump != nullptr; }
  /// A target's name or file; empty for the default.
  const std::string& target() const { return target_; }
  /// Of all the files that are open.
  std::vector<Path> paths() const;

  /// Null until there is one.
  const std::shared_ptr<const Comparison>& comparison() const { return shown_.comparison; }
  /// comparison(), or the one on all samples while one is examined alone.
  const std::shared_ptr<const Comparison>& wholeComparison() const { return whole_.comparison; }
  bool examining() const { return shown_.comparison != whole_.comparison; }
  /// The request and the files behind what is on show. While new inputs are being compared, it has the old.
  Opened shown() const { return withSettings(comparison() ? shown_.opened : opened_); }
  /// The same for wholeComparison().
  Opened whole() const { return withSettings(comparison() ? whole_.opened : opened_); }
  /// Those of comparison().
  const std::shared_ptr<const Samples>& samples() const { return shown_.opened.samples; }

  /// Where wholeComparison() or stored() came from; null if it was run here.
  const std::shared_ptr<const Reopened>& reopened() const { return reopened_; }
  /// A saved comparison whose models changed or are gone. Nothing else is open then.
  std::shared_ptr<const Reopened> stored() const;

  bool comparing() const;
  /// comparison() has the first figures of a run that goes on.
  bool provisional() const { return replaced_.has_value(); }
  /// wholeComparison() is what a run had measured when it was stopped.
  bool stopped() const { return whole_.allSamples > 0 && !provisional(); }
  /// How many samples that run was to measure.
  std::int64_t samplesWanted() const { return whole_.allSamples; }
  /// Why a pair has no comparison, if it failed.
  const QString& failure() const { return failure_; }

  /// Waits for its turn if files are being opened, unless it replaces them all. One that fails changes
  /// nothing.
  void open(OpenRequest request);
  /// For models that are already read.
  void setModels(const Sided<ModelPtr>& models);
  void setTarget(const std::string& target);
  /// Compares again. Without one, it is recognised.
  void setTask(std::optional<TaskKind> task);
  void reload();
  void swap();
  void close(Side side);
  void closeAll();

  void compare();
  /// After a stop: compares again on the samples that were measured.
  void findCauses();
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
  void failed(const QString& message);

 private:
  struct Compared {
    Opened opened;
    std::shared_ptr<const Comparison> comparison;
    std::int64_t allSamples = 0;  ///< Those of the whole run, if this is only a part of one.
  };
  /// What first figures took the place of. It comes back if their run fails.
  struct Replaced {
    Compared whole;
    Compared shown;
    std::shared_ptr<const Reopened> reopened;
  };

  /// With what may change without a new comparison.
  Opened withSettings(Opened opened) const;
  void finishOpening(const OpenFiles& files);
  void openNext(std::vector<OpenRequest> waiting);
  void adopt(OpenFiles files);
  void setSources(const Sided<ModelSource>& sources);
  void startComparing(std::function<Opened(Progress&)> open, std::function<void(const Compared&)> done,
                      bool showsFirstFigures);
  void showFirstFigures(Opened opened, std::shared_ptr<const Comparison> partial);
  void takeUpWholeRequest();
  void compareAll(bool inputsAreOpen);
  void abandonComparison();

  Jobs& jobs_;
  Opened opened_;
  std::string target_;
  Compared whole_;
  Compared shown_;
  std::optional<Replaced> replaced_;
  std::shared_ptr<const Reopened> reopened_;
  std::vector<OpenRequest> waiting_;
  QString unsaid_;  ///< Why a request failed that had others waiting behind it.
  QString failure_;
};

}  // namespace ql
