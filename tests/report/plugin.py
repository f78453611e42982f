"""Another package's check, with a metric of its own and every form of evidence."""

import os
import re
from typing import ClassVar

from genevals import Check, Code, Diff, Measure, PerCase, Spans, Table, Traits, Verdict, Vote, Votes


class Hedging(Check):
    """Fails on words that take back what a sentence says."""

    pace: ClassVar = "heavy"

    words: PerCase[str]

    def traits(self):
        return Traits(measures={"hedges": Measure("mean", "hedges", lower_is_better=True, label="hedges an answer")})

    def check(self, text, context):
        pattern = context.shared((Hedging, self.words), lambda: re.compile(self.words))
        found = list(pattern.finditer(text))
        evidence = [
            Spans(text, [each.span() for each in found], title="Hedges"),
            Diff({"As written": text, "Without them": pattern.sub("", text)}),
            Table(["Word", "#", "Allowed"], [(each[0], each.start(), False) for each in found]),
            Votes([Vote("The style guide", "no", "Say it or leave it out.")]),
            Code(self.words, title="The pattern", folded=True),
        ]
        found_by = {"details": {"process": os.getpid()}, "counts": {"hedges": [len(found)]}, "evidence": evidence}
        return Verdict.failed("it hedges", **found_by) if found else Verdict("pass", **found_by)
