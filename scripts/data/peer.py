"""Finds and reads text with PP-OCRv6 small. Writes a JSON list of readings for each picture."""

import argparse
from pathlib import Path

import cv2
import msgspec
import numpy as np
import openvino
import rapidocr
import shapely
from labels import Reading, crop, level, sides
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from tqdm import tqdm

from tfcrpn.images import find_images, read_image

MODELS = Path(rapidocr.__file__).parent / "models"
CROP_HEIGHT = 48


class Peer:
    """RapidOCR's models without its pipeline, which pads and enlarges every input."""

    def __init__(self) -> None:
        core = openvino.Core()
        detector = core.read_model(MODELS / "PP-OCRv6_det_small.onnx")
        recogniser = core.read_model(MODELS / "PP-OCRv6_rec_small.onnx")
        characters = recogniser.get_rt_info()["framework"]["character"].value.splitlines()
        self.characters = ["", *characters, " "]
        self.detector, self.recogniser = (
            core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1}).create_infer_request()
            for model in (detector, recogniser)
        )
        self.decode = DBPostProcess(0.3, 0.5, unclip_ratio=1.6, use_dilation=True)

    def detect(self, pixels: np.ndarray, scale: float) -> np.ndarray:
        height, width = (32 * max(1, round(side * scale / 32)) for side in pixels.shape[:2])
        text_map = self.detector.infer(_tensor(pixels, width, height))[0]
        return np.reshape(self.decode(text_map, pixels.shape[:2])[0], (-1, 4, 2)).astype(float)

    def read(self, pixels: np.ndarray, quad: np.ndarray) -> Reading:
        """The most confident reading among the directions that the box's shape allows."""
        quad = level(quad)
        width, height = sides(quad)
        turns = [0, 1, 3] if height > 1.5 * width else [0]
        readings = [self.read_from(pixels, np.roll(quad, -turn, axis=0)) for turn in turns]
        return max(readings, key=lambda each: each.confidence * min(len(each.text), 2))

    def read_from(self, pixels: np.ndarray, quad: np.ndarray) -> Reading:
        patch = crop(pixels, quad)
        width = 16 * max(2, round(CROP_HEIGHT * patch.shape[1] / patch.shape[0] / 16))
        steps = self.recogniser.infer(_tensor(patch, width, CROP_HEIGHT), share_outputs=True)[0][0]
        best = steps.argmax(axis=1)
        emitted = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        return Reading(
            quad=quad.tolist(),
            text="".join(self.characters[index] for index in best[emitted]),
            confidence=float(steps[emitted, best[emitted]].mean()) if len(emitted) else 0.0,
        )


def _tensor(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.dnn.blobFromImage(pixels, 1 / 127.5, (width, height), (127.5,) * 3, swapRB=True)


def unread(quads: np.ndarray, readings: list[Reading]) -> np.ndarray:
    """The quads that hardly overlap text which is already read with confidence."""
    covered = shapely.union_all([shapely.Polygon(each.quad) for each in readings if each.is_sure])
    boxes = shapely.make_valid(shapely.polygons(quads))
    return quads[shapely.area(shapely.intersection(boxes, covered)) < 0.2 * shapely.area(boxes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--scales", type=float, nargs="+", default=[1.0])
    parser.add_argument("--no-text", action="store_true", help="only detect")
    parser.add_argument("--model", help="a tfcrpn model that proposes boxes too")
    args = parser.parse_args()

    peer, model = Peer(), None
    if args.model:
        from tfcrpn import Detector

        model = Detector.load(args.model)
    args.out.mkdir(parents=True, exist_ok=True)
    for path in tqdm(find_images(args.pictures), disable=None):
        pixels = read_image(path)
        readings: list[Reading] = []
        for scale in args.scales:
            for quad in unread(peer.detect(pixels, scale), readings):
                readings.append(Reading(quad.tolist()) if args.no_text else peer.read(pixels, quad))
        for quad in unread(model(pixels).quads, readings) if model else ():
            readings.append(msgspec.structs.replace(peer.read(pixels, quad), tight=True))
        (args.out / f"{path.stem}.json").write_bytes(msgspec.json.encode(readings))


if __name__ == "__main__":
    main()
