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
from service.tabular.arms import parse_arms

STRUCTURES = "top_m, slots, spanning_tree, matching, path or explicit"
REWARDS = "gaussian, bernoulli or bounded"
# Each flag's field in the definition, its type and its help.
FLAGS: dict[str, tuple[str, type, str]] = {
    "structure": ("structure.kind", str, f"{STRUCTURES}."),
    "m": ("structure.m", int, "How many arms top_m chooses."),
    "source": ("structure.source", str, "The node where a path starts."),
    "target": ("structure.target", str, "The node where a path ends."),
    "directed": ("structure.directed", bool, "Whether a path's links are one-way."),
    "goal": ("goal", str, "maximize (the default) or minimize."),
    "reward": ("reward.model", str, f"{REWARDS}."),
    "sigma": ("reward.sigma", float, "A gaussian reward's spread. Estimated if absent."),
    "low": ("reward.low", float, "The least bounded reward."),
    "high": ("reward.high", float, "The greatest bounded reward."),
    "feedback": ("feedback", str, "arms (the default), or total: one reward for the action."),
    "delta": ("delta", float, "The accepted chance of a wrong decision; 0.05 by default."),
    "epsilon": ("epsilon", float, "How far from the best a decision may be; 0 by default."),
    "sampler": ("sampler", str, "pfws (the default), pfws_paper or uniform."),
    "threshold": ("threshold", str, "proven (the default), or heuristic, which is unproven."),
}
PANEL = "Definition (these override the file)"


@dataclass(frozen=True, slots=True)
class Source:
    """The file as it was read, and the definition that it gives with the flags."""

    path: Path
    data: bytes
    decimal: files.Decimal
    definition: dict[str, Any]
    plan_fields: dict[str, Any] | None  # the rest of a `POST /plans` body; None for a CSV file


def takes_definition(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the file and the flags, in place of its first parameter, a `Source`."""

    def parameter(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
        kind = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(name, kind, default=default, annotation=annotation)

    def flag(name: str, kind: Any, help: str, metavar: str | None = None) -> inspect.Parameter:
        spelling = f"--{name}/--no-{name}" if kind is bool else f"--{name}"
        option = typer.Option(spelling, help=help, metavar=metavar, rich_help_panel=PANEL)
        return parameter(name, Annotated[kind | None, option])

    @functools.wraps(command)
    def with_definition(file: Path, decimal: files.Decimal, **given: Any) -> None:
        changes = [(field, given.pop(name)) for name, (field, _, _) in FLAGS.items()]
        changes = [(field, value) for field, value in changes if value is not None]
        changes += map(_setting, given.pop("set") or ())
        command(_load(file, decimal, changes), **given)

    file = typer.Argument(metavar="FILE", help="A JSON definition, or a CSV file of arms.")
    _, *own = inspect.signature(command).parameters.values()
    parameters = [
        parameter("file", Annotated[Path, file], inspect.Parameter.empty),
        *(parameter(one.name, one.annotation, one.default) for one in own),
        parameter("decimal", files.Decimal),
        *(flag(name, kind, help) for name, (_, kind, help) in FLAGS.items()),
        flag("set", list[str], "Any other field, as in window.seconds=600.", "FIELD=VALUE"),
    ]
    with_definition.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_definition.__annotations__ = {one.name: one.annotation for one in parameters}
    return with_definition


def _load(path: Path, decimal: files.Decimal, changes: list[tuple[str, Any]]) -> Source:
    data, plan_fields = files.read(path), None
    if files.is_json(path, data):
        content = files.json_object(path, data)
        is_plan = isinstance(content.get("definition"), dict)
        definition, plan_fields = (content.pop("definition"), content) if is_plan else (content, {})
    else:
        with files.blaming(path):
            definition = {"arms": parse_arms(data, decimal)}
    for field, value in changes:
        _assign(definition, field, value)
    for flag, choices in (("structure", STRUCTURES), ("reward", REWARDS)):
        part, tag = FLAGS[flag][0].split(".")
        if isinstance(found := definition.get(part, {}), dict) and tag not in found:
            raise Failure(f"give --{flag}: {choices}")
    return Source(path, data, decimal, definition, plan_fields)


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
