// The ops' signatures. Their Python fronts in tfcrpn/ops/ say what each argument means.
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/shape_inference.h"

namespace tfcrpn {
namespace {

using tensorflow::shape_inference::InferenceContext;
using tensorflow::shape_inference::ShapeHandle;

// Quads (batch, limit, 4, 2) and scores (batch, limit). A limit of 0 means one row per input quad.
absl::Status ScoredQuadsShape(InferenceContext* c) {
  ShapeHandle input;
  int limit = 0;
  TF_RETURN_IF_ERROR(c->WithRankAtLeast(c->input(0), 2, &input));
  c->GetAttr("limit", &limit).IgnoreError();
  const auto batch = c->Dim(input, 0), rows = limit ? c->MakeDim(limit) : c->Dim(input, 1);
  c->set_output(0, c->MakeShape({batch, rows, 4, 2}));
  c->set_output(1, c->MakeShape({batch, rows}));
  return absl::OkStatus();
}

absl::Status PooledShape(InferenceContext* c) {
  ShapeHandle features, boxes;
  int size;
  TF_RETURN_IF_ERROR(c->WithRank(c->input(0), 4, &features));
  TF_RETURN_IF_ERROR(c->WithRank(c->input(1), 3, &boxes));
  TF_RETURN_IF_ERROR(c->GetAttr("size", &size));
  c->set_output(
      0, c->MakeShape({c->Dim(features, 0), c->Dim(boxes, 1), size, size, c->Dim(features, 3)}));
  return absl::OkStatus();
}

REGISTER_OP("TfcrpnRotatedRoiPool")
    .Input("features: float")
    .Input("boxes: float")
    .Output("pooled: float")
    .Attr("size: int >= 1")
    .Attr("samples: int >= 1")
    .Attr("mode: {'max', 'bilinear'}")
    .SetShapeFn(PooledShape);

REGISTER_OP("TfcrpnRotatedRoiPoolGrad")
    .Input("features: float")
    .Input("boxes: float")
    .Input("pooled: float")
    .Input("upstream: float")
    .Output("gradient: float")
    .Attr("size: int >= 1")
    .Attr("samples: int >= 1")
    .Attr("mode: {'max', 'bilinear'}")
    .SetShapeFn(tensorflow::shape_inference::UnchangedShape);

REGISTER_OP("TfcrpnDecodeCorners")
    .Input("logits: float")
    .Input("offsets: float")
    .Output("quads: float")
    .Output("scores: float")
    .Attr("least_logit: float")
    .Attr("per_type: int >= 1")
    .Attr("radius: int >= 0")
    .Attr("tolerance: int >= 0")
    .Attr("limit: int >= 1")
    .SetShapeFn(ScoredQuadsShape);

REGISTER_OP("TfcrpnQuadNms")
    .Input("quads: float")
    .Input("scores: float")
    .Output("kept_quads: float")
    .Output("kept_scores: float")
    .Attr("overlap: float")
    .Attr("merge: bool")
    .Attr("limit: int >= 0")
    .SetShapeFn(ScoredQuadsShape);

REGISTER_OP("TfcrpnMergeNeighbours")
    .Input("quads: float")
    .Input("scores: float")
    .Output("merged_quads: float")
    .Output("merged_scores: float")
    .Attr("overlap: float")
    .SetShapeFn(ScoredQuadsShape);

}  // namespace
}  // namespace tfcrpn
