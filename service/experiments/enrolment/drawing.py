"""Making new assignments: the sampler's choice, a candidate, the decision or the baseline."""

import secrets
from collections import defaultdict
from itertools import accumulate

import numpy as np

from pfws_engine import Assignment
from pfws_engine.hosting import Pair
from service.experiments import folding
from service.experiments.enrolment import describing, substituting
from service.experiments.enrolment.substituting import Visitor
from service.experiments.model import budget
from service.experiments.model.metric import REWARD
from service.experiments.model.news import Action, Draws
from service.experiments.model.visit import Group, Side, Visit
from service.experiments.results import holdout
from service.experiments.workspace import Workspace

EVEN = 0.5
Sides = tuple[Side, ...]
Drawn = tuple[Assignment | Action, Sides]
Choice = tuple[Assignment | Action, Sides, Group]


def new_visits(work: Workspace, visitors: list[Visitor]) -> list[Visit]:
    """For the first visitors, as far as the budget goes."""
    descriptions = [describing.description_of(work, visitor) for visitor in visitors]
    for visitor, description in zip(visitors, descriptions, strict=True):
        if description is not None:
            visitor.offset = description.offsets.get(REWARD, 0.0)
    chosen: list[Choice] = []
    # A budget of cost allows for the dearest action, so cheaper ones leave room for more.
    while len(chosen) < len(visitors) and (more := _choose(work, visitors[len(chosen) :])):
        chosen += more
    visits = []
    for visit_id, visitor, description, (choice, sides, group) in zip(
        _new_ids(work.now, len(chosen)), visitors, descriptions, chosen, strict=False
    ):
        digest = None if visitor.unit is None else work.experiment.unit_digest(visitor.unit)
        visit = Visit(visit_id, work.now, work.revision, visitor.unit_key, digest, ())
        visit.group, visit.sides = group, sides
        if isinstance(choice, Assignment):
            visit.action, visit.number = choice.action, choice.number
            visit.weights, visit.exclusion = choice.weights, choice.exclusion
        else:
            visit.action = choice
        if description is not None:
            describing.describe(work, visit, description)
        work.add(visit)
        visits.append(visit)
    return visits


def _choose(work: Workspace, visitors: list[Visitor]) -> list[Choice]:
    folding.catch_up(work)
    record, rng, share = work.record, work.rng(), work.experiment.definition.holdout
    held_out = [False] * len(visitors)
    if share is not None:
        held_out = (rng.random(len(visitors)) < share).tolist()
    if record.decision is None:
        for limit in budget.budgets(record.max_rounds, record.max_cost):
            held_out = _within(limit, work, held_out)
    enrolled = list(zip(visitors, held_out, strict=False))
    others = [visitor for visitor, is_held_out in enrolled if not is_held_out]
    is_sampling = record.decision is None and record.candidate is None
    sampled = iter(_sample(work, others, rng) if is_sampling else ())
    served, kept_out = holdout.groups_of(record)

    def choice(visitor: Visitor, is_held_out: bool) -> Choice:
        sides: Sides = ()
        if is_held_out:
            action = substituting.for_action(work, work.problem.baseline or (), visitor)
        elif record.decision is not None:
            action = substituting.for_decision(work, visitor)
        elif record.candidate is not None:
            action, sides = _confirmation(work, record.candidate.action, visitor, rng)
        else:
            return *next(sampled), served
        work.news.assigning_at(work.now).fixed.append(action)
        return action, sides, kept_out if is_held_out else served

    return [choice(visitor, is_held_out) for visitor, is_held_out in enrolled]


def _confirmation(
    work: Workspace, candidate: Action, visitor: Visitor, rng: np.random.Generator
) -> tuple[Action, Sides]:
    """The candidate or the baseline, by a coin. It counts if the visitor could see either."""
    baseline, is_baseline = work.problem.baseline or (), bool(rng.random() < EVEN)
    action = substituting.for_action(work, baseline if is_baseline else candidate, visitor)
    work.news.confirmations += 1
    if not visitor.excluded.isdisjoint((*candidate, *baseline)):
        return action, ()
    place = work.record.measuring.pairs.index(Pair.of(candidate, baseline))
    return action, (Side(place, is_baseline, EVEN),)


def _within(limit: budget.Budget, work: Workspace, held_out: list[bool]) -> list[bool]:
    """The first visitors' entries, as far as the budget goes. The holdout costs, but is no round.

    Enrolment ends with the test's last place, so that the holdout keeps its share to the end.
    """
    places = budget.places_within(limit, work.record, work.problem)
    takes_place = (limit.field == "max_cost" or not out for out in held_out)
    before_each = accumulate(takes_place, initial=0)
    return [out for out, taken in zip(held_out, before_each, strict=False) if taken < places]


def _sample(work: Workspace, visitors: list[Visitor], rng: np.random.Generator) -> list[Drawn]:
    """The sampler's choices. Those who exclude the same arms are drawn together."""
    offsets: defaultdict[frozenset[str], list[float]] = defaultdict(list)
    for visitor in visitors:
        offsets[visitor.excluded].append(visitor.offset)
    drawn = {excluded: iter(_draw(work, own, excluded, rng)) for excluded, own in offsets.items()}
    return [next(drawn[visitor.excluded]) for visitor in visitors]


def _draw(
    work: Workspace, offsets: list[float], excluded: frozenset[str], rng: np.random.Generator
) -> list[Drawn]:
    """One for each of the offsets."""
    drawn: list[Drawn] = []
    while wanted := len(offsets) - len(drawn):
        room, pairs = folding.make_room(work, wanted), work.record.measuring.pairs
        taken = work.stock.take(work.problem, rng, room, excluded)
        actions = [assignment.action for assignment in taken]
        own = list(filter(None, offsets[len(drawn) : len(drawn) + len(taken)]))
        work.news.assigning_at(work.now).draws.append(Draws(excluded, actions, own))
        sides = (
            work.stock.sides(work.experiment, pairs, action, excluded) if pairs else ()
            for action in actions
        )
        drawn += zip(taken, sides, strict=True)
    return drawn


def _new_ids(now: float, count: int) -> list[str]:
    # Ids in time order keep new rows together in the index, and the clients read that time. The
    # letter keeps them text in a spreadsheet, and the random part makes them unguessable.
    stamp, noise = f"a{int(now * 1000):011x}", secrets.token_hex(8 * count)
    return [stamp + noise[start : start + 16] for start in range(0, len(noise), 16)]
