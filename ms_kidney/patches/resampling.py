"""Moving values from one lattice to another: linear when enlarging, averaged when shrinking."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ms_kidney.memory import memory_order
from ms_kidney.patches.lattice import Lattice, Volume

_BAND = 16  # Target points for each matrix product: wide enough for BLAS, narrow enough to skip the zeros.


class _Band(NamedTuple):
    target: slice
    source: slice
    weights: np.ndarray
    copies: bool = False  # The points are the source's own, so no product is needed.


def resample(volume: Volume, target: Lattice) -> np.ndarray:
    """float32 values on `target`, laid out in memory like the source. Beyond the source, its edge repeats."""
    # Working in memory order spares a transposition of the large side; KiTS files have z fastest.
    order = memory_order(volume.values)
    outer, middle, inner = (list(_bands(volume.lattice, target, axis)) for axis in order)
    values = volume.values.transpose(order)[:, _span(middle), _span(inner)]
    result = np.empty([target.shape[axis] for axis in order], np.float32)
    for band in outer:
        block = values[band.source].astype(np.float32, order="C")
        if len(band.weights) <= len(block):
            result[band.target] = _along_inner(_along_middle(_along_outer(block, band), middle), inner)
        else:
            result[band.target] = _along_outer(_along_middle(_along_inner(block, inner), middle), band)
    return result.transpose(np.argsort(order))


def resample_within(volume: Volume, lattice: Lattice) -> Volume:
    """The volume on the part of `lattice` that it covers."""
    part = lattice[lattice.box_within(volume.lattice)]
    return Volume(resample(volume, part), part)


def resample_onto(volume: Volume, lattice: Lattice) -> np.ndarray:
    """Values for all of `lattice`, which are 0 where the volume does not reach."""
    values, part = np.zeros(lattice.shape, np.float32), resample_within(volume, lattice)
    values[lattice.box_within(part.lattice)] = part.values
    return values


def thinned(volume: Volume, target: Lattice) -> Volume:
    """A view that skips voxels where there are three or more for each of `target`'s. About two are left for each."""
    box = []
    for axis, size in enumerate(volume.values.shape):
        step = min(max(1, int(target.spacing_mm[axis] / volume.lattice.spacing_mm[axis] / 2 + 0.501)), size)
        first = round(float(volume.lattice.index_of(axis, np.array(target.origin_mm[axis]))))
        box.append(slice(first % step, None, step))
    return volume[tuple(box)]


def _bands(source: Lattice, target: Lattice, axis: int) -> Iterator[_Band]:
    size = source.shape[axis]
    centres = source.index_of(axis, target.position_of(axis, np.arange(target.shape[axis]))).clip(0, size - 1)
    radius = max(1.0, target.spacing_mm[axis] / source.spacing_mm[axis])
    offset = round(centres[0])
    coincide = np.abs(centres - offset - np.arange(len(centres))).max() + radius - 1 < 1e-6
    for start in range(0, len(centres), _BAND):
        part = centres[start : start + _BAND]
        points = slice(start, start + len(part))
        if coincide:
            yield _Band(points, slice(points.start + offset, points.stop + offset), np.eye(len(part)), copies=True)
            continue
        first, stop = max(0, int(np.floor(part[0] - radius)) + 1), min(size, int(np.ceil(part[-1] + radius)))
        weights = np.maximum(0, 1 - np.abs(np.arange(first, stop) - part[:, None]) / radius)
        weights /= weights.sum(axis=1, keepdims=True)
        yield _Band(points, slice(first, stop), weights.astype(np.float32))


def _span(bands: list[_Band]) -> slice:
    return slice(bands[0].source.start, bands[-1].source.stop)


def _in_span(band: _Band, bands: list[_Band]) -> slice:
    return slice(band.source.start - bands[0].source.start, band.source.stop - bands[0].source.start)


def _along_outer(block: np.ndarray, band: _Band) -> np.ndarray:
    if band.copies:
        return block
    return (band.weights @ block.reshape(len(block), -1)).reshape(-1, *block.shape[1:])


def _along_middle(block: np.ndarray, bands: list[_Band]) -> np.ndarray:
    if bands[0].copies:
        return block
    result = np.empty((block.shape[0], bands[-1].target.stop, block.shape[2]), np.float32)
    for band in bands:
        np.matmul(band.weights, block[:, _in_span(band, bands)], out=result[:, band.target])
    return result


def _along_inner(block: np.ndarray, bands: list[_Band]) -> np.ndarray:
    if bands[0].copies:
        return block
    rows = block.reshape(-1, block.shape[2])
    result = np.empty((len(rows), bands[-1].target.stop), np.float32)
    for band in bands:
        np.matmul(rows[:, _in_span(band, bands)], band.weights.T, out=result[:, band.target])
    return result.reshape(*block.shape[:2], -1)
