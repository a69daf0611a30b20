// TensorFlow's side of each op: checks the inputs, allocates the outputs, and runs the job.
// Its headers take most of the build's time, so only this file and ops.cc include them.
#include <limits>
#include <string>
#include <vector>

#include "cpu.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/util/work_sharder.h"

#ifdef TFCRPN_CUDA
#include "gpu.h"
#include "xla/stream_executor/stream.h"
#endif

namespace tfcrpn {
namespace {

using tensorflow::OpKernel;
using tensorflow::OpKernelConstruction;
using tensorflow::OpKernelContext;
using tensorflow::Tensor;

constexpr int64_t kAny = -1;

absl::Status ExpectShape(const char* name, const Tensor& tensor,
                         const tensorflow::PartialTensorShape& expected) {
  if (expected.IsCompatibleWith(tensor.shape())) return absl::OkStatus();
  return absl::InvalidArgumentError(std::string(name) + " must have shape " +
                                    expected.DebugString() + ", got " +
                                    tensor.shape().DebugString());
}

// Cells and quads are numbered with ints.
absl::Status ExpectCountable(const char* name, int64_t count) {
  if (count <= std::numeric_limits<int>::max()) return absl::OkStatus();
  return absl::InvalidArgumentError(std::string("a picture must have under 2^31 ") + name);
}

template <typename T = float>
const T* Read(const Tensor& tensor) {
  return static_cast<const T*>(tensor.data());
}

template <typename T>
absl::Status Allocate(OpKernelContext* context, int output, std::vector<int64_t> sizes, T** data) {
  tensorflow::TensorShape shape;
  Tensor* tensor;
  TF_RETURN_IF_ERROR(tensorflow::TensorShape::BuildTensorShape(sizes, &shape));
  TF_RETURN_IF_ERROR(context->allocate_output(output, shape, &tensor));
  *data = static_cast<T*>(tensor->data());
  return absl::OkStatus();
}

absl::Status Allocate(OpKernelContext* context, int64_t batch, int64_t rows, ScoredQuads* out) {
  TF_RETURN_IF_ERROR(Allocate(context, 0, {batch, rows, 4, 2}, &out->quads));
  return Allocate(context, 1, {batch, rows}, &out->scores);
}

// Each kind of job has a `Configure`, for the attributes, and a `Prepare`, for one call's tensors.

absl::Status Configure(OpKernelConstruction* context, PoolInputs* job) {
  std::string mode;
  TF_RETURN_IF_ERROR(context->GetAttr("size", &job->shape.size));
  TF_RETURN_IF_ERROR(context->GetAttr("samples", &job->shape.samples));
  TF_RETURN_IF_ERROR(context->GetAttr("mode", &mode));
  job->is_max = mode == "max";
  if (job->shape.samples <= kMostSamples) return absl::OkStatus();
  return absl::InvalidArgumentError("samples must be at most 8");
}

absl::Status ReadPoolInputs(OpKernelContext* context, PoolInputs* job) {
  const Tensor &features = context->input(0), &boxes = context->input(1);
  TF_RETURN_IF_ERROR(ExpectShape("features", features, {kAny, kAny, kAny, kAny}));
  TF_RETURN_IF_ERROR(ExpectShape("boxes", boxes, {features.dim_size(0), kAny, 5}));
  TF_RETURN_IF_ERROR(ExpectCountable("cells", features.dim_size(1) * features.dim_size(2)));
  job->features = Read(features);
  job->boxes = Read<RotatedBox>(boxes);
  job->batch = boxes.dim_size(0);
  job->count = boxes.dim_size(1);
  job->shape.height = features.dim_size(1);
  job->shape.width = features.dim_size(2);
  job->shape.channels = features.dim_size(3);
  return absl::OkStatus();
}

std::vector<int64_t> PooledSizes(const PoolInputs& job) {
  return {job.batch, job.count, job.shape.size, job.shape.size, job.shape.channels};
}

absl::Status Prepare(OpKernelContext* context, PoolJob* job) {
  TF_RETURN_IF_ERROR(ReadPoolInputs(context, job));
  return Allocate(context, 0, PooledSizes(*job), &job->pooled);
}

absl::Status Prepare(OpKernelContext* context, PoolGradientJob* job) {
  TF_RETURN_IF_ERROR(ReadPoolInputs(context, job));
  tensorflow::PartialTensorShape pooled;
  TF_RETURN_IF_ERROR(pooled.BuildPartialTensorShape(PooledSizes(*job), &pooled));
  TF_RETURN_IF_ERROR(ExpectShape("pooled", context->input(2), pooled));
  TF_RETURN_IF_ERROR(ExpectShape("upstream", context->input(3), pooled));
  job->pooled = Read(context->input(2));
  job->upstream = Read(context->input(3));
  const PoolShape& map = job->shape;
  return Allocate(context, 0, {job->batch, map.height, map.width, map.channels}, &job->gradient);
}

absl::Status Configure(OpKernelConstruction* context, CornerJob* job) {
  float least_logit;
  TF_RETURN_IF_ERROR(context->GetAttr("least_logit", &least_logit));
  job->least_odds = expf(least_logit);
  TF_RETURN_IF_ERROR(context->GetAttr("per_type", &job->per_type));
  TF_RETURN_IF_ERROR(context->GetAttr("radius", &job->radius));
  TF_RETURN_IF_ERROR(context->GetAttr("tolerance", &job->tolerance));
  return context->GetAttr("limit", &job->limit);
}

absl::Status Prepare(OpKernelContext* context, CornerJob* job) {
  const Tensor &logits = context->input(0), &offsets = context->input(1);
  TF_RETURN_IF_ERROR(ExpectShape("logits", logits, {kAny, kAny, kAny, 4, kAny}));
  TF_RETURN_IF_ERROR(ExpectCountable("cells", logits.dim_size(1) * logits.dim_size(2)));
  job->batch = logits.dim_size(0);
  job->height = logits.dim_size(1);
  job->width = logits.dim_size(2);
  job->directions = logits.dim_size(4) - 1;
  TF_RETURN_IF_ERROR(ExpectShape("offsets", offsets, {job->batch, job->height, job->width, 4, 2}));
  if (job->directions < 1) {
    return absl::InvalidArgumentError("logits need a background class and a direction");
  }
  job->logits = Read(logits);
  job->offsets = Read(offsets);
  return Allocate(context, job->batch, job->limit, &job->out);
}

absl::Status Configure(OpKernelConstruction* context, MergeNeighboursJob* job) {
  return context->GetAttr("overlap", &job->overlap);
}

absl::Status Configure(OpKernelConstruction* context, NmsJob* job) {
  TF_RETURN_IF_ERROR(context->GetAttr("overlap", &job->overlap));
  TF_RETURN_IF_ERROR(context->GetAttr("merge", &job->merge));
  return context->GetAttr("limit", &job->rows);
}

absl::Status Prepare(OpKernelContext* context, ThinningJob* job) {
  const Tensor &quads = context->input(0), &scores = context->input(1);
  TF_RETURN_IF_ERROR(ExpectShape("quads", quads, {kAny, kAny, 4, 2}));
  job->batch = quads.dim_size(0);
  job->count = quads.dim_size(1);
  TF_RETURN_IF_ERROR(ExpectShape("scores", scores, {job->batch, job->count}));
  TF_RETURN_IF_ERROR(ExpectCountable("quads", job->count));
  job->quads = Read<Quad>(quads);
  job->scores = Read(scores);
  if (!job->rows) job->rows = job->count;
  return Allocate(context, job->batch, job->rows, &job->out);
}

struct OnCpu {
  template <typename Job>
  static absl::Status Run(OpKernelContext* context, const Job& job) {
    const auto* pool = context->device()->tensorflow_cpu_worker_threads();
    run(job, Cpu{[pool](int64_t items, int64_t cost, std::function<void(int64_t)> work) {
          tensorflow::Shard(pool->num_threads, pool->workers, items, cost,
                            [&](int64_t first, int64_t last) {
                              for (int64_t item = first; item < last; ++item) work(item);
                            });
        }});
    return absl::OkStatus();
  }
};

#ifdef TFCRPN_CUDA
struct OnGpu {
  template <typename Job>
  static absl::Status Run(OpKernelContext* context, const Job& job) {
    // These may be freed before the kernels have run: only later work on this stream reuses them.
    std::vector<Tensor> scratch;
    absl::Status status;
    const auto allocate = [&](size_t bytes) {
      const tensorflow::TensorShape shape{static_cast<int64_t>(bytes)};
      status.Update(context->allocate_temp(tensorflow::DT_UINT8, shape, &scratch.emplace_back()));
      return status.ok() ? scratch.back().data() : nullptr;
    };
    void* stream = context->op_device_context()->stream()->platform_specific_handle().stream;
    if (const char* error = run(job, Gpu{stream, allocate}))
      status.Update(absl::InternalError(error));
    return status;
  }
};
#endif

template <typename Job, typename Device>
class Kernel : public OpKernel {
 public:
  explicit Kernel(OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, Configure(context, &configured_));
  }

  void Compute(OpKernelContext* context) override {
    Job job = configured_;
    OP_REQUIRES_OK(context, Prepare(context, &job));
    OP_REQUIRES_OK(context, Device::Run(context, job));
  }

 private:
  Job configured_{};
};

template <typename Job, typename Device>
void Register(const char* op, const char* device) {
  tensorflow::kernel_factory::OpKernelRegistrar(
      tensorflow::KernelDefBuilder(op).Device(device).Build(), op,
      [](OpKernelConstruction* context) -> OpKernel* { return new Kernel<Job, Device>(context); });
}

template <typename Device>
void RegisterParallelOps(const char* device) {
  Register<PoolJob, Device>("TfcrpnRotatedRoiPool", device);
  Register<PoolGradientJob, Device>("TfcrpnRotatedRoiPoolGrad", device);
  Register<CornerJob, Device>("TfcrpnDecodeCorners", device);
  Register<NmsJob, Device>("TfcrpnQuadNms", device);
}

[[maybe_unused]] const bool kRegistered = [] {
  RegisterParallelOps<OnCpu>("CPU");
  Register<MergeNeighboursJob, OnCpu>("TfcrpnMergeNeighbours", "CPU");
  return true;
}();

}  // namespace

#ifdef TFCRPN_CUDA
// Registers the GPU kernels and returns null, or says why they cannot run and leaves the ops on the
// CPU. It is called after loading, because CUDA must not be used during static initialisation.
extern "C" const char* tfcrpn_use_gpu() {
  static const char* const obstacle = [] {
    const char* found = gpu_obstacle();
    if (!found) RegisterParallelOps<OnGpu>("GPU");
    return found;
  }();
  return obstacle;
}
#endif

}  // namespace tfcrpn
