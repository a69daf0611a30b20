"""Takes the code, the model and the version bounds from the project above."""

import re
import tomllib
from pathlib import Path

from setuptools import find_packages, setup

NEEDED = ("ai-edge-litert", "msgspec", "numpy", "pillow", "safetensors", "shapely", "tqdm")
EXTRAS = ("heic", "pdf", "text")
MODEL = "tfcrpn.saved_models.words"

full = tomllib.loads(Path("../pyproject.toml").read_text(encoding="utf-8"))["project"]
requirements = {re.split(r"[^\w-]", each)[0]: each for each in full["dependencies"]}

setup(
    version=f"{full['version']}+lite",
    description=full["description"],
    python_requires=full["requires-python"],
    install_requires=[requirements[name] for name in NEEDED],
    extras_require={name: full["optional-dependencies"][name] for name in EXTRAS},
    packages=[*find_packages("..", include=["tfcrpn*"]), MODEL],
    package_dir={"tfcrpn": "../tfcrpn", MODEL: "../saved_models/words"},
    package_data={"tfcrpn": ["py.typed", "training/recipes/*.toml"], MODEL: ["*"]},
    include_package_data=False,
)
