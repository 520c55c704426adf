"""The surface of `pfws_engine`: its names, their parameters and the fields of their results."""

import inspect
from collections import defaultdict
from importlib import import_module
from types import UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

# Classes that the manual shows only in part, and all that is public in each.
OPAQUE = {"Problem": (), "Oracle": (), "State": ("rounds", "to_dict", "from_dict")}
NEVER_BUILT_BY_USERS = ("Assessment", "State")
BASIC_TYPES = (bool, int, float, str, tuple, list, dict)


def surface():
    engine = import_module("pfws_engine")
    exported = {name: getattr(engine, name) for name in engine.__all__}
    sections = {"library: pfws_engine": {name: _kind(one) for name, one in exported.items()}}
    for name, one in exported.items():
        if inspect.isfunction(one):
            sections |= _function(name, one)
        elif inspect.isclass(one) and not issubclass(one, Exception):
            sections |= _class(name, one)
    return sections


def _kind(exported):
    if not inspect.isclass(exported):
        return {"function" if callable(exported) else "value"}
    bases = {base.__name__ for base in exported.__mro__ if base.__module__ == "builtins"}
    return {"class", *bases - {"object"}}


def _function(name, function):
    result = _items("result", get_type_hints(function)["return"])
    return {f"input: {name}()": _parameters(function), f"output: {name}()": result}


def _class(name, kind):
    sections = {f"output: {name}": _items("result", kind)}
    if name not in NEVER_BUILT_BY_USERS:
        sections[f"input: {name}()"] = _parameters(kind)
    for member in OPAQUE.get(name, ()):
        if inspect.isroutine(method := getattr(kind, member, None)):
            sections[f"input: {name}.{member}()"] = _parameters(method)
    return sections


def _parameters(function):
    items = {}
    for place, one in enumerate(inspect.signature(function).parameters.values(), start=1):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            continue
        items[one.name] = {"required" if one.default is one.empty else f"default {one.default!r}"}
        if one.kind != one.KEYWORD_ONLY:
            items[one.name].add(f"position {place}")
        if one.kind != one.POSITIONAL_ONLY:
            items[one.name].add("keyword")
    return items


def _items(item, hint):
    items = defaultdict(set)
    for path, type_name in _walk(item, hint):
        items[path].add(type_name)
    return items


def _walk(item, hint):
    """Each place within a value of this type, with a type that it may have there."""
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        for part in parts:
            yield from _walk(item, part)
    elif origin is Literal:
        yield from ((item, _type_name(type(value))) for value in parts)
    else:
        yield item, _type_name(origin)
        if origin is tuple and ... not in parts:
            for place, part in enumerate(parts):
                yield from _walk(f"{item}[{place}]", part)
        elif origin in (tuple, list) and parts:
            yield from _walk(f"{item}[]", parts[0])
        elif getattr(origin, "__module__", "").startswith("pfws_engine"):
            for field, part in _fields(origin).items():
                yield from _walk(f"{item}.{field}", part)


def _type_name(kind):
    if kind is type(None):
        return "None"
    basics = (one for one in BASIC_TYPES if inspect.isclass(kind) and issubclass(kind, one))
    return next(basics, object).__name__


def _fields(kind):
    """Its public fields and properties, and their types."""
    properties = inspect.getmembers(kind, lambda member: isinstance(member, property))
    hints = get_type_hints(kind)
    hints |= {name: get_type_hints(one.fget).get("return") for name, one in properties}
    public = OPAQUE.get(kind.__name__, [name for name in hints if not name.startswith("_")])
    return {name: hint for name, hint in hints.items() if name in public}
