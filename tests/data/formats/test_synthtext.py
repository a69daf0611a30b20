import pickle
import shutil

import numpy as np
import pytest
from scipy.io import savemat

from tfcrpn.data.formats import read_dataset
from tfcrpn.errors import InputError

QUAD = np.array([[10, 20], [50, 22], [50, 32], [10, 30]], np.float32)


@pytest.mark.parametrize("given", ["SynthText/gt.mat", "SynthText", "SynthText.zip"])
def test_words_of_each_picture(write, given):
    root = write({"SynthText/8/a.jpg": None})
    names, words = np.empty((2, 1, 2), object)
    names[0] = "8/a.jpg", "8/b.jpg"
    words[0, 0], words[0, 1] = QUAD.T, np.stack([QUAD + 1, QUAD[[0, 3, 2, 1]], QUAD * np.nan]).T
    savemat(root / "SynthText/gt.mat", {"imnames": names, "wordBB": words})
    shutil.make_archive(root / "SynthText", "zip", root, "SynthText")

    one, three = pickle.loads(pickle.dumps(read_dataset(root / given)))
    np.testing.assert_array_equal(one.quads, [QUAD])
    assert one.read().shape == (48, 64, 3)
    np.testing.assert_array_equal(three.quads[:2], [QUAD + 1, QUAD])
    assert three.directed[:2].tolist() == [True, False]
    assert (three.name, three.ignored.tolist()) == ("b.jpg", [False, False, True])


@pytest.mark.parametrize("content", ["", "not a matrix" * 20])
def test_other_file_is_refused(write, content):
    with pytest.raises(InputError, match=r"gt\.mat: "):
        read_dataset(write({"gt.mat": content}))
