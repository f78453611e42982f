"""Runs the importer's test configurations in promptfoo, and records its verdicts for the tests to hold ours against.

PEERS=SCRATCH_FOLDER $PEERBENCH/isolated.sh .venv/bin/python benchmarks/promptfoo_verdicts.py $PEERBENCH
"""

import json
import shutil
import sys
from pathlib import Path

sys.path.insert(0, sys.argv[1])

import harness

CONFIGS = Path(__file__).parents[1] / "tests/importers/configs"


def verdicts(config):
    """For each test, whether it passed with each prompt."""
    folder = harness.workdir("import")
    shutil.copytree(CONFIGS, folder, dirs_exist_ok=True)
    harness.timed(
        folder, [harness.PEERS / "promptfoo/node_modules/.bin/promptfoo", "eval", "-c", config, "-o", "out.json"]
    )
    passed = {}
    for result in sorted(
        json.loads((folder / "out.json").read_text())["results"]["results"], key=lambda r: r["promptIdx"]
    ):
        passed.setdefault(result["testIdx"], []).append(result["success"])
    return [passed[test] for test in sorted(passed)]


with harness.mock(latency=0):
    recorded = [f' "{path.name}": {json.dumps(verdicts(path.name))}' for path in sorted(CONFIGS.glob("*.yaml"))]
(CONFIGS.parent / "promptfoo_verdicts.json").write_text("{\n" + ",\n".join(recorded) + "\n}\n")
