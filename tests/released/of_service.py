"""The surface of a running service: its routes, pages and metrics."""

from collections import defaultdict

from prometheus_client.parser import text_string_to_metric_families

from tests.harness.experiment import Experiment, ok
from tests.released.schemas import Section

PAGES = ("/", "/docs", "/openapi.json")  # the OpenAPI document leaves them out
PROBLEM = "application/problem+json"
PREFIXES = {"query": "?{}", "path": "{{{}}}", "header": "header {}"}


def surface(http):
    document = ok(http.get("/openapi.json"))
    sections = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            sections[f"route: {route}"] = _route(operation)
            sections[f"input: {route}"] = _request(document, operation)
            sections |= _replies(document, route, operation)
    schemes = document["components"]["securitySchemes"].values()
    sections["service: keys"] = {"sent as": {one.get("name") or one["scheme"] for one in schemes}}
    sections["service: pages"] = {page: _page(http.get(page)) for page in PAGES}
    sections["service: metrics"] = _metrics(http)
    return sections


def _route(operation):
    items = {
        "operationId": {operation["operationId"]},
        "roles": set(operation.get("x-roles", ["anyone"])),
        "takes": set(operation.get("requestBody", {}).get("content", ())),
    }
    statuses = defaultdict(set)
    for status, reply in operation["responses"].items():
        for media_type in reply.get("content", ["nothing"]):
            statuses[f"gives {media_type}"].add(status)
    return {item: traits for item, traits in (items | statuses).items() if traits}


def _request(document, operation):
    section = Section(document, is_input=True)
    for parameter in operation.get("parameters", ()):
        item = PREFIXES[parameter["in"]].format(parameter["name"])
        section.add(item, parameter["schema"])
        section.items[item].discard("null")  # a URL cannot say it
        if parameter.get("required"):
            section.items[item].add("required")
    if body := operation.get("requestBody"):
        for content in body["content"].values():
            section.add("body", content["schema"])
        section.items["body bytes"].add(f"maximum {operation['x-max-body-bytes']}")
        if body.get("required"):
            section.items["body"].add("required")
    return section.items


def _replies(document, route, operation):
    sections = defaultdict(lambda: Section(document, is_input=False))
    for status, reply in operation["responses"].items():
        for media_type, content in reply.get("content", {}).items():
            name = f"output: {route} {'problems' if media_type == PROBLEM else status}"
            sections[name].add("body", content["schema"])
    return {name: section.items for name, section in sections.items()}


def _page(response):
    return {str(response.status_code), response.headers["content-type"].split(";")[0]}


def _metrics(http):
    experiment = Experiment.create(http)  # a metric shows its labels only once it has a value
    experiment.answer(experiment.batch(1), lambda _: 0.0)
    items = defaultdict(set)
    for family in text_string_to_metric_families(http.get("/metrics").text):
        for sample in family.samples:
            # The client library adds `_created`, and only with one worker.
            if sample.name.startswith("pfws_") and not sample.name.endswith("_created"):
                items[sample.name] |= {family.type, *(f"label {name}" for name in sample.labels)}
    return dict(sorted(items.items()))
