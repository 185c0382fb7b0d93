"""The Python API: load a model once, and segment scans with it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ms_kidney.errors import KidneyError
from ms_kidney.inference.averaging import for_averages, known_flips, over_engines, over_flips
from ms_kidney.inference.cascade import predict
from ms_kidney.inference.engines import choose_format, load_engine
from ms_kidney.model import DEFAULT_MODEL, Panel
from ms_kidney.reporting.findings import Measurements
from ms_kidney.reporting.measurements import measure
from ms_kidney.scans.reading import read_scan
from ms_kidney.scans.scan import Scan
from ms_kidney.scans.writing import SUFFIXES, write_mask

if TYPE_CHECKING:
    import SimpleITK


@dataclass(frozen=True)
class Segmentation:
    """`mask` is indexed like `scan.voxels`: (z, y, x), towards the head, the back and the patient's left."""

    scan: Scan
    mask: np.ndarray
    confidence: float | None

    @cached_property
    def measurements(self) -> Measurements:
        return measure(self.scan, self.mask, self.confidence)

    def to_sitk(self) -> "SimpleITK.Image":
        """The mask on the input's own grid."""
        from ms_kidney.scans.itk import to_sitk

        return to_sitk(self.mask, self.scan)

    def save(self, path: str | Path) -> None:
        """Writes the mask on the input's own grid, as .nii.gz, .seg.nrrd or .dcm."""
        formats = [name for name, suffix in SUFFIXES.items() if str(path).lower().endswith(suffix)]
        if not formats:
            raise KidneyError(f"{path} must end in one of {', '.join(SUFFIXES.values())}.")
        write_mask(self.mask, self.scan, Path(path), formats[0])


class Segmenter:
    """`model` is a bundled model's name or a model's folder. `device` is Ascend, GPU or CPU.

    `accurate` averages over flips and, for a bundled model, over both bundled models.
    """

    def __init__(self, model: str | Path = DEFAULT_MODEL, device: str | None = None, accurate: bool = False) -> None:
        self.panel = Panel(model, accurate)
        leader, *partners = self.panel.models
        self._recipe = leader.recipe
        stages = self._recipe.stages
        self.file_format = choose_format(leader, device)
        self._engines = {name: load_engine(leader, name, self.file_format, device) for name in stages}
        if accurate:
            last = list(stages)[-1]
            flips = known_flips(stages[last])
            if len(flips) == 1:
                raise KidneyError(f"--accurate averages flips, and {model} was not trained on any. Leave it out.")
            others = [load_engine(partner, last, self.file_format, device) for partner in partners]
            self._engines[last] = over_flips(over_engines([self._engines[last], *others]), flips)
            self._recipe = for_averages(self._recipe)

    def segment(self, image: "str | Path | SimpleITK.Image | Scan") -> Segmentation:
        """`image` is a CT: a file, a folder that holds one DICOM series, or an image in memory."""
        if isinstance(image, str | Path):
            image = read_scan(image)
        elif not isinstance(image, Scan):
            from ms_kidney.scans.itk import from_sitk

            image = from_sitk(image)
        return Segmentation(image, *predict(image, self._recipe, self._engines))
