#pragma once

// Declared here because omp.h belongs to one compiler, and the linter is another.
extern "C" void omp_set_num_threads(int) noexcept;

namespace ql {

/// Samples are what we spread over threads, so oneDNN must start none of its own. That also keeps
/// the order of its sums, and so every figure, the same on any number of cores.
inline void keepOneDnnOnThisThread() { omp_set_num_threads(1); }

}  // namespace ql
