"""The pooled rule for one definition: its test, its sampler, and how rewards change its state."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pfws_engine.core.arrays import Action, Floats
from pfws_engine.core.moments import Moments
from pfws_engine.core.rounds import Rounds
from pfws_engine.definition.costs import Costs
from pfws_engine.definition.measurement import Measurement
from pfws_engine.definition.question import Question
from pfws_engine.definition.tolerance import Tolerance
from pfws_engine.error_budget import parts, stops
from pfws_engine.error_budget.parts import Role
from pfws_engine.error_budget.shares import shares_of
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.methods.base import Verdict
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.pooled.boundaries import Boundary, HeuristicBoundary, ProvenBoundary
from pfws_engine.methods.pooled.box import box_test
from pfws_engine.methods.pooled.correlation import CorrelationMonitor
from pfws_engine.methods.pooled.drift import DriftMonitor, Noise
from pfws_engine.methods.pooled.hypotheses import PooledHypotheses
from pfws_engine.methods.pooled.paired import can_pair, paired_test
from pfws_engine.methods.pooled.pairs import pair_count, with_differences
from pfws_engine.methods.pooled.paper_sampler import PaperSampler
from pfws_engine.methods.pooled.product import product_test
from pfws_engine.methods.pooled.sampler import Sampler
from pfws_engine.methods.pooled.state import PooledState
from pfws_engine.methods.pooled.tuned_sampler import TunedSampler
from pfws_engine.methods.pooled.uniform_sampler import UniformSampler
from pfws_engine.rewards.base import RewardModel

LEAST_SHRINK = 1e-3

# Given the hypotheses, the candidates if actions are searched, and the search's budget.
Test = Callable[[PooledHypotheses, tuple[Action, ...], int], Verdict]


class PooledRule:
    """Judges each arm by the mean of all its rewards, whenever they came. It holds no data.

    Attributes:
        shares: How δ is shared among limits.
        sampler: Chooses what to play.
        test: Decides whether the leader has won.
        union: How that test shares its part of δ.
        allows_correlation: Whether the rewards of one round may depend on each other.
        tests_gain: Whether the test against the baseline needs a δ of its own.
        gain_share: What that takes of the stop's part.
        keeps_pairs: Whether the state has the differences of rewards that came together.

    Raises:
        InvalidInput: If the sampler cannot serve the definition.
    """

    def __init__(
        self,
        question: Question,
        measured: Measurement,
        model: RewardModel,
        costs: Costs | None,
        tolerance: Tolerance,
    ) -> None:
        self.question, self.measured, self.model = question, measured, model
        self.tolerance = tolerance
        structure, lineage = measured.structure, measured.lineage
        self.shares = shares_of(structure, lineage, restarts=False)
        self.sampler = _sampler(question, measured, costs)
        self.allows_correlation = question.reward.correlated and question.feedback == "arms"
        is_covered = stops.covers_gains(structure) and not self.allows_correlation
        self.tests_gain = tolerance.needs_gain and not is_covered
        self.gain_share = parts.GAIN_SHARE * (self.tests_gain and lineage is None)
        self.test: Test = product_test
        self.keeps_pairs, self._shrink = False, None
        # The first structure settles how δ is split, so that no change can choose a better split.
        first = structure if lineage is None else lineage.structure
        if not self.allows_correlation:
            self.union = stops.for_products(structure, self.shares, tolerance.was_ever_set)
            self._shrink = _shrink_for_costs(measured, costs)
        elif question.threshold == "proven" and can_pair(first, model):
            self.test, self.union = paired_test, stops.among_arms_and_pairs(structure, self.shares)
            self.keeps_pairs = can_pair(structure, model)
        else:
            self.test, self.union = box_test, stops.among_arms(structure, self.shares)

    @property
    def noise(self) -> Noise:
        correlated = self.measured.exploration.action_size if self.allows_correlation else 1
        return Noise(correlated, self.model.declared_variance)

    def stop_delta(self, role: Role) -> float:
        return parts.for_stop(self.question.delta, role, self.measured.lineage is not None)

    def boundary(self, role: Role, union: UnionBound) -> Boundary:
        if self.question.threshold == "heuristic":
            return HeuristicBoundary(self.question.delta)
        delta = parts.for_means(self.stop_delta(role), self.model.estimates_sigma)
        return ProvenBoundary(union, (1 - self.gain_share) * delta, self._shrink)

    def first_state(self, role: Role) -> PooledState:
        size = self.measured.size
        pairs = Moments.empty(pair_count(size)) if self.keeps_pairs else None
        drift = DriftMonitor(Moments.empty(size))
        return PooledState(role, self.sampler.first_deck(), pairs, drift, CorrelationMonitor())

    def after_rounds(
        self, state: PooledState, counts: Counts, rounds: Rounds, earlier: Rounds | None
    ) -> PooledState:
        """`counts` already has these single rounds. See `CorrelationMonitor` for `earlier`."""
        if self.keeps_pairs:  # a state of the first release has none yet
            pairs = state.pairs or Moments.empty(pair_count(self.measured.size))
            state = replace(state, pairs=with_differences(pairs, rounds))
        if not self.allows_correlation:
            # With a sigma that is too small, independent rewards would pass for correlated.
            variances = np.maximum(self.model.variances(counts.rewards), counts.rewards.variance)
            correlation = state.correlation.after(rounds, earlier, counts.rewards, variances)
            state = replace(state, correlation=correlation)
        return self.after_sums(state, counts)

    def after_sums(self, state: PooledState, counts: Counts) -> PooledState:
        """Like `after_rounds`, for rewards that came added up."""
        counts = counts.with_removed_kept()  # the monitor needs sums that only grow
        drift = state.drift.after(counts.rewards, counts.rounds, self.noise)
        return state if drift is state.drift else replace(state, drift=drift)

    def after_removal(self, state: PooledState, rounds: Rounds) -> PooledState:
        """The state without these single rounds, which the counts have lost too."""
        if state.pairs is None:
            return state
        gone = with_differences(Moments.empty(len(state.pairs.count)), rounds)
        removed = gone if state.removed_pairs is None else state.removed_pairs + gone
        return replace(state, pairs=state.pairs.without(gone), removed_pairs=removed)

    def after_change(self, state: PooledState) -> PooledState:
        """The state for this rule, from that of the problem before its last change."""
        size, pairs = self.measured.size, state.pairs if self.keeps_pairs else None
        return replace(
            state,
            deck=self.sampler.first_deck(),
            pairs=pairs and pairs.padded(pair_count(size)),
            removed_pairs=pairs
            and state.removed_pairs
            and state.removed_pairs.padded(pair_count(size)),
            drift=replace(state.drift, earlier=state.drift.earlier.padded(size)),
        )


def _sampler(question: Question, measured: Measurement, costs: Costs | None) -> Sampler:
    structures = measured.structure, measured.exploration
    match question.sampler:
        case "pfws":
            return TunedSampler(*structures, None if costs is None else costs.measured)
        case "uniform":
            return UniformSampler(*structures)
        case "pfws_paper":
            return PaperSampler(*structures)


def _shrink_for_costs(measured: Measurement, costs: Costs | None) -> Floats | None:
    """Shape (K,). The best bet is inverse to an arm's count, which the sampler makes 1/√cost.

    The unit is the dearest of the first arms, since a later arm must not alter the others' bets.
    """
    if costs is None:
        return None
    first = measured.structure if measured.lineage is None else measured.lineage.structure
    dearest = costs.measured[: first.size][first.contested].max()
    shrink = np.sqrt(costs.measured / dearest).clip(LEAST_SHRINK, 1)
    return None if (shrink == 1).all() else shrink
