"""Segmenting many scans, with the last written and the next read while the networks work on one."""

import logging
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ms_kidney import __version__
from ms_kidney.errors import KidneyError
from ms_kidney.progress import progress
from ms_kidney.reporting.output_folder import Job, OutputFolder
from ms_kidney.reporting.record import Record
from ms_kidney.scans.inputs import ScanInput
from ms_kidney.scans.reading import read_scan

if TYPE_CHECKING:
    from ms_kidney.scans.scan import Scan
    from ms_kidney.segmenter import Segmentation

log = logging.getLogger(__name__)

_LESIONS_TOLD = 3


@dataclass
class Outcome:
    done: int = 0
    finished_before: int = 0
    failures: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def trying(self, scan: ScanInput) -> Iterator[None]:
        """Whatever is wrong with one scan, the others go on."""
        try:
            yield
        except Exception as error:
            message = str(error) if isinstance(error, KidneyError) else f"{scan.title}: {type(error).__name__}: {error}"
            self.failures[scan.name] = message
            log.error("error: %s", message)


def segment_all(scans: Sequence[ScanInput], folder: OutputFolder, device: str | None) -> Outcome:
    folder.require_usable()
    outcome = Outcome()
    inputs = {file.resolve() for scan in scans for file in scan.files}
    jobs = []
    for scan in scans:
        with outcome.trying(scan):
            job = folder.job(scan, inputs)
            jobs += [job] if job.missing else []
            outcome.finished_before += not job.missing
    try:
        if jobs:
            _run(jobs, folder, device, outcome)
    finally:
        folder.summarise(outcome.failures)
    return outcome


def _run(jobs: list[Job], folder: OutputFolder, device: str | None, outcome: Outcome) -> None:
    # One thread takes reading and writing in turn, so that no more than two scans are in memory.
    with ThreadPoolExecutor(1) as files:
        reading: Future[Scan] = files.submit(read_scan, jobs[0].scan)
        from ms_kidney.segmenter import Segmenter  # Loads while the first scan is read.

        segmenter = Segmenter(folder.panel.source, device, folder.panel.accurate)
        runtime = "onnxruntime" if segmenter.file_format == "ONNX" else "mindspore"
        versions = {"ms_kidney": __version__, runtime: sys.modules[runtime].__version__}

        def write(job: Job, result: "Segmentation") -> None:
            with outcome.trying(job.scan):
                log.info("%s", _line(folder.write(job, result, versions)))
                outcome.done += 1

        for number, job in enumerate(progress(jobs, "scan"), 1):
            current = reading
            if number < len(jobs):
                reading = files.submit(read_scan, jobs[number].scan)
            with outcome.trying(job.scan):
                files.submit(write, job, segmenter.segment(current.result()))


def _line(record: Record) -> str:
    kidneys = [f"{kidney.side} {kidney.volume_ml:.0f} ml" for kidney in record.kidneys]
    lesions = [f"{lesion.side} {lesion.kind} {lesion.volume_ml:.1f} ml" for lesion in record.lesions]
    if len(lesions) > _LESIONS_TOLD:
        lesions[_LESIONS_TOLD:] = [f"{len(lesions) - _LESIONS_TOLD} more"]
    flags = sorted({flag.code for flag in record.flags})
    parts = {"kidneys": kidneys or ["none"], "lesions": lesions or ["none"], "check": flags}
    return f"{record.name}: " + "; ".join(f"{title}: {', '.join(items)}" for title, items in parts.items() if items)
