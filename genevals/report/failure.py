"""Explains a failing case in plain text: for pytest, JUnit and the assertion helper."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import indent

from genevals.model.conversation import readable
from genevals.model.values import as_text
from genevals.store.records import Manifest, Result
from genevals.text.printable import printable

SHOWN_CHARACTERS = 2000
SHOWN_REPEATS = 3


def first_reason(results: Sequence[Result]) -> str:
    troubles = (check for result in results for check in result.checks if check.status in ("fail", "error"))
    return next((_short(f"{check.name}: {check.reason}", 300).replace("\n", " ") for check in troubles), "")


def explain_failure(results: Sequence[Result], manifest: Manifest, place: str | None = None) -> str:
    """`results` are the repeats of one case, and `place` is where that case stands."""
    first = results[0]
    lines = [first_reason(results), "", f"case: {first.case}" + (f" ({place})" if place else "")]
    if isinstance(first.prompt, list) or first.messages:
        lines += [_labelled(message.role, readable([message])) for message in first.transcript.messages[:-1]]
    elif first.prompt:
        lines.append(_labelled("prompt", first.prompt))
    else:
        lines += [_labelled(name, value) for name, value in first.vars.items() if name != "id"]
    for result in [result for result in results if result.status in ("fail", "error")][:SHOWN_REPEATS]:
        label = "output" if len(results) == 1 else f"output of repeat {result.repeat}"
        lines.append(_labelled(label, "(none)" if result.output is None else result.output))
        if result.finish_reason not in (None, "stop", "tool_calls"):
            lines.append(f"finish reason: {result.finish_reason}")
        for check in result.checks:
            if check.status in ("fail", "error"):
                where = manifest.checks[check.name].place
                lines.append(_labelled(f"{where}: {check.status} {check.name}", check.reason))
    return printable("\n".join(lines))


def _short(text: str, limit: int) -> str:
    return printable(text if len(text) <= limit else f"{text[:limit]}… ({len(text):,} characters)")


def _labelled(label: str, value: object) -> str:
    text = _short(as_text(value), SHOWN_CHARACTERS).rstrip("\n")
    return f"{label}:\n{indent(text, '    ')}" if "\n" in text else f"{label}: {text}"
