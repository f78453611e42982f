"""A comparison as `compare --json` prints it, with what could not be compared in words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from msgspec.structs import asdict

from genevals import stats
from genevals.analysis.comparison.pairs import Pair, pair_up
from genevals.analysis.comparison.snapshot import FORMAT, Snapshot
from genevals.analysis.comparison.verdicts import Comparison, JudgedChange, JudgedCheck, compare
from genevals.analysis.metrics import table_as_json
from genevals.model.errors import InvalidInput

MOVED_LISTED = 10
NAMED = 8


def compare_targets(run: Snapshot, names: Sequence[str] = ()) -> dict[str, Any]:
    """Every two of these targets, by default of all."""
    names = list(dict.fromkeys(names or run.targets))
    if len(names) < 2:
        raise InvalidInput("a comparison needs a second run, or two targets of this one")
    pairs = [Pair(run, run, two) for two in combinations(names, 2)]
    return describe(compare(pairs), *(names if len(names) == 2 else (None, None)))


def compare_runs(
    earlier: Snapshot, later: Snapshot, labels: tuple[str, str], names: Sequence[str] = ()
) -> dict[str, Any]:
    """Targets pair by name. Two `names` are a target of the earlier run and one of the later."""
    if len(names) > 2:
        raise InvalidInput("with two runs, name one target that both have, or a target of each")
    if names:
        return describe(compare([Pair(earlier, later, (names[0], names[-1]))]), *labels)
    return describe(compare(pair_up(earlier, later)), *labels, (earlier, later))


def describe(
    comparison: Comparison, before: str | None, after: str | None, runs: tuple[Snapshot, Snapshot] | None = None
) -> dict[str, Any]:
    """With `runs`, their targets that are in no pair are named."""
    pairs = comparison.pairs
    changes = _structural_changes(pairs, runs)
    return {
        "format": FORMAT,
        "before": before,
        "after": after,
        "checks": {_key(judged, len(pairs)): _entry(judged) for judged in comparison.checks},
        "all_checks": {_key(judged, len(pairs)): _entry(judged) for judged in comparison.all_checks},
        "changes": changes,
        "notes": list(_notes(pairs, changes)),
    }


def _key(judged: JudgedCheck, pairs: int) -> str:
    check, (old, new) = judged.check.name, judged.check.pair.names
    if pairs == 1:
        return check
    return f"{check} on {new}" if old == new else f"{check}: {old} → {new}"


def _entry(judged: JudgedCheck) -> dict[str, Any]:
    return {
        "check": judged.check.name,
        "targets": list(judged.check.pair.names),
        "metric": judged.leading.change.metric.name,
        **_figures(judged.leading),
        **judged.counts._asdict(),
        **_flips(judged),
        "moved": _moved(judged),
        "metrics": {found.change.metric.name: _figures(found) for found in judged.changes},
    }


def _figures(judged: JudgedChange) -> dict[str, Any]:
    return {
        "before": judged.change.before,
        "after": judged.change.after,
        "difference": asdict(judged.difference),
        "p_value": judged.change.difference.p_value,
        "adjusted_p_value": judged.adjusted_p_value,
        "verdict": judged.verdict,
        "cases_to_tell": judged.cases_to_tell,
        "deciding": judged.change.metric.deciding,
    }


def _flips(judged: JudgedCheck) -> dict[str, Any]:
    if not judged.has_verdicts:
        counts = dict.fromkeys(("fixed", "broken", "still_passing", "still_failing", "confusion"))
        return {**counts, "fixed_cases": [], "broken_cases": []}
    moves = judged.moves
    table = stats.Confusion.of((moves.before == 1).tolist(), (moves.after == 1).tolist(), (False, True))
    return {
        "fixed": table.fp,
        "broken": table.fn,
        "still_passing": table.tp,
        "still_failing": table.tn,
        "confusion": table_as_json(table) | {"labels": ["fail", "pass"]},
        "fixed_cases": moves.fixed,
        "broken_cases": moves.broken,
    }


def _moved(judged: JudgedCheck) -> list[dict[str, Any]]:
    """The cases that moved most, other than the fixed and the broken."""
    ids, old, new = judged.moves
    distance = abs(new - old)
    if judged.has_verdicts:
        distance[(old == 1) != (new == 1)] = 0
    farthest = [at for at in np.argsort(-distance, kind="stable")[:MOVED_LISTED] if distance[at] > 1e-12]
    return [{"case": ids[at], "before": float(old[at]), "after": float(new[at])} for at in farthest]


def _structural_changes(pairs: Sequence[Pair], runs: tuple[Snapshot, Snapshot] | None) -> dict[str, Any]:
    kinds = ("added", "removed", "edited")
    cases = {kind: _merged(getattr(pair.match, kind) for pair in pairs) for kind in kinds}
    if not all(pair.later.whole and pair.later.finished for pair in pairs):
        cases["removed"] = []  # They were only not run.
    targets: dict[str, list[str]] = {kind: [] for kind in kinds}
    for side, (kind, run) in enumerate(zip(("removed", "added"), runs or (), strict=False)):
        paired = {pair.names[side] for pair in pairs}
        targets[kind] = [name for name, target in run.targets.items() if name not in paired and target.is_under_test]
    if runs:
        targets["removed"] = [name for name in targets["removed"] if name not in runs[1].unselected_targets]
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
