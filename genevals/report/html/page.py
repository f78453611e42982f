"""Puts the page together. Its headline is plain HTML; the script draws the rest from packed JSON."""

from __future__ import annotations

import hashlib
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from math import inf
from pathlib import Path
from typing import Any

from msgspec import Struct

from genevals.model.metric import GENERIC, Metric
from genevals.report import wording
from genevals.report.html import marking
from genevals.report.html.cells import LabelledOutputs, labelled_outputs, unpaired_cases
from genevals.report.html.figures import cost_lines, worded_summary
from genevals.report.html.linking import linked
from genevals.report.html.packing import Packer, pack_results, shortened
from genevals.store import REPORT, Manifest, RunFolder, encode, write_whole
from genevals.store.summary import Summary
from genevals.text.printable import printable

STYLES = ("base", "controls", "tables", "figures", "cases", "phone", "print")

_HERE = Path(__file__).parent
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src {script_hash}; \
style-src {style_hash}; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{outcome} · {suite} · genevals</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<header id="top"><div><span id="suite">{suite}</span><span class="status {status}">{outcome}</span>
<nav id="views" aria-label="Views"></nav></div></header>
<main>
<section id="headline" class="{status}"><h1 class="status {status}">{outcome}</h1><p>{reason}</p></section>
<div id="view" tabindex="-1"><noscript><p>Turn on JavaScript for the matrices, curves and cases.</p>
<table><tr><th>Check<th>Target<th>Pass<th>Fail<th>Error<th>Result, with its 95% interval{rows}</table></noscript></div>
</main>
"""


class About(Struct):
    """All that the page knows of a run, besides its results."""

    manifest: Manifest
    summary: Summary
    generic: dict[str, Metric]
    """The metrics that no check has to declare."""
    notes: list[str]
    spending: list[str]
    cost: list[str]
    samples: list[dict[str, Any]]
    unpaired: dict[str, list[str]]
    labelled: list[LabelledOutputs]
    kept: int
    """How many results have their text in the page."""


def write_report(run: RunFolder, summary: Summary, marks_all: bool = False) -> None:
    script = linked(_HERE / "script/main.js")
    style = "\n".join((_HERE / f"style/{name}.css").read_text(encoding="utf-8") for name in STYLES)
    head = _PAGE.format(
        script_hash=_hash(script),
        style_hash=_hash(style),
        style=style,
        suite=_text(summary.suite),
        status=summary.status,
        outcome=wording.OUTCOMES[summary.status].capitalize(),
        reason=_text(summary.reason),
        rows="".join(_plain_rows(summary)),
    )
    results, kept = pack_results(run, summary, marking.DiffMarker(inf if marks_all else marking.RUN_BUDGET))
    about = Packer()
    about.add(encode(_about(run, summary, kept)))
    parts = [head.encode()]
    for name, packer in {"about": about, **results}.items():
        parts += [f'<script type="text/plain" id="{name}">'.encode(), packer.finish(), b"</script>\n"]
    write_whole(run.path / REPORT, b"".join([*parts, f'<script type="module">{script}</script>\n'.encode()]))


def _about(run: RunFolder, summary: Summary, kept: int) -> About:
    return About(
        manifest=run.manifest,
        summary=worded_summary(summary),
        generic=GENERIC,
        notes=wording.note_lines(summary),
        spending=wording.spending_lines(summary),
        cost=cost_lines(summary),
        samples=_samples(run),
        unpaired=unpaired_cases(run, summary),
        labelled=list(labelled_outputs(run)),
        kept=kept,
    )


def _samples(run: RunFolder) -> list[dict[str, Any]]:
    if not (any(info.traits.judges for info in run.manifest.checks.values()) or run.has_labels):
        return []
    from genevals.analysis.calibration.review import samples_to_rate

    return [{**sample, "items": list(map(shortened, sample["items"]))} for sample in samples_to_rate(run)]


def _plain_rows(summary: Summary) -> Iterator[str]:
    for target, name, figures in summary.each_check():
        result = ""
        if metric := wording.headline_metric(figures, figures.declared):
            estimate = figures.metrics[metric.name]
            result = f"{metric.name} {wording.with_interval(estimate, metric.format)}, n = {estimate.n:,}"
        shown = f"{name} (uncalibrated)" if figures.uncalibrated else name
        cells = (shown, target, *(f"{count:,}" for count in (figures.passed, figures.failed, figures.errors)), result)
        yield "\n<tr>" + "".join(f"<td>{_text(cell)}" for cell in cells)


def _text(text: str) -> str:
    return escape(printable(text))


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
