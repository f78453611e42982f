"""A summary in Markdown, for a pull request or a GitHub step summary."""

from __future__ import annotations

import re
from collections.abc import Iterator

from genevals.report import wording
from genevals.store.summary import Summary
from genevals.text.printable import printable

EXAMPLES = 10
_MARKS = {"pass": "✅", "fail": "❌", "undecided": "⚠️", "skip": "not judged", None: ""}


def code(value: object) -> str:
    """A code span is the only place where GitHub makes no link, mention or markup of a text."""
    text = " ".join(printable(str(value)).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def markdown(summary: Summary) -> str:
    return "\n".join(_lines(summary)) + "\n\n"


def _lines(summary: Summary) -> Iterator[str]:
    outcome = wording.OUTCOMES[summary.status].capitalize()
    yield from (f"## {_MARKS[summary.status]} {code(summary.suite)}: {outcome}", "", code(summary.reason), "")
    yield _row("check", "target", "pass", "fail", "error", "rate (95% interval)", "n", "gate")
    yield "| --- | --- | ---: | ---: | ---: | ---: | ---: | --- |"
    marks, examples = wording.gate_marks(summary), []
    for target, check, figures in summary.each_check():
        rate: tuple[object, ...] = ("", "")
        if metric := wording.headline_metric(figures, figures.declared):
            estimate = figures.metrics[metric.name]
            rate = wording.named(metric, wording.with_interval(estimate, metric.format)), estimate.n
        name = code(check) + (" (uncalibrated)" if figures.uncalibrated else "")
        counts = figures.passed, figures.failed, figures.errors
        yield _row(name, code(target), *counts, *rate, _MARKS[marks.get((target, check))])
        for example in (example for kept in figures.examples.values() for example in kept[:2]):
            examples.append(f"- {code(check)} on {code(target)}, case {code(example.case)}: {code(example.reason)}")
    yield ""
    for gate in summary.gates:
        if gate.is_stated:
            needs = f"{gate.check} on {gate.target} needs {gate.requirement}"
            yield f"- {_MARKS[gate.status]} {code(needs)}: {code(gate.reason)}"
    not_compared = summary.comparison.notes if summary.comparison else []
    for line in (*not_compared, *wording.note_lines(summary), *wording.spending_lines(summary)):
        yield f"- {code(line)}"
    if examples:
        yield from ("", "<details><summary>First failures and errors</summary>", "")
        yield from (*examples[:EXAMPLES], "", "</details>")
