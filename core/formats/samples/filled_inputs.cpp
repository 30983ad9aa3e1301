#include "core/formats/samples/filled_inputs.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/formats/samples/input_matching.h"
#include "core/graph/token_inputs.h"

namespace ql {
namespace {

/// What the files call their arrays: by keys, by their own names, or by their folders'.
std::set<std::string> namesGivenIn(const SampleFiles& files) {
  std::set<std::string> names;
  for (const std::string& name : files.names) {
    if (files.names.size() > 1) names.insert({stemOf(name), fileNameOf(parentOf(name))});
  }
  if (files.kind == SampleKind::Arrays) {
    for (const StoredArray& array : openArrays(files.pathOf(0))) {
      if (!array.name().empty()) names.insert(array.name());
    }
  }
  return names;
}

/// An array that no input is named like may still be meant for one, and is then never filled in over.
std::vector<ValueId> inputsLacking(const SampleFiles& files, const Graph& graph) {
  std::vector<ValueId> lacking;
  const auto canBeFilled = [&](ValueId id) {
    return roleOf(graph.values[id]) != InputRole::Other && tokenInputFor(graph, graph.values[id]) != kNone;
  };
  if (files.kind == SampleKind::OnnxTensors || std::ranges::none_of(graph.inputs, canBeFilled))
    return lacking;
  std::set<std::string_view> inputNames;
  for (const ValueId id : graph.inputs) inputNames.insert(plainInputName(graph.values[id].name));
  std::set<std::string> given;
  std::set<InputRole> unclaimedRoles;
  for (const std::string& name : namesGivenIn(files)) {
    given.emplace(plainInputName(name));
    if (!inputNames.contains(plainInputName(name))) unclaimedRoles.insert(roleByName(name));
  }
  for (std::size_t index = 0; index < graph.inputs.size(); ++index) {
    const Value& input = graph.values[graph.inputs[index]];
    const bool isGiven = given.contains(std::string(plainInputName(input.name))) ||
                         given.contains(fmt::format("arr_{}", index)) ||
                         unclaimedRoles.contains(roleOf(input));
    if (!isGiven && canBeFilled(graph.inputs[index])) lacking.push_back(graph.inputs[index]);
  }
  return lacking;
}

class FilledSamples : public Samples {
 public:
  FilledSamples(std::shared_ptr<const Samples> given, std::shared_ptr<const Graph> graph,
                std::vector<ValueId> lacking)
      : given_(std::move(given)), graph_(std::move(graph)), lacking_(std::move(lacking)) {}

  std::int64_t size() const override { return given_->size(); }
  std::string nameOf(std::int64_t index) const override { return given_->nameOf(index); }
  std::int64_t rowsPerSample() const override { return given_->rowsPerSample(); }
  std::vector<SampleRow> rowsOf(std::int64_t index) const override { return given_->rowsOf(index); }
  InputNotices notices() const override { return given_->notices(); }
  std::vector<LeftOutFile> leftOut() const override { return given_->leftOut(); }

  std::string description() const override {
    std::vector<const Value*> filled;
    filled.reserve(lacking_.size());
    for (const ValueId id : lacking_) filled.push_back(&graph_->values[id]);
    return tr("{}, with {}", given_->description(), describeFilling(filled));
  }

  Tensors read(std::int64_t index) const override {
    const Tensors given = given_->read(index);
    std::map<ValueId, Tensor> tensors;
    for (const ValueId id : graph_->inputs) {
      if (std::ranges::count(lacking_, id) == 0) tensors.emplace(id, given.at(tensors.size()));
    }
    requireNoPast(tensors);
    Tensors inputs;
    for (const ValueId id : graph_->inputs) {
      const Value& input = graph_->values[id];
      inputs.push_back(tensors.contains(id)
                           ? tensors.at(id)
                           : filledInput(input, tensors.at(tokenInputFor(*graph_, input)).shape()));
    }
    return inputs;
  }

 private:
  /// What is filled in is that of a first step.
  void requireNoPast(const std::map<ValueId, Tensor>& given) const {
    for (const auto& [id, tensor] : given) {
      require(roleOf(graph_->values[id]) != InputRole::Cache || tensor.size() == 0,
              "the cache '{}' is given, so the input {} must be given too", graph_->values[id].name,
              describeInput(graph_->values[lacking_.front()]));
    }
  }

  std::shared_ptr<const Samples> given_;
  std::shared_ptr<const Graph> graph_;
  std::vector<ValueId> lacking_;
};

}  // namespace

SamplesAndLabels withInputsFilled(const SampleFiles& files, const Model& model,
                                  const std::function<SamplesAndLabels(const Model&)>& open) {
  const std::vector<ValueId> lacking = inputsLacking(files, *model.graph);
  if (lacking.empty()) return open(model);
  Graph fewerInputs = *model.graph;
  std::erase_if(fewerInputs.inputs, [&](ValueId id) { return std::ranges::count(lacking, id) > 0; });
  Model reduced = model;
  reduced.graph = std::make_shared<const Graph>(std::move(fewerInputs));
  SamplesAndLabels opened = open(reduced);
  opened.samples = std::make_shared<const FilledSamples>(std::move(opened.samples), model.graph, lacking);
  inContext(model.path, [&] { opened.samples->read(0); });
  return opened;
}

}  // namespace ql
