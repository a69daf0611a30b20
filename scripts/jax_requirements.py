"""Prints the project's requirements with JAX in place of TensorFlow, for `pip install -r`."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
print("jax", *(name for name in project["dependencies"] if "tensorflow" not in name), sep="\n")
