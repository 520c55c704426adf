"""Rows that each sum up many visitors: totals, counts of each outcome, or means with spreads."""

import math
import re
from dataclasses import replace
from itertools import product

import polars as pl

from service.analysis.log import ARM, HOUR, ROW, SIZE, UNIT, Log, Metric
from service.analysis.request import Reward
from service.analysis.roles import Roles, is_tally
from service.limits import MAX_TRIALS
from service.tabular import titles
from service.tabular.columns import Column
from service.tabular.frames import Frame
from service.tabular.header import Doubt, bad_file, bad_total, flag
from service.tabular.layout import EXPORTED_TRIALS, NO_COLUMN, Repeats
from service.tabular.names import sum_of_others
from service.wording import counted

RUNNING_GROWTH = 1.5  # from an arm's first total to its last; steady traffic shows less
GLITCHES = 0.1  # the share of running totals that may fall, as when late data are corrected
ROWS_OF_A_PERIOD = 10  # for each arm; with more, a row is likelier one visitor's than a day's
ROUNDING = 0.02  # relative; what a click's variance may differ by from its mean's
RATE_DIGITS = 6  # decimals; any more may be a float's noise
_MARGIN = re.compile(r"\(?(overall|total|all( \w+s)?)\)?", re.IGNORECASE)


def read(log: Log, roles: Roles, frame: Frame, repeats: Repeats | None, reward: Reward) -> None:
    """Gives the rows a `SIZE`, and each metric its means and its squares."""
    assert roles.count is not None
    size = pl.col(str(roles.count.place))
    if roles.is_count_of_failures:
        size += pl.col(log.metrics[0].key)
    if roles.count.title == EXPORTED_TRIALS:
        size = size.fill_null(1)  # it has single rewards too
    else:
        frame.refuse_sums([one for one in (roles.unit, roles.time, *roles.others) if one])
        _refuse_margins(log, frame)
    log.rows = log.rows.with_columns(size.alias(SIZE))
    _drop_empty_rows(log, roles.count, frame)
    if not roles.spreads and _are_tallies(log, roles):
        log.rows = log.rows.with_columns(pl.lit(0.0).alias(log.metrics[0].squares))
        is_binary = log.rows[log.metrics[0].key].is_in([0.0, 1.0]).all()
        log.metrics = [replace(log.metrics[0], is_binary=bool(is_binary))]
        log.notes.append("Each row counts the visitors who had one value of the outcome.")
        return
    _refuse_unclear_counts(log, roles)
    if log.has(UNIT) and repeats is None:
        log.rows = log.rows.unique(pl.exclude(ROW), keep="first", maintain_order=True)
    if repeats is None and (keys := _keys_of_running_totals(log, roles)):
        _keep_one(log, keys, "max")
        log.notes.append(
            "The counts keep growing, so the rows are taken as running totals, and the last counts."
            " If each row has other visitors, give `--repeats sum`."
        )
    elif repeats in ("max", "first"):
        _keep_one(log, _keys(log) + [UNIT] * log.has(UNIT), repeats)
    if roles.spreads:
        log.metrics = [_from_means(log, one, roles.spreads[one], frame) for one in roles.metrics]
        return
    if reward.model not in (None, "bernoulli"):
        raise bad_file("totals need the bernoulli model, since a sum says nothing of the spread")
    log.metrics = [_from_totals(log, one, one is roles.metrics[0], frame) for one in roles.metrics]
    _refuse_rates_of_other_counts(log, roles)
    trials = counted(int(log.rows[SIZE].sum()), "trial")
    log.notes.append(
        f"Its rows are totals of {trials}. `--trials-column none` reads them as values."
    )


def may_be_of_persons(log: Log, roles: Roles) -> bool:
    """Many rows of `views` with no ids could each be one visitor's, whose views are alike."""
    if roles.count is None or roles.is_count_named or roles.spreads:
        return False
    periods = log.rows.n_unique([ARM, HOUR] if log.has(HOUR) else [ARM])
    is_of_people = titles.ends_with(roles.count.title, titles.PEOPLE)
    return not is_of_people and len(log.rows) > ROWS_OF_A_PERIOD * periods


def _refuse_margins(log: Log, frame: Frame) -> None:
    """Beside single days or countries, a row for `All` would count each visitor again."""
    for attribute in filter(None, (log.days, *log.covariates, *log.segments, *log.others)):
        for code, label in enumerate(labels := attribute.labels or []):
            if len(labels) > 1 and _MARGIN.fullmatch(label):
                rows = log.rows.filter(pl.col(attribute.key) == code)
                if len(rows):
                    raise sum_of_others(label, frame.line_of(rows[ROW][0]))


def _drop_empty_rows(log: Log, count: Column, frame: Frame) -> None:
    size = pl.col(SIZE)
    if len(bad := log.rows.filter(~size.is_between(0, MAX_TRIALS) | (size % 1 != 0))):
        raise bad_file(
            f"the {count.title} {bad[SIZE][0]:.15g} is not a whole number up to {MAX_TRIALS:,}",
            frame.line_of(bad[ROW][0]),
        )
    if blanks := log.rows.filter(size.is_null() | pl.col(log.metrics[0].key).is_null()).height:
        log.notes.append(f"Left out: {counted(blanks, 'row')} with a missing count or outcome.")
    log.rows = log.rows.filter(size > 0, pl.col(log.metrics[0].key).is_not_null())
    if log.rows.is_empty():
        raise bad_file(f"no row has both an outcome and a {count.title} above 0")


def _keys(log: Log) -> list[str]:
    """What tells an arm's rows apart, but for time."""
    attributes = (*log.covariates, *log.segments, *log.others)
    return [ARM, *dict.fromkeys(attribute.key for attribute in attributes)]


def _are_tallies(log: Log, roles: Roles) -> bool:
    """Grouping by arm and outcome gives rows that differ only in the outcome and their count."""
    assert roles.count is not None
    if roles.count.title == EXPORTED_TRIALS or not is_tally(roles.count, roles.metrics[0]):
        return False
    keys, outcome = _keys(log) + [one for one in (HOUR, UNIT) if log.has(one)], log.metrics[0].key
    has_each_once = log.rows.n_unique(keys) < log.rows.n_unique([*keys, outcome]) == len(log.rows)
    are_shared = 3 * log.rows[outcome].n_unique() <= 2 * len(log.rows)
    is_success = titles.is_goal(roles.metrics[0].title) and not roles.metrics[0].is_binary
    return has_each_once and are_shared and not is_success


def _refuse_unclear_counts(log: Log, roles: Roles) -> None:
    """Beside an outcome of 0 or 1, an `n` or a `total` could be anything about one visitor."""
    assert roles.count is not None
    is_vague = titles.ends_with(roles.count.title, titles.FREQUENCY | {"total", "size"})
    is_binary = log.rows[log.metrics[0].key].is_in([0.0, 1.0]).all()
    if is_vague and is_binary and not roles.is_count_named and not roles.spreads:
        raise Doubt(
            f"each row could be one visitor, or a total of {roles.count.title!r} trials",
            flag("trials-column", NO_COLUMN),
            flag("trials-column", roles.count.title),
        )


def _refuse_rates_of_other_counts(log: Log, roles: Roles) -> None:
    """A rate that no whole number of successes gives is not a rate of these trials.

    A count of people is safe all the same, since it claims no more draws than there were.
    """
    assert roles.count is not None
    metric = log.metrics[0]
    is_of_people = titles.ends_with(roles.count.title, titles.PEOPLE)
    if roles.is_count_named or is_of_people or not metric.is_binary:
        return
    rates, sizes = log.rows[metric.key], log.rows[SIZE]
    steps = (10.0**-digits for digits in range(1, RATE_DIGITS))
    last_digit = next(
        (step for step in steps if ((rates / step).round() * step - rates).abs().le(1e-12).all()),
        10.0**-RATE_DIGITS,
    )
    if (((rates * sizes).round() / sizes - rates).abs() > last_digit).any():
        raise Doubt(
            f"{metric.name!r} gives no whole number of successes in {roles.count.title!r}, so it"
            " may be a rate of something else. Each row could be one value, or a total",
            flag("trials-column", NO_COLUMN),
            flag("trials-column", roles.count.title),
        )


def _keys_of_running_totals(log: Log, roles: Roles) -> list[str] | None:
    """Adding up running totals would count each visitor many times. The reverse only loses some."""
    assert roles.count is not None
    is_said = titles.mentions(roles.count.title, titles.RUNNING)
    if log.has(UNIT) and not is_said:
        return None
    is_sum = not roles.spreads and not titles.mentions(log.metrics[0].name, titles.RATE)
    steps = [pl.col(key).diff() for key in [SIZE] + [log.metrics[0].key] * is_sum]
    fewest, growth = (2, 1.0) if roles.spreads or is_said else (3, RUNNING_GROWTH)
    orders = [log.rows, log.rows.reverse()] + ([log.rows.sort(HOUR)] if log.has(HOUR) else [])
    is_growing = pl.all_horizontal(
        *((step < 0).mean() <= GLITCHES for step in steps),
        pl.len() >= fewest,
        pl.col(SIZE).last() > growth * pl.col(SIZE).first(),
    )
    for keys, rows in product(([ARM], _keys(log)), orders):
        if rows.group_by(keys).agg(grows=is_growing)["grows"].all():
            return keys
    return None


def _keep_one(log: Log, keys: list[str], rule: Repeats) -> None:
    rows = log.rows.sort(SIZE, maintain_order=True) if rule == "max" else log.rows.reverse()
    log.rows, log.days = rows.unique(keys, keep="last").drop(HOUR, strict=False).sort(ROW), None


def _from_means(log: Log, column: Column, spread: Column, frame: Frame) -> Metric:
    metric, size = Metric(column.title, str(column.place)), pl.col(SIZE)
    mean, given = pl.col(metric.key), pl.col(str(spread.place))
    if len(bad := log.rows.filter(given < 0)):
        raise bad_file(f"the {spread.title} is negative", frame.line_of(bad[ROW][0]))
    variance = given if titles.mentions(spread.title, titles.VARIANCE) else given.pow(2)
    if titles.is_standard_error(spread.title, column.title):
        variance *= size
    of_clicks = mean * (1 - mean)
    fits = ((variance - of_clicks).abs() <= ROUNDING * of_clicks).all(ignore_nulls=False)
    is_binary = bool(log.rows.select(fits).item())
    squares = of_clicks * size if is_binary else variance * (size - 1)
    log.rows = log.rows.with_columns(squares.fill_null(math.nan).alias(metric.squares))
    return replace(metric, is_binary=is_binary)


def _from_totals(log: Log, column: Column, decides: bool, frame: Frame) -> Metric:
    """A sum of amounts has a mean, but no known spread."""
    metric, size = Metric(column.title, str(column.place)), pl.col(SIZE)
    values = pl.col(metric.key)
    if titles.mentions(column.title, titles.RATE):
        is_percent = (log.rows[metric.key] > 1).any() or titles.is_percent(column.title)
        has_sign = any(cell.endswith("%") for cell in column.values)
        mean, is_whole = values / (100 if is_percent and not has_sign else 1), pl.lit(True)
    else:
        mean, is_whole = values / size, values % 1 == 0
    bad = log.rows.filter(~(mean.is_between(0, 1) & is_whole))
    is_binary = bad.is_empty() and not titles.is_amount(column.title)
    if decides and len(bad) and not titles.is_amount(column.title):
        raise bad_total(bad[metric.key][0], bad[SIZE][0], frame.line_of(bad[ROW][0]))
    squares = size * mean * (1 - mean) if is_binary else pl.lit(math.nan)
    log.rows = log.rows.with_columns(mean.alias(metric.key), squares.alias(metric.squares))
    return replace(metric, is_binary=is_binary)
