"""Prints Dice, size and inference time for runs of reproduce_contest.sh."""

import argparse
import json
from pathlib import Path

from ms_kidney.cli.flags import add_device
from ms_kidney.datasets.splits import MLPERF_CASES
from ms_kidney.evaluation.text_tables import align, number
from ms_kidney.evaluation.timing import seconds_a_patch
from ms_kidney.model import open_model

PUBLISHED = ["published", "0.9582", "0.7131", "0.8356", "12", "81.58", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    add_device(parser)
    arguments = parser.parse_args()
    rows = [["", "kidney", "tumour", "mean", "MB", "ms a slice or patch", "s a scan"]]
    scored = set()
    for run in arguments.runs:
        summary = json.loads((run / "evaluation/summary.json").read_text())
        scored |= {case["name"] for case in summary["per_case"]}
        megabytes = sum(path.stat().st_size for path in (run / "model").glob("*.ckpt")) / 1e6
        model = open_model(run / "exported")
        last_stage = list(model.recipe.stages)[-1]
        milliseconds = 1000 * seconds_a_patch(model, last_stage, arguments.device_target)
        times = milliseconds, summary["details"]["median_seconds_a_scan"]
        dice = [number(summary[f"{kind}_dice"]) for kind in ("kidney", "tumor", "composite")]
        rows.append([run.name, *dice, f"{megabytes:.1f}", *(f"{time:.2f}" for time in times)])
    if scored == set(MLPERF_CASES):
        print(align([*rows, PUBLISHED]), "\nThe paper states neither its split nor its hardware.")
    else:
        print(align(rows), "\nThese are not MLPerf's 42 whole KiTS19 scans, so the published figures do not compare.")


if __name__ == "__main__":
    main()
