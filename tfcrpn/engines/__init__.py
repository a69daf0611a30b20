"""The ways to run the inference graph: LiteRT on CPUs, and Keras for everything else."""

from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

from tfcrpn.config import Decoding

if TYPE_CHECKING:  # `tfcrpn --help` comes through here
    import numpy as np

Arrays = dict[str, "np.ndarray"]


class Options(NamedTuple):
    """The graph's inputs beside the pixels. `tfcrpn.inference.scales.find_text` describes them."""

    threshold: float
    scale: float = 1.0
    redact: bool = False
    upright: bool = False

    @classmethod
    def of(cls, decoding: Decoding) -> Self:
        """A model's own."""
        return cls(decoding.thresholds.get(decoding.proposals, 0.5), decoding.scale)

    def arrays(self) -> Arrays:
        import numpy as np

        dtypes = (np.float32, np.float32, bool, bool)
        return dict(zip(self._fields, map(np.array, self, dtypes), strict=True))


class Engine(Protocol):
    """May be called from several threads."""

    name: str
    concurrency: int  # how many pictures it works on at once

    def __call__(self, pixels: "np.ndarray", options: Options) -> Arrays:
        """The fields of `tfcrpn.inference.boxes.Text`, for a uint8 (height, width, 3) picture."""
