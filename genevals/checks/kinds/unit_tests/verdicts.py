"""From what a harness reported to a verdict. A test has passed only if the harness said so."""

import os
import re
import signal
from collections import Counter
from contextlib import suppress
from typing import Any

from genevals.model.errors import InstrumentError
from genevals.model.evidence import Code, Evidence, Table
from genevals.model.verdict import Verdict
from genevals.sandbox import MB, Limits, Outcome

LISTED_TESTS = 200
KEPT_OUTPUT = 2000
_COMPLAINT = re.compile(r"error|fail|assert|panic|exception", re.IGNORECASE)


def verdict_of(outcome: Outcome, limits: Limits) -> Verdict:
    if broken := _events(outcome, "broken"):
        raise InstrumentError(broken[0]["reason"], "broken_tests")
    if any(event.get("code") == "shared_memory" for event in outcome.events):
        raise InstrumentError("`multiprocessing` needs /dev/shm, which only the bubblewrap sandbox has", "sandbox")
    tests = _tests(outcome)
    count = Counter(test["status"] for test in tests)
    passed, total = count["pass"], len(tests) - count["skip"]
    if count["fail"]:  # A test that ran no assertion must not raise the share of wrong code.
        total += sum("idle" in event for event in _events(outcome, "test"))
    # A long list keeps its failures.
    listed = tests if len(tests) <= LISTED_TESTS else sorted(tests, key=lambda test: test["status"] != "fail")
    details: dict[str, Any] = {"passed": passed, "total": total, "tests": listed[:LISTED_TESTS]}
    if outcome.output:
        details["output"] = _shortened(outcome.output)
    found: dict[str, Any] = {"details": details, "evidence": evidence_of_tests(details)}
    if stop := _stop(outcome, limits, count["not run"]):
        code, reason = stop
        return Verdict.failed(reason, code, score=passed / total if passed < total else 0.0, **found)
    if failures := [event for event in _events(outcome, "test") if event["status"] == "fail"]:
        name, reason = failures[0]["name"], failures[0]["reason"]
        reason = f"{len(failures)} of {total} tests failed: " + (reason if name in reason else f"{name}: {reason}")
        return Verdict.scored(passed / total, reason, code=failures[0]["code"], **found)
    idle = [event["reason"] for event in _events(outcome, "idle")]
    if not sum(event.get("assertions", 0) for event in _events(outcome, "test")):
        raise InstrumentError(": ".join(["the tests ran no assertion", *idle]), "no_assertion")
    if idle:
        raise InstrumentError(idle[0], "no_assertion")
    return Verdict.scored(1.0, **found)


def evidence_of_tests(details: dict[str, Any]) -> list[Evidence]:
    """Each test that did not pass, and what the code printed."""
    rows = [
        (test["name"], test.get("reason") or test["status"]) for test in details["tests"] if test["status"] != "pass"
    ]
    table = Table(("Test", "Result"), rows, title=f"{details['passed']} of {details['total']} passed")
    return [table, Code(details["output"], title="What it printed", folded=True)] if "output" in details else [table]


def _events(outcome: Outcome, kind: str) -> list[dict[str, Any]]:
    return [event for event in outcome.events if event["event"] == kind]


def _tests(outcome: Outcome) -> list[dict[str, Any]]:
    """Every planned test, with its result if it got one."""
    reported = [{key: e[key] for key in ("name", "status", "reason") if key in e} for e in _events(outcome, "test")]
    planned = Counter(name for event in _events(outcome, "planned") for name in event["names"])
    missing = planned - Counter(test["name"] for test in reported)
    return reported + [{"name": name, "status": "not run"} for name in missing.elements()]


def _stop(outcome: Outcome, limits: Limits, not_run: int) -> tuple[str, str] | None:
    """The code and reason of a failure that no share of passed tests makes up for."""
    overruns = {
        "timeout": f"timed out after {limits.seconds:g} s",
        "memory": f"needed more than {limits.memory // MB} MB of memory",
        "processes": f"started too many processes and threads (at most {limits.tasks} at a time)",
        "output": f"printed more than {limits.output // MB} MB",
        "disk": f"wrote too many files, or more than {limits.disk // MB} MB",
    }
    codes = {event.get("code") for event in outcome.events}
    if overrun := outcome.overrun or ("memory" if "memory" in codes else None):
        return overrun, overruns[overrun]
    if os.name == "posix" and outcome.status == -signal.SIGXCPU:  # The kernel saw it before the supervisor.
        return "timeout", overruns["timeout"]
    if stopped := _events(outcome, "stopped"):
        code, reason = stopped[0]["code"], stopped[0]["reason"]
        return code, reason + (_complaint(outcome.output) if code == "command" else "")
    if outcome.status < 0:
        name = f"signal {-outcome.status}"
        with suppress(ValueError):
            name = signal.Signals(-outcome.status).name
        return "crashed", f"the code crashed ({name})"
    if not outcome.finished or not_run:
        return "exited", f"the code exited with status {outcome.status} before the tests had finished"
    return None


def _complaint(output: str) -> str:
    """The printed line that most likely says what went wrong."""
    lines = [line.strip() for line in output.split("\n") if line.strip()]
    likely = [line for line in lines if _COMPLAINT.search(line)]
    line = next((line for line in likely if ": " in line), (likely or lines or [""])[-1])
    return line and f": {line[:300]}"


def _shortened(output: str) -> str:
    """Its start and end, in whole lines: half a secret would escape masking."""
    if len(output) <= KEPT_OUTPUT:
        return output
    half = KEPT_OUTPUT // 2
    return output[:half].rpartition("\n")[0] + "\n…\n" + output[-half:].partition("\n")[2]
