"""The close challengers known so far, for structures that must be searched.

They steer the sampler, and spare the search while one is unbeaten. They never justify a stop.
"""

from collections.abc import Sequence

import numpy as np

from pfws_engine.arrays import Action, Floats, Mask, as_action, lowest
from pfws_engine.stopping.contest import Contest
from pfws_engine.structures.challengers import Challengers

MOST_KEPT = 400
PROBES = 6
PROBES_FOR_NEW_LEADER = 48


def refreshed(
    contest: Contest, pool: Sequence[Action], rng: np.random.Generator
) -> tuple[Action, ...]:
    """The leader and its closest known challengers, after probing for new ones."""
    leader = as_action(contest.leader)
    contested = contest.structure.contested.nonzero()[0]
    rivals = [action for action in pool if action != leader]
    if not rivals:
        probed, pull = contested, np.zeros(len(contest.leader))
    else:
        sets = as_challengers(contest.leader, rivals)
        standing = contest.rough_standing(sets)
        count = PROBES if pool[0] == leader else PROBES_FOR_NEW_LEADER
        nearest = sets.least(standing, len(contest.leader))
        # Half the probes go where challengers are close or unknown, and half anywhere.
        urgency = np.where(np.isfinite(nearest), nearest, standing.min())[contested]
        urgent = lowest(urgency - 3 * rng.gumbel(size=len(contested)), count // 2)
        probed = np.concatenate([contested[urgent], rng.choice(contested, count // 2)])
        alphas = (contest.gaps(sets) + contest.epsilon) / contest.variances(sets)
        closest = sets.expand(standing) == nearest[sets.arms]
        pull = np.zeros(len(contest.leader))
        pull[sets.arms[closest]] = sets.expand(alphas)[closest]

    found = [_probe(contest, arm, pull[arm] * rng.uniform(0, 1.5), rng) for arm in probed.tolist()]
    rivals = list(dict.fromkeys(rivals + [action for action in found if action is not None]))
    return (leader, *(rivals[index] for index in _worth_keeping(contest, rivals)))


def as_challengers(leader: Mask, actions: Sequence[Action]) -> Challengers:
    masks = np.zeros((len(actions), len(leader)), dtype=bool)
    rows = np.arange(len(actions)).repeat([len(action) for action in actions])
    masks[rows, [arm for action in actions for arm in action]] = True
    return Challengers.against(leader, masks)


def _probe(contest: Contest, arm: int, alpha: float, rng: np.random.Generator) -> Action | None:
    """The action that flips `arm` and minimises the Lagrangian of Proposition 1, with jitter."""
    variances = contest.fit.variance_of_mean
    sides: Floats = np.where(contest.leader, 1.0, -1.0)
    jitter = rng.uniform(0, 0.5) * np.sqrt(variances) * rng.standard_normal(len(sides))
    forced = np.zeros(len(sides))
    forced[arm] = -sides[arm]
    weights = (
        contest.scores - sides * alpha * variances / 2 + jitter
    ) * contest.structure.contested
    action = contest.structure.best_given(weights, forced)
    return None if action is None else as_action(action)


def _worth_keeping(contest: Contest, rivals: Sequence[Action]) -> list[int]:
    """First each arm's closest challenger, then the closest overall."""
    sets = as_challengers(contest.leader, rivals)
    standing = contest.rough_standing(sets)
    is_closest = sets.expand(standing) == sets.least(standing, len(contest.leader))[sets.arms]
    redundant = ~np.logical_or.reduceat(is_closest, sets.starts)
    kept = np.lexsort((standing, redundant))[: min(MOST_KEPT, 2 * len(contest.leader))]
    return list(kept.tolist())
