"""The guesses that a round's value is scored against, in the comparisons that a record keeps."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from pfws_engine.hosting import SplitRound
from service.experiments.model.levels import Levels
from service.experiments.model.news import Compared
from service.experiments.workspace import LockedWorkspace


class Scored(NamedTuple):
    compared: Compared
    usual: float | None
    guess: float

    def drawn(self, is_baseline: bool, baseline_chance: float) -> SplitRound:
        return is_baseline, baseline_chance, self.compared.value, self.usual, self.guess


def taken_in(work: LockedWorkspace, values: list[Compared]) -> list[Scored]:
    """For new values, which then move the levels."""
    scored: list[Scored] = []
    for key, own, before in _by_metric(work, values):
        own.sort(key=attrgetter("place"))
        after = before.after([(compared.place, compared.value) for compared in own])
        scored += _scored(work, key, own, after)
    return scored


def taken_out(work: LockedWorkspace, values: list[Compared]) -> list[Scored]:
    """For counted values, with the very guesses that they had."""
    scored: list[Scored] = []
    for key, own, before in _by_metric(work, values):
        scored += _scored(work, key, own, before.without([compared.value for compared in own]))
    return scored


def _by_metric(
    work: LockedWorkspace, values: list[Compared]
) -> Iterator[tuple[str, list[Compared], Levels]]:
    grouped = defaultdict(list)
    for compared in values:
        grouped[compared.metric].append(compared)
    for key, own in grouped.items():
        yield key, own, work.record.measures.levels.get(key, Levels())


def _scored(
    work: LockedWorkspace, key: str, values: list[Compared], levels: Levels
) -> Iterator[Scored]:
    """It also puts the levels on record."""
    experiment, measures = work.experiment, work.record.measures
    work.record.measures = replace(measures, levels=measures.levels | {key: levels})
    low, high = experiment.range_of(next(one for one in experiment.metrics if one.key == key))
    for compared in values:
        guess = (usual := levels.at(compared.place)) or 0.0
        if compared.offset:
            guess = min(max(guess + compared.offset, low), high)
        yield Scored(compared, usual, guess)
