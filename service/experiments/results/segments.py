"""The reward's lift for each value of a category."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from pfws_engine.hosting import (
    FEWEST_VISITORS,
    Concern,
    Difference,
    Split,
    SplitRound,
    for_comparison,
    for_segment,
)
from service import limits
from service.experiments.model.experiment import Experiment
from service.experiments.model.news import Described
from service.experiments.model.record import Record
from service.experiments.model.segments import OTHERS, Category, Segment
from service.experiments.results import measuring, wording
from service.experiments.results.scoring import Scored
from service.experiments.workspace import LockedWorkspace

MOST_SPLITS, FEWEST_VALUES = 1_000, 4  # in all, since each fold writes them; and for a category
MOST_NAMED = 3  # in a sentence
LOSES = "segment_loses"


@dataclass(frozen=True, slots=True)
class Result:
    """The fields are those of the reply."""

    attribute: str
    value: str | None
    visitors: int
    action: tuple[str, ...] | None
    lift: Difference | None


def count_visitors(work: LockedWorkspace, visits: Sequence[Described], sign: int = 1) -> None:
    """With a `sign` of -1, they are taken out again. So are the rewards in `count_rewards`."""
    for name, category in _categories(work) if visits else ():
        own = Counter((one.values[name], one.assigned_in) for one in visits if name in one.values)
        if sign > 0:
            category = category.admitting([*own], _most_values(work))
        visitors: Counter[str] = Counter()
        for key, count in own.items():
            visitors[category.segment_of(*key)] += count
        parts = {value: Segment(visitors=count) for value, count in visitors.items()}
        _keep(work, name, category.plus(parts, sign))


def count_rewards(work: LockedWorkspace, scored: Iterable[Scored], sign: int = 1) -> None:
    described = [(one, one.compared.described) for one in scored if one.compared.described]
    for name, category in _categories(work) if described else ():
        rounds: defaultdict[tuple[str, int], list[SplitRound]] = defaultdict(list)
        for one, visit in described:
            if name in visit.values:
                value = category.segment_of(visit.values[name], visit.assigned_in)
                for side in one.compared.sides:
                    rounds[value, side.pair].append(
                        one.drawn(side.is_baseline, side.baseline_chance)
                    )
        parts: defaultdict[str, Segment] = defaultdict(Segment)
        for (value, place), own in rounds.items():
            parts[value].splits[place] = Split.of(own)
        _keep(work, name, category.plus(parts, sign))


def make_room(work: LockedWorkspace) -> None:
    """Rare values that came first must not keep out the common ones."""
    for name, category in _categories(work):
        if len(category.segments) > _most_values(work):
            _keep(work, name, category.merging(_rare(category), work.revision))


def forget_rare(work: LockedWorkspace, visits: Sequence[Described]) -> None:
    """For visits that lose their attributes, of which a rare value would else be left."""
    for name, category in _categories(work):
        theirs = {visit.values.get(name) for visit in visits}
        rare = [value for value in _rare(category) if value in theirs]
        _keep(work, name, category.merging(rare, work.revision))


def results_of(experiment: Experiment, record: Record) -> list[Result]:
    """For the leader or the decision. If that is the baseline, for its closest rival."""
    action: tuple[str, ...] | None = record.answer
    if not measuring.pair_of(experiment, record.answer):
        action = record.assessment.challenger
    shown = [
        (name, value, segment)
        for name in experiment.categories
        for value, segment in _shown(record.measures.categories.get(name, Category()))
    ]
    places = _places_of(experiment, record, action or ())
    most = len(experiment.categories) * (limits.MAX_SEGMENTS + 1)
    results = []
    for name, value, segment in shown:
        delta = for_segment(experiment.definition.delta, len(shown), most)
        lift = _lift(experiment, record, segment, places, delta)
        compared = None if lift is None else action
        results.append(Result(name, value or None, segment.visitors, compared, lift))
    return results


def concerns(experiment: Experiment, record: Record) -> Iterator[Concern]:
    """It is a note, since the answer is still the best for all visitors together."""
    if not (experiment.categories and measuring.pair_of(experiment, record.answer)):
        return
    reward, results = experiment.reward, results_of(experiment, record)
    losses = [
        f"{'a rare value' if one.value is None else repr(one.value)} for {one.attribute!r}, at"
        f" {wording.change(reward, one.lift)}"
        for one in results
        if one.lift is not None and measuring.gain(one.lift, reward)[1] < 0
    ]
    if losses:
        name = wording.action(experiment, record.answer)
        more = f"; and in {len(losses) - MOST_NAMED} more segments" * (len(losses) > MOST_NAMED)
        where = "; with ".join(losses[:MOST_NAMED])
        text = f"{name} is surely worse than the baseline for visitors with {where}{more}."
        yield Concern(LOSES, wording.sentence(text), is_note=True)


def _categories(work: LockedWorkspace) -> list[tuple[str, Category]]:
    known = work.record.measures.categories
    return [(name, known.get(name, Category())) for name in work.experiment.categories]


def _keep(work: LockedWorkspace, name: str, category: Category) -> None:
    measures = work.record.measures
    work.record.measures = replace(measures, categories=measures.categories | {name: category})


def _most_values(work: LockedWorkspace) -> int:
    """It never rises, since pairs are only added."""
    splits = len(work.experiment.categories) * max(len(work.record.measuring.pairs), 1)
    return min(max(MOST_SPLITS // splits, FEWEST_VALUES), limits.MAX_SEGMENTS)


def _rare(category: Category) -> list[str]:
    return [
        value
        for value, segment in category.segments.items()
        if value != OTHERS and segment.visitors < FEWEST_VISITORS
    ]


def _shown(category: Category) -> list[tuple[str, Segment]]:
    """The largest first, and the others last."""
    segments = category.merging(_rare(category), category.open_from).segments
    found = [(value, segment) for value, segment in segments.items() if segment.visitors]
    return sorted(found, key=lambda pair: (pair[0] == OTHERS, -pair[1].visitors, pair[0]))


def _places_of(experiment: Experiment, record: Record, action: Sequence[str]) -> list[int]:
    """Of the pairs whose lifts add up to the action's. None if it is not compared."""
    own = [measuring.pair_of(experiment, action)] if action else []
    if experiment.pairing.is_by_arm:
        own = [pair for pair in experiment.pairing.pairs if pair.variant[0] in action]
    pairs = record.measuring.pairs
    return [pairs.index(pair) for pair in own] if all(pair in pairs for pair in own) else []


def _lift(
    experiment: Experiment, record: Record, segment: Segment, places: list[int], delta: float
) -> Difference | None:
    low, high = experiment.round_range
    parts = []
    for place in places:
        share = for_comparison(delta, place, record.measuring.first_pairs) / 2
        if (part := segment.splits.get(place, Split()).difference(low, high, share, share)) is None:
            return None
        parts.append(part)
    return reduce(_added, parts) if parts else None


def _added(first: Difference, second: Difference) -> Difference:
    if first.lower is None or first.upper is None or second.lower is None or second.upper is None:
        return Difference(first.value + second.value, None, None)
    lower, upper = first.lower + second.lower, first.upper + second.upper
    return Difference(first.value + second.value, lower, upper)
