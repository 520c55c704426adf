"""A log in memory, in one form for all the shapes that a file can have."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Columns of `Log.rows`. Those from the file go by their places, so no title can clash with these.
ROW = "row"  # its place in the file's frame, by which an error finds its line
ARM = "arm"  # its place in `Log.arms`
UNIT = "unit"  # a key that the rows of one id share
CLUSTER = "cluster"  # a number from 0, where rows are not independent
SIZE = "size"  # the visitors that a row stands for, in a summary
WEIGHT = "weight"  # the inverse of the arm's chance, in an export
STRATUM = "stratum"  # a number from 0; arms are compared within each
DAY, HOUR = "day", "hour"  # numbers from 0, in the order of time

Floats = NDArray[np.float64]
Design = Literal["independent", "clustered", "paired", "crossed"]


@dataclass(frozen=True, slots=True)
class Metric:
    """Its column has each row's value, or a summary's mean. Null is missing."""

    name: str
    key: str
    is_binary: bool = False

    @property
    def squares(self) -> str:
        """A summary's column of squared deviations from its mean. NaN is unknown."""
        return f"{self.key} squares"


@dataclass(frozen=True, slots=True, eq=False)
class Attribute:
    """A column that is no outcome. With `labels`, it holds their places, and else numbers."""

    title: str
    key: str
    labels: list[str] | None = None


@dataclass(slots=True)
class Log:
    """The first metric decides.

    Attributes:
        design: `clustered`: each cluster has one arm. `paired`: each has several arms once, as when
            models answer the same questions. `crossed`: its rows were given arms one by one.
        notes: What was read and assumed, in sentences.
        conditions: What a conclusion rests on, besides those of every log.
    """

    rows: pl.DataFrame
    arms: list[str]
    metrics: list[Metric]
    covariates: list[Attribute] = field(default_factory=list)
    segments: list[Attribute] = field(default_factory=list)
    others: list[Attribute] = field(default_factory=list)
    days: Attribute | None = None
    design: Design = "independent"
    cluster_title: str | None = None
    occurrence: str | None = None  # the word that counts as 1, if the deciding outcome is in words
    is_adaptive: bool = False  # an export of pfws's own, whose shares and end followed the data
    notes: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)

    def has(self, column: str) -> bool:
        return column in self.rows.columns

    @property
    def visitors(self) -> int:
        return int(self.rows[SIZE].sum()) if self.has(SIZE) else len(self.rows)

    def randomised(self, *columns: str | pl.Series) -> pl.DataFrame:
        """The arm and these columns, with a row for each draw: a cluster counts once."""
        if self.design != "clustered":
            return self.rows.select(ARM, *columns, *[SIZE] * self.has(SIZE))
        rows = self.rows.select(ARM, CLUSTER, *columns)
        return rows.unique([CLUSTER, ARM], keep="first").drop(CLUSTER)


def grouped(rows: pl.DataFrame, keys: Sequence[str], **figures: pl.Expr) -> pl.DataFrame:
    """The streaming engine takes a fraction of the time and memory where groups are few."""
    floats = {name: figure.cast(pl.Float64) for name, figure in figures.items()}
    return rows.lazy().group_by(keys).agg(**floats).collect(engine="streaming")


def visitors_in(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """The keys, and `n`."""
    return grouped(rows, keys, n=pl.col(SIZE).sum() if SIZE in rows.columns else pl.len())


def cells_of(rows: pl.DataFrame, metric: Metric, keys: list[str]) -> pl.DataFrame:
    """The keys, with the `count`, `weight`, `mean` and `squares` of the values."""
    values = pl.col(metric.key)
    if rows[metric.key].has_nulls():
        rows = rows.drop_nulls(metric.key)
    count, squares = pl.len(), values.var(ddof=0) * pl.len().cast(pl.Float64)
    weight, mean = count, values.mean()
    for key in {SIZE, WEIGHT}.intersection(rows.columns):
        weight = pl.col(key).sum()
        mean = (pl.col(key) * values).sum() / weight
    if SIZE in rows.columns:
        between = pl.col(SIZE) * (values - mean) ** 2
        count, squares = weight, pl.col(metric.squares).sum() + between.sum()
    return grouped(rows, keys, count=count, weight=weight, mean=mean, squares=squares)
