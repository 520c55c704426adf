"""What a host needs beyond the library: one that keeps experiments, and serves them to others.

The service imports only this module and `pfws_engine` itself. These names are no stable interface.

A host may also use a `Problem`'s names, definition, reward model, costs and structures, and a
`State`'s properties and its `changes`, `revision` and `move`. The rules and their sums are not for
it to read.
"""

from pfws_engine.core.arrays import Floats, Ints, Mask
from pfws_engine.core.concern import Concern
from pfws_engine.core.errors import NoActionLeft, RetiredArm, combined, describe_errors, quoted
from pfws_engine.core.fields import Arm, Name, Number, Scale, Spec, require_unique, storable
from pfws_engine.core.limits import (
    MAX_ARMS,
    MAX_LISTED_ACTIONS,
    MAX_MAGNITUDE,
    MAX_NAME_LENGTH,
    MIN_SCALE,
)
from pfws_engine.core.moments import Moments
from pfws_engine.definition.attributes import FEWEST_VISITORS, Attributes, is_missing, value_as
from pfws_engine.definition.changes import Change
from pfws_engine.definition.question import Definition, NamedArm
from pfws_engine.error_budget.parts import for_comparison, for_holdout, for_segment
from pfws_engine.loop.abandoning import forget_lost
from pfws_engine.loop.changing import carry_over
from pfws_engine.loop.dealing import Dealer, going_on, with_draws
from pfws_engine.loop.observing import observe_sums
from pfws_engine.loop.pairing import MOST_PAIRED_ARMS, Pair, Pairing
from pfws_engine.loop.problem import CONTROL
from pfws_engine.loop.removing import FoldedEpoch, remove_rounds, take_folded
from pfws_engine.loop.rules import ROUNDS_TO_LEAVE_LOG
from pfws_engine.loop.stepping import Step, outdate_choice, step
from pfws_engine.loop.substitution import best_allowed, nearest
from pfws_engine.loop.ties import Finding
from pfws_engine.methods.base import Guarantee, HoldCode
from pfws_engine.methods.horizon import SHORTEST_FOR_VISITORS
from pfws_engine.reports.differences import Difference
from pfws_engine.reports.estimates import (
    ArmEstimate,
    arm_counts,
    arm_totals,
    better_action,
    estimated_value,
    ranking,
)
from pfws_engine.reports.split import Split, SplitRound
from pfws_engine.rewards import RewardSpec
from pfws_engine.rewards.base import RewardModel
from pfws_engine.rewards.bernoulli import BernoulliSpec
from pfws_engine.rewards.bounded import BoundedSpec
from pfws_engine.rewards.gaussian import FEWEST_REWARDS, MOST_REWARDS
from pfws_engine.simulation.forecast import Forecast
from pfws_engine.simulation.runs import BATCH_SHARE, Run, play
from pfws_engine.simulation.world import World
from pfws_engine.structures.base import Structure
from pfws_engine.structures.explicit import ExplicitSpec, NamedAction

__all__ = [  # noqa: RUF022 - grouped by purpose
    # A definition's schema, to extend it and to check requests in its terms.
    "Arm",
    "BernoulliSpec",
    "BoundedSpec",
    "CONTROL",
    "Change",
    "Definition",
    "ExplicitSpec",
    "MAX_ARMS",
    "MAX_LISTED_ACTIONS",
    "MAX_MAGNITUDE",
    "MAX_NAME_LENGTH",
    "MIN_SCALE",
    "Name",
    "NamedAction",
    "NamedArm",
    "Number",
    "RewardModel",
    "RewardSpec",
    "Scale",
    "Spec",
    "require_unique",
    "storable",
    # Errors, and what it takes to word messages as the engine does.
    "FEWEST_REWARDS",
    "MOST_REWARDS",
    "NoActionLeft",
    "ROUNDS_TO_LEAVE_LOG",
    "RetiredArm",
    "combined",
    "describe_errors",
    "quoted",
    # The loop in parts, so that the costly ones can run away from the requests.
    "Dealer",
    "SHORTEST_FOR_VISITORS",
    "Step",
    "carry_over",
    "forget_lost",
    "going_on",
    "outdate_choice",
    "step",
    "with_draws",
    # Logs whose rewards come added up.
    "Floats",
    "Ints",
    "Mask",
    "Moments",
    "observe_sums",
    # Actions for a visitor who cannot be shown some arms.
    "Structure",
    "best_allowed",
    "nearest",
    "ranking",
    # Figures to keep and to show, and the types of the library's results.
    "ArmEstimate",
    "Concern",
    "Difference",
    "Finding",
    "Forecast",
    "Guarantee",
    "HoldCode",
    "Run",
    "BATCH_SHARE",
    "arm_counts",
    "arm_totals",
    "better_action",
    "estimated_value",
    # A holdout, and other metrics.
    "MOST_PAIRED_ARMS",
    "Pair",
    "Pairing",
    "Split",
    "SplitRound",
    "for_comparison",
    "for_holdout",
    # What is known of a visitor.
    "Attributes",
    "FEWEST_VISITORS",
    "for_segment",
    "is_missing",
    "value_as",
    # Taking rounds out again.
    "FoldedEpoch",
    "remove_rounds",
    "take_folded",
    # Many runs in one checked world.
    "World",
    "play",
]
