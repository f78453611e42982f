"""How tests in any language show that they ran: each prints a mark, which is a new random word in every run."""

import re
import secrets
from collections import Counter
from typing import Any

from genevals.model.errors import InstrumentError
from genevals.sandbox import Outcome

MARK = "GENEVALS_PASS"


class Marks:
    """The marks of one run. `source` is the tests with a word of its own in place of each."""

    def __init__(self, tests: str) -> None:
        if MARK not in tests:
            raise InstrumentError(
                f"the tests never print {MARK}; print it after each test, since an exit status does not show that "
                "a test ran",
                "no_assertion",
            )
        self._prefix = f"P{secrets.token_hex(8)}"
        self._word = re.compile(self._prefix + "[0-9a-f]{16}")
        self.source = re.sub(MARK, lambda _: self._prefix + secrets.token_hex(8), tests)

    def read(self, outcome: Outcome) -> Outcome:
        """The outcome, with a passed test for each mark that was printed. Raises InstrumentError if one repeats."""
        lines = list(enumerate(self.source.split("\n"), 1))
        marks = {word: (number, line.strip()) for number, line in lines for word in self._word.findall(line)}
        printed: Counter[str] = Counter()
        output = []
        for line in outcome.output.split("\n"):
            words = self._word.findall(line)
            # A compiler's warning or a stack trace may quote the line that holds a mark.
            quoted = any(word in marks and line.endswith(marks[word][1]) for word in words)
            if words and not quoted and line.rstrip().endswith(words[-1]):
                printed.update(words)
                line = self._word.sub("", line)
                if not line.strip():
                    continue
            output.append(self._word.sub(MARK, line))
        for word, (number, _) in marks.items():
            if printed[word] > 1:
                raise InstrumentError(
                    f"the {MARK} in line {number} of the tests was printed more than once, so one passed test could "
                    "stand for all; print it once, after the loop or after each call of the helper",
                    "broken_tests",
                )
        names = {word: f"test {at} (line {number})" for at, (word, (number, _)) in enumerate(marks.items(), 1)}
        passed = [{"event": "test", "name": names[w], "status": "pass", "assertions": 1} for w in names if w in printed]
        events: list[Any] = [{"event": "planned", "names": list(names.values())}, *passed, *outcome.events]
        return outcome._replace(events=events, output="\n".join(output))
