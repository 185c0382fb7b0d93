"""Several opinions of a patch. Mirror images and other networks give different mistakes, which partly cancel."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from ms_kidney.inference.engines import Engine
from ms_kidney.recipes.schema import Recipe, Stage

Axes = tuple[int, ...]

_Z, _Y, _X = -3, -2, -1


def known_flips(stage: Stage) -> list[Axes]:
    """The axes to reverse for each view that training has shown the stage, starting with the patch as it is."""
    flips: list[Axes] = [(), (_Z, _X)] if stage.augmentation.flip else [()]
    if stage.augmentation.rotation_degrees == 180:
        flips += [tuple(sorted({*axes} ^ {_Y, _X})) for axes in flips]
    return flips


def for_averages(recipe: Recipe) -> Recipe:
    """An average peaks lower than one opinion does, so less is asked of a lesion."""
    cleanup = recipe.cleanup
    lesions = replace(cleanup.lesions, min_peak=min(cleanup.lesions.min_peak, cleanup.averaged_peak))
    return replace(recipe, cleanup=replace(cleanup, lesions=lesions))


def over_flips(engine: Engine, flips: Sequence[Axes]) -> Engine:
    def averaged(patches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        results = engine(np.flip(patch, axes) for patch in patches for axes in flips)
        for group in zip(*[results] * len(flips), strict=True):
            yield np.mean(list(map(np.flip, group, flips)), axis=0)

    return averaged


def over_engines(engines: Sequence[Engine]) -> Engine:
    def averaged(patches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        copies = itertools.tee(patches, len(engines))
        for group in zip(*(engine(copy) for engine, copy in zip(engines, copies, strict=True)), strict=True):
            yield np.mean(group, axis=0)

    return averaged
