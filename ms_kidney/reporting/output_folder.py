"""The folder that `segment` writes: what is finished there, what must not be replaced, and the batch's summaries."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from ms_kidney.errors import KidneyError
from ms_kidney.files import replacing
from ms_kidney.model import Panel
from ms_kidney.reporting.batch import COLUMNS, write_index, write_table
from ms_kidney.reporting.record import Record, read_record, write_record
from ms_kidney.scans.inputs import ScanInput, plain_path
from ms_kidney.scans.writing import SUFFIXES, require_writable, write_mask

if TYPE_CHECKING:
    from ms_kidney.segmenter import Segmentation

TABLE = "measurements.csv"
INDEX = "index.html"


@dataclass(frozen=True)
class Job:
    """`kept` are files that an earlier run made from this scan with this model. The user may have edited them."""

    scan: ScanInput
    fingerprint: str
    missing: list[str]
    kept: list[str]


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    panel: Panel
    formats: Sequence[str]
    report: bool
    overwrite: bool

    def require_usable(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        marks = {TABLE: ",".join(COLUMNS[:3]), INDEX: 'name="generator" content="ms-kidney'}
        for name in (TABLE, INDEX) if self.report else (TABLE,):
            path = self.path / name
            if not self.overwrite and path.exists() and marks[name].encode() not in path.read_bytes()[:2000]:
                raise KidneyError(f"{path} was not written by ms-kidney. Choose another output, or add --overwrite.")

    def job(self, scan: ScanInput, inputs: set[Path]) -> Job:
        """What is still to be written for `scan`. Refuses to replace any of `inputs`, or anything else unless asked."""
        if scan.problem:
            raise KidneyError(f"{scan.title}: {scan.problem}")
        for name in self.formats:
            require_writable(scan, name)
        suffixes = [*(SUFFIXES[name] for name in self.formats), *[".html"] * self.report, ".json"]
        wanted = [scan.name + suffix for suffix in suffixes]
        if INDEX in map(str.lower, wanted):
            raise KidneyError(f"{scan.title}: its report would replace the batch's {INDEX}. Rename the scan.")
        fingerprint = _fingerprint(scan)
        kept = [] if self.overwrite else self._finished(scan, fingerprint)
        missing = [name for name in wanted if name not in kept]
        for path in (self.path / name for name in missing):
            if path.resolve() in inputs:
                raise KidneyError(f"{scan.title}: its result would replace the input {path}. Choose another output.")
            if path.exists() and not self.overwrite:
                raise KidneyError(
                    f"{scan.title}: {path} exists, and was not made from this scan with this model. "
                    "Choose another output, or add --overwrite."
                )
        return Job(scan, fingerprint, missing, kept)

    def write(self, job: Job, result: "Segmentation", versions: dict[str, str]) -> Record:
        """The scan's files appear together, or not at all."""
        name = job.scan.name
        record = Record(
            **asdict(result.measurements),
            name=name,
            input_path=str(plain_path(job.scan.path)),
            input_fingerprint=job.fingerprint,
            model=self.panel.name,
            model_fingerprint=self.panel.fingerprint,
            versions=versions,
            files=sorted({*job.kept, *job.missing}),
            trained_on=name in self.panel.trained_on,
        )
        with ExitStack() as stack:
            for mask_format in self.formats:
                if (file := name + SUFFIXES[mask_format]) in job.missing:
                    write_mask(result.mask, result.scan, stack.enter_context(replacing(self.path / file)), mask_format)
            if (file := f"{name}.html") in job.missing:
                from ms_kidney.reporting.scan_report import write_scan_report

                write_scan_report(stack.enter_context(replacing(self.path / file)), result.scan, result.mask, record)
            # Entered last, so it appears first: a run killed between the renames leaves no file without its record.
            write_record(stack.enter_context(replacing(self.path / f"{name}.json")), record)
        return record

    def summarise(self, failures: Mapping[str, str]) -> None:
        """The table and the index cover every result in the folder, whichever run made it."""
        records = self._records()
        if not records:
            return
        write_table(self.path / TABLE, records, failures)
        if self.report:
            write_index(self.path / INDEX, records, failures)

    def results(self) -> set[Path]:
        return {(self.path / name).resolve() for record in self._records() for name in record.files}

    def _records(self) -> list[Record]:
        records = []
        for path in self.path.glob("[!.]*.json"):
            with suppress(KidneyError):  # Someone else's JSON.
                records.append(read_record(path))
        return records

    def _finished(self, scan: ScanInput, fingerprint: str) -> list[str]:
        try:
            record = read_record(self.path / f"{scan.name}.json")
        except KidneyError:
            return []
        if (record.input_fingerprint, record.model_fingerprint) != (fingerprint, self.panel.fingerprint):
            return []
        return [name for name in record.files if (self.path / name).exists()]


def _fingerprint(scan: ScanInput) -> str:
    states = [(str(file.resolve()), (status := file.stat()).st_size, status.st_mtime_ns) for file in scan.files]
    return hashlib.sha256(ascii(sorted(states)).encode()).hexdigest()[:16]
