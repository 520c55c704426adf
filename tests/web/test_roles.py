"""Keys, what each role sees, and other sites' pages."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.harness.experiment import Experiment
from tests.harness.server import eventually
from tests.web.browsing import ADMIN_KEY, button, command, field, link, refresh, sign_in

# Each way that a page has to send a request to another site.
FOREIGN_PAGE = """
<iframe name="sink"></iframe>
<form method="post" target="sink" action="{url}/stop"></form>
<img src="{url}/next">
<script>
  document.forms[0].submit();
  fetch("{url}/pause", {{ method: "POST", mode: "no-cors", credentials: "include" }});
  fetch("{url}", {{ method: "DELETE" }}).catch(() => (document.title = "refused"));
</script>
"""


@pytest.fixture
def other_site(tmp_path):
    """The address of a server for the files in `tmp_path`."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_reader_sees_its_team_and_may_only_export(page, keyed):
    page.goto(keyed.url)
    sign_in(page, keyed.keys["reader"])
    expect(page.locator(".experiments a")).to_have_text(["ads.banner"])
    expect(page.locator("#identity")).to_have_text("reader · ads")
    expect(link(page, "New experiment")).to_have_count(0)

    link(page, "ads.banner").click()
    commands = page.locator(":is(.toolbar, .next-step) button")
    expect(commands).to_have_text(["Show the definition", "Export rewards", "Export assignments"])
    with page.expect_download() as download:
        command(page, "Export assignments")
    assert download.value.path().read_text().startswith("assignment_id,")

    page.goto(f"{keyed.url}/#/new")
    expect(page.locator("main")).to_contain_text("Only an admin can create")
    page.goto(f"{keyed.url}/#/experiments/shop.banner")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("no such experiment")
    button(page, "Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()


def test_each_key_that_will_not_do_is_explained_and_an_admins_then_works(page, keyed):
    page.goto(keyed.url)
    for key, complaint in (
        ("   ", "blank"),
        ("pfws\x01key", "control character"),
        ("a wrong ключ", "unknown"),
        (keyed.keys["client"], "a client key, which cannot read results"),
    ):
        sign_in(page, key)
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    sign_in(page, ADMIN_KEY)
    expect(link(page, "New experiment")).to_be_visible()
    link(page, "shop.banner").click()
    expect(button(page, "Pause")).to_be_visible()


@pytest.mark.parametrize("ending", ["signing out", "a refused key"])
def test_one_keys_draft_counts_and_search_are_not_shown_to_the_next(page, keyed, ending):
    page.goto(f"{keyed.url}/#/new")
    sign_in(page, ADMIN_KEY)
    field(page, "Description").fill("the shop's secret")
    link(page, "All experiments").click()
    page.get_by_label("Search experiments").fill("shop")
    expect(page.locator(".experiments a")).to_have_text(["shop.banner"])
    if ending == "signing out":
        button(page, "Sign out").click()
    else:
        wrong = {"X-API-Key": "revoked"}
        page.route("**/experiments?*", lambda route: route.continue_(headers=wrong), times=1)
        refresh(page)
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("[location.hash, sessionStorage.length]") == ["", 0]

    page.route("**/experiments?*", lambda _: None)  # so that only old counts could show
    sign_in(page, keyed.keys["admin"])
    expect(page.get_by_label("Search experiments")).to_have_value("")
    expect(page.locator(".finder a").first).to_have_text("All")
    page.goto(f"{keyed.url}/#/new")
    expect(field(page, "Id")).to_have_value("ads.")
    expect(field(page, "Description")).to_have_value("")


@pytest.mark.parametrize(("name", "status"), [("site", "403"), ("keyed", "401")])
def test_another_sites_page_changes_nothing(page, request, other_site, tmp_path, name, status):
    server = request.getfixturevalue(name)
    experiment = Experiment.create(server.http)
    page.goto(f"{server.url}/#{experiment.path}")
    if name == "keyed":
        sign_in(page, ADMIN_KEY)
    expect(button(page, "Pause")).to_be_visible()

    def refusals():
        return server.total("pfws_http_requests_total", status=status)

    before, refused_before = experiment.view(), refusals()
    (tmp_path / "index.html").write_text(FOREIGN_PAGE.format(url=server.url + experiment.path))
    foreign = page.context.new_page()
    foreign.goto(other_site)
    expect(foreign).to_have_title("refused")
    eventually(lambda: refusals() == refused_before + 3)
    assert experiment.view() == before

    # Nor can it frame the console, to borrow a click.
    foreign.set_content(f'<iframe src="{server.url}/"></iframe>')
    assert foreign.frames[1].locator(".masthead").count() == 0
    assert "frame-ancestors 'none'" in server.http.get("/").headers["content-security-policy"]
