"""The maps that a perfect network would give."""

import numpy as np
from support import words_of

from tfcrpn.data.targets import corner_targets, dense_targets
from tfcrpn.model.corner_head import CornerMaps
from tfcrpn.model.dense_head import DenseMaps
from tfcrpn.ops.corners import link_direction


def logit(p):
    p = np.clip(p, 1e-6, 1 - 1e-6)
    return np.log(p / (1 - p))


def east_channels(distances, angles):
    return logit(np.concatenate([distances / 512, angles[..., None] / (np.pi / 2) + 0.5], -1))


def seamless_channels(distances, angles):
    right, down, left, up = np.moveaxis(np.log(np.maximum(distances, 1e-3) / 16), -1, 0)
    shift = (right - left + 1j * (down - up)) / 2 * np.exp(1j * angles)
    stretch = (right + left - down - up) / 4 * np.exp(2j * angles)
    pairs = np.stack([shift, stretch, np.exp(4j * angles)], -1).astype(np.complex64)
    return np.concatenate([(right + down + left + up)[..., None] / 4, pairs.view(np.float32)], -1)


CHANNELS = {"east": east_channels, "seamless": seamless_channels}


def perfect_maps(quads, geometry, size, local=False):
    targets = dense_targets(words_of(quads), size, local=local)
    channels = CHANNELS[geometry](targets["distances"], targets["angles"])
    return DenseMaps(logit(targets["score"])[None], np.float32(channels)[None])


def perfect_corners(quads, subcell=True):
    targets = corner_targets(words_of(quads), (320, 320))
    links = np.asarray(link_direction(targets["corner_links"], 24))
    classes = np.where(targets["corner_heat"] >= 1, links + 1, 0)
    logits = 12 * np.eye(25, dtype=np.float32)[classes]
    return CornerMaps(logits[None], subcell * targets["corner_offsets"][None])
