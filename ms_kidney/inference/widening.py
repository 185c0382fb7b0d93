"""Dilating a mask by a box. SciPy's filters take longer to import than a scan takes to clean."""

from collections.abc import Sequence

import numpy as np

from ms_kidney.patches.lattice import Lattice


def widened(mask: np.ndarray, lattice: Lattice, reach_mm: Sequence[float]) -> np.ndarray:
    wide = mask.copy()
    for axis, (reach, spacing) in enumerate(zip(reach_mm, lattice.spacing_mm, strict=True)):
        if steps := min(round(reach / spacing), mask.shape[axis]):
            lines, before = np.moveaxis(wide, axis, 0), np.moveaxis(wide.copy(), axis, 0)
            for step in range(1, steps + 1):
                lines[step:] |= before[:-step]
                lines[:-step] |= before[step:]
    return wide
