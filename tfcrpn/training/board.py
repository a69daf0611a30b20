"""Writing a run's curves and pictures for TensorBoard, without TensorFlow."""

import io
import time
from pathlib import Path

import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter


class Board:
    def __init__(self, folder: Path, step: int) -> None:
        self.writer = EventFileWriter(str(folder), flush_secs=10)
        # Hides what a killed run logged after its last checkpoint.
        self._write(step + 1 if step else 0, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, step: int, prefix: str, values: dict[str, float]) -> None:
        rows = [Summary.Value(tag=f"{prefix}/{name}", simple_value=x) for name, x in values.items()]
        self._write(step, summary=Summary(value=rows))

    def picture(self, step: int, tag: str, pixels: np.ndarray) -> None:
        encoded = io.BytesIO()
        Image.fromarray(pixels).save(encoded, "JPEG", quality=85)
        height, width = pixels.shape[:2]
        image = Summary.Image(height=height, width=width, encoded_image_string=encoded.getvalue())
        self._write(step, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))

    def close(self) -> None:
        self.writer.close()

    def _write(self, step: int, **content: object) -> None:
        self.writer.add_event(Event(wall_time=time.time(), step=step, **content))
