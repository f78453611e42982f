"""Joins the shards of a run, so that its gates can be judged."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

from msgspec.structs import replace

from genevals.api.running import load_baseline
from genevals.api.runs import Run, StrPath, conclude
from genevals.model.errors import InvalidInput, Place, StopRun
from genevals.store import BASELINE, FORMAT, RunFolder, added_spending, record_run


def merge(runs: Sequence[StrPath], out: StrPath, baseline: StrPath | None = None) -> Run:
    """Every shard must be there, finished, and there only once."""
    shards = sorted((RunFolder.open(run) for run in runs), key=lambda shard: shard.manifest.shard or (0, 0))
    _require_whole(shards)
    # Shards that were held to a baseline keep a copy of it, and their regression gate must not get lost.
    kept = next((shard.path / BASELINE for shard in shards if (shard.path / BASELINE).exists()), None)
    earlier = load_baseline(kept if baseline is None else baseline)
    manifests = [shard.manifest for shard in shards]
    first = manifests[0]
    targets = {
        name: replace(info, planned=sum(manifest.targets[name].planned for manifest in manifests))
        for name, info in first.targets.items()
    }
    whole = replace(
        first, format=FORMAT, id=uuid.uuid4().hex, shard=None, targets=targets, state="abandoned", resumed=0, seconds=0
    )
    with record_run(whole, Path(out), Path(out), restart=True) as recorder:
        try:
            for shard in shards:
                for result in shard.results():
                    recorder.append(result)
            recorder.flush()
        except StopRun as stop:
            raise InvalidInput(str(stop)) from None
        recorder.manifest = replace(recorder.manifest, seconds=max(manifest.seconds for manifest in manifests))
        recorder.update(state="finished", spending=reduce(added_spending, (m.spending for m in manifests)))
        return conclude(recorder.folder, earlier)


def _require_whole(shards: Sequence[RunFolder]) -> None:
    first = shards[0].manifest
    seen: Counter[int] = Counter()
    code: dict[str, str] = {}
    for shard in shards:
        manifest, place = shard.manifest, Place(str(shard.path))
        if not manifest.shard or not first.shard:
            raise InvalidInput("is not a shard; make shards with `genevals run --shard I/N`", place)
        is_same_call = (manifest.signature, manifest.selection) == (first.signature, first.selection)
        if not is_same_call or manifest.shard[1] != first.shard[1]:
            raise InvalidInput(f"is of another suite, selection or number of shards than {shards[0].path}", place)
        if changed := [name for name, digest in manifest.code.items() if code.setdefault(name, digest) != digest]:
            raise InvalidInput(f"was run with another version of {changed[0]} than an earlier shard", place)
        if manifest.state != "finished" or sum(1 for _ in shard.results()) != manifest.planned:
            raise InvalidInput("does not have all its results; run that shard again", place)
        if seen[manifest.shard[0]]:
            raise InvalidInput("shard {}/{} is given twice".format(*manifest.shard), place)
        seen[manifest.shard[0]] += 1
    total = first.shard[1] if first.shard else 0
    if missing := [f"{number}/{total}" for number in range(1, total + 1) if number not in seen]:
        raise InvalidInput(f"missing: shard {', '.join(missing[:20])}")
