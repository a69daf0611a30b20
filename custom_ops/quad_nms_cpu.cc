#include "kernel_support.h"
#include "quad_overlap.h"

namespace tfcrpn {
namespace {

// Checks a batch of quads with scores, and thins each picture's out.
class ThinningKernel : public OpKernel {
 public:
  explicit ThinningKernel(OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("overlap", &overlap_));
  }

  void Compute(OpKernelContext* context) final {
    const Tensor &quads = context->input(0), &scores = context->input(1);
    OP_REQUIRES_OK(context, ExpectShape("quads", quads, {kAny, kAny, 4, 2}));
    const int64_t batch = quads.dim_size(0), count = quads.dim_size(1);
    OP_REQUIRES_OK(context, ExpectShape("scores", scores, {batch, count}));
    const int64_t rows = limit_ ? limit_ : count;
    ScoredQuads out;
    OP_REQUIRES_OK(context, out.Allocate(context, batch, rows));
    ParallelFor(context, batch, count * 1000, [&](int64_t picture) {
      Thin(Read<Quad>(quads) + picture * count, Read(scores) + picture * count, count,
           {out.quads + picture * rows, out.scores + picture * rows});
    });
  }

 protected:
  virtual void Thin(const Quad* quads, const float* scores, int64_t count,
                    ScoredQuads out) const = 0;

  float overlap_;
  int limit_ = 0;
};

class QuadNms : public ThinningKernel {
 public:
  explicit QuadNms(OpKernelConstruction* context) : ThinningKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("merge", &merge_));
    OP_REQUIRES_OK(context, context->GetAttr("limit", &limit_));
  }

 private:
  void Thin(const Quad* quads, const float* scores, int64_t count, ScoredQuads out) const override {
    std::vector<int64_t> order;
    for (int64_t i = 0; i < count; ++i) {
      if (is_usable(quads[i], scores[i])) order.push_back(i);
    }
    std::stable_sort(order.begin(), order.end(),
                     [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });

    // Each quad joins the strongest leader that it overlaps, or becomes a leader.
    std::vector<Bounds> leaders;
    std::vector<Blend> blends;
    for (int64_t i : order) {
      const Bounds bounds = bounds_of(quads[i]);
      size_t k = 0;
      while (k < leaders.size() &&
             !(leaders[k].may_overlap(bounds, overlap_) &&
               iou(out.quads[k], quads[i]) > overlap_)) {
        ++k;
      }
      if (k < leaders.size()) {
        if (merge_) blends[k].add(aligned(quads[i], out.quads[k]), scores[i]);
      } else if (!limit_ || k < static_cast<size_t>(limit_)) {
        leaders.push_back(bounds);
        blends.push_back({quads[i], scores[i]});
        out.quads[k] = quads[i];
        out.scores[k] = scores[i];
      }
    }
    for (size_t k = 0; k < blends.size(); ++k) out.quads[k] = blends[k].mean;
  }

  bool merge_;
};

class MergeNeighbours : public ThinningKernel {
  using ThinningKernel::ThinningKernel;

  void Thin(const Quad* quads, const float* scores, int64_t count, ScoredQuads out) const override {
    Blend run{};
    int64_t row = -1;
    for (int64_t i = 0; i < count; ++i) {
      if (!is_usable(quads[i], scores[i])) continue;
      if (row >= 0 && iou(run.mean, quads[i]) > overlap_) {
        run.add(aligned(quads[i], run.mean), scores[i]);
      } else {
        run = {quads[i], scores[i]};
        ++row;
      }
      out.quads[row] = run.mean;
      out.scores[row] = run.weight;
    }
  }
};

REGISTER_KERNEL_BUILDER(Name("TfcrpnQuadNms").Device("CPU"), QuadNms);
REGISTER_KERNEL_BUILDER(Name("TfcrpnMergeNeighbours").Device("CPU"), MergeNeighbours);

}  // namespace
}  // namespace tfcrpn
