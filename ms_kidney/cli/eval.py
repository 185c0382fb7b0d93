"""Score a model, or any tool's masks, against labels."""

import argparse
import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ms_kidney.cli import flags
from ms_kidney.errors import KidneyError
from ms_kidney.files import require_absent

if TYPE_CHECKING:
    from ms_kidney.datasets.cases import Case

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data(parser)
    parser.add_argument("-o", "--output_path", type=Path, required=True, help="the folder for the results")
    source = parser.add_mutually_exclusive_group()
    flags.add_model(source)
    source.add_argument("--predictions", type=Path, metavar="DIR", help="masks to score, in place of a model")
    parser.add_argument("--cases", metavar="FILE", help="a list of the cases to score, or mlperf; default: all")
    parser.add_argument("--report", action="store_true", help="also write report.html, worst cases first")
    flags.add_prediction(parser)
    flags.add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    from ms_kidney.evaluation.evaluating import REPORT, evaluate
    from ms_kidney.evaluation.results import RESULT_FILES, describe
    from ms_kidney.segmenter import Segmenter

    require_absent(arguments.output_path, [*RESULT_FILES, *[REPORT] * arguments.report], arguments.overwrite)
    cases = _cases(arguments.data_path, arguments.cases)
    details = {"data_path": arguments.data_path}
    if source := arguments.predictions:
        trained_on = _trained_on(source, cases)
        details["predictions"] = source
    else:
        source = Segmenter(arguments.model, arguments.device_target, arguments.accurate)
        trained_on = source.panel.trained_on
        details |= {
            "model": arguments.model,
            "model_fingerprint": source.panel.fingerprint,
            "weights": source.file_format,
        }
    print(describe(evaluate(cases, source, trained_on, arguments.output_path, details, arguments.report)))
    return 0


def _cases(folder: Path, listing: str | None) -> list["Case"]:
    from ms_kidney.datasets.layouts import find_cases
    from ms_kidney.datasets.splits import MLPERF_CASES, read_case_list

    cases = find_cases(folder)
    if listing == "mlperf":
        cases = [case for case in cases if case.name in MLPERF_CASES]
        if len(cases) < len(MLPERF_CASES):
            raise KidneyError(f"{folder} has {len(cases)} of MLPerf's 42 cases. `ms-kidney download` fetches them.")
    elif listing:
        cases = read_case_list(Path(listing), cases)
    labelled = [case for case in cases if case.label]
    if not labelled or (listing and labelled != cases):
        raise KidneyError(f"{next(c.name for c in cases if not c.label)} in {folder} has no label to score against.")
    if labelled != cases:
        log.info("%d cases have no label, and are left out", len(cases) - len(labelled))
    return labelled


def _trained_on(predictions: Path, cases: list["Case"]) -> set[str]:
    """`segment` notes beside each mask whether its model had seen the case. Other tools' masks do not say."""
    from ms_kidney.reporting.record import read_record

    names = set()
    for case in cases:
        with suppress(KidneyError):
            if read_record(predictions / f"{case.name}.json").trained_on:
                names.add(case.name)
    return names
