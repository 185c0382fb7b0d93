"""How a view lies in memory. Scans are transposed and reversed views, and NumPy is fast only in memory order."""

import numpy as np


def memory_order(array: np.ndarray) -> list[int]:
    """The axes, slowest first."""
    return sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))


def reversed_axes(array: np.ndarray) -> list[int]:
    return [axis for axis, stride in enumerate(array.strides) if stride < 0]


def indices_of(region: np.ndarray) -> np.ndarray:
    """Like `np.argwhere` in no set order, and several times faster on a transposed array."""
    order = memory_order(region)
    stored = region.transpose(order)
    found = np.unravel_index(np.flatnonzero(stored), stored.shape)
    return np.stack([found[axis] for axis in np.argsort(order)], axis=1)
