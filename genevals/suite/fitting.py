"""Hands the targets that learn their cases and folds, the same for all of them."""

from __future__ import annotations

import inspect
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from genevals.case import Case
from genevals.errors import InstrumentError, InvalidInput, Place
from genevals.suite.folding import IN_SAMPLE, IN_SAMPLE_KIND, cross_validation, moment, split_parts
from genevals.suite.model import Suite
from genevals.suite.subjects import Subject
from genevals.targets.baseline import Baseline
from genevals.targets.fitted import NO_MODEL, FittedPython, Training
from genevals.targets.python import Python
from genevals.templates import Template
from genevals.values import as_text

HELD_OUT, NOT_TESTED = "held out", "not tested"


def with_training(suite: Suite, at: Callable[[str], Place]) -> Suite:
    """`at` gives the place of a top-level key. Raises InvalidInput."""
    course = _Course(suite)
    if suite.settings.time:
        course.times()  # The analysis reads them too, when it is too late to complain.
    subjects: list[Subject] = []
    for subject in suite.subjects.values():
        target = subject.target
        try:
            if isinstance(target, Baseline):
                subjects.append(course.baseline(subject, target))
            elif isinstance(target, Python) and callable(getattr(target.python.value, "fit", None)):
                subjects += course.fitted(subject, target)
            else:
                subjects.append(subject)
        except ValueError as error:
            raise InvalidInput(f"the target `{subject.name}` {error}", subject.place or at("targets")) from None
    fitted = any(isinstance(subject.target, FittedPython) for subject in subjects)
    return replace(suite, subjects={s.name: s for s in subjects}, folds=course.fold_names() if fitted else ())


class _Course:
    """With a `split`, one model learns from the training part, and that part is cross-validated by itself."""

    def __init__(self, suite: Suite) -> None:
        self.suite, self.settings = suite, suite.settings

    def cases(self) -> Iterator[Case]:
        """One for each id."""
        newest = -1
        for case in self.suite.cases:
            if case.index > newest:
                newest = case.index
                yield case

    def column(self, source: Any) -> list[str | None]:
        """An option's text for each case that has it."""

        def of(case: Case) -> str | None:
            try:
                return as_text(source(case.vars) if isinstance(source, Template) else source).strip() or None
            except InstrumentError:
                return None

        return [of(case) for case in self.cases()]

    def field(self, name: str | None) -> list[str | None]:
        return self.column(Template.of_field(name)) if name else []

    def expected(self, kind: str, option: str, whole_output: bool = False) -> Any:
        rules = [rule for rule in self.suite.rules if rule.kind == kind and not (whole_output and rule.extract)]
        return getattr(rules[0].check, option) if rules else None

    def times(self) -> list[float]:
        found = []
        for case in self.cases() if self.settings.time else ():
            try:
                found.append(moment(case.get(self.settings.time or "")))
            except ValueError as error:
                raise InvalidInput(str(error), Place(self.suite.cases.file, case.line)) from None
        return found

    @cached_property
    def training(self) -> Training:
        count, settings = self.suite.cases.count, self.settings
        first: dict[str, int] = {}
        clusters = self.field(settings.cluster) or [None] * count
        units = [first.setdefault(name, index) if name else index for index, name in enumerate(clusters)]
        try:
            seen = self._training_part(units)
            strata, times = self.column(self.expected("label", "expected")), self.times()
            folds = cross_validation(
                len(seen),
                settings.folds,
                [strata[index] for index in seen],
                [units[index] for index in seen],
                [times[index] for index in seen] if times else None,
            )
        except ValueError as error:
            raise ValueError(f"learns from the cases, and {error}") from None
        model_of = array("i", [len(folds)]) * count
        for index in seen:
            model_of[index] = NO_MODEL
        for number, fold in enumerate(folds):
            for position in fold.test:
                model_of[seen[position]] = number
        lessons = [array("i", map(seen.__getitem__, fold.train)) for fold in folds]
        return Training(self.cases, [*lessons, seen] if settings.split else lessons, model_of)

    def _training_part(self, units: Sequence[int]) -> Sequence[int]:
        if not (values := self.field(self.settings.split)):
            return range(len(units))
        train = split_parts(set(filter(None, values))).train
        seen = [index for index, value in enumerate(values) if value == train]
        learned = {units[index] for index in seen}
        for case in self.cases() if self.settings.cluster else ():
            if values[case.index] != train and units[case.index] in learned:
                raise ValueError(f"the case `{case.id}` is held out, yet its `cluster` is in `{train}` too")
        return seen

    def fold_names(self) -> list[str]:
        names = [str(number + 1) for number in range(len(self.training.lessons))]
        names[-1] = HELD_OUT if self.settings.split else names[-1]
        return [NOT_TESTED if model == NO_MODEL else names[model] for model in self.training.model_of]

    def baseline(self, subject: Subject, target: Baseline) -> Subject:
        if target.baseline == "first_sentences" and target.of is None and not subject.prompt:
            raise ValueError('needs the input to take sentences from, as in `of: "{{ article }}"`')
        if not target.learns:
            return subject
        check = ("number", "value") if target.baseline == "mean" else ("label", "expected")
        if (source := target.of or self.expected(*check, whole_output=True)) is None:
            raise ValueError('needs the right answers to learn from, as in `of: "{{ expected }}"`')
        taught = target.taught(self.column(source), self.training)
        return replace(subject, target=taught, left_out=_left_out(self.training))

    def fitted(self, subject: Subject, target: Python) -> Iterator[Subject]:
        if inspect.isroutine(target.python.value):
            raise ValueError("is a function with a `fit`; write a class, so that each fold can have its own")
        training = replace(self.training, lessons=list(self.training.lessons))  # Its identity keys the models.
        yield replace(subject, target=FittedPython.of(target, training), left_out=_left_out(training))
        if self.settings.split:
            # Only what it makes of its own training cases shows overfitting, and that must stay out of the gates.
            last, seen = len(training.lessons) - 1, set(training.lessons[-1])
            model_of = [last if index in seen else NO_MODEL for index in range(len(training.model_of))]
            own = replace(training, model_of=model_of)
            yield replace(
                subject,
                name=subject.name + IN_SAMPLE,
                target_name=subject.target_name + IN_SAMPLE,
                kind=IN_SAMPLE_KIND,
                target=FittedPython.of(target, own, gate=False),
                left_out=_left_out(own),
            )


def _left_out(training: Training) -> frozenset[int]:
    return frozenset(index for index, model in enumerate(training.model_of) if model == NO_MODEL)
