"""The OpenAPI document, and the service against it."""

import re
import subprocess
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

from service.api import examples
from tests.harness.experiment import Experiment, ok
from tests.harness.server import Server, environment

KEY = "an admin key for these tests"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)


def operations_of(document):
    return {
        operation["operationId"]: {**operation, "method": method, "path": path}
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def send_example(http, operation):
    def given(place):
        wanted = (one for one in operation.get("parameters", ()) if one["in"] == place)
        return {one["name"]: one["example"] for one in wanted if "example" in one}

    body = {}
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        body = {"json" if media_type == "application/json" else "content": content["example"]}
    path = operation["path"].format(**given("path"))
    return http.request(operation["method"], path, params=given("query"), **body)


def test_operations_have_clean_ids_and_describe_their_errors(http):
    paths = ok(http.get("/openapi.json"))["paths"]
    operations = [operation for methods in paths.values() for operation in methods.values()]
    ids = [operation["operationId"] for operation in operations]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+){1,2}", id) for id in ids)
    for operation in operations:
        assert operation["description"]
        if "security" in operation:
            assert "application/problem+json" in operation["responses"]["503"]["content"]


def test_creation_comes_first_and_each_title_names_its_roles(http):
    operations = operations_of(ok(http.get("/openapi.json")))
    assert next(iter(operations)) == "create_experiment"
    assert operations["send_feedback"]["summary"] == "Send feedback (admin, client)"
    assert operations["check_liveness"]["summary"] == "Check liveness (anyone)"


def test_each_example_of_a_request_works_as_it_stands(http):
    operations = operations_of(ok(http.get("/openapi.json")))
    first = ("create_experiment", "get_next_assignment", "create_assignments")
    last = ("pause_experiment", "resume_experiment", "stop_experiment", "delete_experiment")
    others = [name for name in operations if name not in (*first, *last, "withdraw_assignment")]
    replies = {name: send_example(http, operations[name]) for name in (*first, *others, *last)}
    assert {name: reply.text for name, reply in replies.items() if reply.is_error} == {}

    def shown(name):
        [content] = operations[name]["responses"]["200"]["content"].values()
        return content["example"]

    # A 200 can also say that the reward was ignored.
    for name in ("send_feedback", "send_feedback_batch", "send_events", "read_arms_file"):
        assert replies[name].json() == shown(name)
    assert replies["import_observations"].json()["warnings"] == []
    for name in ("export_observations", "export_assignments"):
        assert replies[name].text.splitlines()[0] == shown(name).splitlines()[0]


def test_each_reply_has_an_example_that_fits_its_schema_and_status(http):
    document = ok(http.get("/openapi.json"))
    for operation in operations_of(document).values():
        for status, reply in operation["responses"].items():
            for media_type, content in reply.get("content", {}).items():
                schema = {**content["schema"], "components": document["components"]}
                Draft202012Validator(schema).validate(content["example"])
                if media_type == "application/problem+json":
                    assert content["example"]["status"] == int(status)


def test_schemathesis_finds_no_reply_outside_the_document(database, tmp_path):
    with Server(database, key=KEY) as server:
        experiment = Experiment.create(server.http, id=examples.ID)
        experiment.answer(experiment.batch(10), lambda _: 0.5)
        command = [Path(sys.executable).with_name("schemathesis"), "run", "--seed", "0"]
        command += [f"{server.url}/openapi.json", "--header", f"X-API-Key: {KEY}"]
        command += ["--checks", CHECKS, "--max-examples", "15", "--request-timeout", "90"]
        command += ["--phases", "examples,fuzzing", "--suppress-health-check", "all"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=400
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert '"status":500' not in server.log
