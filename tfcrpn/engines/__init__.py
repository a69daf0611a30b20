"""The ways to run the inference graph: LiteRT on CPUs, and Keras for everything else."""

from typing import Protocol

import numpy as np

Arrays = dict[str, np.ndarray]  # the fields of `tfcrpn.inference.boxes.Text`


class Engine(Protocol):
    """May be called from several threads."""

    name: str
    concurrency: int  # how many pictures it works on at once

    def __call__(self, pixels: np.ndarray, threshold: float, scale: float, redact: bool) -> Arrays:
        """The text of a uint8 (height, width, 3) picture."""
