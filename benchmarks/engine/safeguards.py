"""Variants of the engine that lack one safeguard each, to show that a check can fail."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from unittest.mock import patch

import numpy as np

from pfws_engine import Problem
from pfws_engine.bets import bernstein
from pfws_engine.error_budget import parts
from pfws_engine.methods.pooled import analysis as pooled_analysis
from pfws_engine.methods.pooled.correlation import CorrelationMonitor
from pfws_engine.methods.pooled.drift import DriftMonitor
from pfws_engine.methods.randomised import sampler, scores, swaps
from pfws_engine.methods.randomised.analysis import RandomisedAnalysis
from pfws_engine.methods.randomised.evidence import Evidence
from pfws_engine.methods.randomised.ledger import Ledger
from pfws_engine.rewards.gaussian import UnknownSigma


@dataclass(frozen=True)
class Variant:
    """Other `fields` for the definition, and functions that each give a patch for the engine."""

    name: str = ""
    fields: dict = field(default_factory=dict)
    patches: tuple = ()

    @property
    def is_broken(self):
        return bool(self.patches)

    def seeds(self, usual):
        """A broken engine errs so often that half the runs show it."""
        return max(usual // 2, 2) if self.is_broken else usual

    @contextmanager
    def patched(self):
        with ExitStack() as stack:
            for make_patch in self.patches:
                stack.enter_context(make_patch())
            yield


def _never_seeing_drift():
    return patch.object(DriftMonitor, "misleads", False)


def _never_seeing_correlation():
    return patch.object(CorrelationMonitor, "after", lambda self, *_: self)


def _trusting_early_stops():
    return patch.object(pooled_analysis, "ROUNDS_TO_SEE_CORRELATION", 0)


def _never_holding():
    return patch.object(RandomisedAnalysis, "suspect_losses", ())


def _taking_losses_for_even():
    return patch.object(scores, "TRUSTED_PLAYS", 1e18)


def _counting_every_epoch():
    return patch.object(Ledger, "counted", lambda self, worth: len(self.epochs))


def _charging_nothing():
    whole = scores.Scores.of

    def without_unknown(*arguments):
        found = whole(*arguments)
        return replace(found, unknown=0 * found.unknown)

    return patch.object(scores.Scores, "of", without_unknown)


def _needing_no_rewards():
    return patch.object(UnknownSigma, "rewards_needed", lambda self, moments: 0 * moments.count)


def _lowering_the_floor():
    return patch.object(sampler, "FLOOR_FOR_ONE_PICK", 0.01)


def _ignoring_the_plain_average():
    return patch.object(RandomisedAnalysis, "flattered_swap", lambda self: None)


def _dropping_cross_terms():
    return patch.object(
        Evidence, "squares_along", lambda self, sets, signs: sets.total(self.totals.squares)
    )


def _ignoring_the_range():
    """The bets then answer only for the rewards that were seen, as a normal approximation does."""
    return patch.object(bernstein, "_cost", lambda bets, spread: bets**2 * spread.squares / 2)


def _giving_each_swap_all_of_epsilon():
    return patch.object(swaps, "split", lambda epsilon, owners, *_: np.full(len(owners), epsilon))


def _stopping_at_two_sigma():
    return patch.object(parts, "heuristic_threshold", lambda delta, rounds: 1.96**2 / 2)


def _forgetting_changes():
    return patch.object(Problem, "_lineage", lambda self: None)


POOLED = Variant("`seasonal: false`", {"seasonal": False})
POOLED_UNWATCHED = Variant("pooled, with no drift monitor", POOLED.fields, (_never_seeing_drift,))
NO_CORRELATION_MONITOR = Variant("no correlation monitor", patches=(_never_seeing_correlation,))
NO_EARLY_BOX = Variant("no box before round 30", patches=(_trusting_early_stops,))
NO_BOX_OR_MONITOR = Variant("neither", patches=(_trusting_early_stops, _never_seeing_correlation))
NO_HOLD = Variant("no hold", patches=(_never_holding,))
NO_HOLD_OR_REWEIGHTING = Variant(
    "no hold, and chances as drawn", patches=(_never_holding, _taking_losses_for_even)
)
NO_CHARGE = Variant(
    "awaited rewards not charged", patches=(_counting_every_epoch, _charging_nothing)
)
NO_WAIT_FOR_TAILS = Variant("no least number of rewards", patches=(_needing_no_rewards,))
LOW_FLOOR = Variant("a floor of 0.01", patches=(_lowering_the_floor,))
NO_PLAIN_CHECK = Variant("no check of the plain average", patches=(_ignoring_the_plain_average,))
NO_CROSS_TERMS = Variant("no cross terms", patches=(_dropping_cross_terms,))
NO_RANGE = Variant("no allowance for the range", patches=(_ignoring_the_range,))
WHOLE_EPSILON = Variant("all of ε for each swap", patches=(_giving_each_swap_all_of_epsilon,))
PEEKING = Variant("a z-test at each look", {"threshold": "heuristic"}, (_stopping_at_two_sigma,))
UNWIDENED = Variant("δ shared as if nothing had changed", patches=(_forgetting_changes,))
