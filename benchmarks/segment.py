"""Times `ms-kidney segment` from process start to exit, against the floor and the peer.

    python benchmarks/segment.py SCAN [--model MODEL] [--peer_python PYTHON] [--only WORD ...]

SCAN is a whole abdomen of about 100 slices, 3 mm apart. The floor reads it and writes an empty mask with SimpleITK.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from metering import PROGRAM, measured

from ms_kidney.cli.flags import add_model
from ms_kidney.scans.reading import read_scan
from ms_kidney.scans.scan import Scan
from ms_kidney.scans.writing import write_scan

FLOOR = """
import sys, SimpleITK as sitk
for path in sys.argv[2:]:
    image = sitk.ReadImage(path)
    mask = sitk.Image(image.GetSize(), sitk.sitkUInt8)
    mask.CopyInformation(image)
    sitk.WriteImage(mask, sys.argv[1])
"""


def thin_copy(source: Path, target: Path, slices: int, pixel: int) -> Path:
    """`source` at 0.5 mm in its own axis order, with its last slice repeated up to `slices`."""
    image = sitk.ReadImage(source, sitk.sitkFloat32)
    axis = max(range(3), key=lambda at: abs(image.GetDirection()[6 + at]))
    size, spacing = list(image.GetSize()), list(image.GetSpacing())
    size[axis], spacing[axis] = slices, 0.5
    grid = (size, sitk.Transform(), sitk.sitkLinear, image.GetOrigin(), spacing, image.GetDirection())
    thin = sitk.Resample(image, *grid, useNearestNeighborExtrapolator=True)
    sitk.WriteImage(sitk.Cast(sitk.Round(thin), pixel), target, useCompression=True, compressionLevel=1)
    return target


def with_large_tumor(source: Path, mask: np.ndarray, target: Path) -> Path:
    """Paints a mottled ball of 15 cm onto the lower front of the left kidney."""
    from scipy import ndimage

    scan = read_scan(source)
    left = np.argwhere(mask[:, :, mask.shape[2] // 2 :]).mean(axis=0) + np.array([0, 0, mask.shape[2] // 2])
    offsets = zip(np.ogrid[tuple(map(slice, mask.shape))], left, scan.spacing_mm, (-30, -55, 10), strict=True)
    ball = sum(((at - middle) * mm - shift) ** 2 for at, middle, mm, shift in offsets) < 75**2
    mottle = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(mask.shape, np.float32), (1, 4, 4))
    voxels = scan.voxels.copy(order="K")
    voxels[ball] = (75 + 25 * mottle / mottle.std())[ball] + np.random.default_rng(1).normal(0, 15, ball.sum())
    write_scan(Scan(voxels, scan.affine, scan.source), target)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scan", type=Path)
    add_model(parser)
    parser.add_argument("--peer_python", help="an interpreter that has nnunetv2")
    parser.add_argument("--only", nargs="+", default=[""], help="the rows whose names hold one of these")
    arguments = parser.parse_args()
    scan = arguments.scan.resolve()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def copies(count: int) -> list[Path]:
            (folder / str(count)).mkdir()
            for number in range(count):
                (folder / str(count) / f"{number}.nii.gz").symlink_to(scan)
            return sorted((folder / str(count)).iterdir())

        def large_tumor() -> list[Path]:
            from ms_kidney import Segmenter

            return [with_large_tumor(scan, Segmenter(arguments.model).segment(scan).mask, folder / "large.nii.gz")]

        def with_mindir() -> list[Path]:
            exporting = ["export", "--model", arguments.model, "--file_format", "MINDIR", "-o", folder / "mindir"]
            measured(PROGRAM, *exporting, repeats=1)
            return [scan]

        rows = {
            "the scan": (lambda: [scan], []),
            "with --report": (lambda: [scan], ["--report"]),
            "from MINDIR": (with_mindir, ["--model", folder / "mindir"]),
            "with --accurate": (lambda: [scan], ["--accurate"]),
            "600 slices, int16": (lambda: [thin_copy(scan, folder / "a.nii.gz", 600, sitk.sitkInt16)], []),
            "600 slices, float32": (lambda: [thin_copy(scan, folder / "b.nii.gz", 600, sitk.sitkFloat32)], []),
            "2,000 slices": (lambda: [thin_copy(scan, folder / "c.nii.gz", 2000, sitk.sitkInt16)], []),
            "a 15 cm tumour": (large_tumor, []),
            "a batch of 20, each": (lambda: copies(20), []),
            "a long batch of 200, each": (lambda: copies(200), []),
        }
        print(f"{'--help':28}{measured(PROGRAM, '--help')[0]:7.2f} s")
        times = {}
        for name, (make, flags) in rows.items():
            if not any(word in name for word in arguments.only):
                continue
            inputs = make()
            repeats = 1 if len(inputs) > 1 else 3
            segmenting = [PROGRAM, "segment", "--model", arguments.model, "-o", folder / "out", "--overwrite", *flags]
            seconds, megabytes = measured(*segmenting, *inputs, repeats=repeats)
            floor = measured(sys.executable, "-c", FLOOR, folder / "floor.nii.gz", *inputs[:20], repeats=repeats)[0]
            times[name], floor = seconds / len(inputs), floor / len(inputs[:20])
            print(
                f"{name:28}{times[name]:7.2f} s{megabytes:7.0f} MB   floor {floor:.2f} s, x{times[name] / floor:.2f}",
                flush=True,
            )
            shutil.rmtree(folder / "out")
        if arguments.peer_python:
            script = Path(__file__).with_name("nnunet_peer.py")
            seconds, megabytes = measured(arguments.peer_python, script, scan, folder / "peer.nii.gz", repeats=1)
            print(f"{'nnU-Net 3d_lowres':28}{seconds:7.1f} s{megabytes:7.0f} MB   x{seconds / times['the scan']:.0f}")


if __name__ == "__main__":
    main()
