"""The OpenAPI document."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute

from service.api import examples, problems
from service.api.assignments import PageRequest

DESCRIPTION = """\
Define an experiment, then loop: ask `GET /experiments/{id}/next` what to try, and send the rewards
to `POST /feedback`. It stops with the best combination, at the confidence that you asked for.

The examples follow one web test, and work as they stand. Try these in turn:
1. [Create the experiment](#/Experiments/create_experiment).
2. [Ask what to show a visitor](#/Assignments/get_next_assignment).
3. [Report that the visitor signed up](#/Feedback/send_feedback). It counts once its window closes.
4. [Read the result so far](#/Experiments/get_experiment).

Each title ends with the roles that may call it, which `x-roles` gives to programs. Errors are
RFC 9457 problems with a stable `code`.
"""
# In the order that a newcomer needs them. The routes themselves are in the order of their traffic.
TAGS = {
    "Experiments": "Define, read and manage them.",
    "Assignments": "Ask what to try.",
    "Feedback": "Report what came of it.",
    "Units": "Find, remove or erase a visitor.",
    "Plans": "Estimate a test's length before it starts.",
    "Observations": "Import and export CSV files.",
    "Activity": "What happened, and who asked for it.",
    "OpenFeature": "An experiment as a feature flag.",
    "Operations": "Identity, metrics and probes.",
}
SECURITY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}


def document(app: FastAPI) -> dict[str, Any]:
    routes = [one for one in app.routes if isinstance(one, APIRoute) and one.include_in_schema]
    routes.sort(key=lambda route: list(TAGS).index(str(route.tags[0])))
    for route in routes:
        roles = (route.openapi_extra or {}).get("x-roles", ["anyone"])
        route.operation_id = route.name
        route.summary = f"{route.name.replace('_', ' ').capitalize()} ({', '.join(roles)})"
    schema = get_openapi(
        title=app.title,
        version=app.version,
        description=DESCRIPTION,
        routes=routes,
        tags=[{"name": name, "description": text} for name, text in TAGS.items()],
        separate_input_output_schemas=False,
    )
    components = schema["components"]
    components["schemas"]["PageRequest"] = PageRequest.model_json_schema()  # a bare route's alone
    components["securitySchemes"] = SECURITY_SCHEMES
    # FastAPI describes its own validation errors, which this service never sends.
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    for operations in schema["paths"].values():
        for operation in operations.values():
            operation.pop("x-bare", None)
            if "application/json" in operation["responses"].get("422", {}).get("content", {}):
                del operation["responses"]["422"]
            # OFREP has neither status.
            if "requestBody" in operation and "422" in operation["responses"]:
                operation["responses"]["415"] = problems.documented(415)[415]
            _add_examples(operation)
    return schema


def _add_examples(operation: dict[str, Any]) -> None:
    """Beside each schema and not in it, since Swagger UI fills in its forms only from there."""
    name = operation["operationId"]
    for parameter in operation.get("parameters", ()):
        if parameter["name"] in examples.PARAMETERS:
            parameter["example"] = examples.PARAMETERS[parameter["name"]]
    for content in operation.get("requestBody", {}).get("content", {}).values():
        content["example"] = examples.REQUESTS[name]
    for status, reply in operation["responses"].items():
        for media_type, content in reply.get("content", {}).items():
            content["example"] = _reply_example(name, int(status), media_type, content["schema"])


def _reply_example(operation: str, status: int, media_type: str, schema: dict[str, Any]) -> Any:
    if media_type == problems.MEDIA_TYPE:
        problem = problems.details(status, *examples.PROBLEMS[status]).model_dump()
        is_ofreps_own = operation == "evaluate_flag" and status >= 500
        return {**problem, "errorDetails": problem["detail"]} if is_ofreps_own else problem
    if status >= 400:
        code, detail = examples.FLAG_FAILURES[status]
        return {"key": "signup", "errorCode": code, "errorDetails": detail}
    if media_type == "application/json":
        return examples.REPLIES[schema["$ref"].rpartition("/")[2]]
    return examples.TEXTS[operation]
