"""The four score-map losses that Huang and Xu compare, as Keras losses.

    model.compile(loss=tfcrpn.losses.SBRCE(from_logits=True))

`y_true` is 1 for foreground, 0 for background and -1 to ignore. It has the shape of `y_pred`:
(batch, ...). Class balance is worked out for each picture.
"""

from typing import Any

import keras
from keras import KerasTensor, ops

register = keras.saving.register_keras_serializable("tfcrpn")


class ScoreLoss(keras.losses.Loss):
    """Cross entropy (eq. 1) with a weight for each pixel, averaged over each picture."""

    def __init__(self, *, from_logits: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.from_logits = from_logits

    def weigh(
        self, positive: KerasTensor, negative: KerasTensor, probability: KerasTensor
    ) -> KerasTensor:
        """Each pixel's weight. Arguments are (batch, pixels); the first two are 0 or 1."""
        raise NotImplementedError

    def call(self, y_true: KerasTensor, y_pred: KerasTensor) -> KerasTensor:
        y_true, y_pred = (ops.reshape(y, (ops.shape(y)[0], -1)) for y in (y_true, y_pred))
        positive = ops.cast(y_true > 0.5, y_pred.dtype)
        negative = ops.cast(y_true >= 0, y_pred.dtype) - positive
        entropy = ops.binary_crossentropy(positive, y_pred, from_logits=self.from_logits)
        probability = ops.sigmoid(y_pred) if self.from_logits else y_pred
        return ops.mean(self.weigh(positive, negative, probability) * entropy, axis=1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"from_logits": self.from_logits}


def _foreground_share(positive: KerasTensor, negative: KerasTensor) -> KerasTensor:
    """1 - β (eq. 3)."""
    counts = [ops.sum(pixels, axis=1, keepdims=True) for pixels in (positive, positive + negative)]
    return ops.divide_no_nan(*counts)


@register
class CBCE(ScoreLoss):
    """Class-balanced cross entropy (eq. 2)."""

    def weigh(
        self, positive: KerasTensor, negative: KerasTensor, probability: KerasTensor
    ) -> KerasTensor:
        share = _foreground_share(positive, negative)
        return (1 - share) * positive + share * negative


@register
class SBRCE(ScoreLoss):
    """Strong-background restrained cross entropy (eq. 4 and 5).

    Background predicted at `strong_background` or less is weighted down, and the rest is not.
    """

    def __init__(self, strong_background: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.strong_background = strong_background

    def weigh(
        self, positive: KerasTensor, negative: KerasTensor, probability: KerasTensor
    ) -> KerasTensor:
        is_strong = probability <= self.strong_background
        return positive + negative * ops.where(is_strong, _foreground_share(positive, negative), 1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"strong_background": self.strong_background}


@register
class OHEM(ScoreLoss):
    """Online hard example mining: every positive, and the hardest `ratio` negatives for each.

    A picture with no foreground counts as having one positive, so that it still teaches.
    """

    def __init__(self, ratio: float = 3.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ratio = ratio

    def weigh(
        self, positive: KerasTensor, negative: KerasTensor, probability: KerasTensor
    ) -> KerasTensor:
        wanted = self.ratio * ops.maximum(ops.sum(positive, axis=1, keepdims=True), 1)
        hardest_first = ops.argsort(-negative * (1 + ops.stop_gradient(probability)), axis=1)
        rank = ops.cast(ops.argsort(hardest_first, axis=1), wanted.dtype)
        return positive + ops.where(rank < wanted, negative, 0)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"ratio": self.ratio}


@register
class Focal(ScoreLoss):
    """Lin et al.'s focal loss. Unlike Keras's own, it can ignore pixels."""

    def __init__(self, alpha: float = 0.25, gamma: float = 2.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha, self.gamma = alpha, gamma

    def weigh(
        self, positive: KerasTensor, negative: KerasTensor, probability: KerasTensor
    ) -> KerasTensor:
        balance = self.alpha * positive + (1 - self.alpha) * negative
        return balance * ops.power(ops.abs(positive - probability), self.gamma)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"alpha": self.alpha, "gamma": self.gamma}
