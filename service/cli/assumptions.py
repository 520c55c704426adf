"""What `pfws analyze` takes for granted where nobody has said, and how it tells the user."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

from pfws_engine.hosting import MAX_MAGNITUDE, Concern, Definition, quoted
from service.cli.definition import declared_reward, declared_structure
from service.cli.output import counted
from service.experiments.model.experiment import Experiment
from service.experiments.model.names import whole_number
from service.experiments.outcomes.importing import largest_action
from service.experiments.outcomes.totals import NEEDS_BERNOULLI
from service.experiments.results.warnings import crowding_warnings
from service.tabular import titles
from service.tabular.header import bad_file, listed
from service.tabular.log import Log
from service.tabular.shapes import ColumnForEachArm
from service.tabular.summary import Summary

Fields = dict[str, Any]

ONE_ARM = {"kind": "top_m", "m": 1}
CAN_PROVE = (
    "The whole log was judged once. A decision holds if arms were given at random, in the same"
    " shares throughout, and no rows were dropped for their outcome: no log can prove that. It"
    " says nothing of other times or visitors. No decision does not mean that the arms are equal."
)


@dataclass(frozen=True, slots=True)
class Assumed:
    definition: Fields
    facts: dict[str, str]
    is_range_fitted: bool


def goal(definition: Fields, reward_titles: list[str]) -> str:
    if "goal" in definition:
        return f"{definition['goal']}, as given."
    if all(titles.mentions(title, titles.LESS_IS_BETTER) for title in reward_titles):
        raise bad_file(
            f"less may be better for {listed(reward_titles)}; give --goal minimize, or --goal"
            " maximize"
        )
    return "maximize, assumed. If less is better, give --goal minimize."


def complete(given: Fields, summary: Summary) -> Assumed:
    """`given`, with all that an experiment needs."""
    # A log has no draws of its own, so the pooled rule may have all of δ.
    definition: Fields = {"id": "log", "arms": sorted(summary.arms), "seasonal": False} | given
    if len(definition["arms"]) < 2:
        raise bad_file(
            f"it has only the arm {quoted(summary.arms)}, so there is nothing to compare; if"
            " the others had no rewards, list all with --definition"
        )
    declared = declared_reward(given)
    reward = definition["reward"] = _reward(declared, summary)
    is_fitted = reward["model"] == "bounded" and not {"low", "high"} <= declared.keys()
    structure = declared_structure(given) or _default_structure(definition)
    is_top = structure["kind"] == "top_m"
    definition["structure"] = ONE_ARM | structure if is_top else structure
    controls = [name for name in summary.arms if name.strip().casefold() in titles.BASELINE]
    has_control = len(controls) == 1 and definition["structure"] == ONE_ARM
    definition.setdefault("baseline", controls if has_control else None)
    facts = {
        "Reward": _reward_fact(reward, declared, is_fitted),
        "Structure": "the one best arm, assumed. --m 2 asks for the best two."
        if is_top and not given.get("structure")
        else f"{structure['kind']}, as given.",
        "Baseline": _baseline_fact(definition, given),
    }
    return Assumed(definition, facts, is_fitted)


def _default_structure(definition: Fields) -> Fields:
    default = Definition.model_validate({"arms": definition["arms"]}).structure
    return default.model_dump(exclude_defaults=True)


def _reward(declared: Fields, summary: Summary) -> Fields:
    is_binary = all(example.reward in (0, 1) for example in summary.examples)
    reward: Fields = {"model": "bernoulli" if is_binary else "bounded"} | declared
    if reward["model"] == "bounded" and summary.least and summary.greatest:
        low, high = (
            min(max(one.reward, -MAX_MAGNITUDE), MAX_MAGNITUDE)
            for one in (summary.least, summary.greatest)
        )
        if low == high and not {"low", "high"} <= declared.keys():
            raise bad_file(f"every reward is {low:g}, which shows no range; give --low and --high")
        reward = {"low": low, "high": high} | reward
    elif reward["model"] == "bounded":
        raise bad_file(NEEDS_BERNOULLI)
    # What one visitor or one question gives to several arms moves together.
    return {"correlated": max(summary.sizes, default=1) > 1} | reward


def _reward_fact(reward: Fields, declared: Fields, is_fitted: bool) -> str:
    if is_fitted:
        fact = "bounded, with a range taken from the log."
    elif "model" not in declared:
        fact = "bernoulli, assumed since every reward is 0 or 1."
    elif reward["model"] == "gaussian":
        fact = "gaussian, as given. The guarantee needs bell-shaped rewards, with no long tail."
    else:
        fact = f"{reward['model']}, as given."
    if reward["correlated"] and "correlated" not in declared:
        fact += " Some rounds have several arms, so those are taken as correlated."
    return fact


def _baseline_fact(definition: Fields, given: Fields) -> str:
    if not definition.get("baseline"):
        return "none. --baseline NAME shows the lift over it."
    if "baseline" in given:
        return "as given."
    return f"{quoted(definition['baseline'])}, assumed from its name. --baseline sets another."


def rows(log: Log, summary: Summary, repeats: str | None) -> str:
    read = counted(summary.rows, "row")
    if summary.trials:
        fact = (
            f"{read}, with totals of {counted(summary.trials, 'trial')}, each taken as a visitor."
        )
    elif log.event is None:
        fact = f"{read}, each taken as another visitor. If some came back, give --event-column."
    else:
        fact = f"{read}, of {counted(summary.sizes.total(), 'id')}. Each id is one round."
    if isinstance(log.shape, ColumnForEachArm) and min(summary.sizes) < len(log.shape.used):
        fact += " A blank cell is an arm that the round lacked, and not a 0."
    if summary.repeats:
        first = "the first in the file" if log.at is None else "the earliest"
        rule = {None: "one", "first": first}.get(repeats, f"the {repeats}")
        fact += f" {counted(summary.repeats, 'reward')} repeated an id and arm; {rule} counts."
    return fact


def limits(experiment: Experiment) -> dict[str, str]:
    unchecked = " min_duration_seconds was not checked." * bool(experiment.definition.shortest_run)
    return {"What it proves": CAN_PROVE + unchecked}


def doubts(
    assumed: Assumed, experiment: Experiment, log: Log, summary: Summary
) -> Iterator[Concern]:
    if assumed.is_range_fitted:
        model = experiment.problem.model
        yield Concern(
            "assumed_range",
            f"The range {model.low:zg} to {model.high:zg} was taken from the log, so nothing is"
            " proven: a rare extreme that it lacks could change the answer. Give the range that is"
            " possible, with --low and --high.",
        )
    if summary.trials and any(map(titles.is_person, log.header.titles)):
        yield Concern(
            "repeated_trials",
            "These totals seem to be for each person. One person's trials are not independent, so"
            " the evidence is overstated. Give each person one reward, such as their rate.",
        )
    most = largest_action(experiment.problem)
    crowded = sum(events for size, events in summary.sizes.items() if size > most)
    # Where every id has several arms, that was the plan, as when models answer the same questions.
    if not isinstance(log.shape, ColumnForEachArm) and crowded < summary.sizes.total():
        yield from crowding_warnings(crowded)
    yield from _similar_arms(summary.arms if log.arms.is_open else [])
    yield from _pooled_strata(summary)


def _pooled_strata(summary: Summary) -> Iterator[Concern]:
    periods = summary.strata.periods
    if periods is not None and periods.are_uneven(summary.rounds):
        yield Concern(
            "changing_shares",
            f"The arms' shares change with {periods.title!r}, as in a gradual start. If rewards"
            " change with time too, an arm can lead overall and lose on every day. Keep only a"
            " stretch in which the shares were steady.",
        )
    for title, kinds in summary.strata.mixed.items():
        yield Concern(
            "mixed_log",
            f"Rows with different values of {title!r}, such as {quoted(kinds)}, were judged"
            " together. Keep only those of one experiment and one metric.",
        )


def _similar_arms(names: list[str]) -> Iterator[Concern]:
    alike = defaultdict(list)
    for name in names:
        plain = " ".join(normalize("NFKC", name).casefold().split()).rstrip(".")
        alike[whole_number(plain) or plain].append(name)
    if spellings := [name for group in alike.values() if len(group) > 1 for name in group]:
        yield Concern(
            "similar_arms",
            f"The names {quoted(spellings)} look alike, and were taken as different arms. If they"
            " are not, spell them the same.",
        )
