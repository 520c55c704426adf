"""Whether seeded runs err more often than δ allows."""

from scipy.stats import binom

LEVEL = 0.01


def errs_too_often(is_wrong, runs, delta):
    """By a binomial test, on `is_wrong(seed)`. It ends as soon as the answer is certain."""
    allowed, wrong = int(binom.isf(LEVEL, runs, delta)), 0
    for seed in range(runs):
        wrong += is_wrong(seed)
        if wrong > allowed or wrong + (runs - seed - 1) <= allowed:
            break
    return wrong > allowed
