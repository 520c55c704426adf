"""What each column of a log is for. It goes by flags, titles and first rows, never by results."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product

from service.analysis import exports
from service.analysis.request import Request
from service.tabular import titles
from service.tabular.columns import Column
from service.tabular.finding import Columns
from service.tabular.header import Doubt, flag, listed
from service.tabular.layout import NO_COLUMN


@dataclass(slots=True)
class Roles:
    """In a log of events, `metrics` are amounts to add up, and the events' names give the rest."""

    arm: Column
    metrics: list[Column] = field(default_factory=list)  # the first decides
    unit: Column | None = None
    time: Column | None = None
    event: Column | None = None
    count: Column | None = None  # of the visitors that a row sums up
    is_count_named: bool = False
    is_count_of_failures: bool = False  # so that the successes must be added
    spreads: dict[Column, Column] = field(default_factory=dict)  # by their columns of means
    chance: Column | None = None
    cluster: Column | None = None
    covariates: list[Column] = field(default_factory=list)
    segments: list[Column] = field(default_factory=list)
    kinds: list[Column] = field(default_factory=list)  # that must have only one value
    others: list[Column] = field(default_factory=list)  # that must be balanced

    @property
    def description(self) -> str:
        columns: dict[str, Iterable[Column | None]] = {
            "arms": [self.arm],
            "events": [self.event],
            "outcomes": self.metrics,
            "spreads": self.spreads.values(),
            "counts": [self.count],
            "ids": [self.unit],
            "times": [self.time],
        }
        named = {role: [one.title for one in own if one] for role, own in columns.items()}
        parts = ", ".join(f"{role} in {listed(own)}" for role, own in named.items() if own)
        others = [column.title for column in self.others]
        return f"It has {parts}." + (f" Only checked: {listed(others)}." if others else "")


def roles_of(columns: Columns, request: Request) -> Roles:
    for title in request.ignored:
        columns.claim(title)
    named_metrics = [columns.claim(one) for one in request.metrics if columns.is_free(one)]
    time = columns.time or _time(columns)
    for column in dict.fromkeys(map(columns.titled, (*request.covariates, *request.segments))):
        if column is not time:
            columns.claim(column.title)
    cluster = (
        None if request.cluster in (None, NO_COLUMN) else columns.titled(request.cluster or "")
    )
    roles = Roles(
        columns.arm(),
        time=time,
        cluster=cluster,
        covariates=[*map(columns.titled, dict.fromkeys(request.covariates))],
        segments=[*map(columns.titled, dict.fromkeys(request.segments))],
    )
    if is_export := columns.is_free(exports.CHANCE):
        roles.chance = columns.claim(exports.CHANCE)
    roles.unit = _unit(columns, roles.arm)
    roles.event = _event(columns) if roles.unit else None
    if roles.event:
        roles.metrics = [*named_metrics, *map(columns.take, columns.outcomes())]
        roles.metrics += filter(None, [columns.given_reward])
    else:
        for title in request.metrics:
            columns.titled(title)
        _find_outcomes(columns, roles, named_metrics)
    if is_export:
        roles.metrics += map(columns.take, [one for one in columns.free if one.has_numbers])
    for column in columns.free:
        is_variant = bool(roles.spreads) and titles.holds_arms(column.title)
        if titles.holds_kinds(column.title) or is_variant:
            roles.kinds.append(column)
        elif column is not cluster and _may_be_unbalanced(column, roles):
            roles.others.append(column)
    return roles


def _unit(columns: Columns, arm: Column) -> Column | None:
    """The finest id. A coarser one is found to be a cluster, if it is one, from all the rows."""
    found, _ = columns.ids(arm)
    if not found:
        return None
    unit = max(found, key=lambda column: len(column.values))
    return columns.take(unit) if unit in columns.free else unit


def _time(columns: Columns) -> Column | None:
    found = [one for one in columns.free if titles.holds_entry_times(one.title) and one.values]
    found += [one for one in columns.free if titles.holds_joining_times(one.title) and one.is_full]
    found = [one for one in found if not one.has_durations]
    if not found:
        return None
    return columns.take(max(found, key=lambda column: column.has_moments))


def _event(columns: Columns) -> Column | None:
    for column in columns.free:
        if titles.holds_events(column.title) and column.is_label:
            names = list(column.values)
            has_exposure = any(titles.mentions(name, titles.EXPOSURE) for name in names)
            has_outcome = any(titles.outcome_rank(name) is not None for name in names)
            outcomes = [*columns.outcomes(), *filter(None, [columns.given_reward])]
            if (has_exposure or has_outcome) and not any(one.is_binary for one in outcomes):
                return columns.take(column)
    return None


def _find_outcomes(columns: Columns, roles: Roles, named: list[Column]) -> None:
    counts = [columns.trials] if columns.trials else columns.possible_trials()
    roles.is_count_named = columns.trials is not None
    columns.release(named)  # naming one more outcome must not change which decides
    if counts and (spreads := _spreads(columns)):
        roles.count, roles.spreads = counts[0], spreads
        roles.metrics = sorted(spreads, key=lambda mean: mean is not columns.given_reward)
        used = {counts[0], *spreads, *spreads.values()}
        columns.free = [column for column in columns.free if column not in used]
        return
    reward = columns.reward(may_choose=True)
    named = [columns.take(column) for column in named if column is not reward]
    _refuse_counts_as_rewards(columns, reward)
    is_personal = roles.unit is not None and titles.is_person(roles.unit.title)
    if roles.is_count_named:
        roles.count = counts[0]
    elif not is_personal:
        counts = [count for count in counts if count is not reward]
        roles.count = next((columns.take(one) for one in counts if _may_count(one, reward)), None)
        if roles.count is None and columns.layout.trials_column is None:
            roles.count = _failures(columns, reward)
            roles.is_count_of_failures = roles.count is not None
            if roles.count is None and roles.unit is None:
                _refuse_hidden_tallies(columns, roles.arm, reward)
    found = map(columns.take, [column for column in columns.outcomes() if column.values])
    roles.metrics = list(dict.fromkeys([reward, *named, *found]))


def _spreads(columns: Columns) -> dict[Column, Column]:
    """A mean's column goes with the spread whose title has the same other words."""
    measures = [*filter(None, [columns.given_reward]), *(c for c in columns.free if c.has_numbers)]
    spreads = [one for one in measures if titles.is_spread(one.title)]
    means = [one for one in measures if titles.mentions(one.title, titles.MEAN)]
    if len(means) == len(spreads) == 1:
        return {means[0]: spreads[0]}
    return {
        mean: spread
        for mean, spread in product(means, spreads)
        if titles.measured_by(mean.title) == titles.measured_by(spread.title)
    }


def _may_count(count: Column, reward: Column) -> bool:
    """Whether the reward could be the successes among so many trials, or their rate."""
    if titles.mentions(reward.title, titles.RATE) or is_tally(count, reward):
        return True
    if reward.is_binary and not titles.mentions(count.title, titles.PEOPLE):
        return False  # a visitor's views, and whether they bought
    pairs = zip(count.counts, reward.counts, strict=True)
    return all(0 <= part <= whole and part % 1 == 0 for whole, part in pairs if whole >= 0 <= part)


def _failures(columns: Columns, reward: Column) -> Column | None:
    for column in columns.free:
        is_count = column.has_counts and not titles.mentions(reward.title, titles.RATE)
        if is_count and titles.counts_the_rest(column.title, reward.title):
            return columns.take(column)
    return None


def _refuse_hidden_tallies(columns: Columns, arm: Column, reward: Column) -> None:
    """One row with each outcome, for every arm, is a table of counts, whatever their title."""
    counts = [one for one in columns.free if one.has_counts and not titles.is_earlier(one.title)]
    labels = [arm, *(column for column in columns.free if not column.has_numbers)]
    keys = list(zip(*(column.cells for column in labels), strict=True))
    has_each_once = (
        2 * len(set(keys)) == len(set(zip(keys, reward.cells, strict=True))) == len(keys)
    )
    if counts and reward.is_binary and has_each_once:
        raise Doubt(
            f"each arm has one row for each value of {reward.title!r}, so {counts[0].title!r} may"
            " count the visitors who had it",
            flag("trials-column", counts[0].title),
            flag("trials-column", NO_COLUMN),
        )


def is_tally(count: Column, reward: Column) -> bool:
    """Whether rows may count the visitors who had each outcome."""
    return reward.is_binary or titles.ends_with(count.title, titles.FREQUENCY)


def _refuse_counts_as_rewards(columns: Columns, reward: Column) -> None:
    outcomes = [column for column in columns.outcomes() if column.is_binary]
    if outcomes and titles.words(reward.title) in [[word] for word in titles.FREQUENCY]:
        raise Doubt(
            f"the rows seem to be counts: {reward.title!r} has the visitors with each value of"
            f" {outcomes[0].title!r}",
            flag("reward-column", outcomes[0].title),
        )


def _may_be_unbalanced(column: Column, roles: Roles) -> bool:
    """Not what is plainly an outcome, nor a summary's other sums, nor free text."""
    title = column.title
    if not title or column.numbers_the_rows:
        return False
    if column.is_full and column.has_moments:
        return True  # a `purchase_date` would have blanks
    if titles.outcome_rank(title) is not None:
        return False
    if titles.is_id_of_a_goal(title) and not titles.is_earlier(title):
        return False
    if titles.may_hold_clusters(title):
        return True
    if column.has_numbers:
        return roles.count is None or titles.is_earlier(title)
    return column.may_vary and not column.is_free_text
