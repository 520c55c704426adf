"""A report's page. It prints the conclusion as it is given, and infers nothing."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from service.analysis.view import LogView
from service.api import replies
from service.report import charts, tables

METHODS = {
    "fixed_sample": "Judged once, with fixed-sample limits",
    "sequential": "Judged with limits that hold at every look",
    "randomised": "Judged by the randomised rule, with limits that hold at every look",
    "pooled": "Judged by the pooled rule, with limits that hold at every look",
}


def log_page(view: LogView, name: str) -> str:
    steps = [(period.label, period.means) for period in view.periods]
    history = [charts.lines(f"Each arm's mean of {view.outcome}, over time", steps)]
    delta, goal = view.definition["delta"], view.definition["goal"]
    return _page(name, view, tables.of_log(view), history, goal, delta)


def experiment_page(
    view: replies.ExperimentResults, history: replies.History, goal: str, delta: float
) -> str:
    points = [(f"{point.at:%Y-%m-%d %H:%M}", point) for point in history.points]
    lines = [
        charts.lines(
            "Each arm's plain mean in each stretch, by UTC",
            [(at, point.means) for at, point in points],
        ),
        charts.lines(
            "Each arm's share of the rounds until then",
            [(at, point.allocation) for at, point in points],
        ),
        charts.lines(
            "The evidence, as a share of what a decision needs",
            [(at, {"evidence": point.progress}) for at, point in points],
        ),
    ]
    return _page(view.id, view, tables.of_experiment(view), lines, goal, delta)


def _page(
    name: str,
    view: replies.ExperimentResults,
    found: Iterable[tables.Table],
    history: Sequence[charts.Lines | None],
    goal: str,
    delta: float,
) -> str:
    """The template gets single fields and never the view, which may have the salt."""
    sections = [(table, [_lifts(table)]) for table in found]
    means = [
        (arm.name, (arm.mean, arm.lower, arm.upper)) for arm in view.arms if arm.mean is not None
    ]
    sections[0][1].append(charts.intervals("Each arm's mean, with its limits", means, False))
    environment = Environment(
        loader=PackageLoader("service.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        name=name,
        description=view.description,
        status=view.status,
        conclusion=view.conclusion,
        warnings=[one for one in view.warnings if one.detail not in view.conclusion.text],
        is_held=bool(view.held_by),
        facts={
            "Goal": goal,
            "Confidence": f"{100 * (1 - delta):.10g}%",
            "Guarantee": (view.decision or view.evidence).guarantee,
            "Rounds": f"{view.rounds:,}",
        },
        sections=sections,
        history=[chart for chart in history if chart],
        notes=[f"{METHODS[view.method]}.", *view.notes],
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC by pfws {version('pfws')}",
        size=charts,
    )


def _lifts(table: tables.Table) -> charts.Intervals | None:
    rows = [
        (row[0], (lift.value, lift.lower, lift.upper))
        for row, lift in zip(table.rows, table.lifts, strict=True)
        if lift is not None
    ]
    return charts.intervals("The difference, with its limits", rows, with_zero=True)
