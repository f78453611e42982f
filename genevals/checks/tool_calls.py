"""Checks which tools an agent called, and with what."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from genevals.checks.base import Check, Context, Measure, Traits
from genevals.checks.schemas import Schema, check_keywords, format_path, require_keyword
from genevals.errors import suggest
from genevals.options import Truth
from genevals.output import ToolCall
from genevals.references import File
from genevals.stats import Confusion
from genevals.targets.answers import read_tool_calls
from genevals.values import as_data, as_list, excerpt, is_blank, plain
from genevals.verdict import Verdict

MAX_EXPECTED = 200
_SHOWN = 20
_KEYS = ("name", "arguments", "schema", "input", "args", "function", "id", "type")
_MEASURES = {
    "precision": Measure("precision", "calls"),
    "recall": Measure("recall", "calls"),
    "f1": Measure("f1", "calls"),
}


@dataclass(frozen=True)
class ExpectedCall:
    name: str
    arguments: Mapping[str, Any] | None
    """None accepts any."""
    schema: Schema | None

    @classmethod
    def read(cls, item: Any) -> ExpectedCall:
        written = item if isinstance(item, Mapping) else {}
        if unknown := [key for key in written if key not in _KEYS]:
            raise ValueError(f"has a call with the unknown key `{unknown[0]}`{suggest(unknown[0], _KEYS[:3])}")
        (call,) = read_tool_calls([item])
        if is_blank(call.name) or call.name.lstrip().startswith(("[", "{")):
            raise ValueError(f"needs a tool's name or a JSON list of calls, and got {excerpt(call.name)}")
        given = written.get("function", written).keys() & {"arguments", "input", "args"}
        if given and not isinstance(call.arguments, Mapping):
            raise ValueError(f"needs a mapping as the arguments of `{call.name}`, and got {excerpt(call.arguments)}")
        schema = None
        if "schema" in written:
            require_keyword(source := as_data(written["schema"]))
            check_keywords(source)
            schema = Schema(source)
            schema.compile(None, False)
        return cls(call.name, call.arguments if given else None, schema)


def _expected_calls(value: Any) -> tuple[ExpectedCall, ...]:
    if is_blank(value):
        raise ValueError("is empty; write [] if no tool may be called")
    items = as_list(as_data(value))
    if len(items) > MAX_EXPECTED:
        raise ValueError(f"has {len(items):,} calls, and the limit is {MAX_EXPECTED}")
    return tuple(ExpectedCall.read(plain(item)) for item in items)


def _made_calls(value: Any) -> tuple[ToolCall, ...]:
    return read_tool_calls(plain(as_data(value)))


_Written = list[str | dict[str, Any]] | dict[str, Any] | str


class ToolCalls(Check):
    """The agent made the expected tool calls and no others. A call expected twice must be made twice.

    The score is the F1 of the calls, and must be 1 unless `min` says otherwise.
    """

    expected: Annotated[
        tuple[ExpectedCall, ...], PlainValidator(_expected_calls, json_schema_input_type=_Written), File.DATA
    ] = Field(description="Each a tool's name, or `{name, arguments}`, or `{name, schema}`. `[]` expects no call.")
    order: Truth = Field(False, description="The calls must come in the expected order.")
    arguments: Literal["exact", "subset", "ignore"] = Field(
        "exact", description="`subset` allows arguments beyond the expected ones; `ignore` compares only names."
    )
    ignore_extra: Truth = Field(False, description="Allow calls beyond the expected ones. The score is then recall.")
    calls: Annotated[
        tuple[ToolCall, ...] | None, PlainValidator(_made_calls, json_schema_input_type=_Written), File.DATA
    ] = Field(
        None, description="The calls that were made, if a field of the case holds them. By default, the target's."
    )

    def traits(self) -> Traits:
        return Traits(
            scored="always", default_min=1, measures=_MEASURES, reads_calls=self.calls is None, reads_output=False
        )

    def check(self, text: str, context: Context) -> Verdict:
        if self.ignore_extra and not self.expected:
            return Verdict.error("`expected` is empty and `ignore_extra` allows any call", "bad_option")
        made = context.output.tool_calls if self.calls is None else self.calls
        fits = [
            [at for at, call in enumerate(made) if call.name == wanted.name and not self._difference(wanted, call)]
            for wanted in self.expected
        ]
        pairs = _in_order(fits) if self.order else _in_any_order(fits)
        table = Confusion.binary(tp=len(pairs), fn=len(fits) - len(pairs), fp=len(made) - len(pairs))
        counts = {"calls": (table.tp, table.fp, table.fn)}
        if not (table.fn or table.fp):
            return Verdict.scored(1.0, counts=counts)
        matched = set(pairs.values())
        missing = [wanted for at, wanted in enumerate(self.expected) if at not in matched]
        extra = [call for at, call in enumerate(made) if at not in pairs]
        return Verdict.scored(
            (table.recall() if self.ignore_extra else table.f1()) or 0.0,
            self._explain(missing, extra),
            counts=counts,
            details={"missing": list(map(_spelled, missing[:_SHOWN])), "extra": list(map(_spelled, extra[:_SHOWN]))},
        )

    def _difference(self, wanted: ExpectedCall, call: ToolCall) -> str | None:
        """Why the arguments of a call to the right tool will not do."""
        if self.arguments == "ignore":
            return None
        arguments = {} if call.arguments is None else call.arguments
        if not isinstance(arguments, Mapping):
            return f"its arguments are not a JSON object: {excerpt(arguments)}"
        if wanted.schema and (violation := wanted.schema.violation(plain(arguments), None, False)):
            return f"at {format_path(violation.path)}: {violation.message[:200]}"
        return None if wanted.arguments is None else _differs(wanted.arguments, arguments, self.arguments == "subset")

    def _explain(self, missing: Sequence[ExpectedCall], extra: Sequence[ToolCall]) -> str:
        if not missing:
            return f"did not expect {_listed(extra)}"
        wanted = missing[0]
        differences = [self._difference(wanted, call) for call in extra if call.name == wanted.name]
        if None in differences:
            return f"{_spelled(wanted)} was called out of order"
        if differences:
            return f"`{wanted.name}` was called, but {differences[0]}"
        return f"expected {_listed(missing)}, found {_listed(extra) or 'no such call'}"


def _differs(wanted: Any, found: Any, subset: bool, path: tuple[str | int, ...] = ()) -> str | None:
    """The first difference between JSON values, for which `1` is `1.0` but neither `true` nor `"1"`."""
    if isinstance(wanted, Mapping) and isinstance(found, Mapping):
        if lacking := [key for key in wanted if key not in found]:
            return f"{format_path((*path, lacking[0]))} is missing"
        if not subset and len(found) > len(wanted):
            return f"{format_path((*path, next(key for key in found if key not in wanted)))} was not expected"
        steps: Any = wanted
    elif isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
        steps = range(len(wanted))
    elif wanted == found and isinstance(wanted, bool) == isinstance(found, bool):
        return None
    else:
        return f"at {format_path(path)} expected {excerpt(wanted)}, found {excerpt(found)}"
    return next(filter(None, (_differs(wanted[step], found[step], subset, (*path, step)) for step in steps)), None)


def _in_any_order(fits: Sequence[Sequence[int]]) -> dict[int, int]:
    """The most pairs {made: expected}. By first fit, a loose expectation could use up a strict one's call."""
    pairs: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        for call in fits[wanted]:
            if call not in tried:
                tried.add(call)
                if call not in pairs or place(pairs[call], tried):
                    pairs[call] = wanted
                    return True
        return False

    for wanted in range(len(fits)):
        place(wanted, set())
    return pairs


def _in_order(fits: Sequence[Sequence[int]]) -> dict[int, int]:
    """The most pairs {made: expected} that keep the order of both: a longest common subsequence."""
    chains: list[tuple[tuple[int, int], ...]] = [()]  # Of each length, the one that ends earliest.
    for wanted, calls in enumerate(fits):
        for length in reversed(range(len(chains))):
            chain = chains[length]
            at = bisect_right(calls, chain[-1][0]) if chain else 0
            if at < len(calls) and (length + 1 == len(chains) or calls[at] < chains[length + 1][-1][0]):
                chains[length + 1 : length + 2] = [(*chain, (calls[at], wanted))]
    return dict(chains[-1])


def _spelled(call: ExpectedCall | ToolCall) -> str:
    return f"{call.name[:80]}({'…' if call.arguments is None else excerpt(call.arguments, 200)})"


def _listed(calls: Sequence[ExpectedCall | ToolCall]) -> str:
    return ", ".join(map(_spelled, calls[:3])) + (f" and {len(calls) - 3} more" if calls[3:] else "")
