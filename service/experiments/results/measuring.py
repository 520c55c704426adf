"""The other metrics: their sums by arm, and their lifts over the baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pfws_engine.hosting import (
    MOST_PAIRED_ARMS,
    Difference,
    Guarantee,
    Pair,
    Split,
    SplitRound,
    for_comparison,
)
from service.experiments.model.experiment import Experiment
from service.experiments.model.metric import REWARD, Metric
from service.experiments.model.record import Record
from service.experiments.results.scoring import Scored
from service.experiments.workspace import LockedWorkspace


def pair_arms(work: LockedWorkspace) -> None:
    """Call when the definition is new or edited, so that the next visits are compared."""
    if work.experiment.other_metrics or work.experiment.categories:
        add_pairs(work.record, work.experiment.pairing.pairs)


def add_pairs(record: Record, pairs: Iterable[Pair]) -> None:
    measuring = record.measuring
    if new := [pair for pair in pairs if pair not in measuring.pairs]:
        first = measuring.first_pairs or len(new)
        record.measuring = replace(measuring, pairs=(*measuring.pairs, *new), first_pairs=first)


def count_arrivals(work: LockedWorkspace, new: list[tuple[str, str]]) -> None:
    """Each has a metric's key, and what became of one of its values."""
    if new:
        arrivals = {key: dict(fates) for key, fates in work.record.measures.arrivals.items()}
        for (key, fate), count in Counter(new).items():
            fates = arrivals.setdefault(key, {})
            fates[fate] = fates.get(fate, 0) + count
        work.record.measures = replace(work.record.measures, arrivals=arrivals)


def count(work: LockedWorkspace, scored: list[Scored], sign: int = 1) -> None:
    """Add these values to the sums. A `sign` of -1 takes them out again."""
    before = work.record.measures
    if not (values := [one for one in scored if not one.compared.is_tested]):
        return
    tallies = before.tallies
    if work.problem.size <= MOST_PAIRED_ARMS:
        tallies = _tallies_after(tallies, values, sign)
    splits = _splits_after(before.splits, values, sign)
    work.record.measures = replace(before, splits=splits, tallies=tallies)


def pair_of(experiment: Experiment, action: Sequence[str]) -> Pair | None:
    """None for the baseline itself, or if there is none."""
    baseline = experiment.problem.baseline
    return None if baseline is None or {*baseline} == {*action} else Pair.of(action, baseline)


def split_of(record: Record, metric: Metric, pair: Pair | None) -> Split:
    if pair not in record.measuring.pairs:
        return Split()
    place = record.measuring.pairs.index(pair)
    return record.measures.splits.get(metric.key, {}).get(place, Split())


def lift(
    experiment: Experiment, record: Record, metric: Metric, pair: Pair | None
) -> Difference | None:
    """The pair's variant less its baseline. For the reward, it is of the confirming rounds alone.

    To ship wrongly takes one guardrail's error, so `safe` has all of its δ. Any of them can drop.
    """
    measuring = record.measuring
    if pair not in measuring.pairs:
        return None
    place = measuring.pairs.index(pair)
    delta = for_comparison(experiment.definition.delta, place, measuring.first_pairs)
    deltas = [delta / 2, delta / 2]
    if metric.tolerance is not None:
        deltas = [delta, delta / len(experiment.guardrails)][:: int(metric.direction)]
    return split_of(record, metric, pair).difference(*experiment.range_of(metric), *deltas)


def lifts_of(
    experiment: Experiment, record: Record, action: Sequence[str]
) -> dict[str, Difference]:
    """By the metric's name, those that it has."""
    pair, metrics = pair_of(experiment, action), experiment.other_metrics
    found = {name: lift(experiment, record, metric, pair) for name, metric in metrics.items()}
    return {name: own for name, own in found.items() if own is not None}


def gain(found: Difference | None, metric: Metric) -> tuple[float, float]:
    """The least and the most by which the variant does better."""
    if found is None or found.lower is None or found.upper is None:
        return float("-inf"), float("inf")
    ends = metric.direction * found.lower, metric.direction * found.upper
    return min(ends), max(ends)


def guarantee_of(record: Record, metric: Metric) -> Guarantee:
    """It is proven if every round has a value, and the engine drew each at a known chance."""
    if not metric.model.has_range:
        return "asymptotic"
    was_dealt = record.state.randomised is None or record.state.move is not None
    return "conditional" if may_lack_values(record, metric) or was_dealt else "proven"


def may_lack_values(record: Record, metric: Metric) -> bool:
    return metric.default is None or "withdrawn" in record.measures.arrivals.get(metric.key, {})


def _splits_after(
    before: dict[str, dict[int, Split]], values: list[Scored], sign: int
) -> dict[str, dict[int, Split]]:
    rounds: defaultdict[tuple[str, int], list[SplitRound]] = defaultdict(list)
    for one in values:
        for side in one.compared.sides:
            rounds[one.compared.metric, side.pair].append(
                one.drawn(side.is_baseline, side.baseline_chance)
            )
    splits = {key: dict(own) for key, own in before.items()}
    for (key, place), new in rounds.items():
        own = splits.setdefault(key, {})
        own[place] = own.get(place, Split()).plus(Split.of(new), sign)
    return splits


def _tallies_after(
    before: dict[str, dict[str, tuple[int, float]]], values: list[Scored], sign: int
) -> dict[str, dict[str, tuple[int, float]]]:
    tallies = {key: dict(own) for key, own in before.items()}
    for compared, _, _ in values:
        if (
            compared.metric != REWARD
            and compared.group.phase == "during"
            and not compared.group.is_held_out
        ):
            own = tallies.setdefault(compared.metric, {})
            for arm in compared.action:
                count, total = own.get(arm, (0, 0.0))
                own[arm] = count + sign, total + sign * compared.value
                if count + sign <= 0:
                    del own[arm]
    return tallies
