"""What a decision says, in sentences, and what to do about it."""

import math
from collections.abc import Iterator, Sequence

from pfws_engine.hosting import Concern, Difference, quoted
from service.experiments.model.experiment import Experiment
from service.experiments.model.metric import Metric
from service.experiments.model.record import Decision, Record
from service.experiments.results import guardrails, holdout, measuring, segments, wording

HEDGES = {"conditional": " if its conditions hold", "asymptotic": " by approximation"}


class Claim:
    """For a decision, or for a candidate to be one."""

    def __init__(self, experiment: Experiment, record: Record, decision: Decision) -> None:
        self._experiment, self._record, self._decision = experiment, record, decision
        self._name = wording.action(experiment, decision.action)
        self._harms = guardrails.present_harms(experiment, record)
        self._open = guardrails.still_open(experiment, record, decision.action)
        self._present_lifts = measuring.lifts_of(experiment, record, decision.action)

    def on_reward(self) -> Iterator[str]:
        experiment, decision = self._experiment, self._decision
        if decision.finding == "keep_baseline" and decision.rival is None and self._harms:
            yield f"Keep {self._name}: a guardrail has ruled out every other choice."
            return
        yield wording.sentence(f"{self._headline()}, {self._confidence()}.")
        if decision.rival is not None and decision.rival_lift is not None:
            rival, lift = wording.action(experiment, decision.rival), decision.rival_lift
            change = wording.change(experiment.reward, lift).removeprefix("at ")
            yield f"The closest was {rival}, at {change}."
        if decision.finding != "keep_baseline" and decision.lift is not None:
            yield f"It {self._changes(decision.lift)}."
        if decision.finding == "better" and experiment.problem.structure.contested.sum() > 2:
            yield wording.sentence(f"{self._nothing_beats_it()}.")

    def on_other_metrics(self) -> Iterator[str]:
        """By their figures at the decision."""
        experiment, decision = self._experiment, self._decision
        yield from (harm.reason for harm in self._harms)
        if decision.finding == "keep_baseline":
            return
        harmed = {h.metric for h in guardrails.harms_in(experiment, self._record, decision.action)}
        for name, metric in experiment.other_metrics.items():
            lift = decision.metrics.get(name)
            least, most = measuring.gain(lift, metric)
            if metric.tolerance is not None and name not in harmed:
                yield self._on_guardrail(metric, least)
            elif metric.tolerance is None and lift is not None and (least > 0 or most < 0):
                word = "better" if least > 0 else "worse"
                yield f"{name!r} is {word} with it: {wording.change(metric, lift)}."

    def on_segments(self) -> Iterator[str]:
        yield from (w.detail for w in self._decision.warnings if w.code == segments.LOSES)

    def on_open_guardrails(self) -> Iterator[str]:
        for metric in self._open:
            least, _ = measuring.gain(self._present_lifts.get(metric.name), metric)
            yield self._on_guardrail(metric, least)

    def since(self, warnings: Sequence[Concern]) -> Iterator[str]:
        """What came after the decision, each with why it may say otherwise."""
        experiment, decision, held = self._experiment, self._decision, self._record.holdout
        yield from (w.detail for w in warnings if not w.is_note and w not in decision.warnings)
        lift = held and holdout.difference(experiment, held, "after", experiment.reward)
        if lift and decision.finding != "keep_baseline":
            yield (
                f"Against the holdout since, it {self._changes(lift)}. Those are new visitors at a"
                " later time, who had no part in choosing it."
            )
        if all(concern.code != segments.LOSES for concern in decision.warnings):
            yield from (w.detail for w in warnings if w.code == segments.LOSES)
        known = self._worse_in(decision.metrics)
        for name in self._worse_in(self._present_lifts):
            if name not in known:
                change = wording.change(experiment.other_metrics[name], self._present_lifts[name])
                yield f"With the windows that have closed since, {name!r} is worse: {change}."

    def next_step(self, warnings: Sequence[Concern]) -> str:
        name, record, decision = self._name, self._record, self._decision
        codes = {concern.code for concern in warnings if not concern.is_note}
        metrics, worse = self._experiment.other_metrics, self._worse_in(self._present_lifts)
        if "decision_contradicted" in codes:
            return f"Do not ship {name} yet: later data contradict the decision. Test it again."
        if "decision_unsupported" in codes:
            return f"Do not rely on {name} yet: it rested on the removed units. Test it again."
        if decision.finding == "keep_baseline":
            return f"Keep {name}, and remove the test."
        if record.holdout is not None and record.holdout.harmed:
            return f"Do not ship {name}: it has harmed a guardrail since. Find the cause first."
        if decision.guarantee == "heuristic":
            return f"Before you ship {name}, confirm it in a test with the proven threshold."
        if codes:
            doubts = quoted(sorted(codes))
            return f"Ship {name} only if you know that the cause of {doubts} is harmless."
        if unguarded := [own for own in worse if not metrics[own].tolerance]:
            return f"Ship {name} only if it is worth the harm to {quoted(unguarded)}."
        if any(
            measuring.gain(self._present_lifts.get(metric.name), metric)[0]
            < -(metric.tolerance or 0)
            for metric in self._experiment.guardrails
        ):
            return f"Ship {name} only if you can bear the harm that is not ruled out."
        if record.serve is not None and {*record.serve.action} != {*decision.action}:
            served = wording.action(self._experiment, record.serve.action)
            return f"Everyone is served {served}. Switch it back on to ship {name}."
        if any(concern.code == segments.LOSES for concern in warnings):
            return f"Ship {name}, but consider keeping the baseline for the visitors who lose."
        return f"Ship {name}."

    def _headline(self) -> str:
        name, within = self._name, self._tolerance()
        baseline = wording.action(self._experiment, self._decision.baseline or ())
        match self._decision.finding:
            case "best":
                return f"{name} is {f'within {within} of ' if within else ''}the best"
            case "better":
                return f"{name} is better than {baseline}"
            case "no_worse":
                return f"{name} is not worse than {baseline}, or any other, by more than {within}"
            case "keep_baseline":
                return f"keep {name}: {self._nothing_beats_it()}"

    def _nothing_beats_it(self) -> str:
        margin = f" by more than {within}" if (within := self._tolerance()) else ""
        has_dropped = guardrails.ruled_out(self._experiment, self._record)
        return f"nothing {'that the guardrails allow ' if has_dropped else ''}beats it{margin}"

    def _confidence(self) -> str:
        decision = self._decision
        rounds = f"after {wording.rounds(self._experiment, decision.rounds)}"
        if decision.guarantee == "heuristic":
            return f"by a quick test with no known error rate, {rounds}"
        level = f"{100 * (1 - self._experiment.definition.delta):.12g}%"
        return f"with {level} confidence{HEDGES.get(decision.guarantee, '')}, {rounds}"

    def _tolerance(self) -> str:
        epsilon, share = self._decision.epsilon, self._experiment.definition.relative_epsilon
        if not epsilon:
            return ""
        return wording.percent(share) if share else wording.amount(self._experiment.reward, epsilon)

    def _changes(self, lift: Difference) -> str:
        reward = self._experiment.reward
        outcome = "the rate" if reward.is_binary else "the reward"
        outcome = repr(reward.events[0]) if reward.events else outcome
        return f"changes {outcome} by {wording.change(reward, lift)}"

    def _worse_in(self, lifts: dict[str, Difference]) -> list[str]:
        metrics = self._experiment.other_metrics
        return [name for name, lift in lifts.items() if measuring.gain(lift, metrics[name])[1] < 0]

    def _on_guardrail(self, metric: Metric, least_gain: float) -> str:
        own, tolerance = f"With {self._name}, ", metric.tolerance
        is_doubted = self._record.decision is None and metric in self._open
        if tolerance and least_gain >= -tolerance and not is_doubted:
            allowed = wording.amount(metric, tolerance)
            return f"{own}{metric.name!r} is within its tolerance of {allowed}."
        if least_gain >= 0 and not tolerance:
            return f"{own}{metric.name!r} is no worse."
        is_known = math.isfinite(least_gain) and least_gain < -(tolerance or 0)
        most = f" of up to {wording.amount(metric, -least_gain)}" if is_known else ""
        return f"{own}harm to {metric.name!r}{most} is not ruled out."
