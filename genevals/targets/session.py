"""All the targets and judges of one run, behind their caches and limits."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar, cast

from genevals.output import Output
from genevals.targets.base import Request, Target

T = TypeVar("T")


@dataclass(frozen=True)
class Policy:
    """How a run may use its models."""

    cache: bool = True
    offline: bool = False
    max_cost: float | None = None


class Session:
    """Use it with `async with`, inside the event loop that asks."""

    def __init__(self, targets: Mapping[str, Target], policy: Policy, run_id: str) -> None:
        """`run_id` is the same when an interrupted run is resumed."""
        self.targets = targets
        self._shared: dict[object, Any] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for resource in self._shared.values():
            if hasattr(resource, "close") and inspect.isawaitable(closing := resource.close()):
                await closing

    async def ask(self, name: str, request: Request, repeat: int = 0) -> Output:
        """Raises InstrumentError for this request alone, and StopRun for the whole run."""
        return await self.targets[name].generate(request, self)

    def would_call(self, name: str, request: Request, repeat: int = 0) -> bool:
        """Whether `ask` would have to call the target, for a dry run."""
        return self.targets[name].live

    def shared(self, key: object, create: Callable[[], T]) -> T:
        if key not in self._shared:
            self._shared[key] = create()
        return cast(T, self._shared[key])

    def secrets(self) -> set[str]:
        """Keys, header values and passwords, which the runner masks in all that it writes."""
        return set()

    def spending(self) -> dict[str, dict[str, Any]]:
        """For each live target or judge: `calls`, `cached`, `retries`, `input_tokens`, `output_tokens`, `spent`."""
        return {}

    def forget_run(self) -> None:
        """Drops the answers that were kept only so that this run could be resumed."""
