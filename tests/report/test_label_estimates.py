from collections import Counter

import numpy as np
import pytest

from avtempo.report.agreement import kappa
from avtempo.report.bootstrap import Part, estimate
from avtempo.report.labels.estimates import agreement, corrected, missable
from avtempo.report.labels.sampling import draw_order
from support.judge_simulation import CASES, RESAMPLING, simulate


def correct(judge, labels, per_video=1):
    """`labels` maps some places to the truth."""
    judge, errors = np.array(judge, dtype=float), np.full(len(judge), np.nan)
    errors[list(labels)] = np.array(list(labels.values())) - judge[list(labels)]
    places = np.arange(len(judge))
    return corrected([Part(1.0, places)], places // per_video, judge, errors, (judge >= 0.5).astype(int), RESAMPLING)


def test_each_verdicts_error_counts_by_its_share_of_all_replies():
    labels = {n: n >= 2 for n in range(10)} | {900 + n: n < 5 for n in range(10)}
    assert correct([1] * 900 + [0] * 100, labels).value == pytest.approx(0.9 * 0.8 + 0.1 * 0.5)


def test_with_every_reply_labelled_it_is_the_plain_interval_of_the_labels():
    truth, places = np.array([n % 7 < 4 for n in range(120)], dtype=float), np.arange(120)
    plain = estimate([Part(1.0, places)], places // 4, truth[None], *RESAMPLING)[0]
    assert correct([n % 3 > 0 for n in range(120)], dict(enumerate(truth)), 4)[:3] == pytest.approx(plain[:3])


def test_no_disagreement_seen_is_no_proof_of_none():
    exact = 1 - 0.025 ** (1 / 20)
    assert correct([1] * 1000, dict.fromkeys(range(20), 1))[:3] == pytest.approx((1, 1 - 0.98 * exact, 1))
    assert missable(np.array([0.5, 0.5]), np.array([10, 10])) == pytest.approx(exact)
    ones, places = np.ones(20), np.arange(20)
    share, undefined = agreement(ones, ones, 0 * ones, ones, places, RESAMPLING, places)
    assert share[:3] == pytest.approx((1, 1 - exact, 1)) and undefined.value is None


def test_too_few_labels_give_no_number_and_a_small_stratum_without_any_widens_the_interval():
    assert correct([1] * 100, dict.fromkeys(range(9), 1)) is None
    assert correct([1] * 80 + [0] * 20, dict.fromkeys(range(40), 1)) is None
    found = correct([1] * 950 + [0] * 50, dict.fromkeys(range(400), 1))
    assert found.value == pytest.approx(0.95) and found.high == 1


def test_a_weight_counts_as_that_many_pairs():
    first, second, weights = np.array([1.0, 1, 0, 0, 0.5]), np.array([1.0, 0, 1, 0, 1]), np.array([7, 2, 1, 4, 3])
    assert kappa(first, second, weights) == pytest.approx(kappa(first.repeat(weights), second.repeat(weights)))


def test_groups_get_equal_numbers_and_a_rare_verdict_more_than_its_share():
    places = [("large", 1)] * 900 + [("large", 0)] * 100 + [("small", 1)] * 50
    order = draw_order(*zip(*places, strict=True), [False] * len(places))
    assert Counter(places[index] for index in order[:80]) == {("large", 1): 30, ("large", 0): 10, ("small", 1): 40}
    later = draw_order(*zip(*places, strict=True), [index in order[:80] for index in range(len(places))])
    assert later == order[80:]


@pytest.mark.parametrize(
    "title",
    [
        "Rare errors, often none seen, 20 labels",
        "Favours one of two systems: that one",
        "Errs on whole videos",
    ],
)
def test_the_intervals_hold_the_truth_where_the_judges_own_does_not(title):
    found = simulate(CASES[title], 100)
    assert found["judge", "held"] < 0.6 and found["given"] == 1
    assert min(found[name, "held"] for name in ("corrected", "agreement", "kappa")) >= 0.89
    assert abs(found["corrected", "bias"]) < 0.025 and found["corrected", "width"] < 0.4
