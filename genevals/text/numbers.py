"""Numbers as people write them: -7, $1,200.50, 1.200,50, 3/4, 2.5e-3, 1.5 million."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple
from unicodedata import normalize

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_MAX_LENGTH = 400
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_NUMBER = re.compile(
    rf"""
    (?=[-−–‑$€£¥₹\\.\d])
    (?P<minus>(?<![0-9A-Za-z)\]%^-])(?<!\^\{{)[-−–‑])? # After a word or a number it is a hyphen: 5-7.
    (?:\\?[$€£¥₹])?
    (?:
        \\[dt]?frac\{{(?P<top>-?\d++)\}}\{{(?P<bottom>\d++)\}}
      | (?<![\dA-Za-z^])(?<!\d\.)(?<!\^\{{)           # Not the 2 of H2O, of m^2, of s^-2 or of CO_2.
        (?<!\^[-−])(?<!\^\{{[-−])(?<![A-Za-z]_)(?<!_\{{)
        (?:
            (?<!\d/)(?:(?P<whole>\d++)\ (?=\d/\d))?(?P<over>\d++)/(?P<under>\d++)(?![/.,]\d)
          | (?P<comma>(?<!\d,)(?:
                [1-9]\d{{0,2}}(?:\.\d{{3}})++,\d++ | [1-9]\d{{0,2}}(?:\.\d{{3}}){{2,}}+
              | [1-9]\d{{0,2}}(?:[\ \u00a0\u202f]\d{{3}}){{1,9}}+,\d{{1,2}} | 0,\d++ | \d++,\d{{1,2}}
            ))(?![.,]?\d)
          | (?P<point>
                (?:
                    [1-9]\d{{0,2}}(?:,\d\d(?=,\d\d)){{0,9}}
                    (?:(?:[,'’\u00a0\u2009\u202f]|\{{,\}}|\\,|,\\!)\d{{3}}(?!\d))++
                    # Plain spaces group 12 500 and 250 000, but 100 200 and 55 89 144 are lists.
                  | (?:(?<!\d\ )[1-9]\d?|[1-9]\d{{0,2}}(?=(?:\ \d{{3}})?\ 0\d\d))(?:\ \d{{3}}(?!\d))++
                  | \d++
                )
                (?:\.\d++)?+
              | (?<![\w.])\.\d++
            )(?!\.\d)                                 # 1.2.3 is a version.
            (?:
                (?:[eE]|\ ?(?:[x×*·]|\\times|\\cdot)\ ?10(?:\^\{{?|(?=[⁻{_RAISED}])))
                (?P<exponent>[-+−⁻]?[\d{_RAISED}]{{1,3}})(?!\d)\}}?
            )?
            (?:\^\{{?(?P<power>-?\d++)\}}?)?
        )
    )
    (?:\ (?P<scale>(?ai:{"|".join(_SCALES)}))\b)?
    """,
    re.VERBOSE,
)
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
_UNFINISHED = re.compile(r"(?:\b(?:answer|result|total)(?: is)?:|\b(?:is|equals)|=|\\boxed\{)[\s$*]*\Z", re.IGNORECASE)


class Numeral(NamedTuple):
    value: Fraction
    """Exact, so that long whole numbers and cents compare rightly."""
    text: str
    start: int
    end: int


def numbers(text: str) -> Iterator[Numeral]:
    """Each number written in digits, in order. `1,200` is 1200 and `1,2` is 1.2; `50%` is 50."""
    return filter(None, map(_read, _NUMBER.finditer(text)))


def last_number(text: str) -> Numeral | None:
    """The last number outside citations, lists of references and addresses.

    None also when it has no value, such as 1/0, or the text breaks off before it: an earlier number never stands in.
    """
    prose = _CITATION.sub(lambda found: found["answer"] or " " * len(found[0]), text)
    last = deque(_NUMBER.finditer(prose), maxlen=1)
    if not last or _UNFINISHED.search(prose[last[0].end() :][-80:]):
        return None
    return _read(last[0])


def _read(match: re.Match[str]) -> Numeral | None:
    if len(match[0]) > _MAX_LENGTH:
        return None
    if digits := match["point"]:
        value = Fraction(re.sub(r"[^\d.]", "", digits))
        if power := match["power"]:
            if len(power) > 3 or match["exponent"] or not value:
                return None
            value **= int(power)
        if exponent := match["exponent"]:
            value *= Fraction(10) ** int(normalize("NFKC", exponent).replace("−", "-"))
    elif digits := match["comma"]:
        value = Fraction(re.sub(r"[^\d,]", "", digits).replace(",", "."))
    elif divisor := int(match["under"] or match["bottom"]):
        value = int(match["whole"] or 0) + Fraction(int(match["over"] or match["top"]), divisor)
    else:
        return None
    if scale := match["scale"]:
        value *= _SCALES[scale.lower()]
    return Numeral(-value if match["minus"] else value, match[0], *match.span())
