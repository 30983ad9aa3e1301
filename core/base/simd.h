#pragma once

/// Compiles a loop-heavy function for several vector units and picks one at start-up.
/// Sanitizer runtimes start too late for that choice.
#if defined(__x86_64__) && defined(__ELF__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define QL_VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define QL_VECTORIZED
#endif
