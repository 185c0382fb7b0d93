"""Counting tumours one by one, and sizing them against their kidney."""

import numpy as np

from ms_kidney.boxes import bounding_box
from ms_kidney.pieces import numbered_pieces

# A ball 4.6 mm across. KiTS19's labels hold stray voxels of 0.003 ml, and its smallest tumour is 0.8 ml.
MIN_LESION_ML = 0.05
MIN_COVERED_FRACTION = 0.1


def count_lesions(truth: np.ndarray, prediction: np.ndarray, voxel_ml: float) -> tuple[int, int, int]:
    """From two boolean tumour masks: the labelled lesions, those of them found, and the false positives.

    A lesion is found if a tenth of it is predicted. A false positive is a predicted lesion that overlaps no label.
    """
    sizes, covered = _pieces(truth, prediction)
    lesions = sizes * voxel_ml >= MIN_LESION_ML
    found = lesions & (covered / sizes >= MIN_COVERED_FRACTION)
    sizes, covered = _pieces(prediction, truth)
    false = (sizes * voxel_ml >= MIN_LESION_ML) & (covered == 0)
    return int(lesions.sum()), int(found.sum()), int(false.sum())


def tumor_shares(kidney: np.ndarray, tumor: np.ndarray) -> list[tuple[int, float]]:
    """For each connected kidney that has tumour: the tumour's voxels, and their share of that kidney with them."""
    if not tumor.any():
        return []
    sizes, covered = _pieces(kidney, tumor)
    return [(int(part), float(part / whole)) for part, whole in zip(covered, sizes, strict=True) if part]


def _pieces(mask: np.ndarray, cover: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The voxels in each 26-connected piece of `mask`, and how many of them are in `cover`."""
    box = bounding_box(mask)
    if box is None:
        return np.zeros(0, int), np.zeros(0, int)
    mask = np.ascontiguousarray(mask[box])
    pieces, count = numbered_pieces(mask)
    if count == 1:
        return np.array([np.count_nonzero(mask)]), np.array([np.count_nonzero(mask & cover[box])])
    return np.bincount(pieces[mask])[1:], np.bincount(pieces[cover[box]], minlength=count + 1)[1:]
