"""Keys, outages and the API reference."""

import pytest
from playwright.sync_api import expect

from tests.harness.experiment import Experiment
from tests.harness.server import Server, run_on

ADMIN = "the admin key of the web tests"


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(f"sqlite:///{tmp_path_factory.mktemp('keyed')}/pfws.db", key=ADMIN) as server:
        for name in ("ads.banner", "shop.banner"):
            Experiment.create(server.http, id=name)
        yield server


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Sign in").click()


def test_a_teams_key_shows_its_own_experiments_until_sign_out(page, keyed):
    key = run_on(keyed.database, "keys", "create", "--role", "reader", "--team", "ads")
    page.goto(keyed.url)
    sign_in(page, "a wrong key")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    sign_in(page, key["secret"])
    expect(page.locator(".experiments a")).to_have_text(["ads.banner"])

    page.goto(f"{keyed.url}/#/experiments/shop.banner")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("no such experiment")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()


def test_the_reference_works_offline_and_calls_the_api(page, keyed):
    page.goto(f"{keyed.url}/docs")
    sign_in(page, ADMIN)
    operation = page.locator("#operations-Experiments-list_experiments")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text("shop.banner")


def test_it_says_when_it_is_out_of_date_and_recovers(page, keyed):
    page.goto(keyed.url)
    sign_in(page, ADMIN)
    expect(page.locator(".experiments li")).to_have_count(2)
    keyed.stop()
    expect(page.locator("#notice")).to_contain_text("not answering. What you see is from")
    keyed.start()
    expect(page.locator("#notice")).to_be_empty()
