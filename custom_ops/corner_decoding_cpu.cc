#include <array>

#include "corner_decoding.h"
#include "kernel_support.h"

namespace tfcrpn {
namespace {

struct Peak {
  float score;
  Corner corner;
};

struct Proposal {
  float score;
  Quad quad;
};

// Ties keep their order, as they do in `keras.ops.top_k`.
template <typename T>
void KeepStrongest(std::vector<T>& items, size_t count) {
  std::stable_sort(items.begin(), items.end(),
                   [](const T& a, const T& b) { return a.score > b.score; });
  items.resize(std::min(items.size(), count));
}

class DecodeCorners : public OpKernel {
 public:
  explicit DecodeCorners(OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("least_logit", &least_logit_));
    OP_REQUIRES_OK(context, context->GetAttr("per_type", &per_type_));
    OP_REQUIRES_OK(context, context->GetAttr("radius", &radius_));
    OP_REQUIRES_OK(context, context->GetAttr("tolerance", &tolerance_));
    OP_REQUIRES_OK(context, context->GetAttr("limit", &limit_));
  }

  void Compute(OpKernelContext* context) override {
    const Tensor &logits = context->input(0), &offsets = context->input(1);
    OP_REQUIRES_OK(context, ExpectShape("logits", logits, {kAny, kAny, kAny, 4, kAny}));
    const int64_t batch = logits.dim_size(0);
    const int height = logits.dim_size(1), width = logits.dim_size(2), classes = logits.dim_size(4);
    OP_REQUIRES_OK(context, ExpectShape("offsets", offsets, {batch, height, width, 4, 2}));
    OP_REQUIRES(context, classes >= 2,
                absl::InvalidArgumentError("logits need a background class and a direction"));
    ScoredQuads out;
    OP_REQUIRES_OK(context, out.Allocate(context, batch, limit_));

    const int64_t cells = int64_t{height} * width;
    const auto maps = [&](int64_t picture) {
      return CornerMaps{Read(logits) + picture * cells * 4 * classes,
                        Read(offsets) + picture * cells * 8, height, width, classes - 1};
    };
    std::vector<std::array<std::vector<Peak>, 4>> peaks(batch);
    ParallelFor(context, batch * 4, cells * classes, [&](int64_t task) {
      peaks[task / 4][task % 4] = FindPeaks(maps(task / 4), task % 4);
    });
    ParallelFor(context, batch, 1'000'000, [&](int64_t picture) {
      int64_t row = picture * limit_;
      for (const Proposal& proposal : Assemble(maps(picture), peaks[picture])) {
        out.quads[row] = proposal.quad;
        out.scores[row++] = proposal.score;
      }
    });
  }

 private:
  std::vector<Peak> FindPeaks(const CornerMaps& maps, int type) const {
    std::vector<Peak> peaks;
    for (int y = 0; y < maps.height; ++y) {
      for (int x = 0; x < maps.width; ++x) {
        if (maps.is_peak(x, y, type, least_logit_, radius_)) {
          peaks.push_back({maps.cornerness(x, y, type), maps.corner(x, y, type)});
        }
      }
    }
    KeepStrongest(peaks, per_type_);
    return peaks;
  }

  std::vector<Proposal> Assemble(const CornerMaps& maps,
                                 const std::array<std::vector<Peak>, 4>& peaks) const {
    std::vector<Proposal> proposals;
    for (int type : {0, 1}) {  // step 5
      for (int side : {1, -1}) {
        for (const Peak& start : peaks[type]) {
          for (const Peak& end : peaks[type + 2]) {
            if (!is_diagonal(start.corner, end.corner, maps.directions, tolerance_)) continue;
            for (const Peak& third : peaks[(type + side + 4) % 4]) {
              Quad quad;
              const float score = complete_rectangle(maps, start.corner, end.corner, third.corner,
                                                     type, side, tolerance_, &quad);
              if (score > 0) proposals.push_back({score, quad});
            }
          }
        }
      }
    }
    KeepStrongest(proposals, limit_);
    return proposals;
  }

  float least_logit_;
  int per_type_, radius_, tolerance_, limit_;
};

REGISTER_KERNEL_BUILDER(Name("TfcrpnDecodeCorners").Device("CPU"), DecodeCorners);

}  // namespace
}  // namespace tfcrpn
