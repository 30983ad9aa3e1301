// What trial repairs add to the time of a sound pair of 32 samples. See docs/contributing/performance.md.
// Arguments, if any, are threes of REFERENCE QUANTIZED INPUTS.

#include <chrono>

#include "core/analysis/pair/compare.h"
#include "core/analysis/pair/pair_samples.h"
#include "tests/support/support.h"

namespace ql {
namespace {

constexpr double kAllowedShare = 0.15;

bool trialsAreCheap(const Path& reference, const Path& quantized, const Path& inputs) {
  using Clock = std::chrono::steady_clock;
  const Sided<ModelPtr> models{openModel(reference), openModel(quantized)};
  const auto samples = subsetOf(openSamples({.path = inputs}, models), {.first = 32});
  std::chrono::duration<double> inTrials{};
  std::chrono::duration<double> otherwise{};
  bool trying = false;
  Clock::time_point last = Clock::now();
  const auto note = [&](const ProgressReport& report) {
    const Clock::time_point now = Clock::now();
    (trying ? inTrials : otherwise) += now - std::exchange(last, now);
    trying = report.stage.starts_with("Trying");
  };
  Progress progress(note);
  compareModels(models, *samples, {.threads = 1}, progress);
  note({});
  fmt::print("{:40}{:3} samples {:7.3f} s, and trials add {:4.1f}%\n", fileNameOf(quantized), samples->size(),
             otherwise.count(), 100 * inTrials / otherwise);
  return inTrials < kAllowedShare * otherwise;
}

}  // namespace
}  // namespace ql

int main(int argc, char** argv) try {
  std::vector<ql::Path> paths(argv + 1, argv + argc);
  if (paths.empty()) {
    for (const char* file : {"resources/example/float.onnx", "tests/fixtures/example/sound.onnx",
                             "resources/example/inputs.npz"})
      paths.push_back(ql::test::sourcePath(file));
  }
  bool cheap = true;
  for (std::size_t index = 0; index + 2 < paths.size(); index += 3)
    cheap &= ql::trialsAreCheap(paths[index], paths[index + 1], paths[index + 2]);
  return cheap ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
