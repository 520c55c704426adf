"""The OpenAPI document."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute

from service.api import problems
from service.api.replies import ProblemDetails

DESCRIPTION = """\
Define an experiment, then loop: ask `GET /experiments/{id}/next` what to try, and send the rewards
to `POST /feedback`. It stops with the best combination, at the confidence that you asked for.

Errors are RFC 9457 problems with a stable `code`. `x-roles` says who may call each route.
"""
SECURITY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}


def document(app: FastAPI) -> dict[str, Any]:
    for route in app.routes:
        if isinstance(route, APIRoute):
            route.operation_id = route.name
    schema = get_openapi(
        title=app.title,
        version=app.version,
        description=DESCRIPTION,
        routes=app.routes,
        separate_input_output_schemas=False,
    )
    components = schema["components"]
    components["securitySchemes"] = SECURITY_SCHEMES
    # The name that generated clients know it by.
    components["schemas"]["Problem"] = {"$ref": f"#/components/schemas/{ProblemDetails.__name__}"}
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
    return schema
