"""The settings of a model: its shape, how it is decoded, and what it is trained to minimise.

Defaults are the papers' values. Recipes say where they differ.
"""

from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta

Count = Annotated[int, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0)]

BackboneName = Literal["vgg16", "resnet50", "small"]
Proposals = Literal["corner", "dense", "fused"]
Unit = Literal["words", "lines"]
Precision = Literal["float32", "bfloat16"]

SHRINK = 0.3  # of a word's short side: the rim that EAST's score map leaves out
DENSE_STRIDE = 4
CORNER_STRIDE = 8
TEXT_STRIDE = 8
U_SHAPE_STRIDES = (16, 8, 4)
COARSEST_STRIDE = 32
PATCH_SPAN = 1.3  # the side of the orientation classifier's patches, in heights of their text
PADDING_GREY = 116  # close to the ImageNet mean, which the network sees as zero


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    def but(self, **changes: object) -> Self:
        """A checked copy with some fields changed. None leaves a field as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        return msgspec.convert(msgspec.to_builtins(self) | msgspec.to_builtins(given), type(self))


class CornerHeadShape(Settings, frozen=True):
    channels: Count = 128
    directions: Count = 24  # K
    subcell: bool = False  # regress the corner's position within its cell


class DenseHeadShape(Settings, frozen=True):
    channels: Count | None = None  # of a 3x3 convolution between the U-shape and the outputs
    geometry: Literal["east", "seamless"] = "east"


class LineHeadShape(Settings, frozen=True):
    channels: Count = 16


class RoiHeadShape(Settings, frozen=True):
    strides: tuple[int, ...] = (CORNER_STRIDE,)
    size: Count = 7
    pooling: Literal["max", "bilinear"] = "max"
    context: float = 0.0  # margin on each side, as a share of the box's short side
    dual: bool = True
    units: Count = 4096
    start_deviation: Positive | None = None  # of those units' weights; None is Glorot's rule
    dropout: Share = 0.5
    frame: Literal["upright", "box"] = "upright"  # the axes that corner offsets are measured on
    reading_direction: bool = False


class OrientationShape(Settings, frozen=True):
    channels: tuple[Count, ...] = (24, 48, 96)  # of convolutions that each halve the patch


class Architecture(Settings, frozen=True):
    backbone: BackboneName
    neck: Literal["skip-fusion", "concatenate", "add"]
    # At strides 16, 8 and 4. Skip fusion has only stride 8.
    neck_channels: Annotated[tuple[Count, ...], Meta(min_length=1, max_length=3)]
    corner: CornerHeadShape | None = None
    dense: DenseHeadShape | None = None
    lines: LineHeadShape | None = None
    roi: RoiHeadShape | None = None
    letters: OrientationShape | None = None  # the orientation classifier

    def __post_init__(self) -> None:
        if not self.modes:
            raise ValueError("a model needs a dense head, or a corner head and a RoI head")
        merged = (
            {8} if self.neck == "skip-fusion" else {*U_SHAPE_STRIDES[: len(self.neck_channels)]}
        )
        read = {*(self.roi.strides if self.roi else ())}
        read |= {CORNER_STRIDE} if self.corner else set()
        read |= {DENSE_STRIDE} if self.dense or self.lines else set()
        if read - merged:
            raise ValueError(f"a head reads stride {min(read - merged)}, which the neck lacks")

    @property
    def modes(self) -> tuple[Proposals, ...]:
        """The kinds of proposal that these heads can detect with."""
        needs: dict[Proposals, tuple[Settings | None, ...]] = {
            "corner": (self.corner, self.roi),
            "dense": (self.dense,),
            "fused": (self.corner, self.dense, self.roi),
        }
        return tuple(mode for mode, heads in needs.items() if all(heads))


class CornerSearch(Settings, frozen=True):
    threshold: Share = 0.5  # T
    per_type: Count = 32  # M
    radius: Annotated[int, Meta(ge=0)] = 2  # cells within which only the strongest corner counts
    link_tolerance: Annotated[int, Meta(ge=0)] = 1  # eq. 3
    before_nms: Count = 1000
    after_nms: Count = 200
    overlap: Share = 0.7


class DenseSearch(Settings, frozen=True):
    threshold: Share = 0.8
    overlap: Share = 0.2
    merge: Literal["locality-aware", "parallel", "components"] = "locality-aware"
    # These two bind only where shapes must be fixed, as in training.
    cells: Count = 16384
    boxes: Count = 512


class Decoding(Settings, frozen=True):
    proposals: Proposals
    unit: Unit = "words"  # what is reported, and what plain labels are taken for in training
    corner: CornerSearch = CornerSearch()
    fused_corner: CornerSearch | None = None  # replaces `corner` where dense boxes join in
    dense: DenseSearch = DenseSearch()
    refine_dense: bool = True  # whether dense boxes too go through the RoI head, if there is one
    line_threshold: Share = 0.5  # of the line map's cells
    line_fill: Share = 0.85  # the score from which what no word covers of a line becomes a word
    overlap: Share = 0.3
    merge: bool = False  # average each final box with those it suppresses
    fine_print: Positive = 12.0  # pixels; lower text calls for a closer pass
    margin: float = 0.0  # pixels, as searched, added all round each final box
    thresholds: dict[Proposals, Share] = {}  # chosen on validation data; 0.5 until then
    short_side: Count | None = None  # None keeps the picture's size, within the two bounds below
    min_pixels: Count = 640 * 480
    max_pixels: Count = 1920 * 1088
    scale: Annotated[float, Meta(gt=0, le=4)] = 1.0  # multiplies the size that these give


class Objective(Settings, frozen=True):
    score_loss: Literal["sbrce", "cbce", "ohem", "focal", "dice"] = "sbrce"
    strong_background: Share = 0.5  # c_strongbg
    score_weight: float = 1.0
    angle_weight: float = 20.0
    balanced: bool = False  # keep large words and crowded pictures from dominating the dense loss
    min_side: float = 10.0  # smaller words are masked, in pixels
    corner_loss: Literal["sampled", "every-cell"] = "sampled"
    corner_samples: Count = 32
    corner_weight: float = 1.0
    rois: Count = 128  # R, per picture
    positive_share: Share = 0.25
    jittered_truths: Annotated[int, Meta(ge=0)] = 0  # added to the proposals in place of the truth
    roi_loss: Literal["paper", "quality"] = "paper"
    roi_weight: float = 1.0
    patches: Count = 32  # for the orientation classifier, per picture
    corner_search: CornerSearch = CornerSearch(threshold=0.1)
    dense_search: DenseSearch = DenseSearch(threshold=0.3, merge="parallel", cells=2048, boxes=24)
