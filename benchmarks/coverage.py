"""How often each 95% interval holds the truth, and how often a target compared with itself looks worse.

    python benchmarks/coverage.py [--trials 200] [--only NAME...] [--cells]

Seeded. Prints the tables of docs/statistics.md, and exits 1 if a coverage is under 0.92
or false regressions pass 5%.
A figure's truth is its value on a very large sample; the tests hold those values to scikit-learn's.
"""

import argparse
import itertools
import math
import sys
from collections import Counter, defaultdict

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import binom

from genevals import stats

SIZES = (20, 100, 1000)
RATES = (0.5, 0.8, 0.9, 0.95, 0.98)
DESIGNS = ("independent", "repeats", "clusters")
POPULATION = 600_000
MOST_BATCHES = 10
LEAST_COVERAGE, MOST_FALSE_REGRESSIONS = 0.92, 0.05


class Sample:
    """n units: single cases, cases with 3 repeats, or clusters of uneven size (geometric, 3 on average)."""

    def __init__(self, rng, n, rate, design, quantile=0.5):
        self.rng, self.n, self.rate = rng, n, rate
        sizes = rng.geometric(1 / 3, n) if design == "clusters" else 3 if design == "repeats" else 1
        self.unit = np.repeat(np.arange(n), sizes)
        self.size = len(self.unit)
        self.units = None if design == "independent" else self.unit.tolist()
        # Trials step evenly through the binomial's quantiles, which takes most of the noise out of the simulation.
        good = np.arange(n) < binom.ppf(quantile, n, rate)
        self.luck = self._inherit(rng.permutation(np.where(good, rng.uniform(0, rate, n), rng.uniform(rate, 1, n))))
        self.passed = self.luck < rate

    def _inherit(self, of_unit):
        shared = of_unit[self.unit]
        return shared if self.units is None else self.mix(shared, self.rng.random(self.size))

    def mix(self, usual, otherwise):
        return np.where(self.rng.random(self.size) < 0.7, usual, otherwise)

    def uniform(self):
        """A draw that an observation shares with its unit 7 times in 10."""
        return self._inherit(self.rng.random(self.n))

    def rerun(self):
        """The luck of another run on the same cases."""
        return self.mix(self.luck, self.uniform())

    def classes(self, shares):
        return np.searchsorted(np.cumsum(shares) / np.sum(shares), self.rng.random(self.n))[self.unit]

    def scores(self, luck, rate):
        """From 0 to 1 with mean `rate`: ever more skewed as the rate rises, with rare bad outputs."""
        return (1 - luck) ** (1 / rate - 1)

    def ngrams(self, luck, rate):
        """Matches and totals for two orders of n-gram, then the reference's length."""
        length = 5 + self.rng.poisson(15, self.size)
        matches = [self.rng.binomial(length - order, self.scores(luck, rate) ** (1 + order)) for order in (0, 1)]
        return flat(matches[0], length, matches[1], length - 1, length + self.rng.integers(-3, 4, self.size))

    def detector(self):
        """Three cases in ten are positive, and the score's AUC is the rate."""
        truth = self.classes([0.7, 0.3]) == 1
        return truth, ndtri(self.luck) + truth * separation(self.rate)


def flat(*columns):
    return np.column_stack(columns).ravel()


def separation(auc):
    return math.sqrt(2) * ndtri(auc)


def bleu(totals):
    unigrams, length, bigrams, pairs, reference = totals
    return math.sqrt(unigrams / length * bigrams / pairs) * math.exp(min(0, 1 - reference / length))


def rates(s):
    fields = s.rng.integers(1, 9, s.size)
    right = s.rng.binomial(fields, s.scores(s.luck, s.rate))
    spurious = s.rng.binomial(fields, 1 - s.scores(s.rerun(), s.rate))
    passes, samples = s.rng.binomial(5, s.scores(s.luck, s.rate)).tolist(), [5] * s.size
    return {
        "pass rate": stats.share(s.passed.tolist(), None, s.units),
        "share of fields": stats.share(right.tolist(), fields.tolist(), s.units),
        "F1 of counts": stats.f1_of_counts(flat(right, spurious, fields - right).tolist(), s.units),
        "pass@3": stats.pass_at_k(passes, samples, 3, s.units),
        "pass^3": stats.pass_power_k(passes, samples, 3, s.units),
    }


def means(s):
    rating = np.where(s.passed, s.rng.integers(4, 6, s.size), 1)
    return {
        "mean of a 0-1 score": stats.mean(s.scores(s.luck, s.rate).tolist(), s.units, (0, 1)),
        "mean of a 1-5 rating": stats.mean(rating.tolist(), s.units, (1, 5)),
        "mean with no range (log-normal)": stats.mean(np.exp(s.rate * ndtri(s.luck)).tolist(), s.units),
    }


def corpus(s):
    return {"corpus BLEU": stats.bootstrap(s.ngrams(s.luck, s.rate), 5, bleu, s.units)}


def binary(s):
    truth = s.classes([0.7, 0.3])
    metrics = stats.classification(truth, np.where(s.passed, truth, 1 - truth), 2, 1, s.units)
    projected = stats.projection(metrics["recall"], metrics["false_positive_rate"], 0.01, 1000)
    return {f"2 classes: {name}": metric for name, metric in metrics.items() if name != "micro_f1"} | {
        f"projected {name}": projected[name] for name in ("precision", "false_alarms")
    }


def of_classes(s, shares):
    """A mistake is another class, or one time in five no class at all."""
    k, truth = len(shares), s.classes(shares)
    wrong = np.where(s.uniform() < 0.2, k, (truth + s.rng.integers(1, k, s.size)) % k)
    metrics = stats.classification(truth, np.where(s.passed, truth, wrong), k + 1, None, s.units, ignore=k)
    return {f"{k} classes: {name}": metric for name, metric in metrics.items() if name not in ("accuracy", "f1")}


def uneven_classes(s):
    return of_classes(s, 1 / np.arange(1, 16))


def many_classes(s):
    return of_classes(s, [1] * 77)


def ranking(s):
    return stats.ranking(*s.detector(), s.units)


def differences(s):
    lower, luck = s.rate - 0.1, s.rerun()
    before, after = (luck < lower).tolist(), s.passed.tolist()
    old, new = s.scores(luck, lower).tolist(), s.scores(s.luck, s.rate).tolist()
    apart = stats.share((s.uniform() < lower).tolist(), None, s.units)
    counts = s.ngrams(luck, lower), s.ngrams(s.luck, s.rate)
    return {
        "paired verdicts": stats.paired(before, after, s.units).estimate,
        "paired scores": stats.paired(old, new, s.units, (0, 1)).estimate,
        "paired corpus BLEU": stats.paired_counts(*counts, 5, bleu, s.units).estimate,
        "unpaired rates": stats.unpaired(apart, stats.share(after, None, s.units)),
    }


def cross_validated(s):
    """Each figure less its truth, which here depends on what the folds chose."""
    splits = stats.folds(s.size, units=s.units)
    best = stats.pick_best([s.rerun() < s.rate for _ in range(8)], splits, s.units, (0, 1))
    found = {"best of 8 equal prompts, out of fold": less(best.out_of_fold, s.rate)}
    truth, scores = s.detector()
    choice = stats.choose_threshold(truth, scores, stats.Cost(miss=2, false_alarm=1), splits, units=s.units)
    if choice is not None:
        cuts = np.array([np.inf if cut is None else cut for cut in choice.fold_thresholds])
        for name, shift in (("recall", separation(s.rate)), ("false_positive_rate", 0)):
            found[f"chosen threshold, out of fold: {name}"] = less(choice.metrics[name], ndtr(shift - cuts).mean())
    return found


def less(estimate, truth):
    if estimate.low is None:
        return estimate
    return stats.Estimate(estimate.value - truth, estimate.low - truth, estimate.high - truth, estimate.n)


def against_itself(s):
    lucks = s.rerun(), s.rerun()
    return {
        "verdicts": stats.paired(*[(luck < s.rate).tolist() for luck in lucks], s.units),
        "scores": stats.paired(*[s.scores(luck, s.rate).tolist() for luck in lucks], s.units, (0, 1)),
        "corpus BLEU": stats.paired_counts(*[s.ngrams(luck, s.rate) for luck in lucks], 5, bleu, s.units),
    }


SCENARIOS = (rates, means, corpus, binary, uneven_classes, many_classes, ranking, differences, cross_validated)


def simulate(misleads, cell, trials, allowed):
    """{figure: (share of trials in which it misled, share in which it had no interval)}

    Batches are pooled until every figure is a point clear of `allowed`, so that noise does not decide a close cell.
    """
    n, rate, design = cell
    rng = np.random.default_rng([n, round(100 * rate), DESIGNS.index(design)])
    misled, answered = Counter(), Counter()
    for done in range(trials, MOST_BATCHES * trials + 1, trials):
        for trial in range(trials):
            for name, wrong in misleads(Sample(rng, *cell, (trial + rng.random()) / trials)).items():
                misled[name] += bool(wrong)
                answered[name] += wrong is not None
        if max(misled.values()) / done <= allowed - 0.01:
            break
    return {name: (misled[name] / done, 1 - answered[name] / done) for name in misled}


def coverage(scenario, trials):
    """{figure: {(n, rate, design): (share of trials not misled, share with no interval)}}"""
    table = defaultdict(dict)
    for rate in RATES:
        truth = {}
        if scenario is not cross_validated:
            population = Sample(np.random.default_rng(1), POPULATION, rate, "independent")
            truth = {name: estimate.value for name, estimate in scenario(population).items()}

        def misleads(sample, truth=truth):
            found = scenario(sample).items()
            return {name: None if e.low is None else not e.low <= truth.get(name, 0) <= e.high for name, e in found}

        for cell in itertools.product(SIZES, [rate], DESIGNS):
            for name, (misled, absent) in simulate(misleads, cell, trials, 1 - LEAST_COVERAGE).items():
                table[name][cell] = 1 - misled, absent
    return table


def false_regressions(trials):
    def misleads(sample):
        return {name: d.p_value < stats.ALPHA and d.estimate.value < 0 for name, d in against_itself(sample).items()}

    table = defaultdict(dict)
    for cell in itertools.product(SIZES, RATES, DESIGNS):
        for name, (misled, _) in simulate(misleads, cell, trials, MOST_FALSE_REGRESSIONS).items():
            table[name][cell] = misled
    return table


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=200, help="in one batch, for each size, rate and design")
    parser.add_argument("--only", nargs="+", choices=[one.__name__ for one in (*SCENARIOS, against_itself)])
    parser.add_argument("--cells", action="store_true", help="a row for each rate, instead of the worst rate")
    options = parser.parse_args()
    columns = list(itertools.product(SIZES, DESIGNS))
    heads = [f"{n} {design}" for n, design in columns]
    lowest, highest = 1.0, 0.0

    print_row("lowest coverage", *heads, "no interval at 20 / 100 / 1000")
    print_row(*["---"] * (len(heads) + 2))
    for scenario in SCENARIOS:
        if options.only and scenario.__name__ not in options.only:
            continue
        for name, cells in coverage(scenario, options.trials).items():
            lowest = min(lowest, *(covered for covered, _ in cells.values()))
            for group in [(rate,) for rate in RATES] if options.cells else [RATES]:
                worst = [min(cells[n, rate, design][0] for rate in group) for n, design in columns]
                absent = [np.mean([cells[n, rate, design][1] for rate in group for design in DESIGNS]) for n in SIZES]
                label = f"{name} at {group[0]}" if options.cells else name
                print_row(label, *(f"{x:.3f}" for x in worst), " / ".join(f"{x:.0%}" for x in absent))

    if not options.only or against_itself.__name__ in options.only:
        print()
        print_row("most false regressions", *heads)
        print_row(*["---"] * (len(heads) + 1))
        for name, cells in false_regressions(options.trials).items():
            highest = max(highest, *cells.values())
            print_row(name, *(f"{max(cells[n, rate, design] for rate in RATES):.3f}" for n, design in columns))

    print(f"\nLowest coverage {lowest:.3f}; most false regressions {highest:.3f}.")
    return int(lowest < LEAST_COVERAGE - 1e-9 or highest > MOST_FALSE_REGRESSIONS + 1e-9)


if __name__ == "__main__":
    sys.exit(main())
