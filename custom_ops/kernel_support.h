// What every launcher needs from TensorFlow: checked inputs, zeroed outputs and the thread pool.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "host_device.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tfcrpn {

using tensorflow::OpKernel;
using tensorflow::OpKernelConstruction;
using tensorflow::OpKernelContext;
using tensorflow::Tensor;

constexpr int64_t kAny = -1;

inline absl::Status ExpectShape(const char* name, const Tensor& tensor,
                                const tensorflow::PartialTensorShape& expected) {
  if (expected.IsCompatibleWith(tensor.shape())) return absl::OkStatus();
  return absl::InvalidArgumentError(std::string(name) + " must have shape " +
                                    expected.DebugString() + ", got " +
                                    tensor.shape().DebugString());
}

template <typename T = float>
const T* Read(const Tensor& tensor) {
  return static_cast<const T*>(tensor.data());
}

template <typename T>
absl::Status AllocateZeros(OpKernelContext* context, int output, std::vector<int64_t> sizes,
                           T** data) {
  tensorflow::TensorShape shape;
  Tensor* tensor;
  TF_RETURN_IF_ERROR(tensorflow::TensorShape::BuildTensorShape(sizes, &shape));
  TF_RETURN_IF_ERROR(context->allocate_output(output, shape, &tensor));
  std::fill_n(static_cast<float*>(tensor->data()), tensor->NumElements(), 0.f);
  *data = static_cast<T*>(tensor->data());
  return absl::OkStatus();
}

// Outputs 0 and 1 of the ops that return quads with scores.
struct ScoredQuads {
  Quad* quads;
  float* scores;

  absl::Status Allocate(OpKernelContext* context, int64_t batch, int64_t rows) {
    TF_RETURN_IF_ERROR(AllocateZeros(context, 0, {batch, rows, 4, 2}, &quads));
    return AllocateZeros(context, 1, {batch, rows}, &scores);
  }
};

// `cost` is one item's rough cost in cycles; cheap work stays on the calling thread.
template <typename Work>
void ParallelFor(OpKernelContext* context, int64_t items, int64_t cost, Work work) {
  const auto* pool = context->device()->tensorflow_cpu_worker_threads();
  tensorflow::Shard(pool->num_threads, pool->workers, items, cost, [&](int64_t first, int64_t last) {
    for (int64_t item = first; item < last; ++item) work(item);
  });
}

}  // namespace tfcrpn
