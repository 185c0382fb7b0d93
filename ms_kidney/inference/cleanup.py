"""Removing what a stage found but should not have. Nothing here assumes two kidneys or one lesion, unless told to."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ms_kidney.boxes import bounding_box, grown
from ms_kidney.patches.lattice import Volume
from ms_kidney.patches.resampling import resample_onto
from ms_kidney.pieces import numbered_pieces
from ms_kidney.recipes.schema import Cleanup, Pieces

_LESIONS = ("mass", "tumor")


def clean(maps: Mapping[str, Volume], earlier: Mapping[str, Volume], settings: Cleanup) -> None:
    """Changes one stage's probabilities in place, in the light of what `earlier` stages found."""
    lesions = [maps[region] for region in _LESIONS if region in maps]
    # Bridging makes doubtful pieces look sure, so it comes into play only once they have been judged without it.
    bridged = [_bridged(lesion, settings) for lesion in lesions]
    for lesion in lesions:
        _smooth_along_axis(lesion, settings.lesion_smoothing)
    if kidney := maps.get("kidney"):
        for lesion in lesions:
            np.maximum(kidney.values, lesion.values, out=kidney.values)
        if liver := earlier.get("liver"):
            kidney.values[resample_onto(liver, kidney.lattice) > 0.5] = 0
        # A patch sees other organs from angles that it was not trained on, so it may extend a kidney but not add one.
        located = resample_onto(earlier["kidney"], kidney.lattice) > 0.5 if "kidney" in earlier else None
        stray = _stray(kidney, settings.kidneys, located)
        for volume in (kidney, *lesions):
            volume.values[stray] = 0
    for lesion, fuller in zip(lesions, bridged, strict=True):
        lesion.values[_stray(lesion, settings.lesions)] = 0
        if fuller:
            box = lesion.lattice.box_within(fuller.lattice)
            fuller.values[_stray(fuller, Pieces(), anchors=lesion.values[box] > 0.5)] = 0
            for volume in filter(None, (lesion, kidney)):
                np.maximum(volume.values[box], fuller.values, out=volume.values[box])


def _bridged(lesion: Volume, settings: Cleanup) -> Volume | None:
    """The box around the lesions, in which a few slices that missed one are filled in from those on both sides."""
    gap = settings.lesion_gap_slices
    box = bounding_box(lesion.values > 0.5) if gap else None
    if box is None:
        return None
    near = lesion[grown(box, (2, 1, 1), lesion.values.shape)]
    padded = np.pad(near.values, ((gap, gap), (0, 0), (0, 0)))
    spread = sliding_window_view(padded, gap + 1, axis=0).max(axis=-1)
    closed = Volume(sliding_window_view(spread, gap + 1, axis=0).min(axis=-1), near.lattice)
    _smooth_along_axis(closed, settings.lesion_smoothing)
    return closed


def _smooth_along_axis(volume: Volume, share: float) -> None:
    if share:
        flow = np.diff(volume.values, axis=0) * share
        volume.values[:-1] += flow
        volume.values[1:] -= flow


def _stray(volume: Volume, settings: Pieces, anchors: np.ndarray | None = None) -> np.ndarray:
    """The voxels of the connected pieces that are too small, too doubtful, or on none of the `anchors`."""
    found = volume.values > 0.5
    # Voxels that share only a corner come apart on a finer grid, so each must stand on its own.
    pieces, count = numbered_pieces(found, by_faces=True)
    numbers, probabilities = pieces[found], volume.values[found]
    sizes = np.bincount(numbers, minlength=count + 1)
    confidences = np.bincount(numbers, probabilities, count + 1) / np.maximum(sizes, 1)
    volumes_ml = sizes * volume.lattice.voxel_ml
    kept = volumes_ml >= settings.min_ml
    if anchors is not None:
        kept &= np.bincount(numbers, anchors[found], count + 1) > 0
    peaks_enough = np.bincount(numbers[probabilities >= settings.min_peak], minlength=count + 1) > 0
    is_sure = peaks_enough & (confidences >= settings.min_confidence)
    kept &= is_sure | (volumes_ml >= (np.inf if settings.trusted_ml is None else settings.trusted_ml))
    kept[np.argsort(-sizes * kept, kind="stable")[settings.keep_largest or len(sizes) :]] = False
    found[found] = ~kept[numbers]
    return found
