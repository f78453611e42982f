"""What a transform is: a small class whose fields are its YAML options, with one method."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar

from genevals.checks import Models
from genevals.config.options import Options
from genevals.model.case import Case
from genevals.model.errors import InstrumentError
from genevals.model.values import as_data, as_text, excerpt
from genevals.relations.transforms.prose import Prose
from genevals.relations.variant import Edit, Variant, spliced


class NoVariant(Exception):
    """The transform could not keep its promise for this value, so the variant is skipped."""


@dataclass(frozen=True)
class Attempt:
    """What one variant is drawn from."""

    case: Case
    number: int
    """Which of the case's variants, from 0."""
    random: Random
    models: Models | None = None
    """None in a dry run."""


class Transform(Options):
    """A way to change a field. Its first option is the one that the short form sets."""

    @abstractmethod
    def vary(self, value: Any, attempt: Attempt) -> Variant | Awaitable[Variant]:
        """A variant of the value, or the value itself where there is nothing to change. Raises InstrumentError."""

    def usual_variants(self) -> int:
        """How many to draw when the relation does not say."""
        return 1

    def judges(self) -> tuple[str | None, ...]:
        """The suite's judges that it asks; None is the default one."""
        return ()


class TextTransform(Transform):
    """Edits a text, or each text of a list."""

    random_subsets: ClassVar[bool] = False
    """Whether its edits involve no chance, so that each variant after the first takes some of them."""

    @abstractmethod
    def edits(self, prose: Prose, attempt: Attempt) -> Iterable[Edit]: ...

    def vary(self, value: Any, attempt: Attempt) -> Variant:
        texts = texts_of(value)
        edits = [edit for edit in self.edits(Prose(texts), attempt) if edit]
        if self.random_subsets and attempt.number and edits:
            edits = attempt.random.sample(edits, attempt.random.randint(1, len(edits)))

        def build(chosen: Sequence[int]) -> Any:
            changed = spliced(texts, (splice for at in chosen for splice in edits[at]))
            return value if changed == texts else shaped_like(value, changed)

        return Variant(len(edits), build)


def _is_texts(data: Any) -> bool:
    return isinstance(data, list | tuple) and all(isinstance(item, str) for item in data)


def texts_of(value: Any) -> list[str]:
    """The text, or the texts of a list, that a field holds."""
    if _is_texts(data := as_data(value)):
        return list(data)
    if isinstance(value, dict | list | tuple):
        reason = f"the transform needs a text or a list of texts, and got {excerpt(value)}; use `python` for other data"
        raise InstrumentError(reason, "bad_field")
    return [as_text(value)]


def shaped_like(value: Any, texts: list[str]) -> Any:
    """The texts in the shape of the value that they came from."""
    return listed_like(value, texts) if _is_texts(as_data(value)) else texts[0]


def listed_like(value: Any, items: list[Any]) -> Any:
    """The items as a list, or as a text cell if the value came in one."""
    return as_text(items) if isinstance(value, str) else items
