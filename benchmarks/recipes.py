"""Takes each recipe, at its published size, through a training step, export and prediction on the CPU.

    python benchmarks/recipes.py DATA_PATH LIVER_PATH SCAN WORK_FOLDER [--only NAME ...]

Export fails unless MINDIR and ONNX agree with the checkpoint. The three 3D recipes share their liver and kidney stages,
which `thin-aligned` runs, on a block of SCAN. Their tumour stages run on all of SCAN, where `hybrid` finds kidneys.
"""

import argparse
from pathlib import Path

from metering import PROGRAM, measured

from ms_kidney.evaluation.timing import seconds_a_patch
from ms_kidney.model import open_model
from ms_kidney.patches.framing import frame_body
from ms_kidney.patches.lattice import Volume
from ms_kidney.scans.reading import read_scan
from ms_kidney.scans.scan import Scan
from ms_kidney.scans.writing import write_scan

BORROWING = ["--locator", "hybrid"]
ROWS = {
    "contest": ("contest", []),
    "thin-aligned": ("thin-aligned", []),
    "thin-aligned-tumor": ("thin-aligned", BORROWING),
    "thin-unaligned-tumor": ("thin-unaligned", BORROWING),
    "cube-tumor": ("cube", BORROWING),
}


def show(title: str, *words: object) -> None:
    seconds, megabytes = measured(PROGRAM, *words, "--overwrite", repeats=1)
    print(f"  {title:36}{seconds:8.1f} s{megabytes:8.0f} MB", flush=True)


def show_patches(folder: Path, scan: Scan) -> None:
    model, image = open_model(folder), Volume.of(scan)
    for name, stage in model.recipe.stages.items():
        if name.startswith("locator_"):
            continue
        seconds = seconds_a_patch(model, name, repeats=2)
        count = len(frame_body(image, image.lattice.working(stage.grid), stage))
        needed = "" if model.recipe.is_guided(name) else f", of which the scan has {count}"
        print(f"  {'a patch of ' + name:36}{seconds:8.3f} s{needed}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data_path", "liver_path", "scan", "work_folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    arguments = parser.parse_args()
    work, scan = arguments.work_folder, read_scan(arguments.scan)
    block = tuple(
        slice(size // 2 - reach, size // 2 + reach) for size, reach in zip(scan.voxels.shape, (10, 12, 12), strict=True)
    )
    write_scan(Scan(scan.voxels[block], scan.affine), work / "block.nii.gz")
    data = ["--data_path", arguments.data_path, "--liver_path", arguments.liver_path, "--cache_path", work / "cache"]
    one_step = ["--device_target", "CPU", "--steps", 1, "--set", "stages.*.training.validations=0"]

    for name in arguments.only:
        recipe, flags = ROWS[name]
        run, exported = work / name, work / name / "exported"
        print(name, flush=True)
        show("a step of each stage", "train", "--config_path", recipe, "--output_path", run, *data, *one_step, *flags)
        show("export to MINDIR and ONNX", "export", "--model", run, "--file_format", "MINDIR", "ONNX", "-o", exported)
        source = work / "block.nii.gz" if name == "thin-aligned" else arguments.scan
        show(f"segment {source.name}", "segment", source, "--model", exported, "-o", run / "masks")
        show_patches(exported, scan)


if __name__ == "__main__":
    main()
