"""The surface of the `pfws` command: its arguments, flags and settings."""

from importlib import import_module

import typer
from pydantic_settings import BaseSettings

from tests.released.schemas import Section, literal


def surface():
    root = typer.main.get_command(import_module("service.cli").app)
    return {**dict(_commands("pfws", root)), "input: settings": _settings()}


def _commands(name, command):
    items = {flag: {"switch"} for flag in command.context_settings.get("help_option_names", ())}
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for parameter in command.params:
        if parameter in arguments:
            items[f"argument {arguments.index(parameter) + 1}"] = _traits(parameter)
        else:
            items |= dict.fromkeys(parameter.opts + parameter.secondary_opts, _traits(parameter))
    yield f"input: {name}", items
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", subcommand)


def _traits(parameter):
    traits = {"switch" if getattr(parameter, "is_flag", False) else "value"}
    if parameter.required:
        traits.add("required")
    if parameter.multiple:
        traits.add("repeatable")
    figures = {"default": parameter.default, "minimum": parameter.min, "maximum": parameter.max}
    traits |= {f"{name} {literal(value)}" for name, value in figures.items() if value is not None}
    variables = [parameter.envvar] if isinstance(parameter.envvar, str) else parameter.envvar
    return traits | {f"from {variable}" for variable in variables or ()}


def _settings():
    import_module("service.app")
    (settings,) = (one for one in BaseSettings.__subclasses__() if _is_the_services(one))
    schema = settings.model_json_schema()
    section = Section(schema, is_input=True)
    for name, field in schema["properties"].items():
        variable = f"{settings.model_config['env_prefix']}{name}".upper()
        section.add(variable, field)
        if name in schema.get("required", ()):
            section.items[variable].add("required")
    return section.items


def _is_the_services(kind):
    return kind.__module__.startswith("service.")
