"""All the targets and judges of one run, behind their caches and limits."""

from __future__ import annotations

import asyncio
import inspect
import os
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from genevals.model.conversation import Output
from genevals.model.errors import StopRun
from genevals.targets.answers import tidied
from genevals.targets.base import Request, Target
from genevals.targets.calls.keys import SHORTEST_SECRET, KeyMask, ambient_keys

if TYPE_CHECKING:
    from genevals.targets.calls.channel import Channel, SharedByChannels

T = TypeVar("T")


def cache_folder() -> Path:
    return Path(os.environ.get("GENEVALS_CACHE") or ".genevals").expanduser().absolute()


@dataclass(frozen=True)
class Policy:
    """How a run may use its models."""

    cache: bool = True
    offline: bool = False
    max_cost: float | None = None
    cache_folder: Path = field(default_factory=cache_folder)


class NotCached(Exception):
    """A dry run has met a request that a real one would have to make."""


class Session:
    """Use it with `async with`, inside the event loop that asks."""

    def __init__(self, targets: Mapping[str, Target], policy: Policy, run_id: str) -> None:
        """`run_id` is the same when an interrupted run is resumed."""
        self.targets = targets
        self._policy, self._run_id = policy, run_id
        self._shared: dict[object, Any] = {Policy: policy}
        self._stopped = False
        self._channels: dict[str, Channel] = {}
        self._channels_share: SharedByChannels | None = None
        live = {name: target for name, target in targets.items() if target.live and not target.free}
        self._credentials = ambient_keys().union(*(target.credentials() for target in live.values()))
        self._private = self._credentials.union(*(target.private_values() for target in live.values()))
        self._secrets = {secret for secret in self._private if len(secret) >= SHORTEST_SECRET}
        if live:
            self._open_channels(live)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        async with AsyncExitStack() as stack:
            if self._channels_share:
                stack.callback(self._channels_share.cache.close)
            stack.push_async_callback(self._close_shared)
            stack.push_async_callback(self._end_purchases, cancel=True)
            if self._stopped and isinstance(error, Exception | None):
                await self._end_purchases(cancel=False)

    async def ask(self, name: str, request: Request, repeat: int = 0) -> Output:
        """Raises InstrumentError for this request alone, and StopRun for the whole run."""
        channel = self._channels.get(name)
        return tidied(
            await (channel.answer(request, repeat) if channel else self.targets[name].generate(request, self))
        )

    async def recall(self, name: str, request: Request, repeat: int = 0) -> Output:
        """As `ask`, for a dry run: raises NotCached in place of calling the target."""
        if name not in self._channels:
            return await self.ask(name, request, repeat)
        if (output := self._channels[name].stored(request, repeat)) is None:
            raise NotCached
        return tidied(output)

    def shared(self, key: object, create: Callable[[], T]) -> T:
        if key not in self._shared:
            self._shared[key] = create()
        return cast(T, self._shared[key])

    def secrets(self) -> set[str]:
        """Keys, header values and passwords, which the runner masks in all that it writes."""
        return self._secrets

    def spending(self) -> dict[str, dict[str, Any]]:
        """For each live target or judge: `calls`, `cached`, `retries`, `input_tokens`, `output_tokens`, `spent`.

        Tokens and dollars are those of the `calls` answered now. `spent` is None if one of them had no price.
        """
        return {
            name: asdict(channel.tally) | {"retries": channel.throttle.retries}
            for name, channel in self._channels.items()
        }

    def forget_run(self) -> None:
        """Drops the answers that were kept only so that this run could be resumed."""
        if self._channels_share and any(channel.run for channel in self._channels.values()):
            with suppress(StopRun), closing(self._channels_share.cache) as cache:  # Left-overs only take up room.
                cache.forget(self._run_id)

    def _open_channels(self, live: Mapping[str, Target]) -> None:
        from genevals.targets.calls.cache import Cache
        from genevals.targets.calls.channel import Channel, SharedByChannels
        from genevals.targets.calls.costs import Budget

        policy = self._policy
        self._channels_share = SharedByChannels(
            resources=self,
            cache=Cache(policy.cache_folder),
            budget=None if policy.max_cost is None else Budget(policy.max_cost),
            offline=policy.offline,
            answer_mask=KeyMask(self._credentials),
            error_mask=KeyMask(self._private, shortest=4),
            stop=self._stop,
            purchases={},
            bought=set(),
        )
        for name, target in live.items():
            run = None if policy.cache and target.is_reusable() else self._run_id
            self._channels[name] = Channel(name, target, run, self._channels_share)

    def _stop(self, cause: StopRun) -> None:
        self._stopped = True
        for channel in self._channels.values():
            channel.throttle.halt(cause)

    async def _end_purchases(self, cancel: bool) -> None:
        pending = (
            [task for task in self._channels_share.purchases.values() if not task.done()]
            if self._channels_share
            else []
        )
        if cancel:
            for task in pending:
                task.cancel()
        if pending:
            await asyncio.wait(pending)

    async def _close_shared(self) -> None:
        for resource in self._shared.values():
            if hasattr(resource, "close") and inspect.isawaitable(closed := resource.close()):
                await closed
