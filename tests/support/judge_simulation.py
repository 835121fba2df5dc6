"""How often the intervals from labels hold the truth. For the table in docs/judge.md:

python tests/support/judge_simulation.py 1000
"""

import sys
from collections import Counter
from typing import NamedTuple

import numpy as np

from avtempo.report.agreement import kappa
from avtempo.report.bootstrap import Part, estimate
from avtempo.report.labels.estimates import Resampling, agreement, corrected, numbered
from avtempo.report.labels.sampling import draw_order

RESAMPLING = Resampling(1000, 0)


class Case(NamedTuple):
    labels: int = 100
    videos: int = 60
    accuracy: float = 0.6
    passes_wrong: float = 0.05
    fails_right: float = 0.05
    tasks: int = 1
    graded: bool = False
    errors_by_video: bool = False
    drawn_by_another_judge: bool = False
    rival: bool = False
    """Whether every other reply is a second system's, whose wrong replies never pass."""


CASES = {
    "A fair judge, 5% wrong": Case(),
    "Passes 30% of wrong replies": Case(passes_wrong=0.3, fails_right=0.02),
    "The same, 10 labels": Case(10, passes_wrong=0.3, fails_right=0.02),
    "The same, 30 labels": Case(30, passes_wrong=0.3, fails_right=0.02),
    "The same, 10 videos": Case(40, 10, passes_wrong=0.3, fails_right=0.02),
    "Fails 40% of right replies": Case(50, passes_wrong=0.02, fails_right=0.4),
    "Rare errors, often none seen, 20 labels": Case(20, 240, 0.9, 0.5, 0.0),
    "Favours one of two systems: that one": Case(passes_wrong=0.4, fails_right=0.02, rival=True),
    "Errs on whole videos": Case(400, passes_wrong=0.3, errors_by_video=True),
    "Mean of six tasks, 24 labels": Case(24, passes_wrong=0.3, fails_right=0.1, tasks=6),
    "Graded, half a point too kind, 30 labels": Case(30, graded=True),
    "Drawn under another judge": Case(60, passes_wrong=0.3, drawn_by_another_judge=True),
}


def replies(case, videos, chance):
    """Each reply's video, true score and judge's score. Videos have 5 to 25 questions, and differ in difficulty."""
    sources = chance.permutation(np.repeat(np.arange(videos), chance.integers(5, 26, videos)))
    ease = chance.beta(4 * case.accuracy, 4 * (1 - case.accuracy), videos)[sources]
    if case.graded:
        truth = chance.binomial(6, ease) / 6
        return sources, truth, np.clip(truth + chance.normal(1 / 6, 0.15, len(truth)), 0, 1)
    truth = chance.random(len(sources)) < ease
    luck = chance.random(videos)[sources] if case.errors_by_video else chance.random(len(sources))
    passes_wrong = case.passes_wrong * (np.arange(len(truth)) % (1 + case.rival) == 0)
    return sources, 1.0 * truth, 1.0 * (truth ^ (luck < np.where(truth, case.fails_right, passes_wrong)))


def differs(judge, truth):
    return 1.0 * (np.abs(judge - truth) > 1 / 6)


def simulate(case, runs, seed=0):
    """The share of runs in which each interval held its true value, among those that gave one."""
    chance, tally = np.random.default_rng(seed), Counter()
    _, truth, judge = replies(case, 100 * runs, chance)
    true = {"agreement": 1 - differs(judge, truth).mean(), "kappa": kappa(judge, truth)}
    true |= dict.fromkeys(("judge", "corrected"), case.accuracy)
    for _ in range(runs):
        sources, truth, judge = replies(case, case.videos, chance)
        groups, passed = np.arange(len(truth)) % (case.tasks + case.rival), judge >= 0.5
        verdicts = (truth > 0) ^ (chance.random(len(truth)) < 0.2) if case.drawn_by_another_judge else passed
        sample = np.array(draw_order(groups.tolist(), verdicts.tolist(), [False] * len(truth))[: case.labels])
        errors = np.full(len(truth), np.nan)
        errors[sample] = (truth - judge)[sample]
        parts = [Part(1 / case.tasks, np.flatnonzero(groups == n)) for n in range(case.tasks)]
        strata = 2 * groups + verdicts
        weights = np.bincount(strata)[strata[sample]] / np.bincount(strata[sample])[strata[sample]]
        pairs = judge[sample], truth[sample]
        found = {
            "judge": estimate(parts, sources, judge[None], *RESAMPLING)[0],
            "corrected": corrected(parts, sources, judge, errors, 2 * strata + passed, RESAMPLING),
        }
        found["agreement"], found["kappa"] = agreement(
            *pairs, differs(*pairs), weights, sources[sample], RESAMPLING, numbered(sample.tolist())
        )
        tally["none seen"] += not differs(*pairs).any()
        for name, one in found.items():
            if one and one.low is not None:
                tally[name, "given"] += 1
                tally[name, "held"] += one.low <= true[name] <= one.high
                tally[name, "width"] += one.high - one.low
                tally[name, "bias"] += one.value - true[name]
    shares = {
        (name, what): tally[name, what] / tally[name, "given"] for name in true for what in ("held", "width", "bias")
    }
    return shares | {"given": tally["corrected", "given"] / runs, "none seen": tally["none seen"] / runs}


if __name__ == "__main__":
    for title, case in CASES.items():
        found = simulate(case, int(sys.argv[1]))
        held = [f"{found[name, 'held']:.1%}" for name in ("judge", "corrected", "agreement", "kappa")]
        print(f"| {title} |", " | ".join(held), f"| ±{50 * found['corrected', 'width']:.0f} |", end=" ")
        print(f"bias {100 * found['corrected', 'bias']:+.1f}, given {found['given']:.1%},", end=" ")
        print(f"no disagreement seen {found['none seen']:.0%}")
