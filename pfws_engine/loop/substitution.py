"""Actions for a visitor who cannot be shown some arms."""

from collections.abc import Iterable, Sequence

import numpy as np

from pfws_engine.core.arrays import Action, Floats, Mask, as_action, as_mask
from pfws_engine.loop.problem import Problem
from pfws_engine.structures.base import Structure, forcing_weight


def barred_by(problem: Problem, exclude: Iterable[str]) -> Mask:
    """Over the own arms: those excluded that could have been played. Unknown names are refused."""
    return problem.mask(exclude, "exclude") & problem.exploration.used


def nearest(
    structure: Structure, action: Sequence[int], barred: Mask, liking: Floats
) -> Action | None:
    """The allowed action that keeps most of `action`, in serving order, or None if there is none.

    Of several, it has the greatest total `liking`, which has shape (K,). Where places are alike, a
    new arm takes the place of one that was dropped.
    """
    held = as_mask(action, structure.size)
    found = structure.best_without(liking + forcing_weight(liking) * held, barred)
    if found is None:
        return None
    added = list(as_action(found & ~held))
    places = [arm if found[arm] else added.pop() if added else None for arm in action]
    return structure.serving_order((*(arm for arm in places if arm is not None), *added))


def redrawn(problem: Problem, dealt: Action, barred: Mask, rng: np.random.Generator) -> Action:
    """A dealt action over the measured arms, with its barred arms replaced at random.

    Some action must be allowed.
    """
    own = problem.measured.own(as_mask(dealt, problem.measured.size))
    if not (own & barred).any():
        return dealt
    found = nearest(problem.exploration, as_action(own), barred, -rng.random(problem.size))
    assert found is not None
    return problem.measured.of(found)


def best_allowed(problem: Problem, scores: Floats, barred: Mask) -> tuple[str, ...] | None:
    """The allowed action with the greatest total of `scores`, which are of the measured arms."""
    found = problem.measured.structure.best_without(scores, problem.measured.holding(barred))
    return None if found is None else problem.answer(found)
