"""Porter's stemmer (1980) with NLTK's amendments, which ROUGE scores depend on.

NLTK itself takes over a second to import, longer than scoring thousands of summaries. Tests hold the two equal.
"""

from __future__ import annotations

from functools import lru_cache


def _table(rules: str) -> dict[str, str]:
    return {old: new for old, _, new in (rule.partition(">") for rule in rules.split())}


_IRREGULAR = _table(
    "skies>sky dying>die lying>lie tying>tie news>news innings>inning inning>inning outings>outing outing>outing "
    "cannings>canning canning>canning howe>howe proceed>proceed exceed>exceed succeed>succeed"
)
_DOUBLE_SUFFIXES = _table(
    "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e ousli>ous ization>ize "
    "ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive biliti>ble fulli>ful"
)
_DERIVATIONS = _table("icate>ic ative alize>al iciti>ic ical>ic ful ness")
_SUFFIXES = _table("al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize")


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """The stem of a word in lower case. As in rouge-score, short words stay; so do those in other alphabets."""
    if len(word) <= 3 or not word.isascii():
        return word
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    word = _without_tense(_singular(word))
    if word.endswith("y") and len(word) > 2 and _shape(word[:-1]).endswith("c"):
        word = word[:-1] + "i"
    if word.endswith("alli") and _measure(word[:-4]):
        word = word[:-2]
    word = word[:-1] if word.endswith("logi") and _measure(word[:-3]) else _replace(word, _DOUBLE_SUFFIXES, 1)
    word = _replace(word, _DERIVATIONS, 1)
    word = _replace(word, {"ion": ""} if word.endswith(("sion", "tion")) else _SUFFIXES, 2)
    if word.endswith("e") and _measure(word[:-1]) > _is_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word[:-1]) > 1 else word


def _singular(word: str) -> str:
    if word.endswith(("sses", "ies")) and (len(word) > 4 or word == "sses"):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _without_tense(word: str) -> str:
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    root = word.removesuffix("ed" if word.endswith("ed") else "ing")
    if root == word or "v" not in _shape(root):
        return word
    if root[-2:] == root[-1] * 2 and _shape(root).endswith("c"):
        return root if root[-1] in "lsz" else root[:-1]
    return root + "e" if root.endswith(("at", "bl", "iz")) or (_measure(root) == 1 and _is_short(root)) else root


def _replace(word: str, rules: dict[str, str], least_measure: int) -> str:
    """Only the longest suffix that fits is tried."""
    for size in range(min(7, len(word)), 1, -1):
        if (new := rules.get(word[-size:])) is not None:
            return word[:-size] + new if _measure(word[:-size]) >= least_measure else word
    return word


def _shape(word: str) -> str:
    """`c` for each consonant and `v` for each vowel. A `y` after a consonant is a vowel."""
    kind = "v"
    return "".join([kind := "v" if letter in "aeiou" or (letter == "y" and kind == "c") else "c" for letter in word])


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _is_short(word: str) -> bool:
    shape = _shape(word)
    return shape == "vc" or (shape.endswith("cvc") and word[-1] not in "wxy")
