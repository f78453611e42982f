"""Finds the final answer in a reply that works its way there."""

from __future__ import annotations

import re
from collections import deque
from itertools import islice

from genevals.text.numbers import Numeral, last_number, numbers

_NEAR = 40
"""How many characters on each side of a number show whether it is part of an expression."""

_MARKER = r"""\[\^?(?:[a-z]{1,12}+[-_:#\ ]{0,2}+)?\d++(?:[,;–-]\ ?(?:[a-z]{1,12}+[-_.\ ]{0,2}+)?\d++)*+\]"""
_CITATION = re.compile(
    rf"""
        ^[\ \t\#*_]*+(?:sources?|references?|citations?|footnotes)[\ \t*_]*+
        (?: :?[\ \t*_\r]*+$(?:\n\s*+(?:[-*•]\ |\[|\d++[.)]\ |https?:).*+)++ | :(?=.*?[a-z\[]).*+ )
      | (?<=\n)\[\^?\d++\]:?\ .*+                                        # An entry of a list of references.
      | (?P<answer>(?:\A|[=:{{]|\b(?:is|are|be|equals))[\s*$]*+\[?{_MARKER})  # The answer is [42].
      | \[?{_MARKER} | \(\[[^\[\]\n]*+\]\(https?: [^\s()]*+ | 【[^【】†\n]*+†[^【】\n]*+】 | (?<=[\w。.])【\d++】
      | https?://[!-~]++
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)

_BOX = re.compile(r"\\(?:boxed|fbox)\s*+\{")
_BRACE = re.compile(r"[{}]")
_MARKUP = r"(?:[\s*_`]|\$(?!\d)|\\[(\[]){0,12}+"
_ANNOUNCEMENT = re.compile(
    rf"(?:\banswer{_MARKUP}(?:(?:is|would be|will be):?|[:=])|答案[是为:：]|^####){_MARKUP}", re.I | re.M
)
_SECOND_THOUGHT = re.compile(r"\b(?:wait|actually|correction|sorry|oops|mistake|wrong|instead)\b", re.IGNORECASE)
_WORKING = re.compile(r"(?:(?!\. |\b(?:as|because|since|when|for)\b)[^,;(\n])*?(?:=|\b(?:plus|minus|times) \$?\d)")
_UNFINISHED = re.compile(r"(?:\b(?:answer|result|total)(?: is)?:|\b(?:is|equals)|=)[\s$*]*\Z", re.IGNORECASE)

_VARIABLE = r"(?<![^\W\d_])(?<!['’])[^\W\d_]"
_OPERATOR = r"(?:[-+−–×÷·/^±]|(?<!\*)\*(?!\*)|\\(?:times|cdot|div|pm)\b)"
_BEFORE = re.compile(
    rf"""(?:
        (?:[\d)}}!]|{_VARIABLE}|\\pi)\ ?{_OPERATOR}\ ?[({{]?       # x+4
      | \d\ (?:x|plus|minus|times|or|to)\  | \d:                   # 3 x 4, 3 or 4, 3:4
      | (?:[√∛±<>≤≥≠]|\\(?:pm|[lg]eq?|neq?)\b)\ ?[({{]?            # √7, x < 4
      | \b(?:sqrt|ln|log|exp|sin|cos|tan)(?:\[\d\]|_\w)?\ ?[({{]?  # \sqrt{{7}}
      | frac\{{ | \}}\{{ | [(\[{{][^\s()\[\]{{}},]{{1,20}}(?:,\ ?[^\s(),]{{1,20}})*,\ ?  # (3, 4)
    )\$?\Z""",
    re.VERBOSE,
)
_AFTER = re.compile(
    rf"""
        \ ?(?:[π√]|\\(?:pi|sqrt|frac|ln|log|sin|cos|tan)\b) | [²³(] | [abixyzne]\b(?!\.\w)  # 5\pi, 2x
      | \ ?{_OPERATOR}\ ?(?:[\d(π√]|\\(?!circ|text)|[abixyzn]\b(?!\ [a-z]{{2}}))          # 4+x
      | :\d | \ or\ \$?\d | ,\ ?[^\s(),]{{1,20}}[)\]]
    """,
    re.VERBOSE,
)
_BARE = re.compile(r"[\s*$]*|.*(?:[=$]|\\\()[\s*]*", re.DOTALL)
_GOES_ON = re.compile(r"![.,)\\}]|! [a-z=+*/×-]")
_SMALL_ENOUGH_FOR_A_FACTORIAL = 20


def last_boxed(text: str) -> str | None:
    """What the last `\\boxed{...}` holds. It is empty if that box is never closed."""
    if not (boxes := deque(_BOX.finditer(text), maxlen=1)):
        return None
    depth = 1
    for brace in _BRACE.finditer(text, boxes[0].end()):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[boxes[0].end() : brace.start()]
    return ""


def final_number(text: str) -> Numeral | None:
    """The number that is boxed, else the one that is called the answer, else the last outside citations.

    None if that is only a part of an expression, has no value, or was never reached: no other number stands in for it.
    """
    boxed = last_boxed(text)
    if boxed is not None and not _SECOND_THOUGHT.search(text, text.rfind(boxed) + len(boxed)):
        return only_number(boxed.rpartition("=")[2])
    prose = _CITATION.sub(lambda found: found["answer"] or " " * len(found[0]), text)
    if announced := _announced(prose):
        return announced if _stands_alone(announced, prose, is_announced=True) else None
    last = last_number(prose)
    if last is None or _UNFINISHED.search(prose[last.end :][-2 * _NEAR :]):
        return None
    return last if _stands_alone(last, prose) else None


def only_number(text: str) -> Numeral | None:
    """The number that a text is, apart from its unit."""
    found = list(islice(numbers(text), 2))
    return found[0] if len(found) == 1 and _stands_alone(found[0], text) else None


def _announced(prose: str) -> Numeral | None:
    """The number right after the last "the answer is", unless the text goes on to calculate or takes it back."""
    announcements = deque(_ANNOUNCEMENT.finditer(prose), maxlen=1)
    if not announcements or _SECOND_THOUGHT.search(prose, announcements[0].end()):
        return None
    number = next(numbers(prose, announcements[0].end()), None)
    if number is None or number.start > announcements[0].end():
        return None
    return None if _WORKING.match(prose, number.end, number.end + 2 * _NEAR) else number


def _stands_alone(number: Numeral, text: str, is_announced: bool = False) -> bool:
    before, after = text[max(0, number.start - _NEAR) : number.start], text[number.end : number.end + _NEAR]
    if _BEFORE.search(before) or _AFTER.match(after):
        return False
    if after.startswith("!$"):
        return False
    if after.startswith("!") and number.text.isdigit():
        is_small = number.value <= _SMALL_ENOUGH_FOR_A_FACTORIAL
        return not (_GOES_ON.match(after) or (is_small and (is_announced or _BARE.fullmatch(before))))
    return True
