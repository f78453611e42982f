"""The user's own function as a target."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, ClassVar, cast

from pydantic import Field, field_validator

from genevals.errors import InstrumentError, describe
from genevals.options import Function, PythonRef
from genevals.output import Output
from genevals.targets.answers import read_answer
from genevals.targets.base import OwnProgram, Request, Resources
from genevals.targets.failures import Fatal
from genevals.targets.threads import Threads
from genevals.values import plain

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_NAMED = ("prompt", "case", "messages")


class Python(OwnProgram):
    """Your own function, `answer(prompt, case)`, plain or async.

    It returns text, or a dict with `text` and any of `tool_calls`, `sources`, `usage` and `cost`. Other JSON data is
    taken as the answer. A parameter named `messages` gets the chat messages. A class is instantiated once and called.
    """

    fixed: ClassVar[frozenset[str]] = OwnProgram.fixed | {"python"}

    python: Function = Field(description="The function, as `file.py:name` or `package.module:name`.")

    @field_validator("python")
    @classmethod
    def _takes_a_prompt(cls, function: PythonRef) -> PythonRef:
        _arguments(function.value)
        return function

    def fingerprint(self, request: Request, resources: Resources) -> Any:
        source = getattr(self.python.value, "__module__", None)  # Tells one folder's `app.py` from another's.
        return source, self.python.reference, request.case.id, request.case.vars, request.chat

    async def prepare(self, resources: Resources) -> None:
        self._function(resources)

    async def generate(self, request: Request, resources: Resources) -> Output:
        return await self.call(self._function(resources), request, resources)

    async def call(self, function: Callable[..., Any], request: Request, resources: Resources) -> Output:
        """Asks `function`, which has the parameters of the one that the suite names."""
        names = resources.shared((_arguments, id(self)), lambda: _arguments(self.python.value))
        arguments = [_argument(name, request) for name in names]
        try:
            if inspect.iscoroutinefunction(function):
                value = function(*arguments)
            else:
                value = await resources.shared((Threads, id(self)), Threads).run(lambda: _whole(function, arguments))
            if inspect.isawaitable(value):
                value = await value
            if isinstance(value, AsyncIterator):
                value = "".join([piece async for piece in value])
        except InstrumentError:
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from error
            raise self.failure(f"{self.python.reference} raised {describe(error)}", "exception") from error
        return read_answer(value)

    def _function(self, resources: Resources) -> Callable[..., Any]:
        function = self.python.value
        if not isinstance(function, type):
            return cast(Callable[..., Any], function)
        try:
            return cast(Callable[..., Any], resources.shared((Python, id(self)), lambda: function().__call__))
        except (Exception, SystemExit) as error:
            raise Fatal(f"creating {self.python.reference} raised {describe(error)}", "exception") from error


def _whole(function: Callable[..., Any], arguments: list[Any]) -> Any:
    try:
        value = function(*arguments)
        return "".join(value) if isinstance(value, Iterator) else value
    except SystemExit as error:  # It would stop the event loop.
        raise RuntimeError(f"the function called exit({error.code!r})") from None


def _arguments(function: Callable[..., Any]) -> list[str]:
    """What to pass for each parameter: by its name if that is a known one, else by its place."""
    is_class = isinstance(function, type)
    if is_class and not any("__call__" in vars(base) for base in inspect.getmro(function)):  # type: ignore[arg-type]
        raise ValueError("names a class without a `__call__` method")
    try:
        parameters = list(inspect.signature(function.__call__ if is_class else function).parameters.values())  # type: ignore[operator]
    except ValueError:  # A built-in function that does not tell.
        return ["prompt"]
    parameters = parameters[is_class:]
    names: list[str] = []
    for parameter in parameters:
        required = parameter.default is parameter.empty
        if parameter.kind is parameter.VAR_POSITIONAL and not names:
            return ["prompt", "case"]
        if parameter.kind in _POSITIONAL and parameter.name in _NAMED:
            names.append(parameter.name)
        elif parameter.kind in _POSITIONAL and not names:
            names.append("input")
        elif parameter.kind in _POSITIONAL and required and "case" not in names:
            names.append("case")
        elif required and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise ValueError(f"needs a function of (prompt, case), and this one also requires `{parameter.name}`")
        elif parameter.kind in _POSITIONAL:
            break
    if not names:
        raise ValueError("needs a function of (prompt, case), and this one takes nothing")
    return ["prompt" if name == "input" and len(names) > 1 else name for name in names]


def _argument(name: str, request: Request) -> Any:
    """Copies, so that the function cannot change what the checks will see."""
    if name == "messages":
        return plain(request.messages)
    if name == "case" or (name == "input" and not request.messages):
        return request.case.changed(plain(request.case.vars))
    return request.prompt
