"""The seeded weights and picture that the outputs beside this file were recorded with.

Each format's model.json and checkpoint.json hold the header and array shapes of a real file.
outputs.json holds what release 0.3.0 made of them in one forward pass, with its score rules
`lone_doubt` and `sure_score` off. Never record these again: they are what must not change.
"""

import json
import math
from pathlib import Path

import numpy as np
import safetensors.numpy

# NumPy promises that RandomState's numbers never change.
PICTURE = np.uint8(
    np.random.RandomState(0).randint(0, 256, (20, 30, 3)).repeat(32, 0).repeat(32, 1)
)
PATCH = (100.0, 90.0, 60.0)  # x, y and text height, for the orientation classifier


def recorded(name, version):
    return json.loads(Path(__file__).with_name(str(version)).joinpath(f"{name}.json").read_text())


def write(name, version, folder):
    outline, rng = recorded(name, version), np.random.RandomState(0)
    arrays = {
        key: np.asarray(_values(key, shape, rng), dtype)
        for key, (dtype, *shape) in sorted(outline["arrays"].items())
    }
    safetensors.numpy.save_file(arrays, folder / f"{name}.safetensors", outline["metadata"])
    return arrays


def _values(key, shape, rng):
    """Sized so that the picture still shows in the last layers."""
    if not shape:  # the optimiser's step count or learning rate
        return 0
    if key.endswith("kernel"):
        gain = 1.15 if key.startswith(("backbone", "neck", "letter")) else 0.5
        return rng.normal(0, gain / math.sqrt(math.prod(shape[:-1]) / _groups(key, shape)), shape)
    if key.endswith(("gamma", "variance", "velocity")):
        return rng.uniform(0.8, 1.2, shape)
    return rng.normal(0, 0.1, shape)


def _groups(key, shape):
    return shape[2] if "/dw_" in key else 1
