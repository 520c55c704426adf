"""A log with a row for each view, click or order, as one with a row for each visitor."""

import polars as pl

from service.analysis import coding
from service.analysis.log import ARM, UNIT, Log, Metric
from service.analysis.request import Request
from service.analysis.roles import Roles
from service.tabular import titles
from service.tabular.finding import precedence
from service.tabular.header import Doubt, bad_file, flag, folded, listed

MOST_EVENTS = 50


def per_unit(log: Log, roles: Roles, request: Request) -> None:
    """Each kind of event is a metric: whether the visitor had it. Amounts are added up."""
    assert roles.event is not None
    key = str(roles.event.place)
    codes, names = coding.coded(log.rows[key])
    if len(names) > MOST_EVENTS:
        raise bad_file(f"a log may have {MOST_EVENTS} kinds of event; choose some with --where")
    amounts = [metric.key for metric in log.metrics]
    had = {name: Metric(name, f"event {code}") for code, name in enumerate(names)}
    rows = log.rows.with_columns(codes)
    log.rows = rows.group_by(UNIT, ARM, maintain_order=True).agg(
        pl.exclude(key, *amounts).first(),
        *(pl.col(amount).sum() for amount in amounts),
        *(
            (pl.col(key) == code).any().cast(pl.Float64).alias(metric.key)
            for code, metric in enumerate(had.values())
        ),
    )
    # What nearly everybody has is the exposure, and says who took part.
    arrivals = [name for name, metric in had.items() if log.rows[metric.key].sum() == len(log.rows)]
    is_exposed = any(titles.mentions(name, titles.EXPOSURE) for name in names)
    if not arrivals and not is_exposed:
        raise bad_file(
            f"none of the events {listed(names)} marks a visitor's arrival, so those who did"
            " nothing are missing; add a row for each view or assignment"
        )
    outcomes = [one for name, one in had.items() if name not in (*arrivals[:1], coding.BLANK)]
    log.metrics = _deciding_first([*outcomes, *log.metrics], request)
    log.notes.append(f"Its {len(rows):,} events are of {len(log.rows):,} visitors.")


def _deciding_first(metrics: list[Metric], request: Request) -> list[Metric]:
    metrics.sort(key=lambda metric: precedence(metric.name))
    by_name = {folded(metric.name): metric for metric in metrics}
    named = [*filter(None, [request.layout.named("reward_column")])]
    if absent := [name for name in (*named, *request.metrics) if folded(name) not in by_name]:
        raise bad_file(f"it has no outcome {listed(absent)}, but {listed(list(by_name))}")
    if not metrics:
        raise bad_file("it has only one kind of event, so there is no outcome")
    if not named and len(metrics) > 1 and titles.outcome_rank(metrics[0].name) is None:
        choices = [metric.name for metric in metrics]
        raise Doubt(
            f"any of the events {listed(choices)} could decide",
            *(flag("reward-column", name) for name in choices),
        )
    return list(dict.fromkeys([*(by_name[folded(name)] for name in named), *metrics]))
