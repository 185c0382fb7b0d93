"""Cases on a stage's working grid, in files that are memory-mapped, so that no data set has to fit in memory."""

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, reduce
from pathlib import Path

import msgspec
import numpy as np
from filelock import FileLock
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ms_kidney.boxes import Box, bounding_box, grown, overlap, shifted
from ms_kidney.cores import core_count
from ms_kidney.datasets.cases import Case
from ms_kidney.files import replacing, write_text
from ms_kidney.labels import REGIONS
from ms_kidney.memory import indices_of
from ms_kidney.patches.framing import Centre, frame_body, frame_kidneys, patch_box, working_lattice
from ms_kidney.patches.lattice import Lattice, Volume
from ms_kidney.patches.resampling import resample, resample_onto, thinned
from ms_kidney.patches.window import FULL, as_bytes
from ms_kidney.recipes.schema import Recipe, Stage

_VERSION = 2
_MOST_READERS = 16  # Each holds a whole scan.


class Index(msgspec.Struct, frozen=True):
    lattice: Lattice
    regions_corner: tuple[int, ...]
    centres: list[Centre]
    has_tumor: list[bool]
    tumor_ml: float
    tumor_centres: list[Centre]  # One for each slice that has tumour.
    organ_hu: float


@dataclass(frozen=True)
class CachedCase:
    name: str
    folder: Path
    index: Index

    @property
    def image(self) -> np.ndarray:
        """Bytes that stand for HU, (z, y, x)."""
        return _mapped(self.folder, "image")

    @property
    def regions(self) -> np.ndarray:
        """Each voxel's share in each region, out of FULL: (region, z, y, x), for a box at `index.regions_corner`."""
        return _mapped(self.folder, "regions")


def cache_cases(
    cases: Sequence[Case], recipe: Recipe, stages: Sequence[str], root: Path
) -> dict[str, list[CachedCase]]:
    """Builds what is missing or outdated, reading each case once. One process builds, and any others wait."""
    root.mkdir(parents=True, exist_ok=True)
    folders = [{name: root / _key(case, recipe, name) for name in stages} for case in cases]
    with FileLock(root / "lock"):
        missing = [{name: at for name, at in places.items() if not (at / "index.json").exists()} for places in folders]
        jobs = [(case, recipe, places) for case, places in zip(cases, missing, strict=True) if places]
        pool = ThreadPoolExecutor(min(core_count(), _MOST_READERS))
        try:
            with threadpool_limits(1):
                for _ in tqdm(pool.map(lambda job: _build(*job), jobs), "Caching", len(jobs), disable=not jobs or None):
                    pass
        finally:
            pool.shutdown(cancel_futures=True)
    return {
        name: [_open(case.name, places[name]) for case, places in zip(cases, folders, strict=True)] for name in stages
    }


def _key(case: Case, recipe: Recipe, name: str) -> str:
    stage = recipe.stages[name]
    # A header's voxels may lie in a file beside it, and a DICOM image is a folder.
    files = [
        file
        for path in (case.image, case.label)
        if path
        for file in (path.rglob("*") if path.is_dir() else path.parent.iterdir())
        if path.is_dir() or file.stem == path.stem
    ]
    states = sorted((str(file.resolve()), *_state(file)) for file in files)
    settings = (stage.grid, stage.regions, stage.framing, stage.output_shape, recipe.is_guided(name))
    return hashlib.sha256(repr((_VERSION, states, case.label_map, settings)).encode(errors="replace")).hexdigest()[:24]


def _state(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _build(case: Case, recipe: Recipe, folders: Mapping[str, Path]) -> None:
    image, label = map(Volume.of, case.read())
    labelled = bounding_box(label.values) or (slice(0, 1),) * 3
    for name, folder in folders.items():
        stage = recipe.stages[name]
        lattice = working_lattice(image.lattice, stage, label[labelled] if recipe.is_guided(name) else None)
        near = _around(label, labelled, lattice)
        shares = {region: _shares(near, region, lattice) for region in {stage.organ, "tumor", *stage.regions}}
        organ = shares[stage.organ]
        corner = tuple(part.start for part in lattice.box_within(organ.lattice))
        if recipe.is_guided(name):
            centres = frame_kidneys(Volume(organ.values > 0.5, organ.lattice), lattice, stage)
        else:
            centres = frame_body(image, lattice, stage)
        tumor = shares["tumor"].values > 0.5
        has_tumor = [_touches(tumor, corner, centre, stage) for centre in centres]
        hu = resample(thinned(image, lattice), lattice)
        healthy = hu[lattice.box_within(organ.lattice)][(organ.values > 0.5) & ~tumor]
        _save(folder / "image.npy", as_bytes(hu, stage.grid))
        _save(folder / "regions.npy", np.rint(np.stack([shares[region].values for region in stage.regions]) * FULL))
        index = Index(
            lattice,
            corner,
            centres,
            has_tumor,
            tumor_ml=float(tumor.sum()) * lattice.voxel_ml,
            tumor_centres=[_centre_in_slice(tumor, z, corner) for z in np.flatnonzero(tumor.any(axis=(1, 2)))],
            organ_hu=float(healthy.mean()) if healthy.size else 0.0,
        )
        write_text(folder / "index.json", msgspec.json.encode(index).decode())  # Last: it marks the entry whole.


def _shares(label: Volume, region: str, lattice: Lattice) -> Volume:
    """On the part of `lattice` that `label` covers. Only the box around the region is resampled."""
    inside = Volume(reduce(np.logical_or, [label.values == value for value in REGIONS[region]]), label.lattice)
    frame = lattice[lattice.box_within(label.lattice)]
    box = bounding_box(inside.values)
    shares = resample_onto(_around(inside, box, lattice), frame) if box else np.zeros(frame.shape, np.float32)
    return Volume(shares, frame)


def _around(volume: Volume, box: Box, lattice: Lattice) -> Volume:
    """`box`, with room for all that it adds to points of `lattice`."""
    spacings = zip(lattice.spacing_mm, volume.lattice.spacing_mm, strict=True)
    return volume[grown(box, [int(3 * wanted / mm) + 1 for wanted, mm in spacings], volume.values.shape)]


def _touches(mask: np.ndarray, corner: Sequence[int], centre: Centre, stage: Stage) -> bool:
    box = shifted(patch_box(centre, stage.output_shape), [-at for at in corner])
    return bool(mask[overlap(box, mask.shape)[0]].any())


def _centre_in_slice(mask: np.ndarray, z: int, corner: Sequence[int]) -> Centre:
    return tuple((np.array([z, *indices_of(mask[z]).mean(axis=0)]) + corner).tolist())


def _save(path: Path, values: np.ndarray) -> None:
    with replacing(path) as partial:
        np.save(partial, np.ascontiguousarray(values, np.uint8))


def _open(name: str, folder: Path) -> CachedCase:
    return CachedCase(name, folder, msgspec.json.decode((folder / "index.json").read_bytes(), type=Index))


@lru_cache(maxsize=600)  # Each holds a file descriptor, and the usual limit is 1,024.
def _mapped(folder: Path, name: str) -> np.ndarray:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
