"""Headless Chromium. Pages read only the public API, so one database is enough."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness.experiment import Experiment
from tests.harness.server import Server, run_on
from tests.web.browsing import ADMIN_KEY

PATIENCE_MS = 60_000  # only a failure waits this long
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with Server(f"sqlite:///{tmp_path_factory.mktemp('web')}/pfws.db") as server:
        yield server


@pytest.fixture
def create(site):
    return lambda **fields: Experiment.create(site.http, **fields)


@pytest.fixture(scope="session")
def keyed(tmp_path_factory):
    """A server that needs a key. `keys` has one for each role, in the team `ads`."""
    database = f"sqlite:///{tmp_path_factory.mktemp('keyed')}/pfws.db"
    keys = {
        role: run_on(database, "keys", "create", "--role", role, "--team", "ads")["secret"]
        for role in ("reader", "client", "admin")
    }
    with Server(database, key=ADMIN_KEY) as server:
        server.keys = keys
        for name in ("ads.banner", "shop.banner"):
            Experiment.create(server.http, id=name)
        yield server


# Not for the session: Playwright keeps an event loop running, which `asyncio.run` refuses.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])


@pytest.fixture
def page(browser):
    """After the test: no script failed, and no request left the machine."""
    faults, urls = [], []

    def on_console(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", on_console)
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert faults == []
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in urls)


@pytest.fixture
def show(page, site):
    """A function that opens an experiment's page."""

    def show_one(experiment):
        page.goto(f"{site.url}/#/experiments/{experiment.id}")
        expect(page.locator("h1")).to_have_text(experiment.id)
        expect(page.locator(".headline")).to_be_visible()

    return show_one
