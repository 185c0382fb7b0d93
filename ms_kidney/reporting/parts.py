"""The connected parts of a mask, each in its own box."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cc3d
import numpy as np

from ms_kidney.boxes import Box, bounding_box, shifted
from ms_kidney.memory import indices_of, memory_order
from ms_kidney.pieces import numbered_pieces

# Enough for a centre to a fraction of a millimetre.
SAMPLE_SIZE = 20_000


@dataclass(frozen=True)
class Part:
    """`inside` marks the part's voxels within `box`, which is tight and indexes the whole scan."""

    box: Box
    inside: np.ndarray

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.inside))

    @property
    def corner(self) -> np.ndarray:
        return np.array([side.start for side in self.box])

    @cached_property
    def sample(self) -> np.ndarray:
        """Indices (n, 3) into the scan: all of a small part, and a regular lattice of a large one."""
        step = int((self.count / SAMPLE_SIZE) ** (1 / 3)) + 1
        lattice = indices_of(self.inside[::step, ::step, ::step]) * step
        return (lattice if len(lattice) else indices_of(self.inside)) + self.corner


def connected_parts(region: np.ndarray, corner: np.ndarray) -> list[Part]:
    """The 26-connected parts, largest first, of a boolean crop that starts at `corner` of the scan."""
    box = bounding_box(region)
    if box is None:
        return []
    tight = Part(shifted(box, corner.tolist()), region[box])
    return sorted(_split(tight), key=lambda part: (-part.count, *part.corner))


def _split(whole: Part) -> Iterator[Part]:
    # Most of the box around two kidneys is the spine between them: cut it out before labelling.
    occupied = whole.inside.view(np.uint8).max(axis=0).max(axis=0)
    gaps = np.flatnonzero(occupied == 0)
    if gaps.size:
        for start, stop in np.flatnonzero(np.diff(np.r_[0, occupied, 0])).reshape(-1, 2):
            yield from connected_parts(whole.inside[:, :, start:stop], whole.corner + np.array([0, 0, start]))
        return

    order = memory_order(whole.inside)
    stored, count = numbered_pieces(np.ascontiguousarray(whole.inside.transpose(order)))
    if count == 1:
        yield whole
        return
    numbers = stored.transpose(np.argsort(order))
    for number, stored_box in enumerate(cc3d.statistics(stored)["bounding_boxes"][1:], 1):
        box = tuple(stored_box[axis] for axis in np.argsort(order))
        yield Part(shifted(box, whole.corner.tolist()), numbers[box] == number)
