import json

import pytest
from PIL import Image


@pytest.fixture
def write(tmp_path):
    """Writes {name: content} below tmp_path: text, JSON data, or for None a 64 x 48 picture."""

    def write(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                Image.new("RGB", (64, 48)).save(path)
            else:
                text = content if isinstance(content, str) else json.dumps(content)
                path.write_bytes(text.encode())
        return tmp_path

    return write
