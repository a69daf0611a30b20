// The ops on the CPU. Each `run` fills every element of its job's outputs.
#pragma once

#include <functional>

#include "corner_decoding.h"
#include "quad_overlap.h"
#include "rotated_roi_pool.h"

// Compiles a function, with all that it calls, once more for processors that have AVX2.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORISED __attribute__((flatten, target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

namespace tfcrpn {

struct Cpu {
  // Calls `work` on each item, on any thread. `cost` is one item's rough cost in cycles.
  std::function<void(int64_t items, int64_t cost, std::function<void(int64_t)> work)> for_each;
};

void run(const PoolJob& job, const Cpu& cpu);
void run(const PoolGradientJob& job, const Cpu& cpu);
void run(const CornerJob& job, const Cpu& cpu);
void run(const NmsJob& job, const Cpu& cpu);
void run(const MergeNeighboursJob& job, const Cpu& cpu);

}  // namespace tfcrpn
