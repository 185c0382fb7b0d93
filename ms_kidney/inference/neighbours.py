"""Correcting each slice's probabilities by the slices next to it, since a slice network errs in one at a time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ms_kidney.boxes import bounding_box, grown
from ms_kidney.inference.widening import widened
from ms_kidney.patches.lattice import Volume


def smooth(volume: Volume, share: float) -> None:
    if share:
        flow = np.diff(volume.values, axis=0) * share
        volume.values[:-1] += flow
        volume.values[1:] -= flow


def bridged(volume: Volume, gap: int) -> Volume | None:
    """The box around what was found, in which up to `gap` slices that missed it are filled in from both sides."""
    box = bounding_box(volume.values > 0.5) if gap else None
    if box is None:
        return None
    near = volume[grown(box, (2, 1, 1), volume.values.shape)]
    padded = np.pad(near.values, ((gap, gap), (0, 0), (0, 0)))
    spread = sliding_window_view(padded, gap + 1, axis=0).max(axis=-1)
    return Volume(sliding_window_view(spread, gap + 1, axis=0).min(axis=-1), near.lattice)


def even_out(volume: Volume, step_mm: float) -> None:
    """Where a slice's outline lies more than `step_mm` outside or inside both its neighbours', theirs counts."""
    values = volume.values
    found = values > 0.5
    below, own, above = found[:-2], found[1:-1], found[2:]
    reach = (0, step_mm, step_mm)
    spurs = own & ~widened(below | above, volume.lattice, reach)
    notches = ~own & ~widened(~(below & above), volume.lattice, reach)
    lone = np.unravel_index(np.flatnonzero(spurs | notches), own.shape)
    values[1:-1][lone] = (values[:-2][lone] + values[2:][lone]) / 2
