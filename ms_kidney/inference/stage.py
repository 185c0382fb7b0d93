"""One stage's probabilities over a scan, from its patches."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from ms_kidney.boxes import enclosing, overlap, overlap_with
from ms_kidney.inference.averaging import known_flips
from ms_kidney.inference.canvas import Canvas
from ms_kidney.inference.engines import Engine
from ms_kidney.patches.framing import Centre, patch_box
from ms_kidney.patches.lattice import Lattice, Volume
from ms_kidney.patches.resampling import resample, thinned
from ms_kidney.patches.window import AIR_HU, windowed
from ms_kidney.recipes.schema import Stage

_SLICES_AT_A_TIME = 32
_MOST_ROUNDS = 12


def predict_stage(
    image: Volume, lattice: Lattice, stage: Stage, engine: Engine, centres: list[Centre]
) -> dict[str, Volume]:
    """Each region's probability, on a box of `lattice` around all that was found; nothing, if nothing was."""
    canvas = Canvas(lattice, stage)
    flips = known_flips(stage) if stage.framing.alternate_flips else [()]
    for _ in range(_MOST_ROUNDS):
        centres.sort()
        views = [flips[int(centre[0]) % len(flips)] for centre in centres]
        results = engine(map(np.flip, cut_patches(image, lattice, stage, centres), views))
        for centre, probabilities, axes in zip(centres, results, views, strict=True):
            canvas.add(centre, np.flip(probabilities, axes))
        centres = canvas.continuations()
        if not centres:
            break
    return canvas.probabilities()


def cut_patches(image: Volume, lattice: Lattice, stage: Stage, centres: Sequence[Centre]) -> Iterator[np.ndarray]:
    """Resamples only what the patches see, a run of slices at a time. Past the scan's ends, its last slices repeat."""
    image = thinned(image, lattice)
    air = windowed(np.full(1, AIR_HU, np.float32), stage.grid)[0]
    for _, run in itertools.groupby(centres, lambda centre: (centre[0] - centres[0][0]) // _SLICES_AT_A_TIME):
        boxes = [patch_box(centre, stage.framing.patch) for centre in run]
        seen = overlap(enclosing(boxes), lattice.shape)[0]
        values = np.ascontiguousarray(windowed(resample(image, lattice[seen]), stage.grid))
        for box in boxes:
            inside, own = overlap_with(box, seen)
            slices = (np.arange(box[0].start, box[0].stop) - seen[0].start).clip(0, len(values) - 1)
            patch = np.full(stage.framing.patch, air, np.float32)
            patch[:, own[1], own[2]] = values[slices, inside[1], inside[2]]
            yield patch
