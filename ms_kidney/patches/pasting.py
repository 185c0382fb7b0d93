"""Pasting one patient's tumour onto another's healthy kidney, as it is or made into a cyst."""

import cv2
import numpy as np

from ms_kidney.boxes import overlap
from ms_kidney.patches.framing import patch_box
from ms_kidney.patches.window import FULL

CYST_HU = (-5, 28)
SOLID_HU = (42, 80)
_NOISE_HU = 25


def made_even(hu: np.ndarray, level_hu: float) -> np.ndarray:
    """Tissue of one density, which keeps the grain of the scan."""
    smooth = np.stack([cv2.blur(plane, (3, 3)) for plane in hu])
    return level_hu + (hu - smooth).clip(-_NOISE_HU, _NOISE_HU)


def made_solid(hu: np.ndarray, share: np.ndarray) -> np.ndarray:
    """A few tumours are as thin as water. Pasted often, they would teach that cysts are tumours."""
    mean = np.vdot(hu, share) / max(share.sum(), 1)
    return hu + max(SOLID_HU[0] - mean, 0)


def paste(patch: np.ndarray, regions: list[np.ndarray], lesion: np.ndarray, share: np.ndarray, at: np.ndarray) -> None:
    """Blends `lesion` into the patch by `share`, centred on (y, x) `at`, and adds it to `regions`. All are bytes."""
    inside, own = overlap(patch_box(at.tolist(), share.shape[1:]), patch.shape[1:])
    share, under = share[(..., *own)], patch[(..., *inside)]
    under[...] = np.rint(under + np.subtract(lesion[(..., *own)], under, dtype=np.float32) * share / FULL)
    for region in regions:
        context = (len(patch) - len(region)) // 2
        labelled = region[(..., *inside)]
        np.maximum(labelled, share[context : len(patch) - context], out=labelled)
