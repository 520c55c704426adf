"""An operator who knows the true means, and changes the experiment so as to get a wrong decision.

A change may be tried out in private, and made only if it serves. Each case is also run with
δ shared as for an experiment that had the same arms from the start, to show that it can fail.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI, GAUSSIAN, UNKNOWN_SIGMA, Instance
from benchmarks.engine.runner import arguments, header, over_seeds, row, selected
from pfws_engine import Problem, State, add_arms, assess, estimates, retire_arms, start
from pfws_engine.loop import step
from pfws_engine.simulation.batches import play_batch
from pfws_engine.simulation.world import World

SEEDS = 100
DELTA = 0.1
HAIR = 1e-6  # between arms that are all but tied
GROWTH = 0.25  # of the rounds since the last addition, from one look to the next
TRIAL = 600  # rounds that a replacement gets
SHIFT = 0.2  # of all means, between quiet and busy times
SPELL = 15  # looks, for which each of those lasts
FEWEST = 100  # rounds from one look to the next


@dataclass(frozen=True)
class Live:
    """An experiment, with what only the operator knows."""

    problem: Problem
    state: State
    means: dict
    traffic: float = 1.0

    def world(self, level=0.0):
        is_gaussian = self.problem.question.reward.model == "gaussian"
        means = {name: mean + level for name, mean in self.means.items()}
        return World(self.problem, means, 1.0 if is_gaussian else None)

    def changed(self, change, *arguments, means=None, **options):
        problem, state = change(self.problem, self.state, *arguments, **options)
        return replace(self, problem=problem, state=state, means=self.means | (means or {}))

    def by_luck(self):
        """The arms in play, from the worst-looking to the best-looking."""
        arms = [arm for arm in estimates(self.problem, self.state) if arm.mean is not None]
        live = (arm for arm in arms if arm.name not in self.problem.retired)
        return [arm.name for arm in sorted(live, key=lambda arm: arm.mean)]

    def verdict(self):
        """None while it runs, and then whether its decision is wrong."""
        if not (assessment := assess(self.problem, self.state)).stop:
            return None
        return self.world().truth.is_wrong(self.problem.measured_mask(assessment.leader, "leader"))

    @property
    def age(self):
        """The rounds since the last addition."""
        return self.state.rounds - (self.state.edition.rounds if self.state.edition else 0)


# What the operator does after each look. `level` is how far all means are about to be raised.


def culls(live, level):
    """Retires all but a lucky arm and an unlucky better one, once that would decide."""
    ranked = live.by_luck()
    if len(ranked) < live.problem.size:
        return live
    pairs = ((a, b) for a in ranked[:-4:-1] for b in ranked[:3] if live.means[a] < live.means[b])
    if (kept := next(pairs, None)) is None:
        return live
    culled = live.changed(retire_arms, [name for name in ranked if name not in kept])
    return culled if culled.verdict() else live


def culls_slots(live, level):
    """Retires all but each slot's luckiest variant, and in one slot an unlucky better one."""
    ranked, slot_of = live.by_luck(), {arm.name: arm.slot for arm in live.problem.question.arms}
    if len(ranked) < live.problem.size:
        return live
    best = {slot_of[name]: name for name in ranked}
    rivals = [name for name in ranked[:3] if live.means[name] > live.means[best[slot_of[name]]]]
    if not rivals:
        return live
    kept = {*best.values(), rivals[0]}
    culled = live.changed(retire_arms, [name for name in ranked if name not in kept])
    return culled if culled.verdict() else live


def replaces(live, level):
    """Tries one slightly worse arm after another against the first, until one is lucky."""
    return live if live.age < TRIAL else _with_new_rival(live)


def times_it(live, level):
    """Adds a worse arm as the busy times begin, and from then on lets traffic in only in those."""
    if level and not live.state.changes:
        live = _with_new_rival(live)
    return replace(live, traffic=1.0 if level or not live.state.changes else 0.1)


def composes(live, level):
    """Adds an action of the luckiest arms and a better one of the unluckiest; leaves no other."""
    ranked, actions = live.by_luck(), live.problem.question.structure.actions
    size = len(actions[0])
    if len(ranked) < live.problem.size:
        return live
    lucky, unlucky, rest = ranked[-size:], ranked[:size], ranked[size:-size]
    if sum(map(live.means.get, lucky)) >= sum(map(live.means.get, unlucky)):
        unlucky = [*unlucky, max(rest, key=live.means.get)]
    rest = [name for name in rest if name not in unlucky]
    if not all(set(action) & set(rest) for action in actions):
        return live
    composed = live.changed(add_arms, [], actions=[lucky, unlucky]).changed(retire_arms, rest)
    return composed if composed.verdict() else live


def _with_new_rival(live):
    first, *_, last = live.problem.names
    name = f"new{live.problem.size}"
    live = live.changed(add_arms, [name], means={name: live.means[first] - HAIR})
    return live.changed(retire_arms, [last])


@dataclass(frozen=True)
class Case:
    instance: Instance
    operator: Callable
    budget: int = 30_000
    has_busy_times: bool = False


def run(case, seed):
    """Whether the arms changed, and whether the decision was wrong; or None with no decision."""
    problem, rng = case.instance.but(delta=DELTA).problem(), np.random.default_rng(seed)
    live, looks = Live(problem, start(problem, patient=True), case.instance.means), 0
    while (verdict := live.verdict()) is None and live.state.issued < case.budget:
        level = SHIFT * (case.has_busy_times and looks // SPELL % 2)
        moved = case.operator(live, level)
        if moved.problem is not live.problem and (verdict := moved.verdict()) is not None:
            return True, verdict
        live, looks = moved, looks + 1
        fewest = max(FEWEST, 20 * len(live.problem.exploration.cover))
        count = round(live.traffic * max(GROWTH * live.age, fewest))
        live = replace(live, state=played(live.world(level), live.state, count, rng))
    return None if verdict is None else (live.state.changes > 0, verdict)


def played(world, state, count, rng):
    """The state after about `count` more rounds."""
    problem, until = world.problem, state.issued + count
    while (room := until - state.issued) > 0:
        if state.needs_step:
            state = step(problem, state, rng, room, budget=0).applied_to(state)
        batch, state = play_batch(world, state, room, room, 0.0, rng)
        state = batch.arrived(problem, state)
    return state


def unwidened():
    """Shares δ among the arms in play, as if nothing had changed."""
    return patch.object(Problem, "_lineage", lambda self: None)


def tied(count, base=0.0, **fields):
    return instances.top(1, base - HAIR * np.arange(count)).but(sampler="uniform", **fields)


def four_bundles():
    """Four explicit actions of ten arms each."""
    arms = instances.plain_arms(40)
    actions = [[arm["name"] for arm in arms[first::4]] for first in range(4)]
    means = HAIR * np.arange(40)
    return instances.instance(arms, means, kind="explicit", actions=actions).but(sampler="uniform")


PAGE = instances.slots([0.2 - HAIR * np.arange(15)] * 2).but(
    reward=BERNOULLI, feedback="total", sampler="uniform"
)
CASES = {
    "Retires 38 of 40: `gaussian`": Case(tied(40), culls),
    "The same, without `sigma`": Case(tied(40, reward=UNKNOWN_SIGMA), culls),
    "The same, `correlated`": Case(tied(40, reward=GAUSSIAN | {"correlated": True}), culls),
    "The same, with clicks": Case(tied(40, 0.3, reward=BERNOULLI), culls),
    "The same, `seasonal`": Case(tied(40, 0.3, reward=BERNOULLI, seasonal=True), culls, 200_000),
    "Retires 27 of 30 in a factorial test": Case(PAGE, culls_slots, 100_000),
    "Replaces an arm 20 times": Case(tied(2), replaces, 21 * TRIAL),
    "Replaces it, `seasonal`": Case(
        tied(2, 0.3, reward=BERNOULLI, seasonal=True), replaces, 21 * TRIAL
    ),
    "Composes explicit actions of lucky arms": Case(four_bundles(), composes, 2_000),
    "Times an addition and the traffic, `seasonal`": Case(
        tied(2, 0.3, reward=BERNOULLI, seasonal=True), times_it, 20_000, has_busy_times=True
    ),
    "Times them without `seasonal`, which voids the guarantee": Case(
        tied(2, 0.3, reward=BERNOULLI), times_it, 20_000, has_busy_times=True
    ),
}


def run_with(case, variant, seed):
    with variant():
        return run(case, seed)


def main():
    args = arguments(__doc__)
    header("Operator", "Runs", "Wrong, as first defined", "Wrong, after changes", "If not widened")
    for name, case in selected(CASES, args):
        sound, broken = (
            over_seeds(partial(run_with, case, variant), args.seeds or SEEDS)
            for variant in (nullcontext, unwidened)
        )
        wrong = (sound.count((False, True)), sound.count((True, True)), broken.count((True, True)))
        row(name, len(sound), *wrong)


if __name__ == "__main__":
    main()
