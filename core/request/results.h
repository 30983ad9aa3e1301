#pragma once

#include "core/analysis/pair/comparison.h"
#include "core/request/opening.h"

namespace ql {

struct BaselineChanges;
struct CheckpointCheck;
struct Coverage;
struct NameOrigins;
struct QuantizationScheme;
struct Reopened;
struct SavedComparison;
struct Sensitivity;
struct TensorReport;
namespace layout {
struct Difference;
}
namespace repair {
struct Outcome;
}

/// All that was computed for a request. Pages and reports only show it, each part that is present.
struct Results {
  Request request;
  std::string command;  ///< Reproduces them.

  ModelPtr model;  ///< A model that is described alone; a comparison brings its own two.
  std::shared_ptr<const Comparison> comparison;
  std::shared_ptr<const Sensitivity> sensitivity;
  std::shared_ptr<const WhatIf> whatIf;
  std::shared_ptr<const Coverage> coverage;
  std::shared_ptr<const CheckpointCheck> checkpoint;
  std::shared_ptr<const repair::Outcome> repair;
  std::shared_ptr<const TensorReport> tensors;  ///< The comparison's, or those of a model alone.

  // These three follow from the above without a run: see withDescriptions().
  std::shared_ptr<const QuantizationScheme> scheme;
  std::shared_ptr<const NameOrigins> names;
  std::shared_ptr<const layout::Difference> difference;

  std::shared_ptr<const Reopened> reopened;  ///< Where the comparison comes from, if it was saved.
  std::shared_ptr<const BaselineChanges> baseline;
  std::shared_ptr<const SavedComparison> record;  ///< Once its files were fingerprinted: see recordOf().

  Stamps stamps;                   ///< Of the files, from when they were read.
  std::vector<Path> changedFiles;  ///< Those that are no longer so.
  std::vector<std::string> warnings;

  /// True for a saved comparison whose models changed or are gone: it has their names, and no more.
  bool lacksModels() const;
  /// The model that names and quantizers are about: the quantized one of a pair. May be null.
  ModelPtr mainModel() const;
  /// What was taken for granted or left out in opening the models, each sentence once.
  std::vector<std::string> notes() const;
};

/// Computes what the request asks for, and nothing else. Parts of `known`, which must belong to the same
/// files and options, are taken as they are. Throws an Error when nothing could be measured, and Cancelled.
Results evaluate(const Opened& opened, Progress& progress, const Results& known = {});

// The parts that the window asks for one at a time.
std::shared_ptr<const Comparison> comparisonFor(const Opened& opened, Progress& progress,
                                                const OnPartialComparison& onPartial = {});
/// With `known`, only the plan is searched again.
std::shared_ptr<const Sensitivity> sensitivityFor(
    const Opened& opened, const Comparison& comparison, Progress& progress,
    std::shared_ptr<const Sensitivity> known = nullptr,
    const std::function<void(std::shared_ptr<const Sensitivity>)>& onPartial = {});
std::shared_ptr<const WhatIf> whatIfFor(const Opened& opened, const Comparison& comparison, int quantizer,
                                        const std::vector<Alternative>& ownSchemes, Progress& progress);
/// `known` is the pair's comparison, or null. Once `stop` is true, the search ends with the best that it has.
std::shared_ptr<const repair::Outcome> repairFor(const Opened& opened, Progress& progress,
                                                 std::shared_ptr<const Comparison> known,
                                                 std::shared_ptr<const std::atomic<bool>> stop = nullptr);
/// The log, or else the model whose variables the checkpoint filled, or else the main one. May be empty.
Path whatWantsVariables(const Opened& opened);

/// Adds the scheme, the names and the difference of the graphs.
Results withDescriptions(Results results);
/// A report that is sent on should say whether the format's usual runtime takes the model, even if no target
/// was named.
Results withUsualCoverage(Results results, Progress& progress);

/// What a reopened comparison holds, for evaluate().
Results resultsOf(const std::shared_ptr<const Reopened>& reopened);
/// Reads every file for its SHA-256, unless that was done.
SavedComparison recordOf(const Results& results);

}  // namespace ql
