// Stand-ins for what TensorFlow gives the kernels: memory, and somewhere to run.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "../launches.h"

#ifdef TFCRPN_CUDA
#include <cuda_runtime_api.h>

#include "../gpu.h"
#endif

namespace tfcrpn {

struct Heap {
  void* (*allocate)(size_t bytes);
  void (*release)(void* block);
  void (*copy)(void* to, const void* from, size_t bytes);
};

inline const Heap kHost{malloc, free,
                        [](void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); }};

// Each block is its own allocation, so that a sanitizer sees any overrun, and starts out as NaNs.
class Memory {
 public:
  explicit Memory(const Heap& heap) : heap_(heap) {}
  Memory(const Memory&) = delete;
  ~Memory() { std::for_each(blocks_.begin(), blocks_.end(), heap_.release); }

  void* block(size_t bytes) { return filled(std::vector<char>(bytes, '\xff').data(), bytes); }

  template <typename T = float>
  const T* input(const std::vector<float>& values) {
    return static_cast<T*>(filled(values.data(), values.size() * sizeof(float)));
  }

  template <typename T = float>
  T* output(size_t floats) {
    outputs_.push_back({block(floats * sizeof(float)), floats});
    return static_cast<T*>(outputs_.back().first);
  }

  // End to end.
  std::vector<float> outputs() const {
    std::vector<float> all;
    for (const auto& [data, floats] : outputs_) {
      all.resize(all.size() + floats);
      if (floats) heap_.copy(&all[all.size() - floats], data, floats * sizeof(float));
    }
    return all;
  }

 private:
  void* filled(const void* data, size_t bytes) {
    blocks_.push_back(heap_.allocate(bytes));
    if (bytes) heap_.copy(blocks_.back(), data, bytes);
    return blocks_.back();
  }

  const Heap& heap_;
  std::vector<void*> blocks_;
  std::vector<std::pair<void*, size_t>> outputs_;
};

// The `Device` that launches.h describes, on the host.
struct LoopDevice {
  Memory& memory;

  template <typename T>
  T* scratch(int64_t count) {
    return static_cast<T*>(memory.block(count * sizeof(T)));
  }

  // Odd threads forwards and even ones backwards, to expose any that relies on a neighbour's turn.
  template <typename Kernel>
  void launch(int64_t threads, const Kernel& kernel) {
    for (int64_t i = 1; i < threads; i += 2) kernel(i);
    for (int64_t i = (threads - 1) & ~int64_t{1}; i >= 0; i -= 2) kernel(i);
  }

  Keyed sorted(Keyed items, int64_t count, int bits) {
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return items.keys[a] << (64 - bits) < items.keys[b] << (64 - bits);
    });
    const Keyed out = keyed_scratch(*this, count);
    for (int64_t i = 0; i < count; ++i) {
      out.keys[i] = items.keys[order[i]];
      out.values[i] = items.values[order[i]];
    }
    return out;
  }
};

#ifdef TFCRPN_CUDA

inline void stop_if(const char* error) {
  if (!error) return;
  printf("\nCUDA failed: %s\n", error);
  exit(1);
}

inline void stop_if(cudaError_t status) { stop_if(status ? cudaGetErrorString(status) : nullptr); }

inline const Heap kCuda{[](size_t bytes) {
                          void* block;
                          stop_if(cudaMalloc(&block, bytes));
                          return block;
                        },
                        [](void* block) { stop_if(cudaFree(block)); },
                        [](void* to, const void* from, size_t bytes) {
                          stop_if(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
                        }};

// Runs one job on a stream of its own. Repeats reuse its scratch memory, as TensorFlow's would.
class CudaRunner {
 public:
  CudaRunner() { stop_if(cudaStreamCreate(&stream_)); }
  ~CudaRunner() { cudaStreamDestroy(stream_); }

  template <typename Job>
  void finish(const Job& job, int repeats) {
    for (int repeat = 0; repeat < repeats; ++repeat) {
      size_t used = 0;
      const auto allocate = [&](size_t bytes) {
        if (used == scratch_.size()) scratch_.push_back(memory_.block(bytes));
        return scratch_[used++];
      };
      stop_if(run(job, Gpu{stream_, allocate}));
    }
    stop_if(cudaStreamSynchronize(stream_));
  }

 private:
  cudaStream_t stream_;
  Memory memory_{kCuda};
  std::vector<void*> scratch_;
};

#endif

}  // namespace tfcrpn
