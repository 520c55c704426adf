"""The pages behind a proxy, and with a service that is slow or away."""

import pytest
from playwright.sync_api import expect

from tests.harness.experiment import Experiment
from tests.harness.server import Server
from tests.web import nginx
from tests.web.browsing import button, command, confirm, link, refresh


@pytest.fixture
def proxied(site, tmp_path):
    with nginx.nginx_before(site, tmp_path) as url:
        yield url


def test_both_pages_work_under_a_path_prefix(page, create, proxied):
    experiment, urls = create(), []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"{proxied}#/?q={experiment.id}")
    link(page, experiment.id).click()
    button(page, "Pause").click()
    expect(page.locator(".heading .badges")).to_contain_text("Paused")
    dialog = command(page, "Show the code")
    expect(dialog).to_contain_text(f'"{proxied}"')
    confirm(dialog, "Close")

    page.goto(f"{proxied}/docs/")
    operation = page.locator("#operations-Operations-get_identity")
    operation.locator(".opblock-summary-control").click()
    button(operation, "Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"admin"')
    link(page, "Console").click()
    expect(page.locator("h1")).to_have_text("Experiments")
    assert [url for url in urls if not url.startswith((proxied, "data:"))] == []


def test_a_proxys_429_keeps_the_list_and_gives_the_reason(page, create, proxied, tmp_path):
    experiment = create()
    page.goto(f"{proxied}/#/?q={experiment.id}")
    expect(link(page, experiment.id)).to_be_visible()
    (tmp_path / "limited").touch()
    refresh(page)
    expect(page.locator("#notice")).to_contain_text("A proxy is limiting requests (429).")
    expect(link(page, experiment.id)).to_be_visible()
    (tmp_path / "limited").unlink()
    refresh(page)
    expect(page.locator("#notice")).to_be_empty()


def test_a_slow_service_does_not_look_like_an_empty_list(page, site, create):
    experiment, held = create(), []
    page.clock.install()
    page.route("**/experiments?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/experiments?*"):
        page.goto(f"{site.url}/#/?q={experiment.id}")
    expect(page.locator("main .card")).to_have_text(["Loading…"])
    page.clock.fast_forward(5_000)
    expect(page.locator("#notice")).to_have_text("The service is slow to answer.")
    held[0].continue_()
    expect(link(page, experiment.id)).to_be_visible()


def test_the_offline_banner_spares_the_focused_row_and_goes_on_recovery(page, tmp_path):
    with Server(f"sqlite:///{tmp_path}/pfws.db") as server:
        for _ in range(20):
            Experiment.create(server.http)
        page.goto(server.url)
        rows, notice = page.locator(".experiments a"), page.locator("#notice")
        rows.nth(5).evaluate("row => { row.focus(); row.scrollIntoView(); }")
        server.kill()
        refresh(page)
        expect(notice).to_contain_text("not answering. What you see is from")
        for number in (5, 4, 3):
            expect(rows.nth(number)).to_be_focused()
            assert rows.nth(number).bounding_box()["y"] >= notice.bounding_box()["height"]
            page.keyboard.press("Shift+Tab")
        server.start()
        refresh(page)
        expect(notice).to_be_empty()
