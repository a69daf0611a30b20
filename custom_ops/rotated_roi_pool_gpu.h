// A thread takes a few channels of one bin. Neighbouring threads read neighbouring memory.
#pragma once

#include "launches.h"
#include "rotated_roi_pool.h"

namespace tfcrpn {

constexpr int kChannelsPerThread = 4;  // which share the work of placing the bin's points

struct BinPart {
  int64_t box, bin;
  int first, channels;

  HOST_DEVICE static int64_t per_bin(const PoolShape& shape) {
    return (int64_t{shape.channels} + kChannelsPerThread - 1) / kChannelsPerThread;
  }

  static int64_t count(const PoolInputs& job) {
    return job.batch * job.count * job.shape.bins() * per_bin(job.shape);
  }

  HOST_DEVICE BinPart(const PoolShape& shape, int64_t thread) {
    const int64_t number = thread / per_bin(shape);
    box = number / shape.bins();
    bin = number - box * shape.bins();
    first = (thread - number * per_bin(shape)) * kChannelsPerThread;
    channels =
        shape.channels - first < kChannelsPerThread ? shape.channels - first : kChannelsPerThread;
  }
};

struct PoolBin {
  PoolJob job;

  HOST_DEVICE void operator()(int64_t thread) const {
    const BinPart part(job.shape, thread);
    const Bin bin(job.shape, frame_of(job.boxes[part.box]), part.bin);
    const float* features = job.features + job.map_at(part.box) + part.first;
    float values[kChannelsPerThread];
    if (job.is_max) {
      bin.maximum(features, 0, part.channels, values);
    } else {
      bin.average(features, 0, part.channels, values);
    }
    float* out = job.pooled + job.pooled_at(part.box, part.bin) + part.first;
    for (int c = 0; c < part.channels; ++c) out[c] = values[c];
  }
};

struct AddAtomically {
  HOST_DEVICE void operator()(float* sum, float amount) const {
#ifdef __CUDA_ARCH__
    atomicAdd(sum, amount);
#else
    *sum += amount;
#endif
  }
};

struct SpreadBin {
  PoolGradientJob job;

  HOST_DEVICE void operator()(int64_t thread) const {
    const BinPart part(job.shape, thread);
    job.spread(part.box, frame_of(job.boxes[part.box]), part.bin, part.first,
               part.first + part.channels, AddAtomically{});
  }
};

template <typename Device>
void launch(const PoolJob& job, Device& device) {
  if (job.shape.map_floats()) {
    device.launch(BinPart::count(job), PoolBin{job});
  } else {
    device.launch(job.pooled_floats(), Zero{job.pooled});
  }
}

template <typename Device>
void launch(const PoolGradientJob& job, Device& device) {
  if (!job.shape.map_floats()) return;
  device.launch(job.batch * job.shape.map_floats(), Zero{job.gradient});
  device.launch(BinPart::count(job), SpreadBin{job});
}

}  // namespace tfcrpn
