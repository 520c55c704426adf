"""What proxies, browsers and client libraries expect of HTTP."""

import gzip
import json
import sys
from contextlib import closing

import httpx2
import pytest

from service.storage.database import Database
from tests.harness.experiment import Experiment, definition, ok, refused
from tests.harness.server import Server, eventually
from tests.harness.wire import connect, post

JSON = {"Content-Type": "application/json"}
JSON_ROUTES = ["/experiments", "/feedback", "/feedback/batch", "/plans"]
CSV = "event_id,arm,reward\né,a,1\n"
KEY = "an admin key for these tests"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Not the shared one, whose log must have no error."""
    with Server(f"sqlite:///{tmp_path_factory.mktemp('http')}/pfws.db", key=KEY) as running:
        yield running


def alter(server, statement):
    with closing(Database(server.database)) as database, database.writing() as connection:
        connection.exec_driver_sql(statement)


def logged(server, request_id):
    """The entries of one request, once it is over."""

    def entries():
        lines = server.log.splitlines(keepends=True)
        found = [json.loads(line) for line in lines if request_id in line and line[-1] == "\n"]
        return found and found[-1]["message"] == "request" and found

    return eventually(entries)


def test_head_answers_as_get_does_with_no_body(server, http):
    experiment = Experiment.create(http)
    ok(experiment.report({"a": 1.0}, event_id="e"))
    documented = ok(http.get("/openapi.json"))["paths"]
    paths = [path.format(id=experiment.id) for path in documented if "get" in documented[path]]
    paths += [
        "/",
        "/docs",
        "/openapi.json",
        "/static/styles/base.css",
        "/static/no",
        "/experiments/no",
    ]
    with connect(server) as wire:
        for path in paths:
            head, get = http.head(path), http.get(path)
            assert head.status_code == get.status_code, path
            assert head.headers["content-type"] == get.headers["content-type"]
            if path != "/metrics":
                assert head.headers.get("content-length") in (None, str(len(get.content))), path
            # A stray body would be taken for the next reply.
            wire.send(f"HEAD {path} HTTP/1.1\r\nX-API-Key: {KEY}\r\n\r\n".encode())
            assert wire.reply(has_body=False)[0] == get.status_code


def test_head_draws_nothing_and_needs_the_key(server, http):
    experiment = Experiment.create(http)
    before = experiment.view()
    for query, status in (("", 200), ("?unit=u", 200), ("?user=u", 422)):
        assert http.head(f"{experiment.path}/next{query}").status_code == status
    assert http.head("/experiments/absent/next").status_code == 404
    assert experiment.view() == before
    with server.client() as anonymous:
        for path in (experiment.path, f"{experiment.path}/next", "/metrics"):
            assert anonymous.head(path).status_code == 401


@pytest.mark.parametrize(
    ("path", "methods"),
    [
        ("/experiments", "GET, HEAD, POST"),
        ("/experiments/x", "DELETE, GET, HEAD, PATCH"),
        ("/experiments/x/next", "GET, HEAD"),
        ("/feedback", "POST"),
    ],
)
def test_allow_names_every_method(http, path, methods):
    response = http.put(path)
    refused(response, 405, "method_not_allowed")
    assert response.headers["allow"] == methods


@pytest.mark.parametrize("route", JSON_ROUTES)
def test_json_of_the_wrong_kind_gets_415(http, route):
    for headers in ({}, {"Content-Type": "text/plain"}):
        response = http.post(route, content=b"{}", headers=headers)
        assert "Content-Type" in refused(response, 415, "unsupported_media_type")
    latin = {"Content-Type": "application/json; charset=ISO-8859-1"}
    response = http.post(route, content='{"é": 1}'.encode("latin-1"), headers=latin)
    assert "UTF-8" in refused(response, 415, "unsupported_media_type")
    assert "accept-encoding" not in response.headers
    zipped = JSON | {"Content-Encoding": "gzip"}
    response = http.post(route, content=gzip.compress(b"{}"), headers=zipped)
    refused(response, 415, "unsupported_encoding")
    assert response.headers["accept-encoding"] == "identity"
    assert "415" in ok(http.get("/openapi.json"))["paths"][route]["post"]["responses"]
    refused(http.post(route, content=b"{", headers=zipped | latin), 422, "invalid_json")


def test_a_file_of_the_wrong_kind_gets_415(http):
    path = f"{Experiment.create(http).path}/observations"
    for options in (
        {"content": gzip.compress(CSV.encode()), "headers": {"Content-Encoding": "gzip"}},
        {
            "content": CSV.encode("utf-16-le"),
            "headers": {"Content-Type": "text/csv; charset=utf-16"},
        },
        {"files": {"file": CSV.encode()}},
        {"json": [{"event_id": "e", "arm": "a", "reward": 1}]},
    ):
        refused(http.post(path, **options), 415)
    assert "line 3" in refused(http.post(path, content=f"{CSV}e,a,x", headers=JSON), 422)


def test_a_readable_body_is_accepted_whatever_its_labels(http):
    wrong = {"Content-Type": "application/json; charset=latin1", "Content-Encoding": "gzip"}
    experiment = Experiment.create(http)
    report = json.dumps(experiment.item({"a": 1}, event_id="e"))
    ok(http.post("/feedback", content=report, headers=wrong))
    ok(http.post("/feedback", content=report, headers={"Content-Type": "text/json"}))
    ok(http.post(f"{experiment.path}/observations", content=CSV, headers=wrong))
    ok(
        http.post("/experiments", content=json.dumps(definition()).encode("utf-16"), headers=JSON),
        201,
    )


def test_only_a_bad_key_is_called_invalid(server):
    with server.client() as anonymous, server.client("wrong") as impostor:
        for path in ("/experiments", "/"):
            assert anonymous.get(path).headers["www-authenticate"] == "Bearer"
            assert impostor.get(path).headers["www-authenticate"] == 'Bearer error="invalid_token"'


def test_static_files_are_kept_until_they_change(http):
    first = http.get("/static/console.js")
    tag = first.headers["etag"]
    again = http.get("/static/console.js", headers={"If-None-Match": f'"old", W/{tag}'})
    assert (again.status_code, again.content, again.headers["etag"]) == (304, b"", tag)
    assert first.headers["cache-control"] == again.headers["cache-control"] == "no-cache"
    # A file's time says nothing of its version.
    dated = {"If-Modified-Since": first.headers["last-modified"]}
    for headers in (dated, dated | {"If-None-Match": '"old"'}):
        assert http.get("/static/console.js", headers=headers).content == first.content
    for path in ("/", "/static/absent.js"):
        assert http.get(path).headers["cache-control"] == "no-store"


def test_an_export_that_fails_midway_is_recorded_as_a_failure(server, http):
    experiment = Experiment.create(http)
    rows = "".join(f"{event},a,0\n" for event in range(1_500))
    ok(experiment.upload(f"event_id,arm,reward\n{rows}last,a,0\n"))
    alter(server, "UPDATE pfws_observations SET rewards = '{' WHERE id = 'last'")
    with pytest.raises(httpx2.RemoteProtocolError):
        http.get(f"{experiment.path}/observations", headers={"X-Request-ID": "cut-export"})
    *errors, request = logged(server, "cut-export")
    assert request["status"] == 500
    assert "cannot be read" in "".join(entry["error"] for entry in errors)
    assert server.total("pfws_http_requests_total", route=request["route"], status="500") == 1


@pytest.mark.parametrize("route", ["/experiments", "/feedback", "/ofrep/v1/evaluate/flags/x"])
def test_a_client_that_leaves_midway_is_no_error(server, route):
    request_id = "left" + route.replace("/", ".") + ":"
    headers = (f"X-API-Key: {KEY}", f"X-Request-ID: {request_id}", "Expect: 100-continue")
    with connect(server) as wire:
        wire.send(post(route, {}, *headers)[0])
        assert wire.reply()[0] == 100
    assert [entry.get("status") for entry in logged(server, request_id)] == [499]


def test_ofrep_keeps_its_own_shapes(server, http):
    def evaluate(flag, **options):
        return http.post(f"/ofrep/v1/evaluate/flags/{flag}", **options)

    body, damaged = {"context": {"targetingKey": "u"}}, Experiment.create(http)
    assert ok(evaluate(damaged.id, content=json.dumps(body)), 400)["errorCode"] == "PARSE_ERROR"
    alter(server, f"UPDATE pfws_experiments SET state = '', revision = 0 WHERE id = '{damaged.id}'")
    replies = {"experiment_damaged": evaluate(damaged.id, json=body)}
    alter(server, "ALTER TABLE pfws_definitions RENAME TO hidden")
    try:
        replies["database_unavailable"] = evaluate("uncached", json=body)
    finally:
        alter(server, "ALTER TABLE hidden RENAME TO pfws_definitions")
    for (code, reply), status in zip(replies.items(), (500, 503), strict=True):
        assert refused(reply, status, code) == reply.json()["errorDetails"]


def test_ofrep_gives_details_of_an_unforeseen_failure(postgres):
    with Server(postgres.create_database()) as server:
        alter(server, "ALTER TABLE pfws_definitions RENAME TO hidden")
        body = {"context": {"targetingKey": "u"}}
        reply = server.http.post("/ofrep/v1/evaluate/flags/x", json=body)
        assert refused(reply, 500, "internal_error") == reply.json()["errorDetails"]
        assert logged(server, reply.headers["x-request-id"])[0]["level"] == "error"


@pytest.mark.skipif(sys.platform != "linux", reason="process metrics need /proc")
def test_process_metrics_add_up_across_workers(server, tmp_path):
    with Server(f"sqlite:///{tmp_path}/pfws.db", "--workers", "2") as pair:
        eventually(lambda: pair.total("process_max_fds") == 2 * server.total("process_max_fds"))
        assert pair.total("process_cpu_seconds_total") > 0
        assert pair.total("process_resident_memory_bytes") > 0
        started = [one.total("process_start_time_seconds") for one in (server, pair)]
        assert started[1] == pytest.approx(started[0], abs=3600)
