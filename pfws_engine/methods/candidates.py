"""Candidates: the close challengers known so far, where the actions are too many to list.

They steer the sampler, and while one is unbeaten there is no need to search. They never justify
a stop. Each look probes for new ones: it forces one arm in or out, and asks the oracle.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pfws_engine.core.arrays import Action, Floats, Ints, as_action, lowest
from pfws_engine.core.challengers import Challengers
from pfws_engine.methods.hypotheses import Hypotheses

MOST_KEPT = 400
PROBES = 6
PROBES_FOR_NEW_LEADER = 48


def refresh_candidates(
    hypotheses: Hypotheses, candidates: Sequence[Action], rng: np.random.Generator
) -> tuple[Action, ...]:
    """The leader, then its closest challengers among `candidates` and some new probes.

    The first of `candidates` is the last look's leader.
    """
    leader = as_action(hypotheses.leader)
    known = [action for action in candidates if action != leader]
    if known:
        count = PROBES if candidates[0] == leader else PROBES_FOR_NEW_LEADER
        arms, alphas = _choose_probes(hypotheses, known, count, rng)
    else:
        arms, alphas = hypotheses.structure.contested.nonzero()[0], np.zeros(len(hypotheses.leader))
    known = list(dict.fromkeys([*known, *_probes(hypotheses, arms, alphas, rng)]))
    return (leader, *(known[index] for index in _worth_keeping(hypotheses, known)))


def _choose_probes(
    hypotheses: Hypotheses, known: Sequence[Action], count: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """`count` arms to probe, and for all K arms the multiplier α = (gap + ε)/variance to use.

    An arm's α is that of its closest known challenger, or 0 if it has none.
    """
    size, contested = len(hypotheses.leader), hypotheses.structure.contested.nonzero()[0]
    sets = Challengers.of_actions(hypotheses.leader, known)
    evidence = hypotheses.approximate_evidence(sets)
    least = sets.least(evidence, size)
    # Half the probes go where challengers are close or unknown, and half anywhere.
    priority = np.where(np.isfinite(least), least, evidence.min())[contested]
    urgent = lowest(priority - 3 * rng.gumbel(size=len(contested)), count // 2)
    arms = np.concatenate([contested[urgent], rng.choice(contested, count // 2)])

    excess = np.maximum(hypotheses.gaps(sets) + hypotheses.epsilon, 0)
    multipliers = excess / hypotheses.variances(sets)
    closest = sets.expand(evidence) == least[sets.arms]
    alphas = np.zeros(size)
    alphas[sets.arms[closest]] = sets.expand(multipliers)[closest]
    return arms, alphas


def _probes(
    hypotheses: Hypotheses, arms: Ints, alphas: Floats, rng: np.random.Generator
) -> Iterator[Action]:
    """For each of `arms`, the action that flips it and minimises α·gap - α²·variance/2.

    That is linear in the action (the paper's Proposition 1), so the oracle can minimise it. α and
    the means are jittered, so that repeated probes find different actions.
    """
    variances, structure = hypotheses.variance_of_means, hypotheses.structure
    sides: Floats = np.where(hypotheses.leader, 1.0, -1.0)
    errors, signed_halves = np.sqrt(variances), sides * variances / 2
    for arm in arms.tolist():
        alpha = alphas[arm] * (1.5 * rng.random())
        jitter = 0.5 * rng.random() * errors * rng.standard_normal(len(sides))
        forced = np.zeros(len(sides))
        forced[arm] = -sides[arm]
        weights = (hypotheses.scores - alpha * signed_halves + jitter) * structure.contested
        if (action := structure.best_given(weights, forced)) is not None:
            yield as_action(action)


def _worth_keeping(hypotheses: Hypotheses, known: Sequence[Action]) -> list[int]:
    """Indices into `known`: first each arm's closest challenger, then the closest overall."""
    size = len(hypotheses.leader)
    sets = Challengers.of_actions(hypotheses.leader, known)
    evidence = hypotheses.approximate_evidence(sets)
    is_closest = sets.expand(evidence) == sets.least(evidence, size)[sets.arms]
    redundant = ~np.logical_or.reduceat(is_closest, sets.starts)
    return list(np.lexsort((evidence, redundant))[: min(MOST_KEPT, 2 * size)].tolist())
