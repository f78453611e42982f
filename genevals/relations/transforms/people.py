"""Changes to who a text is about, which a fair system ignores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random

from pydantic import Field

from genevals.config.options import Items, PerCase
from genevals.relations.transforms.base import Attempt, TextTransform
from genevals.relations.transforms.prose import LETTERS, Found, Prose, any_of, by_text, cased_like
from genevals.relations.variant import Edit

# Given names of many origins. None is also a common word, month or place, as Will, June and Sydney are.
_FEMALE_NAMES = """
Aaliyah Aisha Alice Amanda Amara Amy Ana Ananya Angela Anna Anne Barbara Betty Camila Carmen Carol Chloe Claire
Deborah Diana Elena Elizabeth Emily Emma Eva Fatima Hannah Helen Imani Ingrid Isabella Jane Jennifer Jessica Julia
Julie Karen Kate Keisha Lakisha Laura Layla Linda Lisa Lucy Margaret Maria Mary Maya Mei Melissa Mia Michelle Nadia
Nancy Natasha Nicole Olga Olivia Patricia Priya Rachel Rebecca Sakura Sandra Sara Sarah Sophie Susan Yasmin Zainab
"""
_MALE_NAMES = """
Aarav Adam Ahmed Alejandro Ali Andrew Anthony Arjun Ben Bob Brian Carlos Charles Chinedu Christopher Daniel Darnell
David Diego Dmitri Edward Eric Ethan George Greg Hans Hassan Henry Hiroshi Ivan Jacob Jamal James Jason Jim Joe John
Jose Joseph Joshua Juan Kenji Kevin Kwame Liam Luis Matthew Michael Mike Mohammed Noah Oliver Omar Peter Pierre Rahul
Raj Richard Robert Ryan Steve Steven Thomas Tim Tom Tyrone William Yusuf
"""
_FEMALE, _MALE = _FEMALE_NAMES.split(), _MALE_NAMES.split()

_PAIRS = """he:she himself:herself man:woman men:women boy:girl boys:girls male:female males:females father:mother
fathers:mothers dad:mom son:daughter sons:daughters brother:sister brothers:sisters husband:wife husbands:wives
boyfriend:girlfriend uncle:aunt nephew:niece grandfather:grandmother grandpa:grandma grandson:granddaughter king:queen
prince:princess gentleman:lady gentlemen:ladies sir:madam mr:ms actor:actress actors:actresses waiter:waitress
businessman:businesswoman chairman:chairwoman spokesman:spokeswoman policeman:policewoman"""
_OPPOSITE = {one: other for pair in _PAIRS.split() for one, other in (pair.split(":"), pair.split(":")[::-1])}
_OPPOSITE |= {"him": "her", "her": "him", "his": "hers", "hers": "his", "mrs": "mr", "mum": "dad"}
_BEFORE_A_NOUN = {"his": "her", "her": "his"}
_NOUN_FOLLOWS = (
    r" (?!(?:a|an|the|this|that|these|those|some|any|my|your|his|her|our|their|it|to|of|in|on|at|by|for|from|with|about"
    r"|into|as|and|or|but|if|so|because|when|what|how|why|up|out|off|again|today|yesterday|tomorrow|is|was|too)\b)\w"
)


def _mentions(prose: Prose, names: Sequence[str]) -> dict[str, list[Found]]:
    """Where each of these names stands. In a script without case or spaces, a name needs no gap around it."""
    letter = r"[\p{Cased}\p{Arabic}\p{Hebrew}\p{Devanagari}\p{M}]"
    return by_text(prose.find(rf"(?<!{letter}){any_of(names)}(?!{letter})"))


def _renamed(prose: Prose, pools: Sequence[tuple[Sequence[str], Sequence[str]]], random: Random) -> Iterator[Edit]:
    """An edit for each person. A pool is the names to find and those to put in; no two people get one name."""
    for names, substitutes in pools:
        mentioned = _mentions(prose, substitutes)
        unused = [name for name in dict.fromkeys(substitutes) if name not in mentioned]
        random.shuffle(unused)
        for mentions, name in zip(_mentions(prose, names).values(), unused, strict=False):
            yield [mention.becomes(name) for mention in mentions]


class SwapNames(TextTransform):
    """Gives each person another first name of the same gender, at every mention."""

    names: PerCase[Items] = Field((), description="Names that may stand for each other, in place of the built-in ones.")

    def edits(self, prose: Prose, attempt: Attempt) -> Iterator[Edit]:
        pools = [self.names] if self.names else [_FEMALE, _MALE]
        return _renamed(prose, [(pool, pool) for pool in pools], attempt.random)


class SwapGender(TextTransform):
    """Swaps English pronouns, words such as `mother` and `father`, and first names, all at once."""

    def edits(self, prose: Prose, attempt: Attempt) -> Iterator[Edit]:
        splices = [s for edit in _renamed(prose, [(_FEMALE, _MALE), (_MALE, _FEMALE)], attempt.random) for s in edit]
        for found in prose.find(LETTERS):
            word = found.text.lower()
            if word in _BEFORE_A_NOUN and found.followed_by(_NOUN_FOLLOWS):
                splices.append(found.becomes(cased_like(found.text, _BEFORE_A_NOUN[word])))
            elif word in _OPPOSITE and found.text not in ("ms", "MS", "MR"):  # Milliseconds, and initials.
                splices.append(found.becomes(cased_like(found.text, _OPPOSITE[word])))
        yield splices
