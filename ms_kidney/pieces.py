"""Numbering the connected pieces of a mask."""

import cc3d
import numpy as np


def numbered_pieces(mask: np.ndarray, by_faces: bool = False) -> tuple[np.ndarray, int]:
    """Each voxel's piece of a boolean mask, from 1, and how many there are. Corners connect, unless `by_faces`."""
    # Given booleans, cc3d leaves too little room for the pieces of a mask that is one voxel thin, and fails.
    return cc3d.connected_components(mask.view(np.uint8), connectivity=6 if by_faces else 26, return_N=True)
