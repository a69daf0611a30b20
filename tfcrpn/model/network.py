"""The one `keras.Model`: a backbone, a neck and whichever heads the architecture asks for."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import keras
import msgspec
import numpy as np
from keras import KerasTensor, ops

from tfcrpn.config import (
    COARSEST_STRIDE,
    CORNER_STRIDE,
    DENSE_STRIDE,
    Architecture,
    Objective,
)
from tfcrpn.errors import InputError
from tfcrpn.model.backbones import Backbone, fold_input_scale
from tfcrpn.model.conv import fold_batch_norm
from tfcrpn.model.corner_head import CornerHead, CornerMaps, corner_losses, corner_proposals
from tfcrpn.model.dense_head import DenseHead, DenseMaps, dense_losses, dense_proposals
from tfcrpn.model.line_head import LINE_LOSSES, LineHead, LineMaps, line_losses
from tfcrpn.model.necks import Features, SkipFusion, UShape
from tfcrpn.model.orientation import OrientationClassifier, orientation_loss
from tfcrpn.model.roi_head import RoiHead
from tfcrpn.model.roi_loss import roi_losses, sample_rois
from tfcrpn.ops.runtime import replica_count
from tfcrpn.ops.tensors import Tensors


class Maps(NamedTuple):
    images: KerasTensor
    features: Features
    corner: CornerMaps | None
    dense: DenseMaps | None
    line: LineMaps | None


@keras.saving.register_keras_serializable("tfcrpn")
class TextNetwork(keras.Model):
    """Maps uint8 RGB (B, H, W, 3), with H and W multiples of 32, to `Maps`.

    Args:
        objective: What `compute_loss` computes.
        folded: Build without batch norm, for inference. `load_named_weights` folds it in.
    """

    def __init__(
        self,
        architecture: Architecture,
        objective: Objective | None = None,
        *,
        folded: bool = False,
    ) -> None:
        super().__init__(name="tfcrpn")
        self.architecture, self.objective, self.folded = architecture, objective, folded
        corner, dense, roi = architecture.corner, architecture.dense, architecture.roi
        norm = not folded and architecture.neck != "skip-fusion"

        self.backbone = Backbone(architecture.backbone, norm=not folded, name="backbone")
        if architecture.neck == "skip-fusion":
            self.neck = SkipFusion(architecture.neck_channels[0], name="neck")
        else:
            additive = architecture.neck == "add"
            self.neck = UShape(
                architecture.neck_channels, additive=additive, norm=norm, name="neck"
            )
        self.corner_head: Any = corner and CornerHead(corner, norm=norm, name="corner_head")
        self.dense_head: Any = dense and DenseHead(dense, norm=norm, name="dense_head")
        self.roi_head: Any = roi and RoiHead(roi, name="roi_head")
        lines, letters = architecture.lines, architecture.letters
        self.line_head: Any = lines and LineHead(lines, norm=norm, name="line_head")
        self.orientation: Any = None
        if letters and (roi or lines):  # stored models have one only beside these
            self.orientation = OrientationClassifier(letters, norm=not folded, name="letter_head")
        self.trackers = {name: keras.metrics.Mean(name=name) for name in self._loss_names()}
        self.build()

    def build(self, input_shape: None = None) -> None:
        # Two pictures, because oneDNN can be very slow on one.
        maps = self.call(ops.zeros((2, COARSEST_STRIDE, COARSEST_STRIDE, 3), "uint8"))
        if self.roi_head:
            self.roi_head(maps.features, ops.zeros((2, 1, 4, 2)))
        if self.orientation:
            self.orientation(maps.images, ops.zeros((2, 1, 4)))

    def call(self, images: KerasTensor, training: bool = False) -> Maps:
        features = self.neck(self.backbone(images, training=training), training=training)
        return Maps(
            images,
            features,
            self.corner_head and self.corner_head(features[CORNER_STRIDE], training=training),
            self.dense_head and self.dense_head(features[DENSE_STRIDE], training=training),
            self.line_head and self.line_head(features, training=training),
        )

    def picture_losses(self, maps: Maps, targets: Tensors, training: bool = True) -> Tensors:
        """Every term of the loss, for each picture."""
        objective = self.objective
        if objective is None:
            raise ValueError("this network was built without an objective")
        losses: Tensors = {}
        if maps.corner:
            losses |= corner_losses(maps.corner, targets, objective)
        if maps.dense:
            losses |= dense_losses(maps.dense, self.dense_head.encoding, targets, objective)
        if maps.line:
            losses |= line_losses(maps.line, targets, objective)
        if self.roi_head:
            proposals = [*self._proposals(maps, objective), targets["given_proposals"]]
            sample = sample_rois(ops.concatenate(proposals, axis=1), targets, objective)
            regions = self.roi_head(maps.features, sample.proposals, training=training)
            losses |= roi_losses(regions, sample, objective)
        if self.orientation:
            losses["orientation"] = orientation_loss(
                self.orientation, maps.images, targets, training
            )
        return losses

    def _proposals(self, maps: Maps, objective: Objective) -> Iterator[KerasTensor]:
        if maps.dense:
            encoding = self.dense_head.encoding
            yield dense_proposals(maps.dense, encoding, objective.dense_search, fixed=True)[0]
        if maps.corner:
            yield corner_proposals(maps.corner, objective.corner_search, fixed=True)[0]

    def compute_loss(
        self,
        x: KerasTensor = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: None = None,
        training: bool = True,
    ) -> KerasTensor:
        means = {name: ops.mean(x) for name, x in self.picture_losses(y_pred, y, training).items()}
        for name, tracker in self.trackers.items():
            tracker.update_state(means[name])
        return sum(means.values()) / replica_count()

    def _loss_names(self) -> list[str]:
        # Metrics hold variables, which must exist before a step is compiled.
        roi, objective = self.architecture.roi, self.objective
        if objective is None:
            return []
        present = {
            ("corner",): self.corner_head,
            ("corner_link", "corner_offset"): self.corner_head
            and objective.corner_loss == "every-cell",
            ("score", "iou", "angle"): self.dense_head,
            ("roi_class", "roi_corners"): roi,
            ("roi_direction",): roi and roi.reading_direction,
            LINE_LOSSES: self.line_head,
            ("orientation",): self.orientation,
        }
        return [name for names, is_present in present.items() if is_present for name in names]

    def get_config(self) -> dict[str, Any]:
        settings = {"architecture": self.architecture, "objective": self.objective}
        return msgspec.to_builtins(settings) | {"folded": self.folded}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        architecture = msgspec.convert(config["architecture"], Architecture)
        objective = msgspec.convert(config["objective"], Objective | None)
        return cls(architecture, objective, folded=config["folded"])

    def named_variables(self) -> dict[str, keras.Variable]:
        """The weights under the names that saved models use."""
        return {weight.path.removeprefix(f"{self.name}/"): weight for weight in self.weights}

    def load_named_weights(self, weights: dict[str, np.ndarray]) -> None:
        """Sets every weight, from those of an unfolded network of the same architecture."""
        weights = fold_input_scale(fold_batch_norm(weights)) if self.folded else weights
        variables = self.named_variables()
        if odd := weights.keys() ^ variables.keys():
            raise InputError(f"the weights do not fit the architecture, starting with {min(odd)}")
        for name, variable in variables.items():
            variable.assign(weights[name])
