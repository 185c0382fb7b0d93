"""Turning stored values into HU or labels, a piece at a time, so that a float volume is never whole in memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ms_kidney.errors import KidneyError

AIR_HU = -1024
_MAX_HU = np.iinfo(np.int16).max
MAX_VOXELS = 2**31  # 2,048 slices of 1,024 x 1,024, or 4 GiB of HU.
PIECE_VOXELS = 2**17  # Small enough to stay in the processor's cache from one pass to the next.
LABEL_TOLERANCE = 0.02  # Covers labels that were squeezed into 8 bits with a scale factor.


@dataclass(frozen=True)
class VoxelKind:
    """HU or labels. `store(values, out)` converts values into `out`, and may overwrite them as it does."""

    dtype: type
    store: Callable[[np.ndarray, np.ndarray], None]

    def allocate(self, shape: Sequence[int]) -> np.ndarray:
        require_volume(shape)
        return np.empty(shape, self.dtype)

    def convert(self, values: np.ndarray) -> np.ndarray:
        """A converted copy of a volume that is already in memory."""
        voxels = self.allocate(values.shape)
        for plane, out in zip(values, voxels, strict=True):
            self.store(plane.copy(), out)
        return voxels


def require_volume(shape: Sequence[int]) -> None:
    """Refuses a shape, slowest axis first, that is not one volume of a size that can be read."""
    size = " x ".join(map(str, reversed(shape)))
    if any(n > 1 for n in shape[:-3]):
        raise KidneyError(f"it is a time series or has channels ({size}). Save one 3D volume and give that.")
    if len(shape) < 3 or min(shape[-3:]) < 2:
        raise KidneyError(f"it is a 2D picture ({size}), not a volume. Give the whole scan.")
    if math.prod(shape) > MAX_VOXELS:
        raise KidneyError(f"its header claims {size} voxels, over the limit of {MAX_VOXELS:,}. Crop or resample it.")


def rescaled(values: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    if slope == 1 and intercept == 0:
        return values
    result = values.astype(np.result_type(values.dtype, np.float32))
    result *= slope
    result += intercept
    return result


def _store_hu(values: np.ndarray, out: np.ndarray) -> None:
    if values.dtype == np.int16:
        # With both bounds in the array's own type, clip is vectorised; maximum with a scalar is not.
        np.clip(values, np.int16(AIR_HU), np.int16(_MAX_HU), out=out)
        return
    values = values.astype(np.result_type(values.dtype, np.float32), copy=False)
    np.fmax(values, AIR_HU, out=values)  # Unlike maximum, fmax replaces NaN.
    np.minimum(values, _MAX_HU, out=values)
    out[...] = np.rint(values, out=values)


def _store_labels(values: np.ndarray, out: np.ndarray) -> None:
    if values.dtype != np.uint8:
        whole = np.clip(np.rint(values) if values.dtype.kind == "f" else values.astype(np.int64), 0, 255)
        good = np.abs(values - whole) <= LABEL_TOLERANCE
        if not good.all():
            raise KidneyError(
                f"it holds {values[~good][0]:g}, but labels are whole numbers from 0 to 255. "
                "Give a mask, not a scan or probabilities, and resample masks by nearest neighbour."
            )
        values = whole
    out[...] = values


HU = VoxelKind(np.int16, _store_hu)
LABELS = VoxelKind(np.uint8, _store_labels)
