"""From a file's frame and a request to the log's view."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from service.analysis import adjusting, checks, loading, shapes, wording
from service.analysis.estimation import Measure
from service.analysis.figures import Figures, finite
from service.analysis.limits import Confidence
from service.analysis.log import CLUSTER, Log
from service.analysis.request import Goal, Question, Request
from service.analysis.verdicts import OneArm, Verdict
from service.analysis.view import LogView
from service.api import replies
from service.tabular import titles
from service.tabular.frames import Frame
from service.tabular.header import Doubt, bad_file, flag, listed
from service.tabular.names import ArmNames

ONE_ARM = {"kind": "top_m", "m": 1}
Judge = Callable[[Confidence], Verdict]


def analyse(frame: Frame, request: Request, arms: ArmNames, command: Sequence[str]) -> LogView:
    """`command` is the user's own, to which a next step adds flags."""
    question = Question.model_validate(request.definition)
    shape = shapes.shaped(frame, request, arms)
    log = loading.load(shape, request, arms, question.reward)
    question.goal = question.goal or _goal(log, shape.reward_titles or [log.metrics[0].name])
    adjustment = adjusting.stratify(log)
    confidence = Confidence(question.delta / 2, log.is_adaptive)
    figures = Figures(log, adjustment.lines, confidence)
    if not any(sample.count for sample in figures.plain.samples):
        raise bad_file(f"no row has a value of {log.metrics[0].name!r}")
    judge, structure = _judge(log, figures.adjusted, question, request.definition)
    verdict = judge(confidence)

    holds: list[checks.Hold] = []
    is_drawn = log.design != "paired" and not log.is_adaptive
    if request.split or (is_drawn and structure["kind"] == "top_m"):
        holds += checks.of_split(log, request.split, verdict, confidence.shared(len(log.arms) - 1))
    holds += checks.of_missing(log)
    holds += checks.of_rows(log)
    holds += checks.of_balance(log) if is_drawn else ()
    holds += checks.of_overlap(log, verdict.coverage, adjustment.within)
    log.notes += adjustment.notes
    if len(log.arms) > 2:
        log.notes.append("The limits and the decision allow for the number of arms. A p does not.")
    log.conditions += adjustment.conditions

    holds_at_any_end = None
    if verdict.finding and not holds:
        strict = judge(replace(confidence, is_sequential=True))
        holds_at_any_end = (strict.finding, strict.action) == (verdict.finding, verdict.action)
    outcome = wording.Outcome(
        log,
        question,
        verdict,
        lift=None if verdict.rival is None else figures.lift(verdict.contrasts[verdict.rival]),
        visitors=sum(sample.count for sample in figures.plain.samples),
        holds=holds,
        holds_at_any_end=holds_at_any_end,
        metrics=[figures.metric(one, verdict.reference, verdict.rival) for one in log.metrics[1:]],
    )
    return _view(
        outcome, figures, confidence, request.definition | {"structure": structure}, command
    )


def _goal(log: Log, reward_titles: list[str]) -> Goal:
    subjects = [log.occurrence] if log.occurrence else reward_titles
    directions = {titles.direction(subject) for subject in subjects}
    # What is named in words, or tried against a placebo, is as often a harm as a gain.
    may_be_harm = log.occurrence or any(titles.mentions(arm, titles.DUMMY) for arm in log.arms)
    is_gain = all(map(titles.is_gain, subjects)) if may_be_harm else directions == {1}
    if not is_gain and directions != {-1}:
        raise Doubt(
            f"less may be better for {listed(subjects)}",
            flag("goal", "minimize"),
            flag("goal", "maximize"),
        )
    goal: Goal = "maximize" if is_gain else "minimize"
    log.notes.append(
        f"The goal is taken to be to {goal} {log.metrics[0].name!r}. `--goal` sets it."
    )
    return goal


def _judge(
    log: Log, measure: Measure, question: Question, definition: dict[str, Any]
) -> tuple[Judge, dict[str, Any]]:
    """With the structure. It settles the question's baseline."""
    direction = 1 if question.goal == "maximize" else -1
    structure = ONE_ARM
    if definition.keys() - Question.model_fields.keys():
        from service.analysis import combinations

        problem, structure = combinations.problem_of({"arms": log.arms} | definition)
        if unused := sorted(definition.keys() - {*Question.model_fields, "arms", "structure"}):
            log.notes.append(f"A log is judged without the definition's {listed(unused)}.")
        if structure != ONE_ARM:
            return combinations.SeveralArms(
                measure, question, problem, direction
            ).verdict, structure
    if "baseline" not in definition and (found := titles.baseline_among(log.arms)):
        question.baseline = [found]
        log.notes.append(f"{found!r} is taken as the baseline, by its name. `--baseline` sets it.")
    if question.relative_epsilon and (question.epsilon or not question.baseline):
        raise bad_file("--relative-epsilon needs a --baseline, and takes the place of --epsilon")
    if not question.baseline:
        return OneArm(measure, question, None, direction).verdict, structure
    if len(question.baseline) > 1 or question.baseline[0] not in log.arms:
        raise bad_file(
            f"the baseline {listed(question.baseline)} is not one of the arms {listed(log.arms)}"
        )
    baseline = log.arms.index(question.baseline[0])
    return OneArm(measure, question, baseline, direction).verdict, structure


def _view(
    outcome: wording.Outcome,
    figures: Figures,
    confidence: Confidence,
    definition: dict[str, Any],
    command: Sequence[str],
) -> LogView:
    log, question, verdict, holds = outcome.log, outcome.question, outcome.verdict, outcome.holds
    conclusion, now = wording.conclusion_of(outcome, command), datetime.now(UTC)
    arms, action = figures.arms(verdict.contrasts), [log.arms[arm] for arm in verdict.action]
    value = sum(arms[arm].mean or 0 for arm in verdict.action)
    rounds = log.rows[CLUSTER].n_unique() if log.design == "paired" else outcome.visitors
    lift = outcome.lift if question.baseline else None
    decision = None
    if conclusion.kind != "inconclusive":
        decision = replies.Decision(
            action=action,
            value=value,
            rounds=rounds,
            decided_at=now,
            guarantee="conditional",
            baseline=question.baseline,
            lift=lift,
        )
    rival, reference = verdict.rival, verdict.reference
    compared = [log.arms[arm] for arm in (rival, reference) if arm is not None]
    shortfall = None if holds else finite(max(verdict.shortfall, 0))
    reward = {"model": "bernoulli" if log.metrics[0].is_binary else "gaussian"}
    return LogView(
        id=question.id,
        description=question.description,
        created_at=now,
        definition={"arms": [{"name": name} for name in log.arms], "traffic": 1}
        | definition
        | question.model_dump(exclude_none=True)
        | {"reward": reward | definition.get("reward", {})},
        status="decided" if decision else "inconclusive",
        ended_by="hold" if holds else None,
        conclusion=conclusion,
        conclusion_kind=conclusion.kind,
        decision=decision,
        holds_at_any_end=outcome.holds_at_any_end,
        method="sequential" if confidence.is_sequential else "fixed_sample",
        evidence=_evidence(verdict, confidence.shared(len(log.arms) - 1)),
        held_by=list(dict.fromkeys(hold.code for hold in holds)),
        warnings=[replies.Concern(code=hold.code, detail=hold.detail) for hold in holds],
        rounds=rounds,
        visitors=rounds,
        outcome=log.metrics[0].name,
        reference=None if reference is None else log.arms[reference],
        leader=action,
        leader_value=value,
        challenger=[name for name in compared if name not in action] or None,
        lift=lift,
        margin=outcome.lift if rival in verdict.action else None,
        shortfall=replies.Shortfall(
            leader=None if question.baseline else shortfall,
            baseline=shortfall if question.baseline else None,
        ),
        arms=arms,
        metrics=outcome.metrics,
        segments=[] if rival is None or reference is None else figures.segments(rival, reference),
        periods=figures.periods(),
        notes=log.notes,
        pending=0,
        void=0,
        accepted=[],
        unused_arms=[],
    )


def _evidence(verdict: Verdict, confidence: Confidence) -> replies.Evidence:
    """In normal deviates."""
    statistic, draws = None, 1.0
    if verdict.rival is not None:
        contrast = verdict.contrasts[verdict.rival]
        statistic, draws = finite(abs(contrast.statistic)), max(contrast.difference.draws, 1)
    threshold = confidence.reach(float("inf"), draws)
    return replies.Evidence(
        statistic=statistic,
        threshold=threshold,
        progress=1.0 if verdict.finding else min(((statistic or 0) / threshold) ** 2, 1.0),
        guarantee="conditional",
        rounds_left=None,
    )
