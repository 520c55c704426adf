"""The list of experiments."""

import random

import pytest
from playwright.sync_api import expect

from tests.harness.experiment import Experiment, ok
from tests.harness.holds import held
from tests.harness.server import Server, eventually
from tests.web.browsing import PHONE, expect_to_fit, link


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two pages of experiments. The last two are decided, and one of those has a warning."""
    with Server(f"sqlite:///{tmp_path_factory.mktemp('list')}/pfws.db") as server:
        for number in range(55):
            Experiment.create(server.http, id=f"test-{number:02}", description="Banners")
        ok(Experiment(server.http, "test-00").do("pause"))
        ok(held(server.http, id="z-doubtful", description="İzmir").accept("correlation"))
        rng, sound = (
            random.Random(0),
            Experiment.create(server.http, id="z-sound", description="İzmir"),
        )
        sound.answer(sound.batch(150), lambda arm: rng.gauss(5 * (arm != "b"), 0.3))
        eventually(lambda: ok(server.http.get("/experiments"))["counts"]["warnings"])
        yield server


def test_it_counts_pages_and_searches_over_all_pages(page, site):
    page.goto(site.url)
    ids = page.locator(".experiments a")
    counts = ["All 57", "Running 54", "Paused 1", "Decided 2", "Inconclusive 0", "With warnings 1"]
    expect(page.locator(".finder a")).to_have_text(counts)
    link(page, "Next page").click()
    expect(page.locator(".pager")).to_contain_text("Showing 7 of 57")
    link(page, "Previous page").click()
    expect(ids).to_have_text([f"test-{number:02}" for number in range(50)])

    page.get_by_label("Search experiments").press_sequentially("izmir")
    expect(ids).to_have_text(["z-doubtful", "z-sound"])
    expect(page.get_by_label("Search experiments")).to_be_focused()


def test_a_decision_with_a_warning_is_marked_and_can_be_filtered(page, site):
    page.set_viewport_size(PHONE)
    page.goto(site.url)
    link(page, "Decided").click()
    expect(page.locator(".experiments .badges")).to_have_text(
        ["✓Decided▲1 warningConditional", "✓Decided"]
    )
    link(page, "With warnings").click()
    expect(page.locator(".experiments a")).to_have_text(["z-doubtful"])
    expect_to_fit(page)


def test_both_ways_back_keep_the_filter_and_the_place(page, site):
    page.goto(f"{site.url}/#/?q=banners&status=running")
    row = link(page, "test-40")
    row.scroll_into_view_if_needed()
    place = row.bounding_box()["y"]
    for go_back in (page.go_back, link(page, "All experiments").click):
        row.click()
        expect(page.locator(".headline")).to_be_visible()
        go_back()
        expect(row).to_be_focused()
        assert row.bounding_box()["y"] == pytest.approx(place, abs=1)
        expect(page.get_by_label("Search experiments")).to_have_value("banners")
        expect(page.locator(".finder [aria-current]")).to_have_text("Running 54")


def test_a_trailing_slash_opens_the_experiment(page, site):
    page.goto(f"{site.url}/#/experiments/z-sound/")
    expect(page.locator("h1")).to_have_text("z-sound")
