"""The clients' requests and types agree with the OpenAPI document."""

import json
import re
import subprocess
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest

from pfws_client import wire
from tests.clients.driven import TYPESCRIPT, earning, in_each_language, require_typescript, windowed
from tests.clients.proxy import answer, lose_reply
from tests.harness.experiment import ok

SENT = ["PageRequest", "AssignmentRequest", "Feedback", "Event"]
READ = ["Assignment", "Receipt", "EventResult", "ProblemDetails"]
SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


@pytest.fixture(scope="module")
def document(service):
    return ok(service.http.get("/openapi.json"))


@in_each_language
def test_every_request_is_one_that_a_client_may_make(service, proxy, connect, document):
    experiment, client = windowed(service), connect(teams=["ads"])
    proxy.steps = [lose_reply, answer(502)]
    client.next(experiment, unit=16)
    client.flush()
    client.next_all([experiment], unit=18)
    shown = client.next(experiment, unit=17, exclude=["a", "b"])
    client.feedback(shown, rewards=earning(shown, 1), metrics={"refund": 0})
    client.feedback(shown, reward=None)
    client.call("event", unit=17, metric="purchase", value=9.5, event_id=3, arm="c")
    client.flush()

    def validate(value, schema):
        jsonschema.validate(value, schema | {"components": document["components"]})

    used = set()
    for request in proxy.requests:
        url = urlsplit(request.path)
        (path,) = (
            p for p in document["paths"] if re.fullmatch(re.sub("{.*?}", "[^/]+", p), url.path)
        )
        operation = document["paths"][path][request.method.lower()]
        assert path == "/healthz" or "client" in operation["x-roles"]
        schemas = {one["name"]: one["schema"] for one in operation.get("parameters", [])}
        for name, values in parse_qs(url.query).items():
            validate(values if schemas[name]["type"] == "array" else "".join(values), schemas[name])
        if request.body:
            validate(
                request.json, operation["requestBody"]["content"]["application/json"]["schema"]
            )
        used.add(path)
    assert len(used) == 6


def python_shapes(hint, at=""):
    """Each place in a value with a kind that it can have, such as ("/action/*", "string")."""
    if isinstance(hint, UnionType):
        return set().union(*(python_shapes(one, at) for one in get_args(hint)))
    if is_typeddict(hint):
        fields = get_type_hints(hint).items()
        return {(at, "object")}.union(*(python_shapes(one, f"{at}/{n}") for n, one in fields))
    if origin := get_origin(hint):
        kind = "array" if origin is list else "object"
        return {(at, kind)} | python_shapes(get_args(hint)[-1], f"{at}/*")
    return set() if hint is Any else {(at, SCALARS[hint])}


def schema_shapes(schema, schemas, at=""):
    if "$ref" in schema:
        return schema_shapes(schemas[schema["$ref"].rpartition("/")[2]], schemas, at)
    parts = [(at, one) for one in schema.get("anyOf", schema.get("oneOf", []))]
    parts += [(f"{at}/{name}", one) for name, one in schema.get("properties", {}).items()]
    members = (schema.get("items"), schema.get("additionalProperties"))
    parts += [(f"{at}/*", one) for one in members if isinstance(one, dict)]
    own = {(at, schema["type"])} if "type" in schema else set()
    if schema.get("additionalProperties") is True:  # any value
        own |= {(f"{at}/*", kind) for kind in SCALARS.values()}
    return own.union(*(schema_shapes(one, schemas, place) for place, one in parts))


@pytest.mark.parametrize("name", SENT + READ)
def test_the_python_types(document, name):
    schemas, declared = document["components"]["schemas"], getattr(wire, name)
    ours, theirs = python_shapes(declared), schema_shapes(schemas[name], schemas)
    required = set(schemas[name].get("required", []))
    assert ours <= theirs
    if name in SENT:
        assert required <= declared.__required_keys__
    else:
        assert declared.__required_keys__ <= required
        assert {shape for shape in theirs if shape[0] in dict(ours)} <= ours


def test_the_typescript_types(document, tmp_path):
    """What it sends fits the document's types, and what they describe fits what it reads."""
    require_typescript()
    lines = [
        'import type { components } from "./api.js";',
        f'import type * as wire from "{TYPESCRIPT}/dist/wire.js";',
        "type Fits<Narrow extends Wide, Wide> = [Narrow, Wide];",
    ]
    for name in SENT + READ:
        ours, theirs = f"wire.{name}", f'components["schemas"]["{name}"]'
        pair = f"{ours}, {theirs}" if name in SENT else f"{theirs}, {ours}"
        lines.append(f"type {name}_ = [Fits<{pair}>, Fits<keyof {ours}, keyof {theirs}>];")
    (tmp_path / "check.ts").write_text("\n".join(lines))
    (tmp_path / "api.json").write_text(json.dumps(document))
    for program, arguments in (
        ("openapi-typescript", "api.json --output api.d.ts --default-non-nullable=false"),
        ("tsc", "check.ts --noEmit --strict --skipLibCheck --lib es2022"),
    ):
        command = [TYPESCRIPT / "node_modules/.bin" / program, *arguments.split()]
        subprocess.run(command, cwd=tmp_path, check=True)
