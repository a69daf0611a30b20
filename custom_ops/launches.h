// What the *_gpu.h files share. Each defines `launch(job, device)`, for a `Device` with:
//
//   T* scratch<T>(count)        uninitialised memory
//   launch(threads, kernel)     calls kernel(0) to kernel(threads - 1), in any order or at once
//   sorted(items, count, bits)  a copy of `Keyed` items, stably sorted by their keys' low bits
//
// Threads never cooperate and the host never reads a result, so a plain loop is a `Device` too.
#pragma once

#include "host_device.h"

namespace tfcrpn {

struct Keyed {
  uint64_t* keys;
  int* values;

  // Sorts by list, and within each strongest first. A score of 0 marks an empty place.
  HOST_DEVICE void set_scored(int64_t i, int64_t list, float score, int value) const {
    keys[i] = static_cast<uint64_t>(list) << 32 | strongest_first(score);
    values[i] = value;
  }

  HOST_DEVICE float score(int64_t i) const {
    return same_bits<float>(~static_cast<uint32_t>(keys[i]));
  }
};

template <typename Device>
Keyed keyed_scratch(Device& device, int64_t count) {
  return {device.template scratch<uint64_t>(count), device.template scratch<int>(count)};
}

// How many bits number this many things. A radix sort's time grows with them.
inline int bits_for(int64_t count) {
  int bits = 1;
  while (int64_t{1} << bits < count) ++bits;
  return bits;
}

template <typename Device>
Keyed sorted_by_score(Device& device, Keyed items, int64_t lists, int64_t length) {
  return device.sorted(items, lists * length, 32 + bits_for(lists));
}

struct Zero {
  float* floats;

  HOST_DEVICE void operator()(int64_t i) const { floats[i] = 0; }
};

}  // namespace tfcrpn
