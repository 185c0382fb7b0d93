"""Removing what a stage found but should not have. Nothing here assumes two kidneys or one lesion, unless told to."""

from collections.abc import Mapping

import numpy as np

from ms_kidney.inference.neighbours import bridged, even_out, smooth
from ms_kidney.inference.offshoots import offshoots
from ms_kidney.patches.lattice import Volume
from ms_kidney.patches.resampling import resample_onto
from ms_kidney.pieces import numbered_pieces
from ms_kidney.recipes.schema import Cleanup, Pieces

_LESIONS = ("mass", "tumor")


def clean(maps: Mapping[str, Volume], earlier: Mapping[str, Volume], settings: Cleanup) -> None:
    """Changes one stage's probabilities in place, in the light of what `earlier` stages found."""
    kidney, lesions = maps.get("kidney"), [maps[region] for region in _LESIONS if region in maps]
    # Bridging makes doubtful pieces look sure, so it comes into play only once they have been judged without it.
    fillings = [bridged(lesion, settings.lesion_gap_slices) for lesion in lesions]
    for volume in filter(None, (*lesions, *fillings)):
        smooth(volume, settings.lesion_smoothing)
    if kidney:
        _clean_kidneys(kidney, lesions, earlier, settings)
    for lesion, filling in zip(lesions, fillings, strict=True):
        lesion.values[_stray(lesion, settings.lesions)] = 0
        if filling:
            _fill_in(lesion, filling, kidney)


def drop_crumbs(region: str, inside: Volume, settings: Cleanup) -> None:
    """On the scan's own grid, a lesion's thin parts can come off. Each would count as a lesion."""
    if region in _LESIONS and settings.lesions.min_ml:
        pieces, count = numbered_pieces(inside.values)
        if count > 1:
            numbers = pieces[inside.values]
            is_large = np.bincount(numbers) * inside.lattice.voxel_ml >= settings.lesions.min_ml
            inside.values[inside.values] = is_large[numbers]


def _clean_kidneys(kidney: Volume, lesions: list[Volume], earlier: Mapping[str, Volume], settings: Cleanup) -> None:
    if settings.kidney_step_mm is not None:
        even_out(kidney, settings.kidney_step_mm)
    for lesion in lesions:
        np.maximum(kidney.values, lesion.values, out=kidney.values)
    if liver := earlier.get("liver"):
        kidney.values[resample_onto(liver, kidney.lattice) > 0.5] = 0
    # A patch sees other organs from angles that it was not trained on, so it may extend a kidney but not add one.
    located = resample_onto(earlier["kidney"], kidney.lattice) > 0.5 if "kidney" in earlier else None
    if settings.offshoots:
        _erase(offshoots(kidney, settings.offshoots), kidney, *lesions)
    _erase(_stray(kidney, settings.kidneys, located), kidney, *lesions)


def _erase(voxels: np.ndarray, *volumes: Volume) -> None:
    for volume in volumes:
        volume.values[voxels] = 0


def _fill_in(lesion: Volume, filling: Volume, kidney: Volume | None) -> None:
    """Adds those pieces of `filling` that hold some of `lesion`."""
    box = lesion.lattice.box_within(filling.lattice)
    filling.values[_stray(filling, Pieces(), anchors=lesion.values[box] > 0.5)] = 0
    for volume in filter(None, (lesion, kidney)):
        np.maximum(volume.values[box], filling.values, out=volume.values[box])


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
    is_trusted = volumes_ml >= (np.inf if settings.trusted_ml is None else settings.trusted_ml)
    if settings.min_lone_confidence:
        is_sure &= (confidences >= settings.min_lone_confidence) | _has_company(found, numbers, kept & is_trusted)
    kept &= is_sure | is_trusted
    kept[np.argsort(-sizes * kept, kind="stable")[settings.keep_largest or len(sizes) :]] = False
    found[found] = ~kept[numbers]
    return found


def _has_company(found: np.ndarray, numbers: np.ndarray, is_trusted: np.ndarray) -> np.ndarray:
    """Which pieces share a slice with a trusted one or, if there is none, run on past the scan's end."""
    slices = np.repeat(np.arange(len(found)), [np.count_nonzero(plane) for plane in found])
    is_likely = np.zeros(len(found), bool)
    is_likely[slices[is_trusted[numbers]] if is_trusted.any() else [0, -1]] = True
    return np.bincount(numbers[is_likely[slices]], minlength=len(is_trusted)) > 0
