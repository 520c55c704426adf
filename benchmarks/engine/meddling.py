"""An operator who knows the true means, and changes the experiment so as to get a wrong decision.

A change may be tried out in private, and made only if it serves. Each case is also run without its
safeguard, to show that the operator can win.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.batched import played
from benchmarks.engine.instances import BERNOULLI, GAUSSIAN, UNKNOWN_SIGMA, Instance
from benchmarks.engine.outcomes import COLUMNS, Outcome, summary
from benchmarks.engine.runner import arguments, header, over_seeds, row, selected
from benchmarks.engine.safeguards import POOLED, POOLED_UNWATCHED, UNWIDENED, Variant
from pfws_engine import Problem, State, add_arms, assess, estimates, retire_arms, start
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

    def value_of(self, action):
        return np.sum([self.means[name] for name in action])

    @cached_property
    def assessment(self):
        return assess(self.problem, self.state)

    @property
    def decides_wrongly(self):
        leader = self.problem.measured_mask(self.assessment.leader, "leader")
        return self.assessment.stop and self.world().truth.is_wrong(leader)

    @property
    def age(self):
        """The rounds since the last addition."""
        addition = self.state.counts.last_addition
        return self.state.rounds - (addition.rounds if addition else 0)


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
    return culled if culled.decides_wrongly else live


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
    return culled if culled.decides_wrongly else live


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
    return composed if composed.decides_wrongly else live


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
    variants: tuple[Variant, ...] = (UNWIDENED,)


def run(case, seed, *, watch_lift=False):
    problem, rng = case.instance.but(delta=DELTA).problem(), np.random.default_rng(seed)
    live, outcome = Live(problem, start(problem, patient=True), case.instance.means), Outcome()
    looks = 0
    while True:
        level = SHIFT * (case.has_busy_times and looks // SPELL % 2)
        if not live.assessment.stop:
            live, looks = case.operator(live, level), looks + 1
        outcome.note(live.state, live.assessment)
        if watch_lift:
            outcome.note_lift(live.problem, live.state, live.assessment, live.value_of)
        if live.assessment.stop or live.state.assigned >= case.budget:
            return replace(outcome, wrong=live.decides_wrongly)
        fewest = max(FEWEST, 20 * len(live.problem.exploration.cover))
        count = round(live.traffic * max(GROWTH * live.age, fewest))
        live = replace(live, state=played(live.world(level), live.state, count, rng))


def run_variant(case, variant, seed):
    with variant.patched():
        varied = replace(case, instance=case.instance.but(**variant.fields))
        return run(varied, seed, watch_lift=not variant.is_broken)


def tied(count, base=0.0, **fields):
    return instances.top(1, base - HAIR * np.arange(count)).but(sampler="uniform", **fields)


def four_bundles():
    """Four explicit actions of ten arms each."""
    arms = instances.plain_arms(40)
    actions = [[arm["name"] for arm in arms[first::4]] for first in range(4)]
    means = HAIR * np.arange(40)
    return instances.instance(arms, means, kind="explicit", actions=actions).but(sampler="uniform")


PAGE = instances.slots([0.2 - HAIR * np.arange(15)] * 2).but(
    reward=BERNOULLI, feedback="total", interactions=False, sampler="uniform"
)
CLICKS = tied(40, 0.3, reward=BERNOULLI)
# Bets that suit a short trial, in which the usual ones could hardly stop at all.
HASTY = tied(2, 0.3, reward=BERNOULLI | {"expected_rates": [0.25, 0.4]})
CASES = {
    "Retires 38 of 40: clicks": Case(CLICKS, culls, 200_000),
    "Retires 38 of 40: clicks, pooled": Case(CLICKS.but(seasonal=False), culls),
    "Retires 38 of 40: σ declared": Case(tied(40), culls),
    "Retires 38 of 40: σ unknown": Case(tied(40, reward=UNKNOWN_SIGMA), culls, 200_000),
    "Retires 38 of 40: `correlated`": Case(tied(40, reward=GAUSSIAN | {"correlated": True}), culls),
    "Retires 27 of 30 in a factorial test": Case(PAGE, culls_slots, 100_000),
    "Replaces an arm 20 times": Case(HASTY, replaces, 21 * TRIAL),
    "Replaces an arm 20 times, pooled": Case(HASTY.but(seasonal=False), replaces, 21 * TRIAL),
    "Composes explicit actions of lucky arms": Case(four_bundles(), composes, 2_000),
    "Times an addition and the traffic": Case(
        tied(2, 0.3, reward=BERNOULLI),
        times_it,
        20_000,
        has_busy_times=True,
        variants=(POOLED, POOLED_UNWATCHED),
    ),
}


def main():
    args = arguments(__doc__)
    header("Operator", *COLUMNS)
    for name, case in selected(CASES, args):
        for variant in (Variant(), *case.variants):
            outcomes = over_seeds(
                partial(run_variant, case, variant), variant.seeds(args.seeds or SEEDS)
            )
            row(f"… {variant.name}" if variant.name else name, *summary(outcomes, DELTA))


if __name__ == "__main__":
    main()
