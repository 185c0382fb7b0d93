"""Bits of liver, spleen or bowel that were taken for kidney. A real lesion sits broadly on its kidney; these do not."""

from collections.abc import Iterator

import numpy as np

from ms_kidney.boxes import Box, grown
from ms_kidney.inference.widening import widened
from ms_kidney.patches.lattice import Volume
from ms_kidney.pieces import numbered_pieces
from ms_kidney.recipes.schema import Offshoots


def offshoots(kidney: Volume, settings: Offshoots) -> np.ndarray:
    """The voxels of small pieces that lie beside a large one, and are joined to it by a thin neck at most."""
    lattice, found = kidney.lattice, kidney.values > 0.5
    rind_mm = np.array([0, 0.5, 0.5]) * settings.neck_mm
    is_core = ~widened(~found, lattice, rind_mm)
    cores, count = numbered_pieces(is_core, by_faces=True)
    numbers = cores[is_core]
    is_large = np.bincount(numbers, minlength=count + 1) * lattice.voxel_ml > settings.max_ml
    is_loose = ~is_large
    # What the scan's end cuts through may join its kidney beyond it.
    is_loose[cores[[0, -1]]] = False
    near, around = (
        [round(reach_mm / mm) for mm in lattice.spacing_mm] for reach_mm in (settings.within_mm, 2 * settings.neck_mm)
    )
    stray, loose = np.zeros_like(found), is_loose[numbers]
    for number, tight in _boxes(numbers[loose], np.flatnonzero(is_core)[loose], found.shape):
        if is_large[cores[grown(tight, near, found.shape)]].any():
            box = grown(tight, around, found.shape)
            own, large = cores[box] == number, is_large[cores[box]]
            stray[box] |= found[box] & widened(own, lattice, 2 * rind_mm) & ~widened(large, lattice, rind_mm)
    return stray


def _boxes(numbers: np.ndarray, places: np.ndarray, shape: tuple[int, ...]) -> Iterator[tuple[int, Box]]:
    """Each piece's box, from its voxels' flat indices. For a few voxels, this is far quicker than cc3d's statistics."""
    order = np.argsort(numbers)
    present, starts = np.unique(numbers[order], return_index=True)
    for number, own in zip(present, np.split(places[order], starts)[1:], strict=True):
        yield number, tuple(slice(side.min(), side.max() + 1) for side in np.unravel_index(own, shape))
