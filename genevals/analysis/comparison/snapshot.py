"""All that a comparison needs of a run: ids, checksums and numbers, and no text of a case or an output."""

from __future__ import annotations

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from genevals.analysis.columns import Observed, ObservedTarget, observe
from genevals.analysis.comparison.measures import Metric, Positions, Table, case_table, cases_of, metrics_of
from genevals.analysis.comparison.samples import samples_of
from genevals.analysis.fields import check_fields, prompt_fields
from genevals.checks.records import CheckInfo
from genevals.config.parser import signature
from genevals.model.errors import InvalidInput, Place
from genevals.model.values import as_text
from genevals.store import (
    MANIFEST,
    REPORT,
    RESULTS,
    SUMMARY,
    Manifest,
    RunFolder,
    is_folder_of_runs,
    newest_passed,
    write_whole,
)
from genevals.store.folder import stored_format

FORMAT = 1
OWN_CHECKS = "(its own checks)"
CHECKSUM = np.dtype("<u4")


class CheckRecord(Struct, frozen=True, omit_defaults=True):
    """One check on one target. Its tables have a row for each of the target's cases."""

    kind: str
    signature: str
    metrics: list[Metric]
    tables: dict[str, Table]
    settings: dict[str, Any] = {}
    samples: Annotated[str, Meta(pattern="^[0-3]*$")] = ""
    """For a check with a pass rate, a `samples.Outcome` for each of the target's results. A file may lack them."""


class TargetRecord(Struct, frozen=True, omit_defaults=True):
    """One target's cases, in the suite's order, and what the checks said."""

    kind: str
    gated: bool
    cases: list[str]
    fields: dict[str, bytes]
    """A checksum of each case's value, 0 where it has none."""
    checks: dict[str, CheckRecord]
    clusters: list[int] | None = None
    repeats: list[Annotated[int, Meta(ge=1)]] | None = None
    """How many results each case has, if any has several."""

    def __post_init__(self) -> None:
        sizes = {len(table) for check in self.checks.values() for table in check.tables.values()}
        sizes |= {len(self.cases), len(self.clusters or self.cases), len(self.repeats or self.cases)}
        if len(sizes | {len(sums) / CHECKSUM.itemsize for sums in self.fields.values()}) > 1:
            raise ValueError("its columns differ in length")
        for check in self.checks.values():
            if not check.metrics or any(metric.table not in check.tables for metric in check.metrics):
                raise ValueError("a check lacks its figures")
            if len(check.samples) not in (0, self.results):
                raise ValueError("its columns differ in length")

    @property
    def is_under_test(self) -> bool:
        """False for a target that is only there to be beaten."""
        return self.gated or self.kind != "baseline"

    @property
    def results(self) -> int:
        return sum(self.repeats) if self.repeats else len(self.cases)


class Snapshot(Struct, frozen=True, omit_defaults=True):
    """A baseline, as it is saved."""

    format: int
    suite: str
    started: str
    finished: bool
    whole: bool
    """False for a selection of the cases."""
    inputs: list[str]
    """The fields that make a case what it is."""
    ratings: list[str]
    """The fields that speak of one recorded output, and so may change with it."""
    targets: dict[str, TargetRecord]
    unselected_targets: list[str] = []
    unselected_checks: list[str] = []
    """These are in the suite, and a selection left them out."""

    @classmethod
    def of(cls, run: RunFolder, observed: Mapping[str, ObservedTarget] | None = None) -> Snapshot:
        manifest = run.manifest
        observed = observe(run) if observed is None else observed
        cases = {
            name: _Cases(target.overall)
            for name, target in observed.items()
            if manifest.targets[name].role != "in_sample"
        }
        for result in run.results():
            if result.target in cases:
                own = {OWN_CHECKS: result.own_checks} if result.own_checks else {}
                cases[result.target].add(result.index, result.case, result.repeat, result.vars | own)
        fields = {name for found in cases.values() for name in found.checksums}
        expecting, ratings = check_fields(manifest)
        # Beside recorded outputs, the other fields may as well describe the recording.
        infos = manifest.targets.values()
        sees_all = all(info.live for info in infos) and any(info.reads_case for info in infos)
        arranging = {"tags", manifest.settings.get("split"), *manifest.settings.get("by", ())}
        unnamed = fields - ratings - arranging if sees_all else set()
        inputs = fields & (expecting | prompt_fields(manifest) | unnamed | {OWN_CHECKS})
        ran = {check for target in observed.values() for check in target.checks}
        return cls(
            FORMAT,
            manifest.suite,
            manifest.started,
            finished=manifest.state == "finished" and not manifest.shard,
            whole=manifest.has_every_case,
            inputs=sorted(inputs),
            ratings=sorted(fields & ratings - inputs),
            targets={name: _target(manifest, name, observed[name], found) for name, found in cases.items()},
            unselected_targets=list(manifest.unselected),
            unselected_checks=[] if manifest.has_every_case else [name for name in manifest.checks if name not in ran],
        )

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Snapshot:
        """From a saved file, or from anything that `RunFolder.open` takes."""
        path = Path(source)
        in_a_run = path.name in (MANIFEST, RESULTS, SUMMARY, REPORT) and (path.parent / MANIFEST).is_file()
        if not path.exists():
            raise InvalidInput("no such run or baseline file", Place(str(path)))
        if in_a_run or not path.is_file():
            return cls.of(RunFolder.open(path))
        try:
            content = path.read_bytes()
            stored_format(content, FORMAT, Place(str(path)))
            return msgspec.json.decode(content, type=cls, dec_hook=_read_table)
        except (msgspec.DecodeError, UnicodeDecodeError, OSError) as error:
            raise InvalidInput(f"is not a baseline from `genevals baseline`: {error}", Place(str(path))) from None

    @staticmethod
    def is_saved_in(path: Path) -> bool:
        required = {field.name for field in msgspec.structs.fields(Snapshot) if field.required}
        try:
            return required <= msgspec.json.decode(path.read_bytes(), type=dict).keys()
        except (msgspec.DecodeError, UnicodeDecodeError, OSError):
            return False

    def write(self, path: Path) -> None:
        write_whole(path, _lines(msgspec.to_builtins(self, enc_hook=_written_table)) + b"\n")


def baseline_source(path: str | os.PathLike[str]) -> Path:
    """The run or file that a path means as a baseline."""
    path = Path(path)
    return newest_passed(path) if is_folder_of_runs(path) else path


def load_baseline(path: str | os.PathLike[str]) -> Snapshot:
    """From a run, a folder of runs, or a file from `genevals baseline`."""
    baseline, place = Snapshot.load(baseline_source(path)), Place(os.fspath(path))
    if not baseline.finished:
        raise InvalidInput("is a partial run or a shard; a baseline needs all its results", place)
    if not baseline.whole:
        raise InvalidInput("is of a selection of the cases; a baseline needs them all", place)
    return baseline


class _Cases:
    """Collects the ids and checksums of one target's cases."""

    def __init__(self, observed: Observed) -> None:
        self.indexes, self.rows = cases_of(observed)
        self.places = np.zeros(self.indexes.max(initial=0) + 1, np.intp)
        self.places[self.indexes] = np.arange(len(self.indexes))
        self.ids = [""] * len(self.indexes)
        self.checksums: dict[str, Any] = defaultdict(lambda: np.zeros(len(self.indexes), CHECKSUM))

    def add(self, index: int, id_: str, repeat: int, fields: Mapping[str, Any]) -> None:
        place = self.places[index]
        if repeat and self.ids[place]:
            return
        self.ids[place] = id_
        for name, value in fields.items():
            text = json.dumps(value, sort_keys=True) if isinstance(value, dict | list) else as_text(value)
            if name != "id" or text != id_:
                self.checksums[name][place] = zlib.crc32(text.replace("\r\n", "\n").encode())


def _target(manifest: Manifest, name: str, observed: ObservedTarget, cases: _Cases) -> TargetRecord:
    info, units = manifest.targets[name], np.asarray(observed.rows.unit)[cases.rows]
    repeats = np.bincount(np.asarray(observed.rows.index, np.intp))[cases.indexes]
    return TargetRecord(
        info.kind,
        info.gated,
        cases.ids,
        {field: checksums.tobytes() for field, checksums in sorted(cases.checksums.items())},
        {
            check: _check(manifest, described, observed.checks[check], observed.overall, cases.indexes)
            for check, described in manifest.checks.items()
            if check in observed.checks
        },
        clusters=units.tolist() if manifest.settings.get("cluster") else None,
        repeats=repeats.tolist() if (repeats > 1).any() else None,
    )


def _check(manifest: Manifest, info: CheckInfo, observed: Observed, overall: Observed, cases: Positions) -> CheckRecord:
    metrics, traits = metrics_of(info, observed), info.traits
    settings = traits.settings if any(metric.formula == "corpus" for metric in metrics) else {}
    # Another judge is another instrument, though the check reads the same.
    judges = [manifest.judges[name or next(iter(manifest.judges))].signature for name in traits.judges]
    names = dict.fromkeys(metric.table for metric in metrics)
    tables = {name: case_table(observed, name, cases, traits.positive) for name in names}
    samples = samples_of(observed, overall) if "status" in tables else ""
    return CheckRecord(info.kind, signature([info.signature, judges, settings]), metrics, tables, settings, samples)


def _written_table(table: Table) -> list[list[float]]:
    """By columns. NaN is written as null."""
    return [
        [int(value) if value % 1 == 0 and abs(value) < 1e15 else value for value in part] for part in table.T.tolist()
    ]


def _read_table(_: type, columns: Any) -> Table:
    table = np.array(columns, float).T
    if table.ndim != 2:
        raise ValueError("a table is not a list of columns")
    return table


def _lines(data: Any, depth: int = 1) -> bytes:
    """JSON with a line for each key, so that a diff shows which check changed."""
    if not isinstance(data, dict) or not data:
        return msgspec.json.encode(data)
    items = (b" " * depth + msgspec.json.encode(key) + b": " + _lines(value, depth + 1) for key, value in data.items())
    return b"{\n" + b",\n".join(items) + b"\n" + b" " * (depth - 1) + b"}"
