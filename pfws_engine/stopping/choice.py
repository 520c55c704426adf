"""The one place where a definition's fields choose the stopping rule."""

from pfws_engine.definition.question import Question
from pfws_engine.estimation.pairs import PairedTally
from pfws_engine.estimation.tally import Tally, WeightedTally
from pfws_engine.rewards.base import RewardModel
from pfws_engine.stopping.base import Guarantee, StoppingRule
from pfws_engine.stopping.pooled.boundaries import Boundary, HeuristicBoundary, ProvenBoundary
from pfws_engine.stopping.pooled.box import BoxRule
from pfws_engine.stopping.pooled.paired import PairedRule
from pfws_engine.stopping.pooled.product import ProductRule
from pfws_engine.structures.base import Structure


def choose_rule(question: Question, structure: Structure, model: RewardModel) -> StoppingRule:
    """The rule for these values of `correlated`, `threshold` and `seasonal`."""
    rule = BoxRule if question.reward.correlated else ProductRule
    tally_type: type[Tally] = WeightedTally if question.seasonal else Tally
    is_proven = question.threshold == "proven" and not question.seasonal
    if rule is BoxRule and is_proven and PairedRule.serves(structure, model):
        rule, tally_type = PairedRule, PairedTally
    boundary: Boundary
    guarantee: Guarantee
    if question.threshold == "heuristic":
        boundary, guarantee = HeuristicBoundary(question.delta), "heuristic"
    else:
        union = rule.union_bound(structure, question.epsilon)
        boundary = ProvenBoundary(union, question.delta * model.delta_share)
        guarantee = "asymptotic" if question.seasonal else "proven"
    return rule(
        structure=structure,
        model=model,
        direction=question.direction,
        epsilon=question.epsilon,
        boundary=boundary,
        tally_type=tally_type,
        guarantee=guarantee,
    )
