"""Gives a model a new letter head, trained by itself on tiles that are cut beforehand.

The head shares no weights with the rest, and in a minute of this it sees many more different words
than in a minute of `tfcrpn train`.
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from generality.photos import is_level
from msgspec.structs import replace
from tqdm import tqdm

from tfcrpn.config import LetterHeadShape
from tfcrpn.data.augmentation import Augmentation, augment
from tfcrpn.data.sources import Source, open_sources
from tfcrpn.data.targets import jittered
from tfcrpn.geometry.quads import enclosing_boxes
from tfcrpn.model.letter_head import TILE, LetterHead, cut_tiles, even_places
from tfcrpn.storage import SavedModel, Weights, load_model, save_model
from tfcrpn.training.recipe import load_recipe

# isort: split
import keras  # after tfcrpn, which sets TensorFlow up

WORDS, PLACES = 32, 4  # for each view of a picture
VIEWS = Augmentation(short_side=(400, 900), recolour=0.7)
LOWEST = 7  # pixels; smaller letters cannot be read
BATCH = 256


def upright_tiles(
    sources: Sequence[Source], shares: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The tiles of one random view after another."""
    while True:
        source = sources[rng.choice(len(sources), p=shares)]
        image, (quads, ignored, directed) = augment(*source.draw(rng), VIEWS, rng)
        is_legible = ~ignored & (enclosing_boxes(quads)[:, 2:4].min(axis=1) >= LOWEST)
        known = quads[is_legible & (directed | is_level(quads))]
        if len(known):
            chosen = jittered(rng.choice(known, WORDS), rng).astype(np.float32)
            tiles = cut_tiles(image[None], chosen[None], even_places(PLACES))
            yield keras.ops.convert_to_numpy(tiles).astype(np.float16)


def turned_batches(
    tiles: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A quarter of each batch at each turn, and the corners that their text then starts at."""
    while True:
        quarters = tiles[rng.integers(len(tiles), size=(4, BATCH // 4))]
        turned = [np.rot90(part, -turn, axes=(1, 2)) for turn, part in enumerate(quarters)]
        yield np.concatenate(turned, dtype=np.float32), np.arange(4).repeat(BATCH // 4)


class Reader(keras.Model):
    def __init__(self, head: LetterHead) -> None:
        super().__init__(name="reader")
        self.head = head

    def call(self, tiles: keras.KerasTensor, training: bool = False) -> keras.KerasTensor:
        return self.head.read(tiles, training)


def trained(head: LetterHead, tiles: np.ndarray, steps: int, rng: np.random.Generator) -> Weights:
    head(np.zeros((1, TILE, TILE, 3), np.uint8), np.zeros((1, 1, 4, 2), "f4"), even_places(PLACES))
    rate = keras.optimizers.schedules.CosineDecay(0.003, steps)
    reader = Reader(head)
    reader.compile(
        keras.optimizers.AdamW(rate, weight_decay=0.05),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    batches = turned_batches(tiles, rng)
    reader.fit(batches, steps_per_epoch=steps // 10, epochs=10, shuffle=False, verbose=2)
    return {weight.path: weight.numpy() for weight in head.weights}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="words, lines or a run's folder")
    parser.add_argument("--data", nargs="+", required=True)
    parser.add_argument("--mix", nargs="+", type=float, required=True)
    parser.add_argument("--views", type=int, default=12000, help="each takes 150 kB of memory")
    parser.add_argument("--steps", type=int, default=20000)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()

    description, weights = load_model(args.model)
    args.out.mkdir(parents=True)
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    views = upright_tiles(open_sources(args.data), np.divide(args.mix, sum(args.mix)), rng)
    cut = tqdm(itertools.islice(views, args.views), "cutting", args.views, disable=None)
    tiles = np.concatenate(list(cut))

    shape = load_recipe("words").architecture.letters or LetterHeadShape()
    head = LetterHead(shape, norm=True, name="letter_head")
    others = {name: w for name, w in weights.items() if not name.startswith(head.name)}
    description = description.but(architecture=replace(description.architecture, letters=shape))
    save_model(args.out, SavedModel(description, others | trained(head, tiles, args.steps, rng)))


if __name__ == "__main__":
    main()
