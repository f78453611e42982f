"""ROUGE-1, -2 and -L with stemming on SummEval's 1,600 summaries, against rouge-score.

    GENEVALS_DATA=... python benchmarks/rouge.py [ROUNDS]

CPU time on one core, without imports. Each round starts with an empty cache of stems.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

from rouge_score.rouge_scorer import RougeScorer

from genevals.checks.kinds.rouge import Rouge
from genevals.text.stemming import stem

VARIANTS = ("rouge1", "rouge2", "rougeL")
TARGET = 10


def ours(rows):
    stem.cache_clear()
    return [
        Rouge(reference=row["reference"], variant=variant).check(row["output"], None).score
        for row in rows
        for variant in VARIANTS
    ]


def theirs(rows):
    scorer = RougeScorer(VARIANTS, use_stemmer=True)
    return [score.fmeasure for row in rows for score in scorer.score(row["reference"], row["output"]).values()]


def timed(score, rows):
    start = time.process_time()
    scores = score(rows)
    return time.process_time() - start, scores


def main(rounds=3):
    lines = Path(os.environ["GENEVALS_DATA"], "summeval", "summeval.jsonl").read_bytes().splitlines()
    rows = [json.loads(line) for line in lines]
    in_ascii = [(row["output"] + row["reference"]).isascii() for row in rows for _ in VARIANTS]
    ratios = []
    for _ in range(rounds):
        (our_time, found), (their_time, expected) = timed(ours, rows), timed(theirs, rows)
        difference = max(abs(a - b) for a, b, same in zip(found, expected, in_ascii, strict=True) if same)
        print(
            f"genevals {our_time:.3f} s, rouge-score {their_time:.3f} s, largest difference on ASCII {difference:.0e}"
        )
        ratios.append(their_time / our_time)
    ratio = statistics.median(ratios)
    print(f"{ratio:.1f}x as fast as rouge-score (target: {TARGET}x)")
    return ratio >= TARGET and difference < 1e-9


if __name__ == "__main__":
    sys.exit(0 if main(*map(int, sys.argv[1:])) else 1)
