"""A world that is played round by round, and judged by the plain average of its rounds' means."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks.engine import deliveries, draws, movements
from benchmarks.engine.instances import Instance
from benchmarks.engine.loops import Fates, PublicLoop
from benchmarks.engine.outcomes import COLUMNS, ROUNDING, Outcome, summary
from benchmarks.engine.runner import COARSE, header, over_seeds, row
from benchmarks.engine.safeguards import Variant
from pfws_engine import diagnose

DELTA = 0.05


@dataclass(frozen=True)
class Visitors:
    """One kind of visitor: the arms that they cannot be shown, and what they add to all means."""

    excluded: tuple[str, ...] = ()
    shift: float = 0.0


def no_interaction(played):
    return 0.0


@dataclass(frozen=True)
class Scenario:
    """The functions come from `draws`, `movements` and `deliveries`."""

    instance: Instance
    draw: Callable = draws.clicks
    move: Callable = movements.still
    delay: Callable = deliveries.at_once
    lose: Callable = deliveries.nothing
    interaction: Callable = no_interaction  # what each page adds to the sum of its arms' means
    visitors: tuple[Visitors, ...] = (Visitors(),)  # the kinds are equally common
    patient: bool = False  # as for `start`
    sampler: type | None = None  # takes the place of the randomised rule's
    budget: int = 10_000
    smallest_batch: int = 16
    batch_share: float = COARSE
    loop: type = PublicLoop
    variants: tuple[Variant, ...] = ()  # to run beside it

    @property
    def means(self):
        return np.array(list(self.instance.means.values()))

    def problem(self):
        """Its baseline is the action with the worst means."""
        plain = self.instance.problem()
        worst = plain.named(plain.structure.best(-plain.direction * self.means))
        problem = self.instance.but(delta=DELTA, baseline=list(worst)).problem()
        if self.sampler is not None:
            problem.randomised.sampler = self.sampler(problem.exploration)
        return problem

    def values(self, played, means):
        return (played * means).sum(axis=-1) + self.interaction(played)


class History:
    """The true means of every round so far."""

    def __init__(self):
        self._batches, self._starts, self._totals = [], [0], [0.0]

    def add(self, means):
        self._batches.append(means)
        self._starts.append(self._starts[-1] + len(means))
        self._totals.append(self._totals[-1] + means.sum(axis=0))

    def average(self, rounds):
        """Over the first so many."""
        last = bisect_left(self._starts, rounds) - 1
        rest = self._batches[last][: rounds - self._starts[last]]
        return (self._totals[last] + rest.sum(axis=0)) / rounds


def run(scenario, seed, *, watch_lift=False, watch_warnings=False):
    """It ends at a decision, at a hold that cannot clear, or at the budget."""
    problem, rng = scenario.problem(), np.random.default_rng(seed)
    loop, history, outcome = scenario.loop(problem, rng, scenario.patient), History(), Outcome()
    leader, count = np.zeros(problem.size, dtype=bool), scenario.smallest_batch
    while True:
        _play(scenario, loop, history, count, leader, rng)
        count = max(scenario.smallest_batch, int(scenario.batch_share * loop.state.assigned))
        assessment, state = loop.look(count), loop.state
        leader = problem.mask(assessment.leader, "leader")
        outcome.note(state, assessment)
        if watch_lift and assessment.counted:
            value_of = partial(_value, scenario, problem, history.average(assessment.counted))
            outcome.note_lift(problem, state, assessment, value_of)
        if watch_warnings:
            for concern in diagnose(problem, state, assessment):
                outcome.warned_at.setdefault(concern.code, state.assigned)
        if assessment.stop:
            outcome.wrong = _is_wrong(scenario, problem, history.average(state.assigned), leader)
        if assessment.stop or assessment.hold_is_final or state.assigned >= scenario.budget:
            return outcome


def run_variant(scenario, variant, seed):
    """Lifts are watched only where the engine is whole."""
    with variant.patched():
        varied = replace(scenario, instance=scenario.instance.but(**variant.fields))
        return run(varied, seed, watch_lift=not variant.is_broken)


def print_table(title, scenarios, seeds):
    """A row for each named scenario, and one below it for each of its variants."""
    header(title, *COLUMNS)
    for name, scenario in scenarios:
        for variant in (Variant(), *scenario.variants):
            outcomes = over_seeds(partial(run_variant, scenario, variant), variant.seeds(seeds))
            row(f"… {variant.name}" if variant.name else name, *summary(outcomes, DELTA))


def _play(scenario, loop, history, count, leader, rng):
    kinds = [scenario.visitors[kind] for kind in rng.permutation(len(scenario.visitors))]
    counts = rng.multinomial(count, np.full(len(kinds), 1 / len(kinds))).tolist()
    for visitors, count in zip(kinds, counts, strict=True):
        if not count:
            continue
        times = loop.state.assigned + np.arange(count)[:, None]
        played = loop.assign(count, visitors.excluded)
        means = scenario.move(scenario.means, times, leader) + visitors.shift
        means = np.broadcast_to(means, played.shape)
        history.add(means)
        if loop.problem.question.feedback == "total":
            means = scenario.values(played, means)[:, None]
        rewards = scenario.draw(means, rng)
        loop.send(Fates(rewards, times + scenario.delay(rewards, rng), scenario.lose(rewards, rng)))
    loop.deliver()


def _value(scenario, problem, means, action):
    return scenario.values(problem.mask(action, "action"), means)


def _is_wrong(scenario, problem, means, leader):
    """Naming one of a tie counts as wrong, unless there is an ε."""
    others = [one for _, one in problem.structure.alternatives(leader, problem.direction * means)]
    values = problem.direction * scenario.values(np.array([leader, *others]), means)
    return bool(values[1:].max() - values[0] > problem.question.epsilon - ROUNDING)
