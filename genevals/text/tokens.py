"""Words in every script. Where a script has no spaces, each character with its marks counts as a word."""

from __future__ import annotations

import unicodedata
from typing import Literal

from genevals.text.patterns import compile_pattern

_HAN = r"\p{Script=Han}"
_KANA = r"\p{Script=Hiragana}\p{Script=Katakana}ー"
_UNSPACED = _HAN + _KANA + "".join(rf"\p{{Script={name}}}" for name in ("Thai", "Lao", "Khmer", "Myanmar", "Tibetan"))
_CHARACTER = rf"[[{_UNSPACED}]&&\p{{L}}]\p{{M}}*+"
_LETTER = rf"[\p{{N}}[\p{{L}}--[{_UNSPACED}]]]"
_WORD = rf"(?V1){_CHARACTER}|{_LETTER}[{_LETTER}\p{{M}}]*+"
_CHUNK = rf"(?V1){_CHARACTER}|{_LETTER}[\S--[{_UNSPACED}—]]*+"
# Invisible characters do not part words, except the zero-width space. No language piles up 30 marks, and
# normalising a longer pile takes quadratic time.
_INVISIBLE = r"(?V1)[\p{Cf}\p{Variation_Selector}--\u200b]++"
_PILE = r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]++"
_ASCII_WORDS = "".join(char.lower() if char.isalnum() else " " for char in map(chr, range(128)))


def composed(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """The one spelling of texts that look the same, such as `é` as one character or as two."""
    return text if text.isascii() else unicodedata.normalize(form, compile_pattern(_PILE).sub(r"\1", text))


def words(text: str) -> list[str]:
    """Runs of letters, marks and digits in lower case, for comparing texts. On ASCII, the tokens of rouge-score."""
    if text.isascii():
        return text.translate(_ASCII_WORDS).split()
    visible = compile_pattern(_INVISIBLE).sub("", text)
    return compile_pattern(_WORD).findall(composed(visible, "NFKC").casefold().replace("i\u0307", "i"))


def count_words(text: str) -> int:
    """As a person counts: `don't` and `3.5` are one word each, and a dash or a bullet is none."""
    return len(compile_pattern(_CHUNK).findall(text))


def script(text: str) -> Literal["chinese", "unspaced", "spaced"]:
    """How most of the text is written. Japanese, which mixes kana with Chinese characters, is `unspaced`."""
    if text.isascii():
        return "spaced"
    han, kana, unspaced = (len(compile_pattern(f"[{letters}]").findall(text)) for letters in (_HAN, _KANA, _UNSPACED))
    if unspaced <= len(words(text)) / 2:
        return "spaced"
    return "chinese" if han > unspaced / 2 and kana < han / 20 else "unspaced"
