"""From a scan to its mask, through a recipe's stages in turn."""

from collections.abc import Mapping

import numpy as np

from ms_kidney.boxes import bounding_box, grown
from ms_kidney.inference.cleanup import clean, drop_crumbs
from ms_kidney.inference.engines import Engine
from ms_kidney.inference.stage import predict_stage
from ms_kidney.labels import CYST, KIDNEY, TUMOR
from ms_kidney.patches.framing import frame_body, frame_kidneys, working_lattice
from ms_kidney.patches.lattice import Lattice, Volume
from ms_kidney.patches.resampling import resample_within
from ms_kidney.recipes.schema import Recipe
from ms_kidney.scans.scan import Scan

# Each region lies inside the one before, and is painted over it.
_PAINTING = {"kidney": KIDNEY, "mass": CYST, "tumor": TUMOR}
_CONSIDERED = 0.1


def predict(scan: Scan, recipe: Recipe, engines: Mapping[str, Engine]) -> tuple[np.ndarray, float | None]:
    """The mask, indexed like the scan's voxels, and how sure the model was of it."""
    image = Volume.of(scan)
    found: dict[str, Volume] = {}
    for name, stage in recipe.stages.items():
        guide = found.get("kidney") if recipe.is_guided(name) else None
        lattice = working_lattice(image.lattice, stage, guide)
        if not recipe.is_guided(name):
            centres = frame_body(image, lattice, stage)
        elif kidneys := _inside(guide, lattice):
            centres = frame_kidneys(kidneys, lattice, stage)
        else:
            centres = []
        maps = predict_stage(image, lattice, stage, engines[name], centres)
        clean(maps, found, recipe.cleanup)
        found = {region: volume for region, volume in found.items() if region not in stage.regions} | maps

    mask = scan.empty_mask()
    for region, value in _PAINTING.items():
        if inside := _inside(found.get(region), image.lattice):
            drop_crumbs(region, inside, recipe.cleanup)
            np.copyto(mask[image.lattice.box_within(inside.lattice)], value, "unsafe", where=inside.values)
    return mask, _confidence(found)


def _inside(probability: Volume | None, lattice: Lattice) -> Volume | None:
    """Where on `lattice` a region is likelier than not. Only the box around it is resampled."""
    box = probability and bounding_box(probability.values > 0.5)
    if not (probability and box):
        return None
    fine = resample_within(probability[grown(box, (1, 1, 1), probability.values.shape)], lattice)
    return Volume(fine.values > 0.5, fine.lattice)


def _confidence(found: Mapping[str, Volume]) -> float | None:
    """The mean probability of the chosen answer, over the voxels in question, for the least sure region."""
    considered = [found[region].values[found[region].values > _CONSIDERED] for region in _PAINTING if region in found]
    return min((float(np.maximum(p, 1 - p).mean()) for p in considered if (p > 0.5).any()), default=None)
