"""Whether the arms got the shares that random draws would give them, and whether that matters."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import chdtrc

from service.analysis.log import ARM, SIZE, STRATUM, Floats, Log, cells_of, visitors_in

FEWEST_EXPECTED = 5  # in a cell, for Pearson's test; rarer values are counted together
MOST_CELLS = 2_000_000
LEVEL = "level"
PREDICTIVE = 0.01  # the p-value below which levels are taken to bear on the outcome
NOTABLE_BIAS = 0.2  # standard errors; this much makes a one-sided error of 2.5% one of 3.9%


def chance_of_split(counts: Floats, shares: Floats) -> float:
    """The p-value of these counts, if the planned `shares` were the true ones."""
    expected = counts.sum() * shares / shares.sum()
    return float(chdtrc(len(counts) - 1, ((counts - expected) ** 2 / expected).sum()))


def binned(values: pl.Series, bins: int) -> pl.Series:
    """Numbers from 0, for bins of about equal size. Missing values have their own."""
    sample = values.gather_every(len(values) // 50_000 + 1).drop_nulls().to_numpy()
    edges = np.unique(sample)
    if len(edges) > 2 * bins:
        edges = np.unique(np.quantile(sample, np.arange(1, bins) / bins, method="lower"))
    places = pl.Series(edges, dtype=values.dtype).search_sorted(values.fill_null(0), "left")
    return (places + 1) * values.is_not_null().cast(pl.UInt32)


def chance_of_balance(log: Log, levels: pl.Series) -> float:
    """The p-value of how the arms fall on these levels, within the log's strata if it has any."""
    within = [STRATUM] * log.has(STRATUM)
    table = visitors_in(log.randomised(levels.alias(LEVEL), *within), LEVEL, ARM, *within)
    arms, n = table[ARM].to_numpy(), table["n"].to_numpy()
    level = np.unique(table[LEVEL].fill_null(0).to_numpy(), return_inverse=True)[1]
    strata = table[STRATUM].to_numpy() if within else np.zeros(len(table), int)

    of_stratum = _summed(strata, arms, n)
    shares = of_stratum / np.maximum(of_stratum.sum(axis=1, keepdims=True), 1)
    of_arm, of_level = of_stratum.sum(axis=0), np.bincount(level, n)
    is_common = of_level * np.median(of_arm[of_arm > 0]) / n.sum() >= FEWEST_EXPECTED
    is_common &= np.cumsum(is_common) * len(of_arm) < MOST_CELLS
    level = np.where(is_common, np.cumsum(is_common), 0)[level]

    observed, expected = _summed(level, arms, n), np.zeros((level.max() + 1, len(of_arm)))
    for arm, share in enumerate(shares.T):
        expected[:, arm] = np.bincount(level, n * share[strata])
    is_tested = expected >= FEWEST_EXPECTED / 2
    # The statistic's mean. With every cell tested, it is (levels - 1)(arms - 1).
    free = np.outer(1 - expected.sum(axis=1) / n.sum(), 1 - of_arm / n.sum())
    freedom = free[is_tested].sum()
    if freedom < 1e-9:
        return 1.0
    statistic = ((observed - expected)[is_tested] ** 2 / expected[is_tested]).sum()
    return float(chdtrc(max(freedom, 1), statistic))


def biases_outcome(log: Log, levels: pl.Series) -> bool:
    """Whether the arms' shares of these levels notably move an arm's mean from the others'.

    Where levels bear strongly on the outcome, an imbalance too slight for Pearson's test does.
    """
    metric, within = log.metrics[0], [STRATUM] * log.has(STRATUM)
    rows = log.randomised(
        levels.alias(LEVEL), metric.key, *within, *[metric.squares] * log.has(SIZE)
    )
    cells = cells_of(rows, metric, [LEVEL, ARM, *within])
    count, total = pl.col("count"), pl.col("count") * pl.col("mean")

    def mean_over(*keys: str) -> pl.Expr:
        return (total.sum() / count.sum()).over(keys or pl.lit(0))

    cells = cells.with_columns(effect=mean_over(LEVEL, *within) - mean_over(*within))
    n, effect, arms = (cells[name].to_numpy() for name in ("count", "effect", ARM))
    freedom = cells.n_unique([LEVEL, *within]) - (cells[STRATUM].n_unique() if within else 1)
    variance = cells["squares"].to_numpy().sum() / max(n.sum() - len(n), 1)
    if freedom < 1 or not variance > 0 or chdtrc(freedom, n @ effect**2 / variance) >= PREDICTIVE:
        return False
    of_arm, excess = np.bincount(arms, n), np.bincount(arms, n * effect)
    error = np.sqrt(variance * of_arm * (1 - of_arm / n.sum()))
    return bool((np.abs(excess) > NOTABLE_BIAS * error)[error > 0].any())


def _summed(rows: NDArray[np.integer], columns: NDArray[np.integer], counts: Floats) -> Floats:
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), counts)
    return table
