"""Figures and actions, in words for someone who will act on them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pfws_engine.hosting import Difference, combined
from service.experiments.model.experiment import Experiment
from service.experiments.model.metric import Metric

WIDEST_RATIO = 3.0  # between a relative lift's limits; past this, only the nearer says anything
UNITS_OF_TIME = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))


def action(experiment: Experiment, arms: Sequence[str]) -> str:
    """A route goes by its nodes, unless two links join the same ones."""
    structure, problem = experiment.definition.structure, experiment.problem
    if (
        structure.kind != "path"
        or not problem.exploration.used[list(problem.positions(arms, ""))].all()
    ):
        return combined(arms)
    ends = [frozenset((arm.source, arm.target)) for arm in experiment.definition.arms]
    nodes = [structure.source]
    for link in (ends[problem.index[name]] for name in problem.served(problem.mask(arms, ""))):
        if ends.count(link) > 1:
            return combined(arms)
        nodes += [str(node) for node in link - {nodes[-1]}]
    return "the route " + " → ".join(nodes)


def number(value: float, sign: str = "") -> str:
    """Three digits, with no exponent for thousands."""
    return f"{float(f'{value:.3g}') + 0.0:{sign},.12g}"


def percent(share: float, sign: str = "") -> str:
    return f"{number(100 * share, sign)}%"


def level(metric: Metric, mean: float) -> str:
    return percent(mean) if metric.is_binary else number(mean)


def amount(metric: Metric, size: float, sign: str = "") -> str:
    """A difference of two rates is in points."""
    if not metric.is_binary:
        return number(size, sign)
    points = number(100 * size, sign)
    return f"{points} point{'' if points.lstrip('+-') == '1' else 's'}"


def change(metric: Metric, found: Difference) -> str:
    """As a share of the baseline's value, where that is known well enough."""
    share, least, most = found.relative, found.relative_lower, found.relative_upper
    if share is not None and least is not None and most is not None:
        if most - least <= WIDEST_RATIO:
            return f"{percent(share, '+')} (from {percent(least, '+')} to {percent(most, '+')})"
        if least > 0:
            return f"at least {percent(least, '+')}"
    if found.lower is None or found.upper is None:
        return f"{amount(metric, found.value, '+')}, with no limits yet"
    scale = 100 if metric.is_binary else 1
    lower, upper = (number(scale * limit, "+") for limit in (found.lower, found.upper))
    return f"{amount(metric, found.value, '+')} (from {lower} to {upper})"


def rounds(experiment: Experiment, count: int) -> str:
    is_of_visitors = experiment.reward.is_binary or experiment.has_window
    return counted(count, "visitor" if is_of_visitors else "round")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    unit, length = next((pair for pair in UNITS_OF_TIME if seconds >= pair[1]), UNITS_OF_TIME[-1])
    count = number(seconds / length)
    return f"{count} {unit}{'' if count == '1' else 's'}"


def period(first: float, last: float) -> str:
    start, end = (datetime.fromtimestamp(at, UTC) for at in (first, last))
    if first // 60 == last // 60:
        return f"on {start:%Y-%m-%d}, at {start:%H:%M} UTC"
    if start.date() == end.date():
        return f"on {start:%Y-%m-%d}, from {start:%H:%M} to {end:%H:%M} UTC"
    return f"from {start:%Y-%m-%d} to {end:%Y-%m-%d} (UTC)"


def sentence(text: str) -> str:
    """A name in quotes keeps its own case."""
    return text[0].upper() + text[1:]
