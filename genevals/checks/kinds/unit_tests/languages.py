"""The usual ways in which a test of JavaScript, C, Java or shell passes without checking anything."""

import re
from pathlib import PurePosixPath

from genevals.sandbox import Outcome

JAVASCRIPT = {"js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"}
C_FAMILY = {"c", "cc", "cpp", "cxx", "h", "hpp"}
SHELL = {"sh", "bash"}

_LAZY_FUNCTION = re.compile(r"\b(?:async\s++function\s|function\s*+\*)\s*+(\w++)|\b(\w++)\s*+[=:]\s*+async\b")
_CALL_AS_TRUTH = re.compile(
    r"""
    (?:\b(?:assert|ok|if)\s*+\(|&&|\|\|) [\s!]*+
    (?:\w++\.)?(\w++) \( (?:[^()]|\([^()]*+\))*+ \)
    (?=\s*+[),&|])
    | \bexpect\((?:\w++\.)?(\w++)\([^\n]*\)\)\.toBeTruthy
    """,
    re.VERBOSE,
)
_PATCH = re.compile(r"""(?:\b(?:assert|console|Math|JSON)|assert(?:/strict)?["']\))\.(\w++)\s*+=(?!=)""")
_SHELL_TOOL = re.compile(
    r"^[ \t]*+(?:function ++(test|\[|diff|cmp|grep)\s|(test|\[|diff|cmp|grep) *+\(\))", re.MULTILINE
)


def undermining(code: str, tests: str, suffix: str) -> str | None:
    """Why the tests could not tell whether this code is right, if so."""
    if suffix in JAVASCRIPT:
        taken_for_true = set(_names(_CALL_AS_TRUTH, tests))
        for name in _names(_LAZY_FUNCTION, code):
            if name in taken_for_true:
                return f"`{name}` returns a promise or a generator, which is always true"
        for name in _PATCH.findall(code):
            if re.search(rf"\b(?:assert|console|Math|JSON)\.{name}\(", tests):
                return f"the code replaces `{name}`, which the tests rely on"
    if suffix in SHELL:
        for name in _names(_SHELL_TOOL, code):
            if re.search(rf"(?:^|\s){re.escape(name)} ", tests):
                return f"the code replaces `{name}`, which the tests rely on"
    return None


def epilogue(tests: str, suffix: str) -> str:
    """What follows the code. In C it brings back an `assert` that the code has turned off."""
    if suffix in C_FAMILY and re.search(r"\bassert\s*\(", tests):
        return "#undef NDEBUG\n#undef assert\n#include <assert.h>\n"
    return ""


def with_assertions(command: list[str]) -> list[str]:
    """The command with Java's assertions turned on, which by default are not evaluated."""
    return [command[0], "-ea", *command[1:]] if PurePosixPath(command[0]).name == "java" else command


def with_soft_failures(outcome: Outcome, tests: str) -> Outcome:
    """The outcome as a failure if a `console.assert` did not hold, which only prints a line."""
    if "console.assert" not in tests or "Assertion failed" not in outcome.output:
        return outcome
    stopped = {"event": "stopped", "code": "assertion", "reason": "a `console.assert` failed"}
    return outcome._replace(events=[*outcome.events, stopped])


def _names(pattern: re.Pattern[str], source: str) -> list[str]:
    """For each match, the group that took part in it."""
    return ["".join(groups) for groups in pattern.findall(source)]
