"""What was randomised: the row, the visitor, or something that holds many visitors."""

import polars as pl

from service.analysis import coding, summaries
from service.analysis.log import (
    ARM,
    CLUSTER,
    DAY,
    HOUR,
    ROW,
    SIZE,
    UNIT,
    WEIGHT,
    Attribute,
    Log,
    visitors_in,
)
from service.analysis.request import Request
from service.analysis.roles import Roles
from service.tabular import cells, titles
from service.tabular.frames import LINE, Frame
from service.tabular.header import blank
from service.tabular.layout import NO_COLUMN, Repeats
from service.wording import counted

NAMED_CLUSTER = "named cluster"
LEAST_TIE = 0.5  # a few strays do not make a cluster's rows independent
PROBED_ROWS = 10_000  # nearly always enough to show that a column does not fix the arm


def merge_repeats(log: Log, roles: Roles, frame: Frame, rule: Repeats | None) -> None:
    """With no rule, rows that differ are kept, and their id is their cluster."""
    if not log.has(UNIT):
        return
    if not _has_repeats(log.rows[UNIT]):
        log.rows = log.rows.drop(UNIT)
        return
    keys, values, before = [UNIT, ARM], [metric.key for metric in log.metrics], len(log.rows)
    if rule in ("sum", "max"):
        folded = [
            pl.when(own.count() > 0).then(own.sum() if rule == "sum" else own.max())
            for own in map(pl.col, values)
        ]
        merged = log.rows.group_by(keys, maintain_order=True).agg(
            pl.exclude(values).first(), *folded
        )
    else:
        rows = _by_time(log.rows, roles, frame) if rule == "first" else log.rows
        merged = rows.unique(keys, keep="first", maintain_order=True)
        if rule is None and before > len(merged) < rows.n_unique([*keys, *values]):
            log.notes.append(
                "Some ids have several rows, so the figures are for a row. For a visitor, give"
                " `--repeats first`, `sum` or `max`."
            )
            return
    log.rows = merged
    if repeats := before - len(merged):
        counts = "one" if rule is None else f"the {rule}"
        log.notes.append(f"{counted(repeats, 'row')} repeated an id and arm; {counts} counts.")


def _has_repeats(ids: pl.Series) -> bool:
    """Sorting takes less time and memory than a set would."""
    ordered = ids.to_numpy(writable=True)
    ordered.sort()
    return bool((ordered[1:] == ordered[:-1]).any())


def _by_time(rows: pl.DataFrame, roles: Roles, frame: Frame) -> pl.DataFrame:
    if roles.time is None or not coding.is_exact(roles.time):
        return rows
    lines, texts = frame.collect(LINE, frame.text(roles.time.place).fill_null(""))[rows[ROW]]
    return rows[pl.Series(cells.times(texts.to_list(), lines.to_list())).arg_sort()]


def find_clusters(log: Log, roles: Roles, request: Request, frame: Frame) -> None:
    """Sets the log's design, and numbers its clusters unless its rows are independent."""
    if roles.cluster is not None:
        if len(lacking := log.rows.filter(pl.col(NAMED_CLUSTER).is_null())):
            raise blank(roles.cluster.title, frame.line_of(lacking[ROW][0]))
        _cluster_by(log, NAMED_CLUSTER, roles.cluster.title)
    elif request.cluster != NO_COLUMN and (found := _coarsest_that_fixes_arms(log)):
        _cluster_by(log, found.key, found.title)
        log.others.remove(found)
        log.notes.append(
            f"{found.title!r} fixes the arm, so it is taken as what was randomised. If it was not,"
            " give `--cluster-column none`."
        )
    elif roles.unit and log.has(UNIT) and _is_cluster(log, roles.unit.title):
        _cluster_by(log, UNIT, roles.unit.title)
    elif log.has(WEIGHT) or summaries.may_be_of_persons(log, roles):
        _cluster_by(log, ROW, "row")


def _is_cluster(log: Log, title: str) -> bool:
    if log.has(SIZE):
        return titles.names_a_group(title) or titles.is_task_id(title)
    return _has_repeats(log.rows[UNIT])


def _coarsest_that_fixes_arms(log: Log) -> Attribute | None:
    found: dict[Attribute, int] = {}
    for attribute in log.others:
        is_id, values = titles.may_hold_clusters(attribute.title), log.rows[attribute.key]
        if is_id and not log.has(SIZE) and not _has_repeats(values.drop_nulls()):
            continue
        if not is_id and (log.has(SIZE) or _are_mixed(log.rows.head(PROBED_ROWS), attribute.key)):
            continue
        counts = visitors_in(log.rows, attribute.key, ARM).drop_nulls(attribute.key)
        clusters = counts[attribute.key].n_unique()
        # With one value for each arm, only a title tells a shop from the arm's own id or page.
        is_many = titles.names_a_group(attribute.title) or (
            2 * len(log.arms) <= clusters and (is_id or 2 * clusters <= len(log.rows))
        )
        is_fixed = _mostly_have_one_arm(clusters, len(counts)) if is_id else clusters == len(counts)
        if is_many and is_fixed and _tie(counts, attribute.key) > LEAST_TIE:
            found[attribute] = clusters
    return min(found, key=found.__getitem__, default=None)


def _are_mixed(rows: pl.DataFrame, key: str) -> bool:
    rows = rows.select(key, ARM).drop_nulls()
    return rows.n_unique() > rows[key].n_unique() or bool((rows[key] % 1 != 0).any())


def _mostly_have_one_arm(clusters: int, draws: int) -> bool:
    """`draws` counts a cluster once for each of its arms."""
    return 2 * (draws - clusters) < clusters


def _tie(counts: pl.DataFrame, key: str) -> float:
    """0 if two rows with one value share an arm as often as any two do, and 1 if they always do."""

    def pairs(*keys: str) -> float:
        sizes = counts.group_by(keys or pl.lit(0)).agg(pl.col("n").sum())["n"]
        return float((sizes * (sizes - 1)).sum())

    if not (alike := pairs(key)) or (by_chance := pairs(ARM) / pairs()) == 1:
        return 0.0
    return (pairs(key, ARM) / alike - by_chance) / (1 - by_chance)


def _cluster_by(log: Log, key: str, title: str) -> None:
    # A row with no value, such as a visitor with no account, stands alone.
    keys = pl.col(key).cast(pl.Int64).fill_null(pl.col(ROW).hash().reinterpret(signed=True))
    log.rows = log.rows.with_columns((keys.rank("dense") - 1).alias(CLUSTER))
    clusters, draws = log.rows[CLUSTER].n_unique(), log.rows.n_unique([CLUSTER, ARM])
    log.cluster_title = title
    if _mostly_have_one_arm(clusters, draws):
        log.design = "clustered"
        if draws > clusters:
            log.notes.append(
                f"{counted(draws - clusters, 'value')} of {title!r} had more than one arm. Their"
                " rows are kept, which makes a difference look smaller."
            )
        if log.has(HOUR):
            # Coming back is an outcome, so only the first visit's time may be compared within.
            log.rows = log.rows.with_columns(pl.col(DAY, HOUR).min().over(CLUSTER))
    else:
        log.design = "paired" if draws == len(log.rows) else "crossed"
