"""The OpenAPI document, and the service against it."""

import re
import subprocess
import sys
from pathlib import Path

from tests.harness.experiment import Experiment, ok
from tests.harness.server import Server, environment

KEY = "an admin key for these tests"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)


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


def test_the_examples_are_accepted(http):
    schemas = ok(http.get("/openapi.json"))["components"]["schemas"]

    def example(name):
        return schemas[name]["examples"][0]

    experiment = Experiment(http, "homepage")
    ok(http.post("/experiments", json=example("ExperimentDefinition")), 201)
    ok(http.patch(experiment.path, json=example("Amendment")))
    ok(http.post("/ofrep/v1/evaluate/flags/homepage", json=example("EvaluationRequest")))
    ok(http.post("/plans", json=example("PlanRequest")))
    feedback = example("Feedback")
    assignment = next(
        one
        for one in experiment.batch(**example("AssignmentRequest"))
        if set(one["action"]) == set(feedback["rewards"])
    )
    assert assignment.keys() == example("Assignment").keys()
    feedback["assignment_id"] = assignment["assignment_id"]
    assert ok(http.post("/feedback", json=feedback)) == example("Receipt")


def test_schemathesis_finds_no_reply_outside_the_document(database, tmp_path):
    with Server(database, key=KEY) as server:
        experiment = Experiment.create(server.http, id="homepage")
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
