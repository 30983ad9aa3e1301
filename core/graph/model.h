#pragma once

#include <array>

#include "core/base/files.h"
#include "core/graph/format.h"
#include "core/graph/graph.h"

namespace ql {

/// Of the nodes that QuantLens adds to a graph, which no file has.
constexpr const char* kOwnDomain = "quantlens";
struct WeightFile;

/// An operator that the model defines itself.
struct ModelFunction {
  std::shared_ptr<const Graph> body;
  std::map<std::string, Attribute> defaults;
  std::map<std::string, std::int64_t> opsets;
};

/// One file's content, in words that belong to no format.
struct Model {
  Path path;
  Format format = Format::Onnx;
  std::string producer;                        ///< The tool that wrote the file and its version, if it says.
  std::int64_t fileBytes = 0;                  ///< External data included.
  std::map<std::string, std::int64_t> opsets;  ///< By domain; the standard one is "".
  std::map<std::string, std::string> metadata;
  /// The other files that it is made of, relative to its folder. No metadata can name one.
  std::vector<std::string> companionFiles;
  /// What was taken for granted or left out in opening it, in sentences for the user.
  std::vector<std::string> notes;
  std::vector<std::string> signatures;     ///< The names of its entry points, with that of `graph` first.
  Path sideFile;                           ///< The file of scales that `graph` has its quantizers from.
  std::vector<std::string> unplacedNames;  ///< The entries of that file that fit no tensor.
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const WeightFile> weightFile;  ///< What the graph was built from, if the file has none.
  /// So many If nodes of the file gave way to one of their branches: see withBranches().
  int branchesTaken = 0;
  /// By domain, name and overload. None calls itself, however indirectly.
  std::map<std::array<std::string, 3>, ModelFunction> functions;

  /// Null for an ordinary operator.
  const ModelFunction* functionCalledBy(const Node& node) const {
    const auto found = functions.find({node.domain, node.op, node.inFunctions().overload});
    return found == functions.end() ? nullptr : &found->second;
  }
};

}  // namespace ql
