"""How a relation's default gate decides on a noisy target, with and without planted faults.

python benchmarks/noise.py [--seeds 100]

The target answers 40 cases twice, with one of two labels, and gives the other label at random. In a broken case,
`uppercase` always swaps the label. A cell has the runs that pass, fail and are undecided, and the calls of a run.
"""

import argparse
import contextlib
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean

import genevals

CASES = 40
FLIPS = {
    "one case, 50%": "0.5 * (number == 39)",
    **{f"every case, {share:.0%}": share for share in (0.03, 0.1, 0.2, 0.3)},
}
BROKEN = (0, 1, 3)
TARGET = """
import collections, random

asked = collections.Counter()

async def answer(prompt):
    asked[prompt] += 1
    number = int(prompt.split()[-1])
    is_broken = prompt.isupper() and number < {broken}
    flips = random.Random(f"{seed} {{prompt}} {{asked[prompt]}}").random() < {flips}
    return str((number + is_broken + flips) % 2)
"""


def run(name, flips, broken, seed):
    Path(f"{name}.py").write_text(TARGET.format(flips=flips, broken=broken, seed=seed))
    suite = {
        "prompt": "{{ text }}",
        "targets": {"app": {"python": f"{name}.py:answer"}},
        "repeats": 2,
        "cases": [{"vars": {"text": f"look at parcel {number}"}} for number in range(CASES)],
        "relations": [{"transform": "uppercase", "field": "text", "shrink": 0}],
    }
    return genevals.run(suite, out=name).summary


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=100)
    seeds = range(parser.parse_args().seeds)
    print("| answers that flip |", " | ".join(f"{broken} broken" for broken in BROKEN), "|")
    for row, (name, flips) in enumerate(FLIPS.items()):
        cells = []
        for broken in BROKEN:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                summaries = [run(f"app_{row}_{broken}_{seed}", flips, broken, seed) for seed in seeds]
            counts = Counter(summary["status"] for summary in summaries)
            calls = fmean(summary["spending"]["app"]["calls"] for summary in summaries)
            cells.append(f"{counts['pass']} / {counts['fail']} / {counts['undecided']} ({calls:.0f})")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
