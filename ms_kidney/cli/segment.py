"""Segment CT scans: a mask and measurements for each."""

import argparse
import logging
from pathlib import Path

from ms_kidney.cli import flags

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="an image, a DICOM folder, or a folder of either")
    add("-o", "--output_path", type=Path, required=True, metavar="OUT", help="the folder for the results")
    flags.add_model(parser)
    add("--report", action="store_true", help="also write an HTML page for each scan, and an index")
    add("--format", action="append", choices=("nifti", "seg.nrrd", "dicom-seg"), help="default: nifti; may be repeated")
    add(
        "--series",
        type=int,
        action="append",
        default=[],
        metavar="NUMBER",
        help="only this DICOM series; may be repeated",
    )
    flags.add_prediction(parser)
    flags.add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    from ms_kidney.batch import segment_all
    from ms_kidney.model import Panel
    from ms_kidney.reporting.output_folder import OutputFolder
    from ms_kidney.scans.finding import find_scans

    formats = list(dict.fromkeys(arguments.format or ["nifti"]))
    panel = Panel(arguments.model, arguments.accurate)
    folder = OutputFolder(arguments.output_path, panel, formats, arguments.report, arguments.overwrite)
    found = find_scans(arguments.inputs, arguments.series, folder.results())
    if found.skipped:
        log.info("Passed over: %s", ", ".join(f"{reason} ({count})" for reason, count in found.skipped.items()))
    outcome = segment_all(found.scans, folder, arguments.device_target)
    counts = [f"{outcome.done} segmented"]
    counts += [f"{outcome.finished_before} finished before"] * bool(outcome.finished_before)
    counts += [f"{len(outcome.failures)} failed ({', '.join(outcome.failures)})"] * bool(outcome.failures)
    if len(found.scans) > 1 or not outcome.failures:
        log.info("%s: %s", folder.path, ", ".join(counts))
    return 1 if outcome.failures else 0
