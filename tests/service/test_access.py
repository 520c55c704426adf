"""Keys, roles and teams; and what protects a service that has no key."""

import json
import time
from contextlib import closing

import pytest

from service.access import new_key
from service.storage import keys
from service.storage.database import Database
from tests.harness.experiment import Experiment, definition, ok, refused
from tests.harness.server import Server, eventually, free_port, run_pfws

ADMIN_KEY = "an admin key for these tests"
# Each route, and the roles besides admin that may call it.
ROUTES = {
    "POST /experiments": [],
    "GET /experiments": ["reader"],
    "GET /experiments/{id}": ["reader"],
    "PATCH /experiments/{id}": [],
    "DELETE /experiments/{id}": [],
    "GET /experiments/{id}/history": ["reader"],
    "POST /experiments/{id}/pause": [],
    "POST /experiments/{id}/resume": [],
    "POST /experiments/{id}/stop": [],
    "POST /experiments/{id}/accept": [],
    "POST /experiments/{id}/arms": [],
    "POST /experiments/{id}/arms/retire": [],
    "GET /experiments/{id}/next": ["client"],
    "POST /experiments/{id}/assignments": ["client"],
    "DELETE /experiments/{id}/assignments/{assignment_id}": ["client"],
    "GET /experiments/{id}/observations": ["reader"],
    "POST /experiments/{id}/observations": [],
    "POST /assignments": ["client"],
    "POST /feedback": ["client"],
    "POST /feedback/batch": ["client"],
    "POST /events": ["client"],
    "GET /experiments/{id}/assignments": ["reader"],
    "POST /units/lookup": [],
    "POST /units/remove": [],
    "POST /units/erase": [],
    "GET /activity": ["reader"],
    "POST /ofrep/v1/evaluate/flags/{id}": ["client"],
    "POST /plans": ["reader"],
    "POST /files/arms": ["reader"],
    "GET /me": ["client", "reader"],
    "GET /metrics": ["reader"],
}


@pytest.fixture(scope="module")
def locked(new_database):
    with Server(new_database(), key=ADMIN_KEY) as server:
        yield server


def add_key(server, role, team=None):
    """Returns its id, and the headers that send it."""
    secret, stored = new_key(role, team, None)
    with closing(Database(server.database)) as database, database.writing() as connection:
        keys.add(connection, stored)
    headers = {"Authorization": f"Bearer {secret}"}
    eventually(lambda: server.http.get("/metrics", headers=headers).status_code != 401)
    return stored.id, headers


def revoke(server, key_id):
    with closing(Database(server.database)) as database, database.writing() as connection:
        keys.revoke(connection, key_id, time.time())


def call(http, route, id="missing", **options):
    method, path = route.split()
    return http.request(method, path.format(id=id, assignment_id="a1"), **options)


def test_every_route_but_health_needs_a_key(locked):
    paths = ok(locked.http.get("/openapi.json"))["paths"]
    documented = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert documented - {"GET /healthz", "GET /readyz"} == set(ROUTES)
    with locked.client() as anonymous, locked.client("pfws_wrong") as impostor:
        for route in ROUTES:
            refused(call(anonymous, route), 401, "missing_key")
            refused(call(impostor, route), 401, "invalid_key")
        for page in ("/", "/docs", "/openapi.json"):
            assert anonymous.get(page).status_code == 401
        ok(anonymous.get("/healthz"))
        ok(anonymous.get("/readyz"))
        ok(anonymous.get("/experiments", headers={"X-API-Key": ADMIN_KEY}))


@pytest.mark.parametrize("role", ["client", "reader"])
def test_a_role_reaches_only_its_routes(locked, role):
    _, headers = add_key(locked, role)
    for route, roles in ROUTES.items():
        status = call(locked.http, route, headers=headers).status_code
        assert (status != 403) == (role in roles), route


def test_a_key_can_ask_what_it_is(locked, http):
    key_id, headers = add_key(locked, "client", team="ads")
    own = ok(locked.http.get("/me", headers=headers))
    assert own == {"role": "client", "team": "ads", "key_id": key_id}
    assert ok(http.get("/me")) == {"role": "admin", "team": None, "key_id": None}


def test_a_client_may_not_send_outside_events(locked):
    experiment, (_, headers) = Experiment.create(locked.http), add_key(locked, "client")
    item = experiment.item({"a": 1.0}, event_id="e")
    refused(locked.http.post("/feedback", json=item, headers=headers), 403)
    batch = locked.http.post("/feedback/batch", json={"items": [item]}, headers=headers)
    assert ok(batch)["results"][0]["status"] == 403
    assert experiment.view()["rounds"] == 0


def test_a_team_sees_only_its_own_experiments(locked):
    _, headers = add_key(locked, "admin", team="ads")
    with locked.client() as ads:
        ads.headers.update(headers)
        own = [Experiment.create(ads, id=id).id for id in ("ads.banner", None)]
        refused(ads.post("/experiments", json=definition(id="shop.cart")), 403)
        for id in ("shop.cart", "ads", "adsense.x", "ADS.x"):
            foreign = Experiment.create(locked.http, id=id)
            before = foreign.view()
            for route in ROUTES:
                if "{id}" in route:
                    assert call(ads, route, id).status_code == 404, route
            item = foreign.item({"a": 1.0}, event_id="e")
            refused(ads.post("/feedback", json=item), 404)
            results = ok(ads.post("/feedback/batch", json={"items": [item]}))["results"]
            assert results[0]["status"] == 404
            page = ok(ads.post("/assignments", json={"experiments": [id]}))["assignments"]
            assert page[0]["code"] == "unknown_experiment"
            assert foreign.view() == before
        assert [one["id"] for one in ok(ads.get("/experiments"))["experiments"]] == sorted(own)
        assert ok(ads.get("/experiments?q=ads"))["counts"]["all"] == len(own)
        refused(ads.get("/metrics"), 403)


def test_logs_are_json_with_request_ids_and_hold_no_secrets(locked):
    experiment, (key_id, headers) = Experiment.create(locked.http), add_key(locked, "client")
    response = locked.http.get(
        f"{experiment.path}/next?unit=someone", headers=headers | {"X-Request-ID": "trace-1"}
    )
    assert response.headers["x-request-id"] == "trace-1"
    eventually(lambda: "trace-1" in locked.log)
    entries = [json.loads(line) for line in locked.log.splitlines()]
    (entry,) = (one for one in entries if one.get("request_id") == "trace-1")
    assert (entry["key"], entry["experiment"], entry["status"]) == (key_id, experiment.id, 200)
    secret = headers["Authorization"].split()[1]
    assert not any(text in locked.log for text in (ADMIN_KEY, secret, "someone"))
    with closing(Database(locked.database)) as database, database.reading() as connection:
        assert secret not in repr(keys.every_key(connection))


def test_the_first_key_closes_the_service_and_revoking_it_does_not_open_it(database):
    with Server(database) as server:
        key_id, headers = add_key(server, "admin")
        eventually(lambda: server.http.get("/experiments").status_code == 401)
        ok(server.http.get("/experiments", headers=headers))
        revoke(server, key_id)
        eventually(lambda: server.http.get("/experiments", headers=headers).status_code == 401)
        refused(server.http.get("/experiments"), 401)


def test_it_refuses_to_serve_beyond_loopback_without_a_key(tmp_path):
    database = f"sqlite:///{tmp_path}/pfws.db"
    done = run_pfws("serve", "--host", "0.0.0.0", "--port", free_port(), PFWS_DATABASE_URL=database)
    assert done.returncode != 0
    assert "PFWS_ADMIN_KEY" in done.stderr


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ],
)
def test_a_foreign_page_cannot_drive_an_open_service(server, create, headers):
    experiment = create()
    for route in ROUTES:
        refused(call(server.http, route, experiment.id, headers=headers), 403, "foreign_origin")
    assert experiment.view()["pending"] == 0
    ok(server.http.get(experiment.path, headers={"Origin": server.url}))
