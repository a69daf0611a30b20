#include "kernel_support.h"
#include "rotated_roi_pool.h"

namespace tfcrpn {
namespace {

// Reads the attributes and the two inputs that pooling and its gradient share.
class PoolKernel : public OpKernel {
 public:
  explicit PoolKernel(OpKernelConstruction* context) : OpKernel(context) {
    std::string mode;
    OP_REQUIRES_OK(context, context->GetAttr("size", &size_));
    OP_REQUIRES_OK(context, context->GetAttr("samples", &samples_));
    OP_REQUIRES_OK(context, context->GetAttr("mode", &mode));
    OP_REQUIRES(context, samples_ <= Bin::kMostSamples,
                absl::InvalidArgumentError("samples must be at most 8"));
    is_max_ = mode == "max";
  }

  void Compute(OpKernelContext* context) final {
    const Tensor &features = context->input(0), &boxes = context->input(1);
    OP_REQUIRES_OK(context, ExpectShape("features", features, {kAny, kAny, kAny, kAny}));
    OP_REQUIRES_OK(context, ExpectShape("boxes", boxes, {features.dim_size(0), kAny, 5}));
    const auto side = [&](int axis) { return static_cast<int>(features.dim_size(axis)); };
    Run(context, {Read(features), Read<RotatedBox>(boxes), features.dim_size(0), boxes.dim_size(1),
                  {side(1), side(2), side(3), size_, samples_}});
  }

 protected:
  struct Job {
    const float* features;
    const RotatedBox* boxes;
    int64_t batch, count;
    PoolShape shape;

    int64_t picture_floats() const { return int64_t{shape.height} * shape.width * shape.channels; }
    int64_t box_cost() const {
      return int64_t{shape.size} * shape.size * shape.samples * shape.samples * shape.channels;
    }
    std::vector<int64_t> pooled_sizes() const {
      return {batch, count, shape.size, shape.size, shape.channels};
    }

    // Calls `visit(bin, offset of the bin in the pooled tensor)`.
    template <typename Visit>
    void ForEachBin(int64_t box, Visit visit) const {
      for (int row = 0; row < shape.size; ++row) {
        for (int column = 0; column < shape.size; ++column) {
          visit(Bin(shape, boxes[box], row, column),
                ((box * shape.size + row) * shape.size + column) * shape.channels);
        }
      }
    }
  };

  virtual void Run(OpKernelContext* context, const Job& job) = 0;

  int size_, samples_;
  bool is_max_;
};

class RotatedRoiPool : public PoolKernel {
  using PoolKernel::PoolKernel;

  void Run(OpKernelContext* context, const Job& job) override {
    float* pooled;
    OP_REQUIRES_OK(context, AllocateZeros(context, 0, job.pooled_sizes(), &pooled));
    ParallelFor(context, job.batch * job.count, job.box_cost(), [&](int64_t box) {
      const float* features = job.features + box / job.count * job.picture_floats();
      job.ForEachBin(box, [&](const Bin& bin, int64_t at) {
        if (is_max_) {
          bin.maximum(features, 0, job.shape.channels, pooled + at);
        } else {
          bin.average(features, 0, job.shape.channels, pooled + at);
        }
      });
    });
  }
};

class RotatedRoiPoolGrad : public PoolKernel {
  using PoolKernel::PoolKernel;

  // Boxes overlap, so threads split the channels instead: no two ever add to the same float.
  static constexpr int kChannelsPerTask = 32;

  void Run(OpKernelContext* context, const Job& job) override {
    const PoolShape& shape = job.shape;
    const tensorflow::PartialTensorShape pooled_shape(job.pooled_sizes());
    OP_REQUIRES_OK(context, ExpectShape("pooled", context->input(2), pooled_shape));
    OP_REQUIRES_OK(context, ExpectShape("upstream", context->input(3), pooled_shape));
    const float *pooled = Read(context->input(2)), *upstream = Read(context->input(3));
    float* gradient;
    OP_REQUIRES_OK(context, AllocateZeros(context, 0,
                                          {job.batch, shape.height, shape.width, shape.channels},
                                          &gradient));

    const int tasks = (shape.channels + kChannelsPerTask - 1) / kChannelsPerTask;
    ParallelFor(context, job.batch * tasks, job.count * job.box_cost(), [&](int64_t task) {
      const int64_t picture = task / tasks, start = picture * job.picture_floats();
      const int first = task % tasks * kChannelsPerTask;
      const int last = std::min(first + kChannelsPerTask, shape.channels);
      const auto add = [out = gradient + start](int64_t at, float amount) { out[at] += amount; };
      for (int64_t box = picture * job.count; box < (picture + 1) * job.count; ++box) {
        job.ForEachBin(box, [&](const Bin& bin, int64_t at) {
          if (is_max_) {
            bin.maximum_gradient(job.features + start, pooled + at, upstream + at, first, last, add);
          } else {
            bin.average_gradient(upstream + at, first, last, add);
          }
        });
      }
    });
  }
};

REGISTER_KERNEL_BUILDER(Name("TfcrpnRotatedRoiPool").Device("CPU"), RotatedRoiPool);
REGISTER_KERNEL_BUILDER(Name("TfcrpnRotatedRoiPoolGrad").Device("CPU"), RotatedRoiPoolGrad);

}  // namespace
}  // namespace tfcrpn
