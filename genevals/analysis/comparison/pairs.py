"""Compares pairs of targets check by check, and says what changed in words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from msgspec.structs import asdict

from genevals import stats
from genevals.analysis.comparison.matching import Match, match_cases
from genevals.analysis.comparison.measures import Change, Metric, Table, change, is_scored
from genevals.analysis.comparison.snapshot import FORMAT, Snapshot, TargetRecord
from genevals.analysis.metrics import table_as_json
from genevals.errors import InvalidInput, suggest

CANNOT_TELL = "cannot tell"
MOVED_LISTED = 10
NAMED = 8


@dataclass(frozen=True)
class Pair:
    """A target of one run, and a target of the same or a later run."""

    earlier: Snapshot
    later: Snapshot
    names: tuple[str, str]

    def __post_init__(self) -> None:
        for run, name in zip((self.earlier, self.later), self.names, strict=True):
            if name not in run.targets:
                raise InvalidInput(f"the run of `{run.suite}` has no target `{name}`{suggest(name, run.targets)}")

    @property
    def before(self) -> TargetRecord:
        return self.earlier.targets[self.names[0]]

    @property
    def after(self) -> TargetRecord:
        return self.later.targets[self.names[1]]

    @cached_property
    def match(self) -> Match:
        inputs = {*self.earlier.inputs, *self.later.inputs}
        return match_cases(self.before, self.after, inputs, {*self.earlier.ratings, *self.later.ratings} - inputs)

    @cached_property
    def checks(self) -> dict[str, list[str]]:
        """By what became of them: `same`, `added`, `removed` or `edited`."""
        old, new = self.before.checks, self.after.checks
        same = [name for name in new if name in old and old[name].signature == new[name].signature]
        return {
            "same": [name for name in same if self.metrics(name)],
            "added": [name for name in new if name not in old],
            "removed": [name for name in old if name not in new],
            "edited": [name for name in new if name in old and not (name in same and self.metrics(name))],
        }

    def metrics(self, check: str) -> list[Metric]:
        """Those that both sides have; none unless the main one is among them."""
        known, ours = {metric.name for metric in self.before.checks[check].metrics}, self.after.checks[check].metrics
        return [metric for metric in ours if metric.name in known and ours[0].name in known]

    def tables(self, check: str, metric: Metric) -> tuple[Table, Table]:
        old, new = (side.checks[check].tables[metric.table] for side in (self.before, self.after))
        return old[self.match.before], new[self.match.after]

    def changes(self, check: str) -> list[Change]:
        units, record = self.match.after, self.after.checks[check]
        for side, places in ((self.before, self.match.before), (self.after, self.match.after)):
            units = np.asarray(side.clusters)[places] if side.clusters else units
        metrics = self.metrics(check)
        return [change(m, *self.tables(check, m), units, record.kind, record.settings) for m in metrics]


def compare_targets(run: Snapshot, names: Sequence[str] = ()) -> dict[str, Any]:
    """Every two of these targets, by default of all."""
    names = list(dict.fromkeys(names or run.targets))
    if len(names) < 2:
        raise InvalidInput("a comparison needs a second run, or two targets of this one")
    pairs = [Pair(run, run, two) for two in combinations(names, 2)]
    return describe(pairs, *(names if len(names) == 2 else (None, None)))


def compare_runs(
    earlier: Snapshot, later: Snapshot, labels: tuple[str, str], names: Sequence[str] = ()
) -> dict[str, Any]:
    """Targets pair by name. Two `names` are a target of the earlier run and one of the later."""
    if len(names) > 2:
        raise InvalidInput("with two runs, name one target that both have, or a target of each")
    if names:
        return describe([Pair(earlier, later, (names[0], names[-1]))], *labels)
    return describe(pair_up(earlier, later), *labels, (earlier, later))


def pair_up(earlier: Snapshot, later: Snapshot) -> list[Pair]:
    """By name. Where each run has one target under test, those two pair whatever they are called."""
    old, new = ([name for name, side in run.targets.items() if side.kind != "baseline"] for run in (earlier, later))
    names = {name: name for name in new if name in old}
    old, new = ([name for name, side in run.targets.items() if side.gated] for run in (earlier, later))
    if len(old) == len(new) == 1 and new[0] not in names:
        names = {new[0]: old[0]} | names
    return [Pair(earlier, later, (before, after)) for after, before in names.items()]


def describe(
    pairs: Sequence[Pair], before: str | None, after: str | None, runs: tuple[Snapshot, Snapshot] | None = None
) -> dict[str, Any]:
    """With `runs`, their targets that are in no pair are named."""
    tests = [(pair, check, pair.changes(check)) for pair in pairs for check in pair.checks["same"]]
    judged = iter(_judged([found for _, _, changes in tests for found in changes]))
    checks = {}
    for pair, check, changes in tests:
        metrics = {found.metric.name: next(judged) for found in changes}
        main = changes[0].metric
        deciding = [main.name, *(found.metric.name for found in changes if found.metric.deciding)]
        verdicts = [metrics[name]["verdict"] for name in deciding]
        checks[_key(check, pair, len(pairs))] = {
            "check": check,
            "targets": list(pair.names),
            "metric": main.name,
            **metrics[main.name],
            "verdict": next((verdict for verdict in ("worse", "better") if verdict in verdicts), verdicts[0]),
            **_cases(pair, check, main),
            "metrics": metrics,
        }
    changes_ = _structural_changes(pairs, runs)
    notes = list(_notes(pairs, changes_))
    return {"format": FORMAT, "before": before, "after": after, "checks": checks, "changes": changes_, "notes": notes}


def _key(check: str, pair: Pair, pairs: int) -> str:
    old, new = pair.names
    return check if pairs == 1 else f"{check} on {new}" if old == new else f"{check}: {old} → {new}"


def _judged(changes: Sequence[Change]) -> Iterator[dict[str, Any]]:
    """The deciding metrics are corrected among themselves, so that showing more metrics costs them no power."""
    everything = [found.difference.p_value for found in changes]
    deciding = [p if found.metric.deciding else None for p, found in zip(everything, changes, strict=True)]
    adjusted = {False: stats.holm(everything), True: stats.holm(deciding)}
    sizes = {tier: max(1, len(family) - family.count(None)) for tier, family in adjusted.items()}
    for at, found in enumerate(changes):
        metric, difference = found.metric, found.difference
        p_value, value = adjusted[metric.deciding][at], difference.estimate.value or 0
        if p_value is None or p_value >= stats.ALPHA:
            verdict = CANNOT_TELL
        elif metric.sign:
            verdict = "better" if value * metric.sign > 0 else "worse"
        else:
            verdict = "higher" if value > 0 else "lower"
        needed = difference.cases_to_tell(stats.ALPHA / sizes[metric.deciding]) if verdict == CANNOT_TELL else None
        yield {
            "before": found.before,
            "after": found.after,
            "difference": asdict(difference.estimate),
            "p_value": difference.p_value,
            "adjusted_p_value": p_value,
            "verdict": verdict,
            "cases_to_tell": needed,
            "deciding": metric.deciding,
        }


def _cases(pair: Pair, check: str, main: Metric) -> dict[str, Any]:
    """With repeats, a case passes if all of them do."""
    listed = next((m for m in pair.metrics(check) if m.formula == "mean"), main)
    before, after = pair.tables(check, listed)
    both = is_scored(before) & is_scored(after)
    places, old, new = pair.match.after[both], before[both, 0], after[both, 0]
    ids = np.array(pair.after.cases, object)[places]
    described: dict[str, Any] = {
        "paired": len(places),
        "unpaired": int(is_scored(pair.after.checks[check].tables[listed.table]).sum()) - len(places),
        "scored_before": int(is_scored(pair.before.checks[check].tables[listed.table]).sum()),
        "unscored": int((is_scored(before) & ~is_scored(after)).sum()),
        **dict.fromkeys(("fixed", "broken", "still_passing", "still_failing", "confusion")),
        "fixed_cases": [],
        "broken_cases": [],
    }
    distance = abs(new - old)
    if main.name == "pass_rate":
        passed, passes = old == 1, new == 1
        table = stats.Confusion.of(passed.tolist(), passes.tolist(), (False, True))
        distance[passed != passes] = 0
        described |= {
            "fixed": table.fp,
            "broken": table.fn,
            "still_passing": table.tp,
            "still_failing": table.tn,
            "confusion": table_as_json(table) | {"labels": ["fail", "pass"]},
            "fixed_cases": ids[~passed & passes].tolist(),
            "broken_cases": ids[passed & ~passes].tolist(),
        }
    farthest = [at for at in np.argsort(-distance, kind="stable")[:MOVED_LISTED] if distance[at] > 1e-12]
    return described | {
        "moved": [{"case": ids[at], "before": float(old[at]), "after": float(new[at])} for at in farthest]
    }


def _structural_changes(pairs: Sequence[Pair], runs: tuple[Snapshot, Snapshot] | None) -> dict[str, Any]:
    kinds = ("added", "removed", "edited")
    cases = {kind: _merged(getattr(pair.match, kind) for pair in pairs) for kind in kinds}
    if not all(pair.later.whole and pair.later.finished for pair in pairs):
        cases["removed"] = []  # They were only not run.
    targets: dict[str, list[str]] = {kind: [] for kind in kinds}
    for side, (kind, run) in enumerate(zip(("removed", "added"), runs or (), strict=False)):
        paired = {pair.names[side] for pair in pairs}
        targets[kind] = [
            name for name, target in run.targets.items() if name not in paired and target.kind != "baseline"
        ]
    return {
        "cases": cases,
        "checks": {kind: _merged(pair.checks[kind] for pair in pairs) for kind in kinds},
        "targets": targets,
    }


def _merged(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED:,} more" if names[NAMED:] else "")


def _notes(pairs: Sequence[Pair], changes: dict[str, Any]) -> Iterator[str]:
    if not all(pair.earlier.finished and pair.later.finished for pair in pairs):
        yield "A run does not have all its results, so this covers only some of the cases."
    fields = _merged(pair.match.edited_fields for pair in pairs)
    one_run = any(pair.earlier is pair.later for pair in pairs)
    words = {"added": "only in the second", "removed": "only in the first", "edited": "different"} if one_run else {}
    for nouns, by_kind in changes.items():
        for kind, names in by_kind.items():
            where = f" in {listed(fields)}" if (nouns, kind) == ("cases", "edited") else ""
            if names:
                what = f"{len(names):,} {nouns if names[1:] else nouns[:-1]} {words.get(kind, kind)}{where}"
                yield f"Not compared: {what}: {listed(names)}."
    if not one_run and (ignored := _merged(pair.match.ignored_fields for pair in pairs)):
        yield f"Cases were paired though they differ in {listed(ignored)}, which no prompt or check names."
