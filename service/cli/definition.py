"""A definition from a file and flags, as `create`, `plan` and `simulate` take it."""

import functools
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from service.cli import files
from service.cli.output import Failure
from service.tabular.arms import Guesses, parse_arms, parse_guesses

STRUCTURES = "top_m, slots, spanning_tree, matching, path or explicit"
REWARDS = "gaussian, bernoulli or bounded"
# Each flag's field in the definition, its type and its help.
FLAGS: dict[str, tuple[str, Any, str]] = {
    "structure": ("structure.kind", str, f"{STRUCTURES}. By default, one arm or slots."),
    "m": ("structure.m", int, "How many arms top_m chooses."),
    "source": ("structure.source", str, "The node where a path starts."),
    "target": ("structure.target", str, "The node where a path ends."),
    "directed": ("structure.directed", bool, "Whether a path's links are one-way."),
    "goal": ("goal", str, "maximize (the default) or minimize."),
    "baseline": ("baseline", list[str], "An arm of the action to compare with; one flag for each."),
    "reward": ("reward.model", str, f"{REWARDS}; bernoulli by default."),
    "sigma": ("reward.sigma", float, "A gaussian reward's spread. If unknown, prefer a cap."),
    "low": ("reward.low", float, "The least bounded reward."),
    "high": ("reward.high", float, "The greatest bounded reward; a cap, with reward.clip=true."),
    "feedback": ("feedback", str, "arms (the default), or total: one reward for the action."),
    "delta": ("delta", float, "The accepted chance of a wrong decision; 0.05 by default."),
    "epsilon": ("epsilon", float, "How far from the best a decision may be; 0 by default."),
    "relative_epsilon": ("relative_epsilon", float, "Or as a share of the baseline: 0.02 is 2%."),
    "ties": ("ties", str, "baseline (the default), or change to take a variant that is no worse."),
    "sampler": ("sampler", str, "pfws (the default), pfws_paper or uniform."),
    "threshold": ("threshold", str, "proven (the default), or heuristic, which is unproven."),
}
PANEL = "Definition (these override the file)"
# Only on request, since a file may well use that title for something else, such as a link's metric.
Costs = Annotated[
    bool, typer.Option("--costs", help="Read a CSV file's `cost` column: what one reward costs.")
]
Changes = list[tuple[str, Any]]  # a definition's fields, by their dotted names


@dataclass(frozen=True, slots=True)
class Source:
    """A file, and the definition that it gives with the flags."""

    definition: dict[str, Any]
    plan_fields: dict[str, Any]  # the rest of a `POST /plans` body, if the file is one
    decimal: files.Decimal
    # Read only by the commands that need them, so that a bad one stops no other.
    guesses: Callable[[bool], Guesses] | None = None


def takes_changes(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the definition's flags, in place of its first parameter, their `Changes`."""

    def flag(name: str, kind: Any, help: str, metavar: str | None = None) -> inspect.Parameter:
        word = name.replace("_", "-")
        spelling = f"--{word}/--no-{word}" if kind is bool else f"--{word}"
        option = typer.Option(spelling, help=help, metavar=metavar, rich_help_panel=PANEL)
        return _parameter(name, Annotated[kind | None, option])

    @functools.wraps(command)
    def with_changes(**given: Any) -> None:
        changes = [(field, given.pop(name)) for name, (field, _, _) in FLAGS.items()]
        changes = [(field, value) for field, value in changes if value is not None]
        changes += map(_setting, given.pop("set") or ())
        command(changes, **given)

    return _signed(
        with_changes,
        *_after_the_first(command),
        *(flag(name, kind, help) for name, (_, kind, help) in FLAGS.items()),
        flag("set", list[str], "Any other field, as in window.seconds=600.", "FIELD=VALUE"),
    )


def takes_definition(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the file and the flags, in place of its first parameter, a `Source`."""

    @functools.wraps(command)
    def with_source(
        changes: Changes, file: Path, decimal: files.Decimal, costs: bool, **given: Any
    ) -> None:
        source = read_source(file, decimal, changes, costs)
        _name_kinds(source.definition)
        command(source, **given)

    file = typer.Argument(metavar="FILE", help="A JSON definition, or arms as CSV, GraphML or GML.")
    return takes_changes(
        _signed(
            with_source,
            _parameter("changes", Changes),
            _parameter("file", Annotated[Path, file], inspect.Parameter.empty),
            *_after_the_first(command),
            _parameter("decimal", files.Decimal),
            _parameter("costs", Costs, False),
        )
    )


def _name_kinds(definition: dict[str, Any]) -> None:
    if "reward" in definition:
        definition["reward"] = {"model": "bernoulli"} | declared_reward(definition)
    if structure := declared_structure(definition):
        definition["structure"] = structure


def declared_reward(definition: dict[str, Any]) -> dict[str, Any]:
    """With the model that its other fields imply."""
    reward = _part(definition, "reward")
    if reward.keys() & {"low", "high"}:
        return {"model": "bounded"} | reward
    return {"model": "gaussian"} | reward if reward.keys() & {"sigma", "min_rewards"} else reward


def declared_structure(definition: dict[str, Any]) -> dict[str, Any]:
    """With the kind that its other fields imply. It is empty if the default will do."""
    structure, arms = _part(definition, "structure"), definition.get("arms")
    if "kind" in structure:
        return structure
    if "m" in structure:
        return {"kind": "top_m"} | structure
    # A graph is hardly meant as a choice of one edge.
    if structure or (isinstance(arms, list) and any(map(_is_edge, arms))):
        raise Failure(f"give --structure: {STRUCTURES}")
    return {}


def _is_edge(arm: object) -> bool:
    return isinstance(arm, dict) and arm.get("source") is not None


def _part(definition: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(part := definition.get(name, {}), dict):
        raise Failure(f"{name} must be a JSON object")
    return part


def _parameter(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _after_the_first(command: Callable[..., None]) -> list[inspect.Parameter]:
    _, *own = inspect.signature(command).parameters.values()
    return [_parameter(one.name, one.annotation, one.default) for one in own]


def _signed(command: Callable[..., None], *parameters: inspect.Parameter) -> Callable[..., None]:
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {one.name: one.annotation for one in parameters}
    return command


def read_source(
    path: Path, decimal: files.Decimal, changes: Changes, use_costs: bool = False
) -> Source:
    data = files.read(path)
    if files.is_json(path, data):
        content = files.json_object(path, data)
        is_plan = isinstance(content.get("definition"), dict)
        definition, plan_fields = (content.pop("definition"), content) if is_plan else (content, {})
        return Source(apply(changes, definition), plan_fields, decimal)
    if (format := files.graph_format(path, data)) is None:
        with files.blaming(path):
            definition = apply(changes, {"arms": parse_arms(data, decimal, use_costs)})
        guesses = functools.partial(parse_guesses, data, decimal)
        return Source(definition, {}, decimal, files.blaming(path)(guesses))

    from service.tabular.graphs import parse_network

    with files.blaming(path):
        network = parse_network(data, format)
    definition = apply(changes, {"arms": network.arms})
    if (
        isinstance(structure := definition.get("structure"), dict)
        and structure.get("kind") == "path"
    ):
        # An undirected edge's source and target are in no order.
        structure.setdefault("directed", network.is_directed)
    return Source(definition, {}, decimal, files.blaming(path)(network.guesses))


def apply(changes: Changes, definition: dict[str, Any]) -> dict[str, Any]:
    for field, value in changes:
        _assign(definition, field, value)
    return definition


def _setting(text: str) -> tuple[str, Any]:
    field, equals, value = text.partition("=")
    if not field or not equals:
        raise Failure(f"--set takes FIELD=VALUE, as in max_rounds=50000, not {text!r}")
    try:
        return field, json.loads(value)
    except (ValueError, RecursionError):
        return field, value


def _assign(definition: dict[str, Any], field: str, value: Any) -> None:
    *parents, last = field.split(".")
    for parent in parents:
        if definition.get(parent) is None:
            definition[parent] = {}
        definition = definition[parent]
        if not isinstance(definition, dict):
            raise Failure(f"cannot set {field}: {parent} is not a JSON object")
    definition[last] = value
