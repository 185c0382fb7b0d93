"""Cutting a training patch: turned, scaled and flipped about its centre."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ms_kidney.patches.framing import patch_box
from ms_kidney.recipes.schema import Stage

cv2.setNumThreads(0)  # Patches are small, and MindData forks its workers.

_CHANNELS = 4  # OpenCV turns four channels in little more time than one.


@dataclass(frozen=True)
class Placement:
    """The slices of a patch, its centre (y, x) in them, and the matrix that takes its offsets (y, x) to theirs."""

    slices: list[int]
    centre: Sequence[float]
    turn: np.ndarray

    def cut(self, volumes: Sequence[np.ndarray], shape: Sequence[int], corner: Sequence[int] = (0, 0, 0)) -> np.ndarray:
        """The middle `shape` of the patch, from each of `volumes`, which start at `corner`. Outside them it is 0."""
        depth, height, width = shape
        (yy, yx), (xy, xx) = self.turn.tolist()
        y, x = self.centre[0] - corner[1], self.centre[1] - corner[2]
        rows = _reach(y, abs(yy) * height + abs(yx) * width, volumes[0].shape[1])
        columns = _reach(x, abs(xy) * height + abs(xx) * width, volumes[0].shape[2])
        y -= rows.start + (yy * (height - 1) + yx * (width - 1)) / 2
        x -= columns.start + (xy * (height - 1) + xx * (width - 1)) / 2
        matrix = np.array([[xx, xy, x], [yx, yy, y]])  # OpenCV counts (x, y).

        patch = np.zeros((len(volumes), *shape), volumes[0].dtype)
        first = (len(self.slices) - depth) // 2
        planes = [
            (volume[z - corner[0], rows, columns], plane)
            for volume, stack in zip(volumes, patch, strict=True)
            for z, plane in zip(self.slices[first : first + depth], stack, strict=True)
            if 0 <= z - corner[0] < len(volume) and rows.start < rows.stop and columns.start < columns.stop
        ]
        for start in range(0, len(planes), _CHANNELS):
            sources, targets = zip(*planes[start : start + _CHANNELS], strict=True)
            merged = cv2.merge((sources * _CHANNELS)[:_CHANNELS]) if len(sources) > 1 else sources[0]
            turned = cv2.warpAffine(merged, matrix, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
            for target, channel in zip(targets, cv2.split(turned), strict=False):
                target[...] = channel
        return patch


def _reach(middle: float, extent: float, size: int) -> slice:
    return slice(max(int(middle - extent / 2) - 1, 0), min(int(middle + extent / 2) + 2, size))


def upright(centre: Sequence[float], stage: Stage, slice_count: int) -> Placement:
    """The patch just as prediction cuts it."""
    along, *across = patch_box(centre, stage.framing.patch)
    middle = [(part.start + part.stop - 1) / 2 for part in across]
    return Placement(_clipped(range(along.start, along.stop), 0, slice_count - 1), middle, np.eye(2))


def at_random(centre: Sequence[float], stage: Stage, slice_count: int, rng: np.random.Generator) -> Placement:
    settings = stage.augmentation
    turning, scaling, mirroring, reversing, *shifts = rng.random(6).tolist()
    angle = math.radians(settings.rotation_degrees) * (2 * turning - 1)
    scale = settings.scale[0] * (settings.scale[1] / settings.scale[0]) ** scaling
    cos, sin = math.cos(angle) / scale, math.sin(angle) / scale
    mirror, direction = (-1 if settings.flip and draw < 0.5 else 1 for draw in (mirroring, reversing))
    middle = [
        at + (2 * shift - 1) * settings.shift_mm / mm
        for at, shift, mm in zip(centre[1:], shifts, stage.grid.spacing_mm[1:], strict=True)
    ]
    slices = _clipped(_slices(centre[0], stage, rng)[::direction], 0, slice_count - 1)
    return Placement(slices, middle, np.array([[cos, -sin * mirror], [sin, cos * mirror]]))


def _slices(z: float, stage: Stage, rng: np.random.Generator) -> list[int]:
    depth = stage.framing.patch[0]
    offsets = list(range(-(depth // 2), depth - depth // 2))
    if rng.random() < stage.augmentation.cut_stack:
        # As if the scan ended here. Otherwise, where scans are cropped to the tumour, their end gives it away.
        below, above = rng.integers((depth + 1) // 2, size=2).tolist()
        offsets = _clipped(offsets, offsets[below], offsets[-1 - above])
    step = 2 if rng.random() < stage.augmentation.skip_slices else 1
    middle = patch_box([z], [depth])[0].start + depth // 2
    if stage.augmentation.shift_mm:
        # Patches that label several slices lie several apart, and each slice should take every place in them.
        reach = stage.output_shape[0] // 2
        middle += int(rng.integers(-reach, reach + 1))
    return [middle + step * offset for offset in offsets]


def _clipped(numbers: Sequence[int], low: int, high: int) -> list[int]:
    return [min(max(number, low), high) for number in numbers]
