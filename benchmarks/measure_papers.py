"""Scores a model as the papers do: one forward pass over each test picture, at one scale.

Thresholds are chosen on the validation tenth of the training set.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.special import logit

from tfcrpn import evaluation
from tfcrpn.config import Decoding
from tfcrpn.data.formats import read_dataset
from tfcrpn.data.samples import Sample, split
from tfcrpn.inference.pipeline import Pipeline
from tfcrpn.model.network import TextNetwork
from tfcrpn.model.storage import load_model
from tfcrpn.ops.runtime import compile_for_any_size
from tfcrpn.ops.tensors import as_numpy

# Each loss inflates the score map in its own way, so no one threshold is fair to all.
CELL_THRESHOLDS = (0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99, 0.997, 0.999)
COUNTS = (5, 10, 25, 50, 100, 200)

Samples = Sequence[Sample]
Lists = tuple[Sequence[np.ndarray], Sequence[np.ndarray]]  # each picture's quads, and its scores


def lister(network: TextNetwork, decoding: Decoding) -> Callable[[Samples, str], Lists]:
    """Returns a function that lists the "proposals" or the "detections" of some samples."""
    mode = decoding.proposals
    pipeline = Pipeline(network, decoding, (mode,))

    def listed(samples: Samples, stage: str) -> Lists:
        run = compile_for_any_size(pipeline)
        passes = (run(sample.read()) for sample in samples)
        is_lines = stage == "detections" and decoding.unit == "lines" and network.line_head
        found = [as_numpy(x.lines if is_lines else getattr(x, stage)[mode]) for x in passes]
        return [quads[scores > 0] for quads, scores in found], [s[s > 0] for _, s in found]

    return listed


def accuracy(network: TextNetwork, decoding: Decoding, validation: Samples, test: Samples) -> dict:
    listed = lister(network, decoding)
    cell_thresholds: Sequence[float | None] = [None]
    if decoding.proposals == "dense" and decoding.dense.merge != "components":  # EAST's decoding
        cell_thresholds, bias = CELL_THRESHOLDS, network.dense_head.predict.bias
        trained = bias.numpy()

    def sweep(samples: Samples, cell_threshold: float | None) -> list:
        if cell_threshold:  # moving the score's bias instead spares JAX a compilation
            shift = logit(decoding.dense.threshold) - logit(cell_threshold)
            bias.assign(trained + shift * np.eye(len(trained))[0])
        return evaluation.sweep(samples, *listed(samples, "detections"))

    validation_f, cell_threshold, threshold = max(
        (score.f, cell_threshold, threshold)
        for cell_threshold in cell_thresholds
        for threshold, score in sweep(validation, cell_threshold)
    )
    score = dict(sweep(test, cell_threshold))[threshold]
    chosen = {"cell_threshold": cell_threshold, "threshold": threshold}
    figures = {"precision": score.precision, "recall": score.recall, "f": score.f}
    return chosen | {"validation_f": validation_f} | figures


def proposal_recalls(network: TextNetwork, decoding: Decoding, test: Samples) -> dict:
    """Recall at IoU 0.5 of the strongest corner proposals, for each of `COUNTS`."""
    recalls = {}
    any_link = network.corner_head.classes  # a tolerance that every direction meets
    for name, tolerance in (("links", decoding.corner.link_tolerance), ("no_links", any_link)):
        search = decoding.corner.but(link_tolerance=tolerance, after_nms=max(COUNTS))
        listed = lister(network, decoding.but(proposals="corner", corner=search))
        quads, _ = listed(test, "proposals")
        recalls[name] = {
            count: evaluation.proposal_recall(test, [each[:count] for each in quads])
            for count in COUNTS
        }
    return recalls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="words, lines or a run's folder")
    parser.add_argument("--train", type=Path, required=True, help="the data it was trained on")
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--links", action="store_true", help="measure proposal recall too")
    args = parser.parse_args()

    description, weights = load_model(args.model)
    network = TextNetwork(description.architecture, folded=True)
    network.load_named_weights(weights)
    (_, validation), test = split(read_dataset(args.train)), read_dataset(args.test)
    figures = accuracy(network, description.decoding, validation, test)
    print(json.dumps({"examples_seen": description.examples_seen} | figures), flush=True)
    if args.links:
        print(json.dumps(proposal_recalls(network, description.decoding, test)))


if __name__ == "__main__":
    main()
