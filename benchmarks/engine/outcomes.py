"""What is noted of a run whose truth is known, and the table that sums up many."""

from collections import Counter
from dataclasses import dataclass, field

from scipy.stats import binom

from benchmarks.engine.runner import rounds
from pfws_engine import difference

SIGNIFICANCE = 0.01
ROUNDING = 1e-12
COLUMNS = ("Runs", "Wrong", "Undecided", "Held", "Moved", "Guarantee", "Lift covered", "Rounds")


@dataclass
class Outcome:
    rounds: int = 0
    decided: bool = False
    wrong: bool = False
    guarantee: str | None = None  # of the decision
    held_by: set = field(default_factory=set)  # at any look
    moved_by: tuple = ()
    lift_covered: bool | None = None  # at every look; None if it was not watched
    warned_at: dict = field(default_factory=dict)  # each code's first round

    def note(self, state, assessment):
        self.rounds, self.decided = state.assigned, assessment.stop
        self.guarantee = assessment.guarantee if assessment.stop else None
        self.held_by.update(assessment.held_by)
        self.moved_by = state.move.causes if state.move else ()

    def note_lift(self, problem, state, assessment, value_of):
        """Checks the absolute and relative limits against the true `value_of` each action.

        They are the leader's over the baseline, or else between the leader and its challenger.
        """
        other = problem.baseline or assessment.challenger or assessment.leader
        action = assessment.leader
        if set(action) == set(other):
            action = assessment.challenger or action
        is_covered = True
        if lift := difference(problem, state, action, other, assessment):
            base = value_of(other)
            gap = value_of(action) - base
            is_covered = _is_within(gap, lift.lower, lift.upper) and (
                lift.relative is None
                or _is_within(gap / base, lift.relative_lower, lift.relative_upper)
            )
        self.lift_covered = is_covered and self.lift_covered is not False


def summary(outcomes, delta):
    """The cells under `COLUMNS`. An error rate that is significantly above δ is in bold."""
    wrong = sum(one.wrong for one in outcomes)
    is_above = binom.sf(wrong - 1, len(outcomes), delta) < SIGNIFICANCE
    covered = [one.lift_covered for one in outcomes if one.lift_covered is not None]
    return [
        len(outcomes),
        f"**{wrong}**" if is_above else wrong,
        sum(not one.decided for one in outcomes),
        tally(one.held_by for one in outcomes),
        tally(one.moved_by for one in outcomes),
        tally([one.guarantee] for one in outcomes if one.decided),
        sum(covered) if covered else "",
        rounds(outcomes),
    ]


def tally(codes_by_run):
    """How many runs had each code."""
    counts = Counter(code for codes in codes_by_run for code in codes)
    return ", ".join(f"`{code}` {count}" for code, count in counts.most_common()) or 0


def _is_within(value, lower, upper):
    is_above = lower is None or lower <= value + ROUNDING
    return is_above and (upper is None or value <= upper + ROUNDING)
