"""The run folder: its records, and how they are written and read."""

from genevals.store.encoding import as_json, builtins, encode, write_json, write_whole, writing
from genevals.store.folder import BASELINE, MANIFEST, REPORT, RESULTS, SUMMARY, RunFolder, baseline_source
from genevals.store.recorder import Recorder, folder_name, is_same, record_run
from genevals.store.records import FORMAT, Manifest, Result, RunSettings, Spending, TargetInfo, added_spending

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
    "RunSettings",
    "Spending",
    "TargetInfo",
    "added_spending",
    "as_json",
    "baseline_source",
    "builtins",
    "encode",
    "folder_name",
    "is_same",
    "record_run",
    "write_json",
    "write_whole",
    "writing",
]
