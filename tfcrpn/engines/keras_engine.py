"""A saved model, built and ready to search pictures that are given as tensors."""

from keras import KerasTensor

from tfcrpn.config import Decoding, Precision
from tfcrpn.inference.boxes import Words
from tfcrpn.inference.pipeline import Pipeline
from tfcrpn.inference.scales import search
from tfcrpn.model.network import TextNetwork
from tfcrpn.model.storage import StoredModel
from tfcrpn.ops.runtime import compile_for_any_size, dtype_policy


class Finder:
    def __init__(
        self, model: StoredModel, decoding: Decoding, threshold: float, precision: Precision | None
    ) -> None:
        self.precision = precision or "float32"
        with dtype_policy(self.precision):
            network = TextNetwork(model.description.architecture, folded=True)
        network.load_named_weights(model.weights)
        self.pipeline = Pipeline(network, decoding, (decoding.proposals,), threshold)
        self.compiled = compile_for_any_size(self.find)
        self.look = compile_for_any_size(self.pipeline)

    def find(self, pixels: KerasTensor) -> Words:
        """The whole search, as exports trace it too: from uint8 (height, width, 3) to N words."""
        return search(self.pipeline, pixels)
