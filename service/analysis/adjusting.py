"""What the arms are compared within, and what covariates take out of the outcomes."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from service.analysis.balance import biases_outcome, binned, chance_of_balance
from service.analysis.log import (
    ARM,
    CLUSTER,
    DAY,
    HOUR,
    SIZE,
    STRATUM,
    WEIGHT,
    Attribute,
    Log,
    Metric,
)
from service.tabular import titles
from service.tabular.header import bad_file, listed

# Comparing within strata costs a sound log little, so a weak sign of imbalance is enough.
UNBALANCED = 0.01
BINS = 20  # of a number that is unbalanced, and whose effect need not be a straight line
DRAWS_IN_A_CELL = 20  # on average; finer strata are used only where they are needed


@dataclass(slots=True)
class Adjustment:
    within: list[str] = field(default_factory=list)  # titles
    unbalanced: list[str] = field(default_factory=list)  # those of them that had to be
    lines: list[Attribute] = field(default_factory=list)  # numbers to regress on

    @property
    def notes(self) -> list[str]:
        said = {
            "The arms have unlike shares of {}, so they are compared within its values.": (
                self.unbalanced
            ),
            "The differences are adjusted for {}.": [
                *(title for title in self.within if title not in self.unbalanced),
                *(one.title for one in self.lines if one.title not in self.within),
            ],
        }
        return [sentence.format(listed(own)) for sentence, own in said.items() if own]

    @property
    def conditions(self) -> list[str]:
        """No test can tell a fact from before the draw from an effect of it."""
        own = list(dict.fromkeys([*self.within, *(line.title for line in self.lines)]))
        return [f"No arm can change {listed(own)}, which the result is adjusted for."] * bool(own)


def stratify(log: Log) -> Adjustment:
    """Gives the rows a `STRATUM`, if any is needed."""
    adjustment = Adjustment()
    if log.days and not log.has(WEIGHT):
        _within_time(log, log.days, adjustment)
    for attribute in dict.fromkeys([*log.covariates, *log.segments]):
        values = log.rows[attribute.key]
        levels = values if attribute.labels else binned(values, BINS)
        is_unbalanced = not log.has(WEIGHT) and chance_of_balance(log, levels) < UNBALANCED
        _refuse_outcome(attribute, is_unbalanced)
        is_covariate = attribute in log.covariates
        if is_covariate and not attribute.labels and not log.has(SIZE):
            adjustment.lines.append(attribute)
        elif is_covariate and not is_unbalanced and _has_room(log, levels):
            _compare_within(log, levels, attribute, adjustment)
        elif is_covariate and not is_unbalanced:
            log.notes.append(f"{attribute.title!r} is balanced, and has too many values to help.")
        elif not is_unbalanced and _is_worth_adjusting(log, attribute, levels):
            _compare_within(log, levels, attribute, adjustment)
        if is_unbalanced:
            _compare_within(log, levels, attribute, adjustment)
            adjustment.unbalanced.append(attribute.title)
    return adjustment


def _within_time(log: Log, days: Attribute, adjustment: Adjustment) -> None:
    """By hour where there are rows enough, since shares can change in the middle of a day."""
    periods = [log.rows[DAY], log.rows[HOUR]]
    if periods[0].max() == periods[1].max():
        periods.pop()
    if log.is_adaptive:  # its rows are in order, and its shares can change within minutes
        stretch = max(DRAWS_IN_A_CELL * len(log.arms), len(log.rows) // 1_000)
        periods.append(pl.int_range(len(log.rows), dtype=pl.UInt32, eager=True) // stretch)
    uneven = [levels for levels in periods if chance_of_balance(log, levels) < UNBALANCED]
    if uneven:
        roomy = [levels for levels in periods if _has_room(log, levels)]
        _compare_within(log, max([uneven[0], *roomy], key=pl.Series.n_unique), days, adjustment)
        adjustment.unbalanced.append(days.title)
        return
    coarsest = periods[0] if periods[0].max() else periods[-1]
    if _is_worth_adjusting(log, days, coarsest):
        _compare_within(log, coarsest, days, adjustment)


def _is_worth_adjusting(log: Log, attribute: Attribute, levels: pl.Series) -> bool:
    may_be_outcome = attribute is not log.days and titles.outcome_rank(attribute.title) is not None
    if log.has(WEIGHT) or may_be_outcome:
        return False
    return biases_outcome(log, levels) and _has_room(log, levels)


def _refuse_outcome(attribute: Attribute, is_unbalanced: bool) -> None:
    """Adjusting for what the arm has changed hides its effect, or makes one up."""
    title = attribute.title
    if titles.outcome_rank(title) is not None and (is_unbalanced or titles.is_goal(title)):
        raise bad_file(
            f"{title!r} seems to be an outcome, and arms must not be compared within one. Give it"
            f" as --metric; or if it is from before the test, rename it to {'pre_' + title!r}"
        )


def _has_room(log: Log, levels: pl.Series) -> bool:
    strata = log.rows[STRATUM].n_unique() if log.has(STRATUM) else 1
    return _draws(log) >= DRAWS_IN_A_CELL * len(log.arms) * strata * levels.n_unique()


def _draws(log: Log) -> float:
    if log.design == "clustered":
        return log.rows[CLUSTER].n_unique()
    return log.visitors


def _compare_within(log: Log, levels: pl.Series, of: Attribute, adjustment: Adjustment) -> None:
    adjustment.within.append(of.title)
    if log.has(STRATUM):
        both = log.rows[STRATUM].cast(pl.UInt64) * (1 << 32) + levels.cast(pl.UInt64)
        levels = both.rank("dense") - 1
    log.rows = log.rows.with_columns(levels.cast(pl.UInt32).alias(STRATUM))


def adjusted(log: Log, metric: Metric, lines: list[Attribute]) -> tuple[pl.Series, float]:
    """The values less what the covariates predict, as in CUPED, and a factor for their variance.

    The slopes are those within arms and strata, as in an analysis of covariance. The factor pays
    for having fitted them.
    """
    values, spare = log.rows[metric.key], _draws(log) - len(log.arms)
    if spare < len(lines) + 2:
        return values, 1.0
    keys, cell = [line.key for line in lines], [ARM] + [STRATUM] * log.has(STRATUM)
    rows = log.rows.select(*cell, metric.key, (pl.col(keys) - pl.col(keys).mean()).fill_null(0))
    own = pl.col(metric.key, *keys)
    centred = rows.drop_nulls(metric.key).select(own - own.mean().over(cell))
    outcome, covariates = centred[metric.key].to_numpy(), centred.select(keys).to_numpy()
    scale = np.sqrt((covariates**2).sum(axis=0)) + np.finfo(float).tiny
    covariates = covariates / scale
    slopes = np.linalg.lstsq(covariates.T @ covariates, covariates.T @ outcome)[0] / scale
    left = spare - len(lines)
    predicted = pl.Series(rows.select(keys).to_numpy() @ slopes)
    return values - predicted, spare / left * (spare - 1) / (left - 1)
