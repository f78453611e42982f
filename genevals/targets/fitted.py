"""Targets that learn from the suite's own cases. A case is answered by a model that has not seen it."""

from __future__ import annotations

import asyncio
import copy
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import PrivateAttr

from genevals.case import Case
from genevals.errors import InstrumentError, describe
from genevals.output import Output
from genevals.targets.base import Request, Resources
from genevals.targets.failures import Fatal
from genevals.targets.python import Python
from genevals.targets.threads import SideLoop, Threads
from genevals.values import plain

NO_MODEL = -1


@dataclass(frozen=True)
class Training:
    """Which cases each model learns from, and which model answers each case. Cases go by their index."""

    cases: Callable[[], Iterable[Case]]
    lessons: Sequence[Sequence[int]]
    model_of: Sequence[int]

    def model_for(self, case: Case) -> int:
        if (model := self.model_of[case.index]) == NO_MODEL:
            raise InstrumentError("this case is only learned from, so no model may answer it", "not_tested")
        return model


class FittedPython(Python):
    """A `python` target with a `fit`: a new copy of it is fitted for each fold."""

    _training: Training = PrivateAttr()

    @classmethod
    def of(cls, target: Python, training: Training, **options: Any) -> FittedPython:
        fitted = cls.model_construct(**dict(target) | options)
        fitted._training = training
        return fitted

    def is_reusable(self) -> bool:
        """An answer depends on all the other cases."""
        return False

    async def prepare(self, resources: Resources) -> None:
        models = self._models(resources)
        async with resources.shared((FittedPython, id(models)), asyncio.Lock):
            for number in sorted(set(self._training.model_of) - {NO_MODEL} - models.keys()):
                try:
                    models[number] = await self._fit(number, resources)
                except (Exception, SystemExit) as error:
                    raise Fatal(f"fitting {self.python.reference} raised {describe(error)}", "exception") from error

    async def generate(self, request: Request, resources: Resources) -> Output:
        model = self._models(resources)[self._training.model_for(request.case)]
        return await self.call(model.__call__, request, resources)

    def _models(self, resources: Resources) -> dict[int, Any]:
        """Shared with the twin that answers the training cases, so that both ask the very same model."""
        return resources.shared((FittedPython, id(self._training.lessons)), dict)

    async def _fit(self, number: int, resources: Resources) -> Any:
        def fit() -> tuple[Any, Any]:
            source, chosen = self.python.value, set(self._training.lessons[number])
            model = source() if isinstance(source, type) else copy.deepcopy(source)
            cases = [case.changed(plain(case.vars)) for case in self._training.cases() if case.index in chosen]
            try:
                return model, model.fit(cases)
            except SystemExit as error:  # It would stop the event loop.
                raise RuntimeError(f"it called exit({error.code!r})") from None

        model, outcome = await resources.shared((Threads, id(self)), Threads).run(fit)
        if inspect.isawaitable(outcome):
            await resources.shared(SideLoop, SideLoop).run(lambda: outcome)
        return model
