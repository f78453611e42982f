"""What a check is: a small class whose fields are its YAML options, with one method."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeVar

from msgspec import Struct

from genevals.case import Case
from genevals.errors import InstrumentError
from genevals.options import Options
from genevals.output import Output
from genevals.templates import Scope
from genevals.verdict import Verdict

if TYPE_CHECKING:
    from genevals.targets import Request

T = TypeVar("T")

Pace = Literal["quick", "heavy", "blocking"]
"""`heavy` is pure computation, which may move to another process. `blocking` may wait, so it runs in a thread."""


class Measure(Struct, frozen=True, omit_defaults=True):
    """A metric of the whole run, computed from one row of each verdict's `counts`."""

    formula: Literal["share", "precision", "recall", "f1", "corpus"]
    """`share` reads (hits, total); the next three read (tp, fp, fn); `corpus` calls `Check.corpus` on the sums."""
    counts: str
    lower_is_better: bool = False


class Traits(Struct, frozen=True, omit_defaults=True):
    """What the suite's rules and the analysis need to know of a check before it has run."""

    scored: Literal["never", "sometimes", "always"] = "never"
    """`always`: the check has only a score, so it needs a bound, a gate on its mean, or `default_min`."""
    default_min: float | None = None
    """The bound when the suite gives none."""
    scale: tuple[float, float] | None = (0.0, 1.0)
    """The lowest and highest score; None for a score in a unit of its own."""
    unit: str | None = None
    measures: dict[str, Measure] = {}
    classifies: bool = False
    """Its verdicts carry `classes`."""
    labels: tuple[str, ...] = ()
    positive: str | None = None
    signature: str | None = None
    """Settings and versions that a score depends on."""
    settings: dict[str, Any] = {}
    """JSON data for `Check.corpus` and the report."""
    reads_output: bool = True
    """False if it judges only what the case holds, so that the case needs no output."""
    reads_calls: bool = False
    """It judges the target's tool calls, so a target that cannot report any is refused."""
    finds_secrets: bool = False
    """It overrides `Check.secrets`."""
    judges: tuple[str | None, ...] = ()
    """The suite's judges that it asks; None is the default one."""
    targets: tuple[str, ...] = ()
    """Other targets whose outputs it reads. It is not applied to them."""


class Models(Protocol):
    """The run's models and shared resources. Whatever fails raises InstrumentError."""

    async def ask(self, judge: str | None, request: Request, repeat: int = 0) -> Output:
        """Asks one of the suite's judges, by default the first, through its cache and retries."""

    async def answer(self, target: str, case: Case, repeat: int = 0) -> Output:
        """A target's output for this case or a changed copy of it. One request is made only once."""

    def request(self, target: str, case: Case) -> Request:
        """What `answer` would send."""

    async def compute(self, check: Check, text: str, context: Context) -> Verdict | Awaitable[Verdict]:
        """Calls a check that is not `quick` where it holds up nothing else."""

    def shared(self, key: object, create: Callable[[], T]) -> T:
        """One resource for the whole run. Its `close()`, plain or async, is called at the end if it has one."""


def response_of(output: Output) -> dict[str, Any]:
    """An output as templates see it."""
    calls = [{"name": call.name, "arguments": call.arguments} for call in output.tool_calls]
    return {"text": output.text, "sources": output.sources, "tool_calls": calls, "scores": output.scores}


@dataclass(slots=True)
class Context:
    """What a check may know besides the text."""

    case: Case
    output: Output
    scope: Scope
    """What templates see: the case's fields and `response`."""
    models: Models
    target: str = ""
    repeat: int = 0
    prompt: str | None = None

    @classmethod
    def of(
        cls, case: Case, output: Output, models: Models, target: str, repeat: int, prompt: str | None = None
    ) -> Context:
        """A field of the case that is named `response` hides the output's."""
        return cls(case, output, {"response": response_of(output), **case.vars}, models, target, repeat, prompt)

    def shared(self, key: object, create: Callable[[], T]) -> T:
        return self.models.shared(key, create)


class Check(Options):
    """The first field is the main option. `min`, `max`, `not`, `extract` and the like are applied around it."""

    @property
    def pace(self) -> Pace:
        return "quick"

    @abstractmethod
    def check(self, text: str, context: Context) -> Verdict | Awaitable[Verdict]:
        """Judges the output's text, or its `extract`. Options are bound to the case. May be `async`."""

    def traits(self) -> Traits:
        """Called before binding, so an option may still be a `Template`."""
        return Traits()

    def settle(self, bound: Iterator[Self]) -> Self:
        """Makes the choices that hold for all cases, such as a tokeniser. `bound` is this check for each case."""
        return self

    def settled(self, scopes: Callable[[], Iterator[Scope]]) -> Self:
        """Calls `settle`. A check that holds other checks overrides this, to settle each of them."""

        def bound() -> Iterator[Self]:
            for scope in scopes():
                with suppress(InstrumentError):  # The run reports it, for that case.
                    yield self.bind(scope)

        return self.settle(bound())

    def require_clear_negation(self) -> None:
        """Raises InstrumentError if people would disagree on what `not` means with these options."""

    def secrets(self, text: str, scope: Scope) -> set[str]:
        """The parts of the text that the run must not write down. Called before binding."""
        return set()

    @classmethod
    def corpus(cls, totals: Sequence[float], settings: Mapping[str, Any]) -> float | None:
        """The score of many cases together, from the sums of their counts."""
        raise NotImplementedError
