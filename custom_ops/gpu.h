// The ops on CUDA. This header needs neither CUDA nor TensorFlow, so both sides can include it.
#pragma once

#include <functional>

#include "corner_decoding.h"
#include "quad_overlap.h"
#include "rotated_roi_pool.h"

namespace tfcrpn {

struct Gpu {
  void* stream;
  // Device memory that lasts until the stream has run the op, or null if there is none.
  std::function<void*(size_t bytes)> allocate;
};

// Why the kernels cannot run on this machine, or null if they can.
const char* gpu_obstacle();

// Queues a job whose pointers are on the device, without waiting. Returns an error, or null.
template <typename Job>
const char* run(const Job& job, const Gpu& gpu);

}  // namespace tfcrpn
