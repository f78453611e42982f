"""Changes that follow English grammar. Text in other languages is left as it is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from genevals.relations.transforms.base import Attempt, TextTransform
from genevals.relations.transforms.prose import Found, Prose, any_of, cased_like
from genevals.relations.variant import Edit, Splice

_BE = ("is", "are", "was", "were")
_HELPERS = ("do", "does", "did", "has", "have", "had")
_MODALS = ("could", "would", "should", "must")
_NEGATIVES = {f"{verb}n't": verb for verb in (*_BE, *_HELPERS, *_MODALS)} | {"won't": "will", "can't": "can"}
_SUBJECTS = ("i", "you", "he", "she", "it", "we", "they")
_SHORT_TO_LONG = (
    {short: f"{verb} not" for short, verb in _NEGATIVES.items()}
    | {"can't": "cannot", "i'm": "i am"}
    | {f"{who}'re": f"{who} are" for who in ("you", "we", "they")}
    | {f"{who}'ll": f"{who} will" for who in _SUBJECTS}
)
# One way only: `it's` may be `it has`, and `we have to` cannot be `we've to`.
_EXPANDED = _SHORT_TO_LONG | {f"{who}'ve": f"{who} have" for who in ("i", "you", "we", "they")}
_IS = {f"{who} is": f"{who}'s" for who in ("it", "he", "she", "that", "there")}
_CONTRACTED = {long: short for short, long in _SHORT_TO_LONG.items()} | _IS
_PRONOUN = "|".join((*_SUBJECTS, "there"))
_PARTICIPLE = r"been|got|had|made|done|seen|gone|become|come|\w{2,}ed"


def _whole(*phrases: str) -> str:
    """A pattern for these phrases as whole words, with either apostrophe."""
    alternatives = any_of(phrases).replace("'", "['’]")
    return rf"(?<![\w'’-]){alternatives}(?![\w-]|['’]\w)"


def _plain(found: Found) -> str:
    return found.text.casefold().replace("’", "'")


class Contractions(TextTransform):
    """Writes `do not` as `don't`, and `don't` as `do not`."""

    random_subsets: ClassVar = True

    def edits(self, prose: Prose, attempt: Attempt) -> Iterator[Edit]:
        for found in prose.find(_whole(*_EXPANDED, *_CONTRACTED), ignore_case=True):
            phrase = _plain(found)
            if phrase in _NEGATIVES and _asks(found):
                continue  # `Don't you` is not `Do not you`.
            if phrase in _CONTRACTED and not phrase.endswith("not") and not found.followed_by(r" (?!and\b|or\b)\w"):
                continue  # Nor can a clause end in `it's`.
            if new := _EXPANDED.get(phrase) or _CONTRACTED.get(phrase):
                yield [found.becomes(cased_like(found.text, new))]


def _asks(verb: Found) -> bool:
    """Whether the verb comes before its subject."""
    before = verb.match.string[max(0, verb.match.start() - 8) : verb.match.start()]
    opens = not before.strip() or before.rstrip().casefold().endswith((".", "?", "!", ",", "why", "what", "how"))
    return verb.followed_by(rf" (?:{_PRONOUN})\b") or (opens and verb.followed_by(r"[^.!?\n]{0,200}+\?"))


class Negate(TextTransform):
    """Adds or removes the `not` of a text's first helping verb. A text without one, or a question, stays as it is."""

    def edits(self, prose: Prose, attempt: Attempt) -> Iterator[Edit]:
        short = [*_IS.values(), "i'm", "you're", "we're", "they're"]
        verbs = _whole(*_NEGATIVES, *_NEGATIVES.values(), *short, "am", "cannot")
        done = set()
        for verb in prose.find(rf"(?P<verb>{verbs})(?P<negation> (?:not|never)\b(?! only| just))?", ignore_case=True):
            if verb.item not in done and not _asks(verb) and (splice := _negated(verb)):
                done.add(verb.item)
                yield [splice]


def _negated(found: Found) -> Splice | None:
    """The splice that turns a helping verb round, if this is one."""
    verb = _plain(found)
    if found.match["negation"]:
        return found.becomes(found.match["verb"])
    if positive := {**_NEGATIVES, "cannot": "can"}.get(verb):
        return found.becomes(cased_like(found.text, positive))
    if not found.followed_by(r" (?!(?:not|no|nothing|none|neither|hardly|barely)\b)\w"):
        return None
    if verb in _HELPERS and not (verb.startswith("ha") and found.followed_by(rf" (?:{_PARTICIPLE})\b")):
        return None  # It is the main verb, as in `has charm`.
    if verb in ("can", "will") and found.text.istitle():
        return None  # A name, or a question.
    negation = "not" if verb == "can" else " not"
    return found.becomes(found.text + (negation.upper() if found.text.isupper() else negation))
