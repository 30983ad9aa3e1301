#pragma once

#include <set>

#include "tests/support/network.h"

// A plain min-max quantizer that writes QDQ, with none of the product's arithmetic in it.
namespace ql::test {

using Ranges = std::map<std::string, std::pair<double, double>>;

struct Recipe {
  int activationBits = 8;  ///< 8 or 16.
  int weightBits = 8;      ///< From 2 to 8.
  bool perChannel = true;
  /// Signed activations without a zero point. No range can then do a Relu's work, so the Relu stays.
  bool symmetric = false;
  std::set<std::string> leftInFloat;

  // Mistakes to make, by the name of the layer.
  std::map<std::string, double> rangeFactor;
  std::map<std::string, double> weightRangeFactor;
  std::map<std::string, double> biasScaleFactor;  ///< The codes stay as they were.
  std::string wrongAxis;
  std::string lostActivation;
};

/// One of a Recipe's factors; 1 for a layer that it does not name.
double factorFor(const std::map<std::string, double>& factors, const std::string& name);

constexpr double kLargestFloatInInt32 = 2147483520;

/// An operation with its batch norm folded in, and the clamp after it. It has the name of the last of them.
struct FusedOperation : Operation {
  std::string head;  ///< The name that the operation itself had.
  std::optional<Operation> clamp;

  /// Its result takes the range of its input.
  bool inheritsRange() const;
};

/// Folds the batch norms into `network`'s constants.
std::vector<FusedOperation> fuse(Network& network);

/// The extremes of every tensor, and zero.
Ranges rangesOf(const std::map<std::string, Tensors>& seen);
Ranges calibrate(const Network& network, const Tensors& inputs);

/// Layer "a" is rounded as "a_q" and read as "a_dq". As in ONNX Runtime's files, "a" itself is then the
/// value before any absorbed clamp.
Network quantizeNetwork(Network network, Ranges ranges, const Recipe& recipe = {});

/// With casts at the input and the last operation.
Network toFloat16(const Network& network);

}  // namespace ql::test
