"""The one place where a definition's fields choose the stopping rule."""

import math

import numpy as np

from pfws_engine.arrays import Floats
from pfws_engine.costs import costs_of
from pfws_engine.definition import limits
from pfws_engine.definition.question import Question
from pfws_engine.estimation.pairs import PairedTally
from pfws_engine.estimation.tally import Tally, WeightedTally
from pfws_engine.measurement import Factorial, Measurement
from pfws_engine.rewards.base import RewardModel
from pfws_engine.sampling.base import Sampler
from pfws_engine.scores.scoring import PageScoring, Scoring
from pfws_engine.stopping.base import Guarantee, StoppingRule
from pfws_engine.stopping.pooled.boundaries import Boundary, HeuristicBoundary, ProvenBoundary
from pfws_engine.stopping.pooled.box import BoxRule
from pfws_engine.stopping.pooled.paired import PairedRule
from pfws_engine.stopping.pooled.product import ProductRule
from pfws_engine.stopping.randomised.challenges import choose_challenge
from pfws_engine.stopping.randomised.rule import RandomisedRule
from pfws_engine.structures.groups import Groups
from pfws_engine.structures.shares import PooledShares, RandomisedShares, Shares

LEAST_SHRINK = 1e-3


def choose_rule(
    question: Question, measured: Measurement, model: RewardModel, sampler: Sampler
) -> StoppingRule:
    """The rule for a new experiment."""
    if measured.is_randomised:
        return _randomised_rule(question, measured, model, sampler)
    return pooled_rule(question, measured, model)


def pooled_rule(question: Question, measured: Measurement, model: RewardModel) -> StoppingRule:
    """The pooled rule for these values of `correlated` and `threshold`.

    With `seasonal` it is the weighted one, which only states from format 1 still use.
    """
    structure, lineage = measured.structure, measured.lineage
    changed = None if lineage is None else PooledShares(structure, lineage)
    rule = BoxRule if question.reward.correlated and question.feedback == "arms" else ProductRule
    tally_type: type[Tally] = WeightedTally if question.seasonal else Tally
    is_proven = question.threshold == "proven" and not question.seasonal
    # The first structure settles how δ is split, so that no change can choose a better split.
    first = structure if lineage is None else lineage.structure
    if rule is BoxRule and is_proven and PairedRule.serves(first, model):
        rule = PairedRule
        tally_type = PairedTally if structure.size <= limits.MAX_PAIRED_ARMS else Tally
    boundary: Boundary
    guarantee: Guarantee
    if question.threshold == "heuristic":
        boundary, guarantee = HeuristicBoundary(question.delta), "heuristic"
    else:
        if changed is None:
            union = rule.union_bound(structure, question.epsilon)
        else:
            union = rule.union_after_changes(changed)
        shrink = _shrink_for_costs(question, measured) if rule is ProductRule else None
        boundary = ProvenBoundary(union, question.delta * model.delta_share, shrink)
        guarantee = "asymptotic" if question.seasonal else "proven"
    return rule(
        structure=structure,
        model=model,
        direction=question.direction,
        epsilon=question.epsilon,
        boundary=boundary,
        shares=changed or Shares(structure),
        tally_type=tally_type,
        guarantee=guarantee,
    )


def _shrink_for_costs(question: Question, measured: Measurement) -> Floats | None:
    """Shape (K,). The best bet is inverse to an arm's count, which the sampler makes 1/√cost.

    The unit is the dearest of the first arms, since a later arm must not alter the others' bets.
    """
    if (costs := costs_of(question, measured)) is None:
        return None
    first = measured.structure if measured.lineage is None else measured.lineage.structure
    dearest = costs.measured[: first.size][first.contested].max()
    shrink = np.sqrt(costs.measured / dearest).clip(LEAST_SHRINK, 1)
    return None if (shrink == 1).all() else shrink


def _randomised_rule(
    question: Question, measured: Measurement, model: RewardModel, sampler: Sampler
) -> RandomisedRule:
    structure, weights = measured.structure, sampler.weights(sampler.first_deck())
    assert weights is not None
    lineage = measured.lineage
    first = measured.exploration if lineage is None else lineage.exploration
    if isinstance(measured, Factorial):
        scoring: Scoring = PageScoring(measured.slots, weights, first)
    else:
        scoring = Scoring(measured.exploration, weights, first)
    guarantee: Guarantee = "asymptotic" if math.isinf(model.high) else "proven"
    one_pick = isinstance(structure, Groups) and structure.has_one_pick
    shares = Shares(structure) if lineage is None else RandomisedShares(structure, lineage)
    return RandomisedRule(
        structure=structure,
        model=model,
        direction=question.direction,
        delta=question.delta,
        scoring=scoring,
        shares=shares,
        challenge=choose_challenge(structure, question.epsilon, scoring.has_cross_terms, shares),
        one_pick=one_pick and measured.exploration is structure,
        guarantee="heuristic" if question.threshold == "heuristic" else guarantee,
    )
