"""Where a round's rewards go: to the engine, to the holdout's sums, or to both."""

from collections.abc import Mapping, Sequence

from pfws_engine import Feedback, abandon
from service.experiments import holdout
from service.experiments.rounds import TOTAL, Round
from service.experiments.workspace import Workspace


class Counting:
    """Collects the rewards of one use case, since the engine takes a batch faster than each one."""

    def __init__(self, work: Workspace) -> None:
        self._work = work
        self._feedback: list[Feedback] = []
        self._values: list[holdout.Value] = []

    def rewards(self, round: Round, rewards: Mapping[str, float], late: bool = False) -> None:
        """Count some of a round's rewards. They are `late` if it had expired."""
        if round.is_in_test:
            total, continued = rewards.get(TOTAL), round.counted_at is not None
            per_arm, earlier = dict(rewards) if total is None else {}, {}
            if continued:
                earlier = {arm: value for arm, value in round.rewards.items() if arm not in rewards}
            self._feedback.append(
                Feedback(per_arm, round.drawn, continued, late, total, round.action, earlier)
            )
        round.counted_at = self._work.now

    def complete(self, round: Round) -> None:
        """Call once, when a round has all the rewards that it will get."""
        if round.rewards:
            self.metric(round, None, sum(round.rewards.values()))

    def metric(self, round: Round, name: str | None, value: float) -> None:
        """Count a guardrail's value, or with no name the round's reward."""
        if self._work.record.holdout is not None and round.assignment is not None:
            self._values.append(holdout.Value(round.extras, name, value))

    def finish(self) -> bool:
        """Returns whether the engine got anything."""
        self._work.count(self._feedback)
        if self._values:
            holdout.add(self._work, self._values)
        return bool(self._feedback)


def give_up(
    work: Workspace, rounds: Sequence[Round], *, lost: bool = True, void: bool = False
) -> None:
    """Stop waiting for the rewards that these rounds lack. `lost` and `void` are `abandon`'s."""
    assignments, settled = [], []
    for round in rounds:
        if round.drawn is not None:
            assignments.append(round.drawn)
            counted = () if round.counted_at is None else round.rewards
            settled.append({*counted, *round.extras.unshown})
    work.record.state = abandon(
        work.problem, work.record.state, assignments, lost=lost, void=void, observed=settled
    )
