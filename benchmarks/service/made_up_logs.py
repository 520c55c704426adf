"""Logs in which no variant is better than the control. Each takes a generator and a size."""

import numpy as np
import polars as pl

from service.analysis.request import Request
from service.analysis.results import analyse
from service.tabular.frames import LINE, frame_of
from service.tabular.names import ArmNames


def judged(log, **request):
    """What `pfws analyze` gives for a file of this data frame."""
    frame = frame_of(log.columns, log.with_row_index(LINE, offset=1).lazy())
    return analyse(frame, Request(**request), ArmNames(None), ["pfws", "analyze", "log.csv"])


def log_of(is_new, **columns):
    return pl.DataFrame({"variant": np.where(is_new, "new", "control"), **columns})


def flips(draw, chances, size=None):
    return (draw.random(size or len(chances)) < chances).astype(int)


def clicks(draw, size):
    """With the columns that the checks look at."""
    return log_of(
        flips(draw, 0.5, size),
        user_id=draw.permutation(size),
        date=np.datetime64("2026-03-01") + draw.integers(0, 14, size),
        country=draw.choice(["de", "fr", "gb", "us", "nz"], size, p=[0.3, 0.3, 0.2, 0.19, 0.01]),
        age=draw.integers(18, 80, size),
        converted=flips(draw, 0.1, size),
    ), {}


def four_arms(draw, size):
    arms = draw.choice(["control", "b", "c", "d"], size)
    return pl.DataFrame({"variant": arms, "converted": flips(draw, 0.1, size)}), {}


def revenue(draw, size):
    amounts = flips(draw, 0.05, size) * draw.lognormal(3, 1.2, size)
    return log_of(flips(draw, 0.5, size), revenue=amounts), {}


def revenue_at_a_tenth(draw, size):
    amounts = revenue(draw, size)[0]["revenue"]
    return log_of(flips(draw, 0.1, size), revenue=amounts), {"split": {"control": 9, "new": 1}}


def revenue_with_a_small_control(draw, size):
    """The control has about four buyers."""
    share = 80 / size
    log = log_of(flips(draw, 1 - share, size), revenue=revenue(draw, size)[0]["revenue"])
    return log, {"split": {"control": share, "new": 1 - share}}


def rare_cities_at_a_tenth(draw, size):
    cities = np.char.add("c", (draw.zipf(1.05, size) % (size // 14)).astype(str))
    log = log_of(flips(draw, 0.1, size), city=cities, converted=flips(draw, 0.1, size))
    return log, {"split": {"control": 9, "new": 1}}


def with_covariates(draw, size):
    past, device = draw.gamma(2, 10, size), draw.integers(0, 3, size)
    amounts = 0.7 * past + 5 * device + draw.gamma(2, 5, size)
    devices = np.array(["phone", "tablet", "desk"])[device]
    log = log_of(flips(draw, 0.5, size), past_spend=past, device=devices, revenue=amounts)
    return log, {"covariates": ("past_spend", "device")}


def lost_non_buyers(draw, size):
    is_new, converted = flips(draw, 0.5, size), flips(draw, 0.3, size)
    is_lost = is_new & (1 - converted) & flips(draw, 0.1, size)
    return log_of(is_new, converted=converted).filter(is_lost == 0), {}


def lost_non_buyers_of_a_fifth_the_size(draw, size):
    """At 4,000 rows, the loss is large enough to mislead and too small to show for sure."""
    return lost_non_buyers(draw, size // 5)


def _two_groups(draw, size):
    """The variant is 10% worse in each, and has more of the group that buys more."""
    group = flips(draw, 0.5, size)
    is_new = flips(draw, 0.3 + 0.4 * group)
    return group, is_new, flips(draw, (0.1 + 0.2 * group) * (1 - 0.1 * is_new))


def unlike_countries(draw, size):
    group, is_new, converted = _two_groups(draw, size)
    return log_of(is_new, country=np.where(group, "us", "in"), converted=converted), {}


def unlike_countries_named(draw, size):
    return unlike_countries(draw, size)[0], {"covariates": ("country",)}


def gradual_start(draw, size):
    group, is_new, converted = _two_groups(draw, size)
    return log_of(is_new, date=np.datetime64("2026-03-01") + group, converted=converted), {}


def nearly_full_rollout(draw, size):
    """On the second day, the control has about two buyers."""
    day, share = flips(draw, 0.5, size), 200 / size
    is_new = flips(draw, np.where(day, 1 - share, 0.5))
    log = log_of(is_new, date=np.datetime64("2026-03-01") + day, converted=flips(draw, 0.02, size))
    return log, {"split": {"control": 0.5 + share, "new": 1.5 - share}}


def slight_drift(draw, size):
    """The variant's share grows with the rate of buying, too little for Pearson's test."""
    day = draw.integers(0, 14, size)
    is_new = flips(draw, 0.5 + (day / 13 - 0.5) * 5 / size**0.5)
    converted = flips(draw, 0.05 + 0.6 * day / 13)
    return log_of(is_new, date=np.datetime64("2026-03-01") + day, converted=converted), {}


def by_account(draw, size, accounts=40):
    sizes = draw.lognormal(0, 0.7, accounts)
    account = draw.choice(accounts, size, p=sizes / sizes.sum())
    is_new, rates = draw.permutation(accounts) % 2, draw.beta(2, 4, accounts)
    ids = {"user_id": draw.permutation(size), "account_id": account}
    return log_of(is_new[account], **ids, converted=flips(draw, rates[account])), {}


SOUND = (
    clicks,
    four_arms,
    revenue,
    revenue_at_a_tenth,
    revenue_with_a_small_control,
    rare_cities_at_a_tenth,
    with_covariates,
)
BROKEN = (
    lost_non_buyers,
    lost_non_buyers_of_a_fifth_the_size,
    unlike_countries,
    unlike_countries_named,
    gradual_start,
    nearly_full_rollout,
    slight_drift,
    by_account,
)
