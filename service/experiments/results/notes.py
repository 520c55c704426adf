"""How a definition was understood, and what its rule makes of the data."""

from collections.abc import Iterator

from pfws_engine import Problem
from pfws_engine.hosting import FEWEST_REWARDS, MOST_REWARDS, ROUNDS_TO_LEAVE_LOG
from service.experiments.model.experiment import Experiment
from service.experiments.model.intake import UNDECLARED
from service.experiments.model.record import Record
from service.experiments.results import wording

FEWEST_WAITING = 500  # rounds
ONE_WAY = "Links are one-way: a route uses each only from its source to its target."
WAITS_FOR_TAILS = (
    "With neither a range nor a sigma, the guarantee is only asymptotic, and each arm needs"
    f" {FEWEST_REWARDS:,} to {MOST_REWARDS:,} rewards before a stop, unless reward.min_rewards says"
    " how many. Skewed amounts need the most, which no plan allows for. A cap is proven, and often"
    " quicker: use the bounded model, with clip."
)
AS_A_LOG = (
    "Its outside data are judged as a log, so a decision holds only if the means, or the arms'"
    " shares, were steady in them."
)
TO_KEEP_OUTSIDE_DATA = "An experiment with seasonal: false keeps them as evidence."


def notes_of(experiment: Experiment, record: Record) -> Iterator[str]:
    structure = experiment.definition.structure
    if structure.kind == "path" and structure.directed is not False:
        yield ONE_WAY
    if record.decision is None:
        yield from notes_on_tails(experiment.problem)
        yield from _on_open_assignments(experiment, record)
    if record.state.outside_rewards:
        yield from _on_outside_data(experiment, record)
    yield from _on_attributes(experiment, record)
    if removed := record.intake.removed:
        yield f"The figures leave out {wording.counted(removed, 'removed unit')}."
    if record.retention != "kept":
        yield "Its rounds were dropped at the end of their retention, so its exports are empty."


def _on_attributes(experiment: Experiment, record: Record) -> Iterator[str]:
    kinds = experiment.definition.attributes
    for name, visits in record.intake.unfit_attributes.items():
        cause = "an attribute that the definition does not declare"
        if name != UNDECLARED:
            cause = f"a value of {name!r} that is no {kinds[name]}, or is too long"
        yield f"{wording.counted(visits, 'visit')} had {cause}. It was left out."
    if kinds and not experiment.problem.takes_offsets:
        yield "Its attributes save no rounds under this rule and structure."


def notes_on_tails(problem: Problem) -> Iterator[str]:
    reward = problem.question.reward
    if reward.model == "gaussian" and problem.model.estimates_sigma and reward.min_rewards is None:
        yield WAITS_FOR_TAILS


def _on_open_assignments(experiment: Experiment, record: Record) -> Iterator[str]:
    counted, answered = record.assessment.counted, record.state.assigned - record.unanswered
    is_waiting = record.unanswered and answered - counted > max(counted, FEWEST_WAITING)
    if is_waiting and experiment.definition.window is None:
        yield (
            f"The evidence rests on the first {counted:,} assignments. Later rewards wait for the"
            f" {record.unanswered:,} that are unanswered, which expire after"
            f" {experiment.assignment_seconds:,.12g} seconds. To count them sooner, answer or"
            " withdraw every assignment, or define a shorter assignment_ttl_seconds."
        )


def _on_outside_data(experiment: Experiment, record: Record) -> Iterator[str]:
    state, assessment = record.state, record.snapshot.assessment
    if assessment.method == "randomised":
        yield (
            f"Its {state.outside_rewards:,} outside rewards are in the counts, but are no evidence:"
            f" the randomised rule goes by its own assignments. {TO_KEEP_OUTSIDE_DATA}"
        )
    elif assessment.guarantee == "conditional":  # which the pooled rule says only of a log
        yield AS_A_LOG
        if experiment.problem.first_method == "randomised" and record.decision is None:
            yield (
                f"Once {ROUNDS_TO_LEAVE_LOG} of its own assignments are answered, the randomised"
                f" rule takes over, and they are no evidence. {TO_KEEP_OUTSIDE_DATA}"
            )
