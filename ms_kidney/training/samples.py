"""Training samples: which patch comes next, and what the network should say of it."""

from collections.abc import Sequence

import cv2
import numpy as np

from ms_kidney.datasets.cache import CachedCase
from ms_kidney.errors import KidneyError
from ms_kidney.patches.framing import Centre
from ms_kidney.patches.intensity import in_window, varied_intensity
from ms_kidney.patches.pasting import CYST_HU, SOLID_HU, made_even, made_solid, paste
from ms_kidney.patches.placement import Placement, at_random, upright
from ms_kidney.patches.window import FULL, as_bytes, hu_of_bytes
from ms_kidney.recipes.schema import Hybrid, Sampling, Stage

Sample = tuple[np.ndarray, np.ndarray]  # A patch and its targets, as bytes from 0 to FULL.

_LARGE_TUMOR_ML = 60  # A smaller one can be pasted. A larger one shows by its shape, even without contrast.
_DONOR_SIDE_MM = 80
_EVEN_TUMORS = 0.15  # So that a pasted cyst is known by its density, and not by having been made even.
_LEAST_ENHANCED_HU = 70  # Below this a kidney has had no contrast, and a small tumour would not show in it.
_SOFT_TISSUE_HU = 45
_TRIES_FOR_TISSUE = 40
_CROSS_MM = np.array([[0, 0, 0], [0, -10, 0], [0, 10, 0], [0, 0, -10], [0, 0, 10]])
_SQUARE = np.ones((3, 3), np.uint8)


class Sampler:
    """Each sample depends only on the numbers that seed it, so workers, ranks and resumed runs all agree."""

    def __init__(self, cases: Sequence[CachedCase], stage: Stage, guided: bool) -> None:
        self.cases, self.stage, self.guided = cases, stage, guided
        self.patches = [(case, centre) for case in cases for centre in case.index.centres]
        weights = np.concatenate([_weights(case, stage.sampling) for case in cases])
        if not weights.any():
            raise KidneyError(f"The training labels hold no {' or '.join(stage.regions)}. Check the labels' values.")
        self.epoch_size = int(np.count_nonzero(weights))
        self.by_weight = np.cumsum(weights)
        self.by_slices = np.cumsum([case.index.lattice.shape[0] for case in cases])
        self.donors = [case for case in cases if 0 < case.index.tumor_ml < _LARGE_TUMOR_ML and _is_enhanced(case)]

    def batch(self, seed: Sequence[int]) -> Sample:
        size = self.stage.training.batch_size
        patches = np.empty((size, *self.stage.framing.patch), np.uint8)
        targets = np.empty((size, *target_shape(self.stage)), np.uint8)
        for at in range(size):
            patches[at], targets[at] = self.sample(np.random.default_rng([*seed, at]))
        return patches, targets

    def sample(self, rng: np.random.Generator) -> Sample:
        case, centre = self._place(rng)
        patch, regions = _cut(case, at_random(centre, self.stage, len(case.image), rng), self.stage)
        has_tumor = "tumor" in self.stage.regions and regions[self.stage.regions.index("tumor")].any()
        needs_contrast = has_tumor and case.index.tumor_ml < _LARGE_TUMOR_ML
        settings, draw = self.stage.augmentation, rng.random()
        if draw < settings.paste_tumor + settings.paste_cyst and self.donors and _is_enhanced(case) and not has_tumor:
            as_cyst = draw >= settings.paste_tumor
            self._paste(patch, regions, case, rng, as_cyst)
            needs_contrast = not as_cyst
        kidney_hu = case.index.organ_hu if _is_enhanced(case) and not needs_contrast else None
        return varied_intensity(patch, self.stage, kidney_hu, rng), _targets(regions, self.stage)

    def _place(self, rng: np.random.Generator) -> tuple[CachedCase, Centre]:
        if rng.random() >= self.stage.sampling.anywhere:
            return self.patches[_drawn(self.by_weight, rng)]
        if not self.guided:
            return self.patches[rng.integers(len(self.patches))]
        case = self.cases[_drawn(self.by_slices, rng)]
        return case, self._lookalike(case, rng)

    def _lookalike(self, case: CachedCase, rng: np.random.Generator) -> Centre:
        """Solid tissue that is about as bright as the kidney, where an earlier stage's mistakes will lie."""
        shape = np.array(case.image.shape)
        points = rng.integers(shape, size=(_TRIES_FOR_TISSUE, 3))
        around = (points[:, None] + (_CROSS_MM / self.stage.grid.spacing_mm).astype(int)).clip(0, shape - 1)
        hu = hu_of_bytes(self.stage.grid)[case.image[tuple(around.T)]]
        wanted = max(case.index.organ_hu * rng.uniform(0.6, 1), _SOFT_TISSUE_HU)
        return tuple(points[np.abs(hu - wanted).mean(axis=0).argmin()].tolist())

    def _paste(
        self, patch: np.ndarray, regions: np.ndarray, case: CachedCase, rng: np.random.Generator, as_cyst: bool
    ) -> None:
        kidney, tumor = (self.stage.regions.index(region) for region in ("kidney", "tumor"))
        sites = np.flatnonzero(regions[kidney, regions.shape[1] // 2] > FULL // 2)
        if not len(sites):
            return
        donor = self.donors[rng.integers(len(self.donors))]
        centre = donor.index.tumor_centres[rng.integers(len(donor.index.tumor_centres))]
        turned = at_random(centre, self.stage, len(donor.image), rng)
        placement = Placement(turned.slices, centre[1:], turned.turn * rng.uniform(1, 1.5))
        grid = self.stage.grid
        shape = (len(patch), *(round(_DONOR_SIDE_MM / mm) for mm in grid.spacing_mm[1:]))
        gain = float(np.clip(case.index.organ_hu / donor.index.organ_hu, 0.5, 2)) ** 0.7
        hu = (hu_of_bytes(grid) * gain).astype(np.float32)[placement.cut([donor.image], shape)[0]]
        (share,) = placement.cut([donor.regions[tumor]], shape, donor.index.regions_corner)
        site = np.array(divmod(sites[rng.integers(len(sites))], patch.shape[2]))
        if as_cyst or rng.random() < _EVEN_TUMORS:
            hu = made_even(hu, rng.uniform(*(CYST_HU if as_cyst else SOLID_HU)))
        else:
            hu = made_solid(hu, share)
        labelled = [regions[at] for at in range(len(regions)) if not (as_cyst and at == tumor)]
        paste(patch, labelled, as_bytes(hu, grid), share, site)


def target_shape(stage: Stage) -> tuple[int, ...]:
    """A map for each region and, for the hybrid, one for their edges."""
    return len(stage.regions) + isinstance(stage.network, Hybrid), *stage.output_shape


def plain_sample(case: CachedCase, centre: Centre, stage: Stage) -> Sample:
    patch, regions = _cut(case, upright(centre, stage, len(case.image)), stage)
    return in_window(patch, stage.grid), _targets(regions, stage)


def _is_enhanced(case: CachedCase) -> bool:
    return case.index.organ_hu > _LEAST_ENHANCED_HU


def _drawn(cumulative: np.ndarray, rng: np.random.Generator) -> int:
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))


def _weights(case: CachedCase, settings: Sampling) -> np.ndarray:
    """A case's patches with tumour, and those without, each weigh the root of their number in all."""
    has_tumor = np.array(case.index.has_tumor, bool)
    with_tumor = 1 / np.sqrt(max(has_tumor.sum(), 1))
    without = settings.tumor_free_weight / np.sqrt(max((~has_tumor).sum(), 1))
    return np.where(has_tumor, with_tumor, without)


def _cut(case: CachedCase, placement: Placement, stage: Stage) -> Sample:
    regions = placement.cut(list(case.regions), stage.output_shape, case.index.regions_corner)
    return placement.cut([case.image], stage.framing.patch)[0], regions


def _targets(regions: np.ndarray, stage: Stage) -> np.ndarray:
    if target_shape(stage)[0] > len(regions):
        edges = [[cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, _SQUARE) for plane in region] for region in regions]
        regions = np.concatenate([regions, np.max(edges, axis=0, keepdims=True)])
    return regions
