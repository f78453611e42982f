"""Which of the cases' fields a run's prompts and checks name, as far as its manifest tells."""

from __future__ import annotations

import re
from typing import Any

from genevals.model.values import texts_in
from genevals.store import Manifest

_TAG = re.compile(r"\{[{%](.*?)(?:[}%]\}|\Z)", re.DOTALL)
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")


def names_in(templates: Any) -> set[str]:
    """With some that are no fields, such as filters. That spares the import of Jinja."""
    return {name for text in texts_in(templates) for tag in _TAG.findall(text) for name in _NAME.findall(tag)}


def prompt_fields(manifest: Manifest) -> set[str]:
    return names_in([target.prompt for target in manifest.targets.values()])


def check_fields(manifest: Manifest) -> tuple[set[str], set[str]]:
    """Those that say what is expected, and those that only rate or hold one recorded output."""
    expecting: set[str] = set()
    rating: set[str] = set()
    for info in manifest.checks.values():
        for option, value in info.options.items():
            (rating if option in ("gold", info.traits.recorded_option) else expecting).update(names_in(value))
    return expecting, rating - expecting
