"""Test cases that the target has seen before: in its prompt's examples, or in the training part."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from genevals.analysis.decisions.layout import Layout
from genevals.analysis.fields import names_in
from genevals.analysis.sections import Study
from genevals.model.values import texts_in
from genevals.store import Result
from genevals.text.tokens import words

FEWEST_WORDS = 3
MOST_SHARING = 3
"""A text that more cases have is a setting, such as a product's name."""
LISTED = 100
NAMED = 5

_EXAMPLES = re.compile("example|shot|demo", re.IGNORECASE)


def findings(study: Study, layout: Layout) -> Iterator[dict[str, Any]]:
    if leaks := _in_prompts(study, layout):
        yield _finding("prompt", leaks, "the prompt's examples", [leak["case"] for leak in leaks])
    if layout.parts:
        from genevals.analysis.decisions.duplicates import across_split

        if leaks := across_split(study, layout):
            named = [f"{leak['case']} (like {leak['like']})" for leak in leaks]
            yield _finding("split", leaks, f"`{layout.parts.train}`, nearly word for word", named)


def _finding(kind: str, leaks: list[dict[str, Any]], where: str, named: list[str]) -> dict[str, Any]:
    subject = "1 test case also stands" if len(leaks) == 1 else f"{len(leaks):,} test cases also stand"
    note = f"Possible leakage: {subject} in {where}: {', '.join(named[:NAMED])}{', …' if named[NAMED:] else '.'}"
    return {"leakage": {kind: {"count": len(leaks), "cases": leaks[:LISTED]}}, "notes": [note]}


class _Prompt:
    """A prompt's own words, and the fields that it inserts."""

    def __init__(self, templates: Any) -> None:
        names = sorted(names_in(templates))
        self.examples = [name for name in names if _EXAMPLES.search(name)]
        self.inputs = [name for name in names if name not in self.examples]
        found = words(" ".join(texts_in(templates)))
        self.text = _spaced(found)
        self.openings = set(zip(found, found[1:], found[2:], strict=False))

    def repeated_in(self, fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        """Each input that the examples hold too, and its words."""
        inserted = (
            _spaced(words(" ".join(texts_in([fields.get(name) for name in self.examples])))) if self.examples else ""
        )
        for name in self.inputs:
            value = fields.get(name)
            if (
                isinstance(value, str)
                and len(value) <= 3 * (len(self.text) + len(inserted))
                and len(found := words(value)) >= FEWEST_WORDS
            ):
                text = _spaced(found)
                if text in inserted or (tuple(found[:3]) in self.openings and text in self.text):
                    yield name, text


def _spaced(found: list[str]) -> str:
    return f" {' '.join(found)} "


def _in_prompts(study: Study, layout: Layout) -> list[dict[str, Any]]:
    templates = {name: study.manifest.targets[name].prompt for name in layout.contenders}
    prompts = {name: _Prompt(template) for name, template in templates.items() if template}
    prompts = {
        name: prompt for name, prompt in prompts.items() if prompt.inputs and (prompt.openings or prompt.examples)
    }

    def is_tested(result: Result) -> bool:
        return not (layout.parts and result.slices.get(layout.split or "") == layout.parts.train)

    sharing: dict[str, dict[int, tuple[str, str, str]]] = defaultdict(dict)
    for result in study.run.results() if prompts else ():
        if result.target in prompts and not result.repeat and is_tested(result):
            for field, text in prompts[result.target].repeated_in(result.vars):
                leak = (result.case, result.target, field)
                sharing[text][result.index] = min(leak, sharing[text].get(result.index, leak))
    leaks = {
        index: leak
        for _, cases in sorted(sharing.items())
        if len(cases) <= MOST_SHARING
        for index, leak in cases.items()
    }
    return [dict(zip(("case", "target", "field"), leaks[index], strict=True)) for index in sorted(leaks)]
