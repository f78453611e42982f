"""The run folder: its records, and how they are written and read."""

from genevals.store.encoding import builtins, encode, write_json, write_whole
from genevals.store.folder import (
    BASELINE,
    MANIFEST,
    REPORT,
    RESULTS,
    SUMMARY,
    RunFolder,
    is_folder_of_runs,
    newest_passed,
)
from genevals.store.recorder import Recorder, folder_name, is_same, record_run
from genevals.store.records import FORMAT, Manifest, Result, TargetInfo, added_spending

__all__ = [
    "BASELINE",
    "FORMAT",
    "MANIFEST",
    "REPORT",
    "RESULTS",
    "SUMMARY",
    "Manifest",
    "Recorder",
    "Result",
    "RunFolder",
    "TargetInfo",
    "added_spending",
    "builtins",
    "encode",
    "folder_name",
    "is_folder_of_runs",
    "is_same",
    "newest_passed",
    "record_run",
    "write_json",
    "write_whole",
]
