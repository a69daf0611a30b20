"""Remakes the synthetic pictures that fine-tuning replays. Install the fonts of `tfcrpn synth`."""

import io
import tempfile
import zipfile
from pathlib import Path

from PIL import Image

from tfcrpn.data.samples import is_validation
from tfcrpn.data.synthetic import SyntheticText, write_dataset
from tfcrpn.training.plan import REPLAY_SET

COUNT = 110
QUALITY = 60  # of WebP, which keeps the package small


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as temporary,
        zipfile.ZipFile(REPLAY_SET, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        folder = write_dataset(SyntheticText(), Path(temporary), COUNT).parent
        for labels in sorted(folder.glob("*.txt")):
            rows = labels.read_text("utf-8").replace(".jpg\t", ".webp\t").split("\n")
            kept = (row for row in rows if not is_validation(row.partition("\t")[0]))
            archive.writestr(labels.name, "\n".join(kept))
        for picture in sorted(folder.glob("images/*.jpg")):
            if not is_validation(picture.name):
                encoded = io.BytesIO()
                Image.open(picture).save(encoded, "WEBP", quality=QUALITY)
                archive.writestr(f"images/{picture.stem}.webp", encoded.getvalue())


if __name__ == "__main__":
    main()
