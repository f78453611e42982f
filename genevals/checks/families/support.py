"""Whether sources back a sentence: by shared words, by a local entailment model or by a judge."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field, ValidationInfo

from genevals.checks.base import Context, Traits
from genevals.checks.families.judging import Question, ask_judge, together
from genevals.config.options import Filled, Number, Origin
from genevals.model.errors import InstrumentError
from genevals.model.evidence import Diff, Evidence, Table
from genevals.model.metric import Measure
from genevals.model.values import excerpt
from genevals.model.verdict import Verdict
from genevals.targets.local.loading import require_local
from genevals.targets.local.scoring import Entailment
from genevals.text.citations import Statement
from genevals.text.sources import Source, SourceIndex, Sources, Wording
from genevals.version import __version__

ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
THRESHOLDS = {"overlap": 0.5, "entailment": 0.4}
_METHODS = (*THRESHOLDS, "judge")
OVERLAP_WEIGHT = 0.3
"""Shared words order the claims about which the model is sure. Below the threshold, so they never pass one alone."""

MAX_SENTENCES = 1000
MAX_READING = 20_000_000
"""For one answer: each sentence's sources, in characters, summed."""
_EXCERPT = 400
_SHOWN_OF_SOURCE = 2000
_NAMED = {"missing": "Not cited", "extra": "Cited, but not expected"}
_QUESTION = Question(
    "The output is one sentence of an answer. It meets the rubric if every fact that it states is stated in the "
    "context or follows from it, or if it states no fact. Do not use what you know from elsewhere."
)


def _folder_or_name(name: str, info: ValidationInfo) -> str:
    folder = Origin.of(info).folder / Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


def _usable(method: str) -> str:
    if method not in _METHODS and (meant := get_close_matches(method.casefold(), _METHODS, n=1, cutoff=0.85)):
        raise ValueError(f"cannot be `{method}`; did you mean `{meant[0]}`?")
    if method == "entailment":
        require_local("entailment")
    return method


WrittenSources = str | list[Any] | dict[str, Any]
Method = Annotated[Filled, AfterValidator(_usable)]
ModelName = Annotated[Filled, AfterValidator(_folder_or_name)]
Device = Annotated[Filled, Field(description="Where the local model runs, such as `cuda` or `mps`.")]
Threshold = Annotated[
    Annotated[Number, Field(gt=0, le=1)] | None,
    Field(description="The support that a sentence needs. Default: 0.4 by entailment, 0.5 by overlap."),
]


class Claim(NamedTuple):
    text: str
    sources: Sequence[Source]
    """Each has text."""


class Backing(NamedTuple):
    score: float
    source: str | None = None
    excerpt: str | None = None
    """The sentence of the sources that is closest in wording."""
    reason: str | None = None
    """Why a judge gave that score."""


Conclusion = Callable[[list[Backing]], Verdict]


@dataclass(frozen=True)
class Support:
    method: str
    """`overlap`, `entailment`, `judge`, or the name of one of the suite's judges."""
    model: str
    device: str
    chosen_threshold: float | None

    @property
    def threshold(self) -> float:
        return self.chosen_threshold or THRESHOLDS.get(self.method, 0.5)

    @property
    def judges(self) -> tuple[str | None, ...]:
        return () if self.method in THRESHOLDS else (None if self.method == "judge" else self.method,)

    def traits(self, measures: dict[str, Measure]) -> Traits:
        setting = (
            f"|wording:{_QUESTION.wording}" if self.judges else f"|model:{self.model}" * (self.method != "overlap")
        )
        return Traits(
            scored="always",
            default_min=self.threshold,
            measures={**measures, "supported_share": Measure("share", "supported", counts_unanswered=False)},
            signature=f"support:{self.method}{setting}|threshold:{self.threshold:g}|genevals:{__version__}",
            judges=self.judges,
        )

    def assess(self, claims: Sequence[Claim], context: Context, conclude: Conclusion) -> Verdict | Awaitable[Verdict]:
        """What `conclude` makes of each claim's backing. Overlap asks no model, and so need not be awaited."""
        if len(claims) > MAX_SENTENCES:
            raise InstrumentError(f"{len(claims):,} sentences are over the limit of {MAX_SENTENCES:,}", "too_long")
        reading = sum(len(text) for claim in claims for source in claim.sources for text in source.passages)
        if reading > MAX_READING:
            reason = f"the sentences' sources add up to {reading:,} characters, over the limit of {MAX_READING:,}"
            raise InstrumentError(reason, "too_long")
        index = SourceIndex()
        overlaps = [_by_overlap(claim, index) for claim in claims]
        return conclude(overlaps) if self.method == "overlap" else self._asking(claims, overlaps, context, conclude)

    async def _asking(
        self, claims: Sequence[Claim], overlaps: Sequence[Backing], context: Context, conclude: Conclusion
    ) -> Verdict:
        return conclude(await together(self._by_model(*pair, context) for pair in zip(claims, overlaps, strict=True)))

    async def _by_model(self, claim: Claim, overlap: Backing, context: Context) -> Backing:
        if not claim.sources:
            return overlap
        passages = tuple(dict.fromkeys(text for source in claim.sources for text in source.passages))
        if self.method == "entailment":
            entailed = await Entailment.of(context, self.model, self.device).score((claim.text, passages))
            return overlap._replace(score=(1 - OVERLAP_WEIGHT) * entailed + OVERLAP_WEIGHT * overlap.score)
        material = {"context": "\n\n".join(passages), "output": claim.text}
        opinion = await ask_judge(context, _QUESTION, material, self.judges[0])
        return overlap._replace(score=opinion.value, reason=opinion.reason[:_EXCERPT])

    def shortfall(self, claim: str, backing: Backing) -> str | None:
        if self.judges and backing.score:
            return None
        closest = f"the closest passage is {excerpt(backing.excerpt, 120)}" if backing.excerpt else "it has no source"
        return f"{excerpt(claim, 120)} is not supported: {backing.reason or closest}"

    def shown(self, backing: Backing) -> dict[str, Any]:
        """Its part of a sentence's details."""
        score, source, passage, reason = backing
        shown = {"support": score, "supported": score >= self.threshold, "source": source, "excerpt": passage}
        return shown | ({"reason": reason} if reason else {})


def _by_overlap(claim: Claim, index: SourceIndex) -> Backing:
    if not claim.sources:
        return Backing(0.0)
    wording = Wording(claim.text)
    source, closest = index.closest(wording, claim.sources)
    return Backing(index.overlap(wording, claim.sources), source.id, closest[:_EXCERPT])


def retrieved(context: Context, option: str, read: Callable[[Any], Sources]) -> Sources:
    """The sources when the check's option gives none."""
    value = context.case.get(option) if context.output.sources is None else context.output.sources
    if value is None:
        raise InstrumentError(f"the target gave no sources, and neither check nor case has `{option}`", "missing_field")
    try:
        return read(value)
    except ValueError as error:
        raise InstrumentError(f"`{option}` {error}", "bad_option") from None


def located(statement: Statement, text: str) -> dict[str, Any]:
    """The part of a sentence's details that every check gives."""
    return {"text": text[statement.start : statement.end], "start": statement.start, "end": statement.end}


def sentence_evidence(details: Mapping[str, Any], sources: Sources) -> list[Evidence]:
    """Each sentence beside what was read for it, after the sources that are missing or not expected."""
    rows = [(name, fault) for key, fault in _NAMED.items() for name in details.get(key, ())]
    sentences = [_beside_sources(sentence, sources, details.get("dangling", ())) for sentence in details["sentences"]]
    return [Table(("Source", "Fault"), rows), *sentences] if rows else [*sentences]


def _beside_sources(sentence: Mapping[str, Any], sources: Sources, dangling: Sequence[str]) -> Diff:
    texts = {"Sentence": sentence["text"]}
    passed = sentence.get("supported")
    findings = [] if passed is None else [f"{'supported' if passed else 'not supported'}, {sentence['support']:.2f}"]
    faults = [f"not in the source: “{sentence['misquoted']}”"] if "misquoted" in sentence else []
    if sentence.get("excerpt"):
        texts[f"[{sentence['source']}]"] = sentence["excerpt"]
    for name in sentence.get("cites", ()):
        if name in dangling:
            faults.append(f"no such source: [{name}]")
        elif not sentence.get("excerpt") and (source := sources.find(name)):
            whole = "\n".join(source.passages)
            texts[f"[{name}]"] = whole if len(whole) <= _SHOWN_OF_SOURCE else f"{whole[:_SHOWN_OF_SOURCE]}…"
    title = "; ".join(findings + faults) or (None if sentence.get("cites") else "cites nothing")
    return Diff(texts, "shared", title=title, passed=False if faults else passed, note=sentence.get("reason"))
