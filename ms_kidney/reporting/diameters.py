"""The longest diameters of a lesion, between voxel centres."""

import numpy as np

from ms_kidney.memory import indices_of

_ANGLES = np.linspace(0, np.pi, 24, endpoint=False)
_HALF_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
# A Fibonacci spiral spreads directions evenly.
_HEIGHTS, _TURNS = (np.arange(64) + 0.5) / 64, np.arange(64) * np.pi * (3 - np.sqrt(5))
_HALF_SPHERE = np.column_stack(
    [_HEIGHTS, np.sqrt(1 - _HEIGHTS**2) * np.cos(_TURNS), np.sqrt(1 - _HEIGHTS**2) * np.sin(_TURNS)]
)


def longest_chords(inside: np.ndarray, to_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends, as (z, y, x) indices, of the longest chord within one slice and of the longest in space.

    `to_mm` is the 3 x 3 matrix from indices to millimetres.
    """
    # A chord ends at a corner of the convex hull, and no corner has neighbours on both sides along any axis.
    rim = indices_of(_without_flanked(inside))
    rim = rim[np.lexsort(rim.T[::-1].astype(np.int16))]
    axial = _longest_in_a_slice(rim, to_mm)

    below, above = (rim + np.array([step, 0, 0]) for step in (-1, 1))
    flanked = inside[tuple(below.clip(0).T)] & inside[tuple(np.minimum(above, np.array(inside.shape) - 1).T)]
    corners = rim[~flanked | (rim[:, 0] == 0) | (rim[:, 0] == len(inside) - 1)]
    spatial = corners[_farthest_pair(_times(to_mm, corners), _HALF_SPHERE)]
    return axial, max(spatial, axial, key=lambda ends: length_mm(ends, to_mm))


def length_mm(ends: np.ndarray, to_mm: np.ndarray) -> float:
    return float(np.linalg.norm(to_mm @ (ends[1] - ends[0])))


def _without_flanked(inside: np.ndarray) -> np.ndarray:
    flanked = np.zeros_like(inside)
    np.logical_and(inside[:, 2:], inside[:, :-2], out=flanked[:, 1:-1])
    flanked[:, :, 1:-1] |= inside[:, :, 2:] & inside[:, :, :-2]
    return np.greater(inside, flanked, out=flanked)


def _longest_in_a_slice(rim: np.ndarray, to_mm: np.ndarray) -> np.ndarray:
    # QR gives true millimetres within the slice, even where its axes are not at right angles.
    points = _times(np.linalg.qr(to_mm[:, 1:])[1], rim[:, 1:])
    starts = np.flatnonzero(np.diff(rim[:, 0], prepend=-1))
    along = _times(_HALF_CIRCLE, points.T)
    widths = np.maximum.reduceat(along, starts, axis=1) - np.minimum.reduceat(along, starts, axis=1)
    widest = int(widths.max(axis=0).argmax())
    span = slice(starts[widest], np.append(starts, len(rim))[widest + 1])
    return rim[span][_farthest_pair(points[:, span], _HALF_CIRCLE)]


def _farthest_pair(points: np.ndarray, directions: np.ndarray) -> list[int]:
    """Two columns of `points`. Trying the extremes along each direction avoids comparing every pair."""
    along = _times(directions, points.T)
    extremes = np.union1d(along.argmin(axis=1), along.argmax(axis=1))
    gaps = ((points[:, extremes, None] - points[:, None, extremes]) ** 2).sum(axis=0)
    first = second = int(extremes[gaps.max(axis=1).argmax()])
    for _ in range(3):
        first, second = second, int(((points - points[:, [second]]) ** 2).sum(axis=0).argmax())
    return [first, second]


def _times(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`matrix @ rows.T` without BLAS, whose threads take longer to wake than this takes."""
    return np.einsum("ij,jk->ik", matrix.astype(np.float32), np.ascontiguousarray(rows.T, np.float32))
