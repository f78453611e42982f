"""A million cases against a hundred thousand, chrF on all cores against sacrebleu, and slow cases under pytest.

GENEVALS_DATA=... python benchmarks/scale.py $PEERBENCH [million|chrf|slow]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from features import checking, translations, write_project

sys.path.insert(0, sys.argv[1])

import workloads

SACREBLEU = """
import json, sacrebleu
rows = [json.loads(line) for line in open("cases.jsonl")]
print(sacrebleu.corpus_chrf([row["output"] for row in rows], [[row["reference"] for row in rows]]).score / 100)
"""
RUN = ["-m", "genevals", "run", "b.eval.yaml", "--out", "run"]


def timed(folder, *arguments):
    """Seconds, peak megabytes and what it printed."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - began, usage.ru_maxrss / 1000, printed


def million():
    each = []
    for size in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "cases.jsonl").open("w") as file:
                for n in range(size):
                    row = {"id": f"c{n}", "input": f"Where is order {n}?", "output": workloads.recorded(n)}
                    print(json.dumps(row), file=file)
            checks = [{"contains": "shipped"}, {"regex": workloads.REGEX}, {"json": {"schema": workloads.SCHEMA}}]
            Path(folder, "b.eval.yaml").write_text(json.dumps({"cases": "cases.jsonl", "checks": checks}))
            seconds, megabytes, printed = timed(folder, *RUN)
        each.append(seconds / size)
        print(f"{size:>9,} cases: {seconds:.1f} s, {megabytes:.0f} MB. {printed.splitlines()[-1]}")
    print(f"time per case: {each[1] / each[0]:.2f}x")


def chrf():
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), *checking(translations, chrf="{{ reference }}"), 50_000)
        ours, theirs = timed(folder, *RUN), timed(folder, "-c", SACREBLEU)
        figures = json.loads(Path(folder, "run/summary.json").read_text())["targets"]["recorded"]["checks"]["chrf"]
    print(f"genevals: {ours[0]:.1f} s, {figures['metrics']['corpus']['value']:.9f}")
    print(f"sacrebleu: {theirs[0]:.1f} s, {float(theirs[2]):.9f}; {theirs[0] / ours[0]:.1f}x")


def slow():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.py").write_text("import time\ndef answer(case):\n    time.sleep(0.2)\n    return '1'\n")
        suite = {"targets": {"app": {"python": "app.py:answer"}}, "cases": [{}] * 200, "checks": ["json"]}
        Path(folder, "b.eval.yaml").write_text(json.dumps(suite))
        seconds, _, printed = timed(folder, "-m", "pytest", "-q")
    print(
        f"200 cases of 200 ms under pytest: {seconds:.1f} s, {seconds / 40:.3f} of serial. {printed.splitlines()[-1]}"
    )


for benchmark in (million, chrf, slow):
    if sys.argv[2:] in ([], [benchmark.__name__]):
        benchmark()
