"""Where a stage's patches lie. Training and prediction both ask here."""

import itertools
import math
from collections.abc import Iterator, Sequence

import cc3d
import numpy as np
from msgspec.structs import replace

from ms_kidney.boxes import Box, bounding_box, overlap
from ms_kidney.patches.lattice import Lattice, Volume
from ms_kidney.pieces import numbered_pieces
from ms_kidney.recipes.schema import Stage

Centre = tuple[float, ...]

_TISSUE_HU = -300
_BODY_SAMPLING_MM = 8
_KIDNEY_SAMPLING_MM = 3
_ROOM = 1.3  # A centroid lies off the middle, and an earlier stage may have missed a large tumour's rim.
_MARGIN = 3  # Voxels that a centred patch must have to spare around what it covers.


def patch_box(centre: Sequence[float], shape: Sequence[int]) -> Box:
    """The voxels of a patch. The box may reach beyond the lattice."""
    corners = [math.floor(middle - (size - 1) / 2 + 0.5) for middle, size in zip(centre, shape, strict=True)]
    return tuple(slice(corner, corner + size) for corner, size in zip(corners, shape, strict=True))


def working_lattice(scan: Lattice, stage: Stage, kidneys: Volume | None) -> Lattice:
    """The stage's grid over a scan; coarser in plane, if the framing allows, where one of `kidneys` needs the room."""
    if kidneys is None or stage.framing.zoom_out == 1:
        return scan.working(stage.grid)
    coarse = _sampled(kidneys, _KIDNEY_SAMPLING_MM)
    boxes = _plane_boxes(numbered_pieces(coarse.values > 0.5)[0])[1:]
    widths_mm = (boxes[..., 1] - boxes[..., 0] + 1) * coarse.lattice.spacing_mm[1:]
    along, *across = stage.grid.spacing_mm
    zoom = min((_ROOM * widths_mm / across / stage.output_shape[1:]).max(initial=1), stage.framing.zoom_out)
    return scan.working(replace(stage.grid, spacing_mm=(along, *(float(mm * zoom) for mm in across))))


def frame_body(image: Volume, lattice: Lattice, stage: Stage) -> list[Centre]:
    """Tiles over the patient, or over what lies within the framing's reach of the patient's axis."""
    coarse = _sampled(image, _BODY_SAMPLING_MM)
    tissue = coarse.values > _TISSUE_HU
    box = bounding_box(tissue)
    if box is None:
        return []
    extents = []
    for axis, part in enumerate(box):
        low, high = coarse.lattice.position_of(axis, np.array([part.start - 1, part.stop]))
        if axis and stage.framing.reach_mm:
            middle = coarse.lattice.position_of(axis, _centre_of_gravity(tissue.sum(axis=0))[axis - 1])
            low, high = max(low, middle - stage.framing.reach_mm), min(high, middle + stage.framing.reach_mm)
        first, last = lattice.index_of(axis, np.array([low, high])).round().clip(0, lattice.shape[axis] - 1)
        extents.append(slice(int(first), int(last) + 1))
    return _raster(tuple(extents), stage)


def frame_kidneys(kidneys: Volume, lattice: Lattice, stage: Stage) -> list[Centre]:
    """Patches that cover `kidneys`, a boolean volume on a part of `lattice`."""
    box = bounding_box(kidneys.values)
    if box is None:
        return []
    mask = np.ascontiguousarray(kidneys.values[box])
    corner = [part.start for part in lattice.box_within(kidneys.lattice[box])]
    if stage.framing.type == "raster":
        centres = _raster(tuple(slice(0, size) for size in mask.shape), stage)
        centres = [c for c in centres if mask[overlap(patch_box(c, stage.output_shape), mask.shape)[0]].any()]
    else:
        centres = list(_centred(mask, stage, slice(-corner[0], lattice.shape[0] - corner[0])))
    return [tuple(float(at + by) for at, by in zip(centre, corner, strict=True)) for centre in centres]


def _sampled(volume: Volume, step_mm: float) -> Volume:
    return volume[tuple(slice(None, None, max(1, int(step_mm / mm))) for mm in volume.lattice.spacing_mm)]


def _plane_boxes(pieces: np.ndarray) -> np.ndarray:
    """The first and last index of each numbered piece, along y and along x."""
    boxes = cc3d.statistics(pieces, no_slice_conversion=True)["bounding_boxes"]
    return boxes.reshape(-1, 3, 2)[:, 1:].astype(int)


def _raster(box: Box, stage: Stage) -> list[Centre]:
    steps = [max(1, size * (1 - stage.framing.overlap)) for size in stage.output_shape]
    return list(itertools.product(*map(_tiles, box, stage.output_shape, steps)))


def _tiles(part: slice, size: int, step: float) -> list[float]:
    """The centres of the fewest evenly spaced tiles that cover `part`."""
    spare = part.stop - part.start - size
    if spare <= 0:
        return [(part.start + part.stop - 1) / 2]
    return (part.start + (size - 1) / 2 + np.linspace(0, spare, math.ceil(spare / step) + 1)).tolist()


def _centred(mask: np.ndarray, stage: Stage, scan_slices: slice) -> Iterator[Centre]:
    """For each position along the axis, a patch on each kidney that is in the patch's slices."""
    depth, *sides = stage.output_shape
    whole_kidneys = _box_centres(mask) if stage.framing.type == "box" else None
    reach = stage.framing.patch[0]
    for z in filter(lambda z: -reach < z < len(mask) + reach, _tiles(scan_slices, depth, 1)):
        slices = overlap(patch_box([z], stage.framing.patch[:1]), mask.shape[:1])[0]
        thickness = mask[slices].sum(axis=0, dtype=np.uint16)
        if not thickness.any():
            continue
        pieces, count = numbered_pieces(thickness > 0)
        uncovered = thickness > 0
        for number in 1 + np.argsort(-np.bincount(pieces.ravel(), minlength=count + 1)[1:], kind="stable"):
            piece = pieces == number
            if not (piece & uncovered).any():
                continue
            if whole_kidneys:
                kidney_of, box_centres = whole_kidneys
                row, column = np.unravel_index(piece.argmax(), piece.shape)
                middle = box_centres[kidney_of[slices][:, row, column].max()]
            else:
                middle = _centre_of_gravity(thickness * piece)
            for centre in _covering(piece, middle, sides, uncovered):
                yield z, *centre


def _centre_of_gravity(weights: np.ndarray) -> np.ndarray:
    profiles = weights.sum(axis=1), weights.sum(axis=0)
    return np.array([profile @ np.arange(len(profile)) / profile.sum() for profile in profiles])


def _box_centres(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's kidney, and the centre in plane of each whole kidney's bounding box."""
    kidney_of, _ = numbered_pieces(mask)
    return kidney_of, _plane_boxes(kidney_of).mean(axis=2)


def _covering(piece: np.ndarray, middle: np.ndarray, sides: list[int], uncovered: np.ndarray) -> Iterator[Centre]:
    """The patch on `middle`, then tiles for what it leaves out of `piece`. Clears what they cover in `uncovered`."""
    inner = [max(side - 2 * _MARGIN, 1) for side in sides]
    yield tuple(middle)
    uncovered[overlap(patch_box(middle.tolist(), inner), piece.shape)[0]] = False
    rest = bounding_box(piece & uncovered)
    if rest is None:
        return
    options = [
        # One tile stays as near the middle as it can, so that it sees as much of the kidney as it can.
        [min(max(at, part.stop - (side + 1) / 2), part.start + (side - 1) / 2)]
        if part.stop - part.start <= side
        else _tiles(part, side, side)
        for part, side, at in zip(rest, inner, middle, strict=True)
    ]
    for centre in itertools.product(*options):
        covered = overlap(patch_box(centre, inner), piece.shape)[0]
        if (piece[covered] & uncovered[covered]).any():
            uncovered[covered] = False
            yield centre
